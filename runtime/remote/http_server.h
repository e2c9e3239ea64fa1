/* Answers HTTP over libmicrohttpd. Each connection has a thread, so an answer may take its time,
 * unless the service answers in groups. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/config/options.h"

/* A body that is made as it is sent. */
typedef struct HttpStream {
    /* Appends the next piece, which it may wait for. Returns whether more may follow. */
    bool (*fill)(void *context, Buffer *piece);
    void (*close)(void *context);
    void *context;
} HttpStream;

typedef struct HttpCall {
    const char *method;
    const char *path;   /* Decoded, and without the query. */
    const char *target; /* The path and the query, as they were sent. */
    Buffer body;
    bool is_too_large;   /* The body was, and has been left out. */
    bool is_crowded_out; /* The body has been left out, since those of others fill the memory. */
    struct MHD_Connection *connection;
    Arena arena;

    /* The reply. */
    unsigned status;
    const char *content_type; /* May be NULL. */
    PropertyList headers;
    Buffer text;
    HttpStream stream; /* In place of the text, if it has a `fill`. */
    bool is_held;      /* Until the service has settled its group. */
} HttpCall;

/* For many short calls that share one slow step, such as a sync. One thread then serves all
 * connections: it has each call that has come answered, and then settles those that were held. */
typedef struct HttpGrouping {
    /* May change their replies, which are sent once it returns. */
    void (*settle)(void *context);
    size_t most_connections;
    size_t most_buffered_bytes; /* Of all bodies that are on their way. */
    /* A connection has this long for the headers of its next call, and as long again for the body
     * and for taking the reply. */
    int64_t patience_ms;
} HttpGrouping;

typedef struct HttpService {
    const char *address;     /* HOST:PORT, or PORT alone for loopback. Port 0 picks a free one. */
    const char *certificate; /* PEM, as is the key. NULL for plain HTTP. */
    const char *key;
    /* Once the headers have come: how large a body is kept. NULL is for none. */
    size_t (*most_body_bytes)(void *context, HttpCall *call);
    void (*answer)(void *context, HttpCall *call);
    void *context;
    const char *address_option; /* What gave the address, if not --listen. */
    HttpGrouping grouping;      /* All zeroes for a thread per connection. */
} HttpService;

typedef struct HttpServer HttpServer;

/* Borrows what the service points to. Stop the server even after a failure. */
MUST_CHECK bool http_server_start(const HttpService *service, HttpServer **server, Error *error);
/* Such as http://127.0.0.1:8081 */
const char *http_server_url(const HttpServer *server);
bool http_server_is_on_loopback(const HttpServer *server);
/* Waits for the answers that are being made. Accepts NULL. */
void http_server_stop(HttpServer *server);

/* These three give NULL if there is none. */
const char *http_call_header(const HttpCall *call, const char *name);
const char *http_call_parameter(const HttpCall *call, const char *name);
const char *http_call_cookie(const HttpCall *call, const char *name);
/* Appends each header's name and then its value, as slices (wire.h). */
void http_call_put_headers(const HttpCall *call, Buffer *pairs);
/* The caller's IP address, in the call's arena. */
const char *http_call_client(HttpCall *call);
/* Undoes the percent-encoding of a part of a target, in a copy. A stray % stays. */
Slice http_target_decode(Arena *arena, Slice part, bool is_of_query);
/* To poll for POLLRDHUP, which comes when the caller has left or the server stops. */
int http_call_socket(const HttpCall *call);
