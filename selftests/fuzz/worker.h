/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FUZZ_WORKER_H
#define FUZZ_WORKER_H

#include "fuzz.h"

/* Runs one end of a stock protocol against the peer that @in describes. */
void fuzz_stock_run(struct input in);

#endif
