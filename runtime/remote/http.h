/* HTTP requests over libcurl. Threads may share a client, which keeps its connections open. It
 * follows no redirect and repeats no request. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/base/patience.h"
#include "runtime/config/options.h"

#include <stdatomic.h>

typedef struct HttpConfig {
    int64_t connect_timeout_ms;
    int64_t stall_timeout_ms; /* For a transfer that moves no bytes. */
    const char *ca_file;      /* NULL for the system's. */
    /* libcurl's "aws:amz:REGION:SERVICE" signs requests with their login, in place of sending it.
     */
    const char *signing;
    bool skips_proxy; /* Whatever the environment names. */
} HttpConfig;

typedef struct HttpRequest {
    const char *method;
    const char *url;
    const char *user; /* NULL for no login. */
    const char *password;
    PropertyList headers;
    Slice body;                      /* Sent with PUT and POST only. */
    const atomic_bool *is_cancelled; /* May be NULL. */
    const Patience *patience;        /* May be NULL. Its end is like a time-out. */
} HttpRequest;

/* All zeroes is empty. Another request may fill it again. */
typedef struct HttpReply {
    long status;
    PropertyList headers;
    Buffer body;
    Arena arena;
} HttpReply;

typedef struct HttpClient HttpClient;

/* Borrows the config. Connects to nothing yet. */
HttpClient *http_client_create(const HttpConfig *config);
/* Accepts NULL. */
void http_client_destroy(HttpClient *client);

/* Succeeds with any status. Fails with ERROR_UNAVAILABLE if no whole reply came, and then the
 * server may have acted or not; with ERROR_REFUSED if none ever will; or with ERROR_CANCELLED. */
MUST_CHECK bool http_send(HttpClient *client, const HttpRequest *request, HttpReply *reply,
                          Error *error);
/* The value, or NULL. */
const char *http_reply_header(const HttpReply *reply, const char *name);
void http_reply_free(HttpReply *reply);

/* Appends `text` with all but the unreserved characters, and those in `kept`, percent-encoded. */
void http_escape(Buffer *url, const char *text, const char *kept);
