/* SPDX-License-Identifier: GPL-2.0 */
/* The test types, and what they share. */
#ifndef RKT_TESTS_H
#define RKT_TESTS_H

#include "pattern.h"
#include "seqwin.h"
#include "test.h"

extern const struct rkt_test_ops rkt_ping;
extern const struct rkt_test_ops rkt_ud_ping;

/* data.c: the pattern of operation @seq in a buffer, which the device owns before and after. */
struct rkt_pattern rkt_data_pattern(const struct rkt_worker *w, u64 seq);
void rkt_data_fill(struct rkt_worker *w, struct rkt_buf *buf, u64 seq);
void rkt_data_poison(struct rkt_worker *w, struct rkt_buf *buf, u64 seq);
int rkt_data_verify(struct rkt_worker *w, struct rkt_buf *buf, u64 seq, const char *what);
int rkt_data_mismatch(struct rkt_worker *w, const struct rkt_mismatch *bad, u64 seq,
		      const char *what);
int rkt_data_overrun(struct rkt_worker *w, const struct rkt_buf *buf, u64 seq, const char *what,
		     int offset);
int rkt_data_check_len(struct rkt_worker *w, u32 len, u32 expected);
struct rkt_buf_spec rkt_data_source(const struct rkt_params *params, u32 count);
struct rkt_buf_spec rkt_data_sink(const struct rkt_params *params, u32 count);

static inline u32 rkt_inline_size(const struct rkt_params *params)
{
	return params->size <= params->inline_size ? params->size : 0;
}

/* note.c: small SENDs that carry keys and counts beside the data of an RC queue. */
struct rkt_note {
	u64 seq;
	u64 addr;
	u32 rkey;
	u32 len;
	bool invalidate;	/* it was, or is to be, a SEND_WITH_INV of inv_key */
	u32 inv_key;
};

static inline struct rkt_note rkt_note_offer(const struct rkt_buf *buf, u64 seq)
{
	return (struct rkt_note){
		.seq = seq, .addr = buf->addr, .rkey = buf->mr->rkey, .len = buf->len,
	};
}

void rkt_note_plan(struct rkt_plan *plan, u32 out, u32 in);
int rkt_note_send(struct rkt_worker *w, const struct rkt_note *note, struct ib_send_wr *first);
int rkt_note_recv(struct rkt_worker *w, struct rkt_note *note, const char *what);
int rkt_note_expect(struct rkt_worker *w, const struct rkt_note *note, u64 seq, u32 len);
int rkt_note_greet(struct rkt_worker *w);

/* datagram.c: numbered datagrams between the two UD queues of a pair. */
#define RKT_GRH		40

void rkt_datagram_plan(const struct rkt_role *role, struct rkt_plan *plan, u32 out, u32 in);
void rkt_datagram_prep(struct rkt_worker *w, u64 seq, struct ib_ud_wr *wr, struct ib_sge *sge,
		       struct rkt_buf *buf);
int rkt_datagram_read(struct rkt_worker *w, struct rkt_buf *buf, const struct ib_wc *wc,
		      u64 lowest, u64 likely, u64 *seq);
u64 rkt_datagram_lowest(const struct rkt_worker *w, u64 next);
bool rkt_datagram_count(struct rkt_worker *w, struct rkt_seqwin *win, u64 seq);

/* Anyone can send to a UD queue. What is not the peer's is dropped. */
static inline bool rkt_datagram_is_ours(const struct rkt_worker *w, const struct ib_wc *wc)
{
	return wc->src_qp == w->queue.remote_qpn;
}

#endif
