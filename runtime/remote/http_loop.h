/* For http_server.c: the one thread of a service that answers in groups. It runs libmicrohttpd's
 * events, settles the calls that were held meanwhile, and cuts off slow clients. libmicrohttpd's
 * own time-out would not, since each byte renews it. */
#pragma once
#include "runtime/remote/http_server.h"

#include <microhttpd.h>

#define HTTP_LOOP_FLAGS (MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME)

typedef struct HttpLoop HttpLoop;
/* What it knows of a connection. */
typedef struct HttpPeer HttpPeer;

/* Borrows the service. */
HttpLoop *http_loop_create(const HttpService *service);
/* With these and HTTP_LOOP_FLAGS the daemon must be started. */
const struct MHD_OptionItem *http_loop_options(const HttpLoop *loop);
MUST_CHECK bool http_loop_start(HttpLoop *loop, struct MHD_Daemon *daemon, Error *error);
/* These come before and after the daemon's stop, and accept NULL. */
void http_loop_stop(HttpLoop *loop);
void http_loop_destroy(HttpLoop *loop);

/* The rest is for the daemon's callbacks. */
HttpPeer *http_loop_add_peer(HttpLoop *loop, int socket);
void http_loop_remove_peer(HttpLoop *loop, HttpPeer *peer);
/* Whether a reply with some kilobytes of headers can be sent. If not, the call must not take
 * effect, since its client would never learn of that and would send it again and again. */
bool http_loop_has_room_for_reply(const HttpCall *call);
void http_loop_hold(HttpLoop *loop, const HttpCall *call, HttpPeer *peer);
void http_loop_renew_patience(const HttpLoop *loop, HttpPeer *peer);
/* Whether connections should not be kept alive, so that others get their turn. */
bool http_loop_is_crowded(const HttpLoop *loop);
/* Whether it only sends the last replies, and settles no more. */
bool http_loop_is_closing(const HttpLoop *loop);
