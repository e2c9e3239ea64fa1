#include "runtime/remote/http_loop.h"

#include "runtime/base/clock.h"
#include "runtime/base/descriptors.h"
#include "runtime/base/thread.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

/* It holds a call's URL and headers, its cookies once more, a note on each header, parameter and
 * cookie, and then the headers of the reply. */
#define CONNECTION_BYTES (32 * KIB)
#define NOTE_BYTES 64
#define REPLY_HEAD_BYTES (4 * KIB)
/* A slow client is cut off this share of its time late, at most. */
#define SWEEPS_PER_PATIENCE 8
/* Enough to resume a connection, to make its reply and to send that. */
#define CLOSING_ROUNDS 4

struct HttpPeer {
    TAILQ_ENTRY(HttpPeer) link;
    int socket;
    int64_t deadline_ms;
};

typedef struct HeldCall {
    struct MHD_Connection *connection;
    HttpPeer *peer;
} HeldCall;

struct HttpLoop {
    const HttpService *service;
    struct MHD_OptionItem options[3];
    struct MHD_Daemon *daemon;
    Thread thread;
    int stop_event;
    bool is_closing;
    int64_t now_ms; /* When the round began. */
    int64_t sweep_at_ms;
    TAILQ_HEAD(, HttpPeer) peers;
    size_t peer_count;
    size_t most_peers;
    LIST(HeldCall) held;
};

HttpLoop *http_loop_create(const HttpService *service) {
    HttpLoop *loop = MEMORY_NEW(HttpLoop, 1);
    /* Clients must not take the descriptors that the rest of the process needs. */
    const size_t most_peers = MIN(service->grouping.most_connections, descriptors_allow_all() / 2);
    *loop = (HttpLoop){service,
                       {{MHD_OPTION_CONNECTION_LIMIT, (intptr_t)most_peers},
                        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES},
                        {MHD_OPTION_END}},
                       .stop_event = -1,
                       .most_peers = most_peers};
    TAILQ_INIT(&loop->peers);
    return loop;
}

const struct MHD_OptionItem *http_loop_options(const HttpLoop *loop) {
    return loop->options;
}

bool http_loop_has_room_for_reply(const HttpCall *call) {
    const size_t head_bytes =
        MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
            ->header_size;
    const char *cookies = http_call_header(call, MHD_HTTP_HEADER_COOKIE);
    const int note_count = MHD_get_connection_values_n(
        call->connection,
        MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND | MHD_FOOTER_KIND, NULL, NULL);
    return head_bytes + (cookies == NULL ? 0 : strlen(cookies)) + (size_t)note_count * NOTE_BYTES <=
           CONNECTION_BYTES - REPLY_HEAD_BYTES;
}

void http_loop_hold(HttpLoop *loop, const HttpCall *call, HttpPeer *peer) {
    MHD_suspend_connection(call->connection);
    LIST_PUSH(&loop->held, (HeldCall){call->connection, peer});
}

HttpPeer *http_loop_add_peer(HttpLoop *loop, int socket) {
    HttpPeer *peer = MEMORY_NEW(HttpPeer, 1);
    peer->socket = socket;
    TAILQ_INSERT_TAIL(&loop->peers, peer, link);
    loop->peer_count++;
    http_loop_renew_patience(loop, peer);
    return peer;
}

void http_loop_remove_peer(HttpLoop *loop, HttpPeer *peer) {
    TAILQ_REMOVE(&loop->peers, peer, link);
    loop->peer_count--;
    free(peer);
}

void http_loop_renew_patience(const HttpLoop *loop, HttpPeer *peer) {
    peer->deadline_ms = clock_after(clock_steady_ms(), loop->service->grouping.patience_ms);
}

bool http_loop_is_crowded(const HttpLoop *loop) {
    return loop->peer_count > loop->most_peers * 3 / 4;
}

bool http_loop_is_closing(const HttpLoop *loop) {
    return loop->is_closing;
}

/* The daemon finds the socket ended, and closes it. */
static void cut_off_slow_peers(HttpLoop *loop) {
    for (const HttpPeer *peer = TAILQ_FIRST(&loop->peers); peer != NULL;
         peer = TAILQ_NEXT(peer, link)) {
        if (peer->deadline_ms <= loop->now_ms) {
            shutdown(peer->socket, SHUT_RDWR);
        }
    }
    loop->sweep_at_ms =
        loop->now_ms + loop->service->grouping.patience_ms / SWEEPS_PER_PATIENCE + 1;
}

/* Returns false once the loop is to stop. Sets *has_events if the daemon is known to have work. */
static bool await_events(HttpLoop *loop, bool may_sleep, bool *has_events) {
    MHD_UNSIGNED_LONG_LONG daemon_timeout_ms = 0;
    /* It has no time-outs of its own, so any that it gives is 0. */
    *has_events = MHD_get_timeout(loop->daemon, &daemon_timeout_ms) == MHD_YES;
    int timeout_ms = 0;
    if (may_sleep && !*has_events) {
        const int64_t until_sweep_ms = MAX(loop->sweep_at_ms - clock_steady_ms(), 0);
        timeout_ms = loop->peer_count == 0 ? -1 : (int)MIN(until_sweep_ms, INT32_MAX);
    }
    struct pollfd events[] = {
        {loop->stop_event, POLLIN},
        {MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN},
    };
    *has_events |= poll(events, COUNT_OF(events), timeout_ms) > 0;
    return events[0].revents == 0;
}

static void settle_held(HttpLoop *loop) {
    loop->service->grouping.settle(loop->service->context);
    for (size_t i = 0; i < loop->held.count; i++) {
        http_loop_renew_patience(loop, loop->held.items[i].peer);
        MHD_resume_connection(loop->held.items[i].connection);
    }
    loop->held.count = 0;
}

static void run_loop(void *argument) {
    HttpLoop *loop = argument;
    bool may_sleep = false;
    for (bool has_events = false; await_events(loop, may_sleep, &has_events);) {
        const size_t peers_before = loop->peer_count;
        loop->now_ms = clock_steady_ms();
        MHD_run(loop->daemon);
        /* The daemon leaves some work to its next round and does not say so: closing a connection
         * that has failed, and listening again once it is no longer full. */
        may_sleep = !has_events && loop->held.count == 0 && loop->peer_count == peers_before;
        if (loop->held.count > 0) {
            settle_held(loop);
        }
        if (loop->now_ms >= loop->sweep_at_ms) {
            cut_off_slow_peers(loop);
        }
    }
    loop->is_closing = true;
    for (int round = 0; round < CLOSING_ROUNDS; round++) {
        MHD_run(loop->daemon);
    }
}

bool http_loop_start(HttpLoop *loop, struct MHD_Daemon *daemon, Error *error) {
    loop->daemon = daemon;
    loop->stop_event = eventfd(0, EFD_CLOEXEC);
    if (loop->stop_event < 0) {
        return error_errno(error, "cannot answer on %s", loop->service->address);
    }
    thread_start(&loop->thread, "weir-http", run_loop, loop);
    return true;
}

void http_loop_stop(HttpLoop *loop) {
    if (loop != NULL && loop->stop_event >= 0) {
        eventfd_write(loop->stop_event, 1);
        thread_join(&loop->thread);
        close(loop->stop_event);
    }
}

void http_loop_destroy(HttpLoop *loop) {
    if (loop != NULL) {
        free(loop->held.items);
        free(loop);
    }
}
