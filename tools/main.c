// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "util.h"

int main(void)
{
	fputs("rdmactl " RDMACTL_VERSION ": no commands yet\n", stderr);
	return STATUS_USAGE;
}
