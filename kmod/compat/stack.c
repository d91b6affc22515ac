// SPDX-License-Identifier: GPL-2.0
/* "modinfo -F rdma_stack rdma_ktest" says which RDMA stack the module was built against. */
#include <linux/module.h>

MODULE_INFO(rdma_stack, RKT_STACK);
