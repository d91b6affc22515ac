// SPDX-License-Identifier: GPL-2.0
/*
 * Never linked: probe.sh compiles each section on its own. A section is named
 * after the one thing that it asks about, as the compiler's error would name it.
 * If PROBE_x compiles, compat.h gets RKT_HAVE_X. If NEED_x does not, the build stops.
 */

/* Failure here is the toolchain's. A change in these headers has everything probed again. */
#ifdef HEADERS
#include <linux/highmem.h>
#include <linux/sched/isolation.h>
#include <net/genetlink.h>
#include <rdma/rdma_cm.h>
#endif

#ifdef NEED_rdma_connect_locked
#include <rdma/rdma_cm.h>
void *probe = rdma_connect_locked;
#endif

#ifdef PROBE_linux_unaligned_h
#include <linux/unaligned.h>
#endif

#ifdef PROBE_HK_TYPE_DOMAIN
#include <linux/sched/isolation.h>
int probe = HK_TYPE_DOMAIN;
#endif

#ifdef PROBE_rdma_set_min_rnr_timer
#include <rdma/rdma_cm.h>
void *probe = rdma_set_min_rnr_timer;
#endif
