/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Everything that differs between kernels. This header is included ahead of
 * each source file, and asks what exists, never which version it is.
 */
#ifndef RKT_COMPAT_H
#define RKT_COMPAT_H

#ifdef HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#endif
