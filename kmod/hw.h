/* SPDX-License-Identifier: GPL-2.0 */
/* Every DMA mapping and every post of the module's own goes through here. */
#ifndef RKT_HW_H
#define RKT_HW_H

#include <linux/dma-mapping.h>
#include <linux/scatterlist.h>

#include "queue.h"

/* Sets sgt->nents, which an IOMMU may leave below orig_nents. */
static inline int rkt_hw_map(struct rkt_dev *dev, struct sg_table *sgt,
			     enum dma_data_direction dir)
{
	sgt->nents = ib_dma_map_sg(dev->ib, sgt->sgl, sgt->orig_nents, dir);
	return sgt->nents ? 0 : -EIO;
}

static inline void rkt_hw_unmap(struct rkt_dev *dev, struct sg_table *sgt,
				enum dma_data_direction dir)
{
	ib_dma_unmap_sg(dev->ib, sgt->sgl, sgt->orig_nents, dir);
}

/* ib_core has no scatterlist sync. Software devices have no DMA device. */
static inline void rkt_hw_sync_for_cpu(struct rkt_dev *dev, struct sg_table *sgt,
				       enum dma_data_direction dir)
{
	if (dev->ib->dma_device)
		dma_sync_sgtable_for_cpu(dev->ib->dma_device, sgt, dir);
}

static inline void rkt_hw_sync_for_device(struct rkt_dev *dev, struct sg_table *sgt,
					  enum dma_data_direction dir)
{
	if (dev->ib->dma_device)
		dma_sync_sgtable_for_device(dev->ib->dma_device, sgt, dir);
}

static inline int rkt_hw_post_send(struct rkt_queue *q, const struct ib_send_wr *wr,
				   const struct ib_send_wr **bad)
{
	return ib_post_send(q->qp, wr, bad);
}

static inline int rkt_hw_post_recv(struct rkt_queue *q, const struct ib_recv_wr *wr)
{
	if (q->attr.srq)
		return ib_post_srq_recv(q->attr.srq, wr, NULL);
	return ib_post_recv(q->qp, wr, NULL);
}

#endif
