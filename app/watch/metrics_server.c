#include "app/watch/metrics_server.h"

#include "app/watch/metrics_text.h"
#include "runtime/base/log.h"
#include "runtime/types/number_text.h"

#include <microhttpd.h>
#include <netdb.h>
#include <unistd.h>

#define IDLE_CONNECTION_SECONDS 30

static int append_json(const char *bytes, size_t length, void *text) {
    buffer_append(text, bytes, length);
    return 0;
}

static void write_metrics(json_t *report, Buffer *text) {
    const NamedReport named = {json_string_value(json_object_get(report, "name")), report};
    metrics_write_prometheus(&named, report != NULL, text);
}

static void write_overview(json_t *report, Buffer *text) {
    json_t *overview = metrics_overview(report);
    json_dump_callback(overview, append_json, text, JSON_COMPACT);
    json_decref(overview);
}

static void write_report(json_t *report, Buffer *text) {
    json_dump_callback(report == NULL ? json_null() : report, append_json, text,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

static const struct {
    const char *path;
    const char *content_type;
    void (*write)(json_t *report, Buffer *text);
} routes[] = {
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics},
    {"/report", "application/json", write_report},
    {"/jobs/overview", "application/json", write_overview},
    {"/v1/jobs/overview", "application/json", write_overview},
};

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned code,
                             const char *content_type, Slice body) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.length, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result reply_with_status(struct MHD_Connection *connection, Watch *watch,
                                         size_t route) {
    Buffer text = {0};
    json_t *report = watch_report(watch);
    routes[route].write(report, &text);
    const enum MHD_Result result =
        reply(connection, MHD_HTTP_OK, routes[route].content_type, buffer_slice(&text));
    buffer_free(&text);
    json_decref(report);
    return result;
}

static enum MHD_Result answer(void *watch, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, // NOLINT(readability-non-const-parameter)
                              void **request) {
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "application/json",
                     SLICE("{\"errors\":[\"This server is read-only.\"]}"));
    }
    for (size_t route = 0; route < COUNT_OF(routes); route++) {
        if (strcmp(path, routes[route].path) == 0) {
            return reply_with_status(connection, watch, route);
        }
    }
    return reply(connection, MHD_HTTP_NOT_FOUND, "application/json",
                 SLICE("{\"errors\":[\"Not found. Try /metrics, /report or /jobs/overview.\"]}"));
}

static bool resolve(Arena *arena, const char *address, struct addrinfo **found, Error *error) {
    const char *colon = strrchr(address, ':');
    const char *port = colon == NULL ? address : colon + 1;
    Slice host = {address, colon == NULL ? 0 : (size_t)(colon - address)};
    if (host.length > 2 && host.data[0] == '[') {
        host = (Slice){host.data + 1, host.length - 2};
    }
    int64_t number = 0;
    if (!integer_parse(slice_of(port), &number) || number < 0 || number > UINT16_MAX) {
        return error_set(error, ERROR_SQL, "--listen takes HOST:PORT, not '%s'", address);
    }
    const int status = getaddrinfo(host.length == 0 ? "127.0.0.1" : arena_string(arena, host), port,
                                   &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    return status == 0 ||
           error_set(error, ERROR_SQL, "--listen %s: %s", address, gai_strerror(status));
}

/* The socket is made here, because libmicrohttpd does not say why it could not make one. */
static bool open_listener(const char *address, const struct addrinfo *place, int *listener,
                          Error *error) {
    *listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listener < 0) {
        return error_errno(error, "cannot listen on %s", address);
    }
    if (setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(*listener, place->ai_addr, place->ai_addrlen) != 0 ||
        listen(*listener, SOMAXCONN) != 0) {
        error_errno(error, "cannot listen on %s", address);
        close(*listener);
        return false;
    }
    return true;
}

static void announce(int listener) {
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof(bound);
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    if (getsockname(listener, (struct sockaddr *)&bound, &length) == 0 &&
        getnameinfo((struct sockaddr *)&bound, length, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0) {
        const bool is_six = bound.ss_family == AF_INET6;
        log_notice("metrics at http://%s%s%s:%s/metrics", is_six ? "[" : "", host,
                   is_six ? "]" : "", port);
    }
}

bool metrics_server_start(const char *address, Watch *watch, MetricsServer **server, Error *error) {
    Arena arena = {0};
    struct addrinfo *place = NULL;
    int listener = -1;
    const bool is_listening =
        resolve(&arena, address, &place, error) && open_listener(address, place, &listener, error);
    if (place != NULL) {
        freeaddrinfo(place);
    }
    arena_free(&arena);
    TRY(is_listening);
    *server =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, watch,
                         MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_TIMEOUT,
                         IDLE_CONNECTION_SECONDS, MHD_OPTION_END);
    if (*server == NULL) {
        return error_errno(error, "cannot serve metrics on %s", address);
    }
    announce(listener);
    return true;
}

void metrics_server_stop(MetricsServer *server) {
    if (server != NULL) {
        MHD_stop_daemon(server);
    }
}
