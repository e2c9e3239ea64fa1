/* What the connectors that call an HTTP service share: their options for it, and what a status
 * means. */
#pragma once
#include "runtime/remote/http.h"

/* A connector lists those that it has in its options, under the names that Flink gives them. */
typedef struct HttpServiceOptions {
    const char *username; /* For a basic login. Each of these three may be NULL. */
    const char *password;
    const char *ca_file;
    PropertyList headers;       /* For each request. */
    int64_t connect_timeout_ms; /* 0 for the default, as is the next. */
    int64_t request_timeout_ms;
    bool has_secret_url; /* As a web hook has, so that it is hidden where a reply repeats it. */
} HttpServiceOptions;

/* Refuses, with ERROR_SQL, what is no http:// or https:// URL. `option` is for the message. */
MUST_CHECK bool http_service_check_url(const char *option, const char *url, Error *error);
/* Refuses, with ERROR_SQL, a header that could not be sent as it is. */
MUST_CHECK bool http_service_check_options(const HttpServiceOptions *options, Error *error);
/* Its scheme, host and port, for messages and locations. The rest may be secret, as the path of a
 * web hook is. */
const char *http_service_shown_url(Arena *arena, const char *url);

/* One thread at a time may use it. */
typedef struct HttpCaller {
    const HttpServiceOptions *options;
    HttpConfig config;
    HttpClient *client;
    HttpReply reply;        /* Of the last call. Its status is 0 if none came. */
    int64_t retry_after_ms; /* What that reply asked for, or 0. */
} HttpCaller;

/* Connects to nothing yet. It borrows the options, and may not move. */
void http_caller_open(HttpCaller *caller, const HttpServiceOptions *options);
void http_caller_close(HttpCaller *caller);
/* Adds the options' login and headers. Succeeds with a status of 2xx. Otherwise the message has the
 * status and the start of the body, and the code is the one that StoreType.deliver() would give:
 * ERROR_UNAVAILABLE for no reply, 408, 425, 429 and 5xx; ERROR_DATA for 400, 409, 413 and 422; and
 * ERROR_REFUSED for the rest. */
MUST_CHECK bool http_caller_send(HttpCaller *caller, HttpRequest request, Error *error);
