// SPDX-License-Identifier: GPL-2.0
/*
 * Connections. Events: "ready" with the QP's number and the window's address and
 * key, "up", "refused", "down", "listening", and "request" with a new link.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rogue.h"

#define RESOLVE_MS	30000

static struct rdma_event_channel *channel;

int cm_open(void)
{
	channel = rdma_create_event_channel();
	need(channel, "rdma_create_event_channel");
	return channel->fd;
}

static struct sockaddr_in parse_address(char **args)
{
	struct sockaddr_in sin = { .sin_family = AF_INET, .sin_port = htons(atoi(args[1])) };

	if (inet_pton(AF_INET, args[0], &sin.sin_addr) != 1)
		errx(1, "bad address: %s", args[0]);
	return sin;
}

/* rdma_cm would choose a port without asking TCP, and siw then fails to connect from it. */
static void bind_free_port(struct rdma_cm_id *id)
{
	for (;;) {
		struct sockaddr_in any = { .sin_family = AF_INET };
		struct sockaddr *at = (struct sockaddr *)&any;
		int fd = socket(AF_INET, SOCK_STREAM, 0);
		socklen_t len = sizeof(any);

		need(fd >= 0 && !bind(fd, at, len) && !getsockname(fd, at, &len), "finding a port");
		close(fd);
		if (!rdma_bind_addr(id, at))
			return;
		need(errno == EADDRINUSE || errno == EADDRNOTAVAIL, "rdma_bind_addr");
	}
}

void cm_prepare(struct link *link, char **args)
{
	enum rdma_port_space space = strcmp(args[0], "ud") ? RDMA_PS_TCP : RDMA_PS_UDP;
	struct sockaddr_in to = parse_address(args + 1);

	need(!rdma_create_id(channel, &link->id, link, space), "rdma_create_id");
	bind_free_port(link->id);
	need(!rdma_resolve_addr(link->id, NULL, (struct sockaddr *)&to, RESOLVE_MS),
	     "rdma_resolve_addr");
}

static struct rdma_conn_param parse_param(const char *hex)
{
	static uint8_t data[UINT8_MAX];

	return (struct rdma_conn_param){
		.private_data = data,
		.private_data_len = from_hex(hex, data, sizeof(data)),
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 6,
		.rnr_retry_count = 7,
	};
}

/* siw connects its socket in the call, so some refusals come without an event. */
void cm_connect(struct link *link, char **args)
{
	struct rdma_conn_param param = parse_param(args[0]);

	if (rdma_connect(link->id, &param))
		tell(link, "refused", NULL, 0, "%d", -errno);
}

void cm_listen(struct link *link, char **args)
{
	struct sockaddr_in at = parse_address(args);

	need(!rdma_create_id(channel, &link->id, link, RDMA_PS_TCP), "rdma_create_id");
	need(!rdma_bind_addr(link->id, (struct sockaddr *)&at), "rdma_bind_addr");
	need(!rdma_listen(link->id, 16), "rdma_listen");
	tell(link, "listening", NULL, 0, "%d", 0);
}

void cm_accept(struct link *link, char **args)
{
	struct rdma_conn_param param = parse_param(args[0]);

	if (rdma_accept(link->id, &param))
		tell(link, "refused", NULL, 0, "%d", -errno);
}

void cm_reject(struct link *link, char **args)
{
	struct rdma_conn_param param = parse_param(args[0]);

	need(!rdma_reject(link->id, param.private_data, param.private_data_len), "rdma_reject");
}

void cm_close(struct link *link, char **args __maybe_unused)
{
	if (link->id->qp)
		rdma_destroy_qp(link->id);
	if (link->ah)
		ibv_destroy_ah(link->ah);
	rdma_destroy_id(link->id);
	link->id = NULL;
}

/* Says its piece on a TCP port. The socket stays open, so that the peer can read it all. */
void tcp_knock(struct link *link, char **args)
{
	struct sockaddr_in to = parse_address(args);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	static uint8_t data[MAX_SEND];

	need(!connect(fd, (struct sockaddr *)&to, sizeof(to)), "connect");
	send(fd, data, from_hex(args[2], data, sizeof(data)), MSG_NOSIGNAL);
	shutdown(fd, SHUT_WR);
	while (recv(fd, data, sizeof(data), 0) > 0)
		;
	close(fd);
	tell(link, "down", NULL, 0, "%d", 0);
}

/* Links that a peer opens are numbered down from the last. */
static void take_request(struct link *listener, const struct rdma_cm_event *event)
{
	static unsigned int taken;
	struct link *link = link_at(nr_links - ++taken);

	link->id = event->id;
	link->id->context = link;
	tell(listener, "request", event->param.conn.private_data,
	     event->param.conn.private_data_len, "%u", link->number);
	queue_create(link);
}

void cm_take_event(void)
{
	struct rdma_cm_event *event;
	struct link *link;

	need(!rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
	link = event->event == RDMA_CM_EVENT_CONNECT_REQUEST ? event->listen_id->context :
							       event->id->context;
	/* The private data is at the same place in both kinds of parameter. */
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		need(!rdma_resolve_route(link->id, RESOLVE_MS), "rdma_resolve_route");
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		queue_create(link);
		break;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		take_request(link, event);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (link->id->qp_type == IBV_QPT_UD)
			queue_address(link, &event->param.ud);
		tell(link, "up", event->param.conn.private_data, event->param.conn.private_data_len,
		     "%d", 0);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		rdma_disconnect(link->id);
		tell(link, "down", NULL, 0, "%d", event->status);
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	default:
		tell(link, "refused", event->param.conn.private_data,
		     event->param.conn.private_data_len, "%d", event->status);
	}
	rdma_ack_cm_event(event);
}
