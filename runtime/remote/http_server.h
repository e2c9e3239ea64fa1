/* Answers HTTP over libmicrohttpd. Each connection has a thread, so an answer may take its time. */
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
    const char *path; /* Decoded, and without the query. */
    Buffer body;
    bool is_too_large; /* The body was, and has been left out. */
    struct MHD_Connection *connection;
    Arena arena;

    /* The reply. */
    unsigned status;
    const char *content_type;
    PropertyList headers;
    Buffer text;
    HttpStream stream; /* In place of the text, if it has a `fill`. */
} HttpCall;

typedef struct HttpService {
    const char *address;     /* HOST:PORT, or PORT alone for loopback. Port 0 picks a free one. */
    const char *certificate; /* PEM, as is the key. NULL for plain HTTP. */
    const char *key;
    /* Once the headers have come: how large a body is kept. NULL is for none. */
    size_t (*most_body_bytes)(void *context, HttpCall *call);
    void (*answer)(void *context, HttpCall *call);
    void *context;
} HttpService;

typedef struct HttpServer HttpServer;

/* Borrows what the service points to. Stop the server even after a failure. */
MUST_CHECK bool http_server_start(const HttpService *service, HttpServer **server, Error *error);
/* Such as http://127.0.0.1:8081 */
const char *http_server_url(const HttpServer *server);
bool http_server_is_on_loopback(const HttpServer *server);
/* Waits for the answers that are being made. Accepts NULL. */
void http_server_stop(HttpServer *server);

/* These two give NULL if there is none. */
const char *http_call_header(const HttpCall *call, const char *name);
const char *http_call_parameter(const HttpCall *call, const char *name);
/* To poll for POLLRDHUP, which comes when the caller has left or the server stops. */
int http_call_socket(const HttpCall *call);
