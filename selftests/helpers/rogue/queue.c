// SPDX-License-Identifier: GPL-2.0
/*
 * Queue pairs. All share one PD, CQ and region, which makes a link cheap. Events:
 * "message", and "done" with the status of an operation other than a good SEND.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "rogue.h"

/* So large that it covers mmap offset 0x90000, which libsiw takes for an error in a QP. */
#define CQ_ENTRIES	32767
#define SEND_ENTRIES	64
#define GRH_BYTES	40

/* A request's id is its link's number and one of these, or the index of a receive. */
enum { QUIET = RECEIVES, LOUD, FETCH, TAGS };

static struct {
	uint8_t outbox[64 * MAX_SEND];	/* a ring, far longer than what is ever under way */
	struct memory links[];
} *region;

static struct ibv_comp_channel *channel;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_mr *mr;

int queue_fd(void)
{
	return channel ? channel->fd : -1;
}

static void open_device(struct ibv_context *verbs)
{
	size_t size = sizeof(*region) + nr_links * sizeof(struct memory);

	region = calloc(1, size);
	pd = ibv_alloc_pd(verbs);
	channel = ibv_create_comp_channel(verbs);
	need(region && pd && channel, "opening the device");
	cq = ibv_create_cq(verbs, CQ_ENTRIES, NULL, channel, 0);
	need(cq && !ibv_req_notify_cq(cq, 0), "ibv_create_cq");
	mr = ibv_reg_mr(pd, region, size,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	need(mr, "ibv_reg_mr");
}

/* A QP that has broken may refuse, which the test learns from its other events. */
static void post_receive(struct link *link, unsigned int index)
{
	struct ibv_sge sge = { (uintptr_t)link->memory->receives[index], RECEIVE_BYTES, mr->lkey };
	struct ibv_recv_wr *bad, wr = {
		.wr_id = link->number * TAGS + index, .sg_list = &sge, .num_sge = 1,
	};

	ibv_post_recv(link->id->qp, &wr, &bad);
}

void queue_create(struct link *link)
{
	struct ibv_qp_init_attr init = {
		.qp_type = link->id->qp_type,
		.cap = { SEND_ENTRIES, RECEIVES, 1, 1, 0 },
		.sq_sig_all = 1,
	};

	if (!pd)
		open_device(link->id->verbs);
	init.send_cq = cq;
	init.recv_cq = cq;
	need(!rdma_create_qp(link->id, pd, &init), "rdma_create_qp");
	link->memory = &region->links[link->number];
	for (unsigned int i = 0; i < RECEIVES; i++)
		post_receive(link, i);
	tell(link, "ready", NULL, 0, "%u %lu %u", link->id->qp->qp_num,
	     (unsigned long)link->memory->window, mr->rkey);
}

void queue_address(struct link *link, struct rdma_ud_param *peer)
{
	link->ah = ibv_create_ah(pd, &peer->ah_attr);
	need(link->ah, "ibv_create_ah");
	link->qpn = peer->qp_num;
	link->qkey = peer->qkey;
}

void queue_store(struct link *link, char **args)
{
	from_hex(args[0], link->memory->window, WINDOW_BYTES);
}

static struct ibv_sge stage(const char *hex)
{
	static size_t used;
	struct ibv_sge sge = { .lkey = mr->lkey };

	if (used + MAX_SEND > sizeof(region->outbox))
		used = 0;
	sge.addr = (uintptr_t)(region->outbox + used);
	sge.length = from_hex(hex, region->outbox + used, MAX_SEND);
	used += sge.length;
	return sge;
}

static enum ibv_wr_opcode parse_opcode(const char *name)
{
	static const char *const names[] = {
		[IBV_WR_SEND]		= "send",
		[IBV_WR_SEND_WITH_IMM]	= "immediate",
		[IBV_WR_SEND_WITH_INV]	= "invalidate",
		[IBV_WR_RDMA_WRITE]	= "write",
		[IBV_WR_RDMA_READ]	= "read",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i] && !strcmp(name, names[i]))
			return i;
	errx(1, "bad operation: %s", name);
}

/* A READ is as long as its data. The key of "immediate" is the immediate data. */
void queue_post(struct link *link, char **args)
{
	uint32_t key = strtoul(args[3], NULL, 0);
	struct ibv_sge sge = stage(args[1]);
	struct ibv_send_wr *bad, wr = {
		.wr_id = link->number * TAGS, .opcode = parse_opcode(args[0]),
		.sg_list = &sge, .num_sge = sge.length != 0,
		.wr.rdma = { strtoull(args[2], NULL, 0), key },
	};

	wr.wr_id += wr.opcode == IBV_WR_SEND ? QUIET : wr.opcode == IBV_WR_RDMA_READ ? FETCH : LOUD;
	wr.invalidate_rkey = wr.opcode == IBV_WR_SEND_WITH_IMM ? htobe32(key) : key;
	if (wr.opcode == IBV_WR_RDMA_READ)
		sge.addr = (uintptr_t)link->memory->window;
	if (link->ah) {
		wr.wr.ud.ah = link->ah;
		wr.wr.ud.remote_qpn = link->qpn;
		wr.wr.ud.remote_qkey = link->qkey;
	}
	if (ibv_post_send(link->id->qp, &wr, &bad))
		tell(link, "done", NULL, 0, "%d", -1);
}

static void take_completion(const struct ibv_wc *wc)
{
	struct link *link = link_at(wc->wr_id / TAGS);
	unsigned int tag = wc->wr_id % TAGS, skip = link->ah ? GRH_BYTES : 0;

	if (!link->id)
		return;
	if (tag < RECEIVES && !wc->status) {
		tell(link, "message", link->memory->receives[tag] + skip, wc->byte_len - skip, "%d", 0);
		post_receive(link, tag);
	} else if (tag > QUIET || (tag == QUIET && wc->status)) {
		tell(link, "done", link->memory->window, tag == FETCH && !wc->status ? wc->byte_len : 0,
		     "%d", wc->status);
	}
}

void queue_take_completions(void)
{
	struct ibv_wc wc;
	void *context;

	need(!ibv_get_cq_event(channel, &cq, &context), "ibv_get_cq_event");
	ibv_ack_cq_events(cq, 1);
	need(!ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	while (ibv_poll_cq(cq, 1, &wc) > 0)
		take_completion(&wc);
}
