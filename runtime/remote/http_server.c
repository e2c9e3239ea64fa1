#include "runtime/remote/http_server.h"

#include "runtime/base/clock.h"
#include "runtime/types/number_text.h"

#include <microhttpd.h>
#include <netdb.h>
#include <unistd.h>

#define MOST_CONNECTIONS 1000
#define IDLE_CONNECTION_SECONDS 30
#define LONGEST_UPLOAD_MS 60000
/* A body that is not wanted is read all the same, since many clients look for a reply only once
 * they have sent it. Beyond this the connection is closed. */
#define MOST_DISCARDED_BYTES (128 * MIB)
#define STREAM_BLOCK_BYTES (32 * KIB)

struct HttpServer {
    HttpService service;
    struct MHD_Daemon *daemon;
    char *url;
    bool is_on_loopback;
};

typedef struct Request {
    HttpCall call;
    size_t most_body_bytes;
    size_t body_bytes;
    int64_t began_at_ms;
    size_t sent_bytes; /* Of the stream's piece, which is in the call's text. */
    bool has_last_piece;
} Request;

const char *http_call_header(const HttpCall *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

const char *http_call_parameter(const HttpCall *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
}

int http_call_socket(const HttpCall *call) {
    return MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/* The wait for a piece is not the caller's idleness. A time-out starts anew after having been 0. */
static void restart_idle_timer(const HttpCall *call) {
    MHD_set_connection_option(call->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(call->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)IDLE_CONNECTION_SECONDS);
}

static ssize_t read_stream(void *context, uint64_t position, char *to, size_t room) {
    Request *request = context;
    HttpCall *call = &request->call;
    while (request->sent_bytes == call->text.length && !request->has_last_piece) {
        request->sent_bytes = call->text.length = 0;
        request->has_last_piece = !call->stream.fill(call->stream.context, &call->text);
        restart_idle_timer(call);
    }
    const size_t count = MIN(room, call->text.length - request->sent_bytes);
    if (count == 0) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    memcpy(to, call->text.data + request->sent_bytes, count);
    request->sent_bytes += count;
    return (ssize_t)count;
}

static enum MHD_Result reply(const HttpService *service, Request *request) {
    HttpCall *call = &request->call;
    service->answer(service->context, call);
    struct MHD_Response *response =
        call->stream.fill != NULL
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                                request, NULL)
            : MHD_create_response_from_buffer(call->text.length, call->text.data,
                                              MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, call->content_type);
    for (size_t i = 0; i < call->headers.count; i++) {
        MHD_add_response_header(response, call->headers.items[i].key, call->headers.items[i].value);
    }
    const enum MHD_Result result = MHD_queue_response(call->connection, call->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result begin_request(const HttpService *service, Request *request) {
    HttpCall *call = &request->call;
    request->began_at_ms = clock_steady_ms();
    if (service->most_body_bytes != NULL) {
        request->most_body_bytes = service->most_body_bytes(service->context, call);
    }
    const char *length = http_call_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    const size_t announced = length == NULL ? 0 : strtoull(length, NULL, 10);
    call->is_too_large = announced > request->most_body_bytes;
    const bool waits_for_leave = http_call_header(call, MHD_HTTP_HEADER_EXPECT) != NULL;
    return call->is_too_large && (waits_for_leave || announced > MOST_DISCARDED_BYTES)
               ? reply(service, request)
               : MHD_YES;
}

static enum MHD_Result take_upload(Request *request, Slice piece) {
    HttpCall *call = &request->call;
    request->body_bytes += piece.length;
    call->is_too_large |= request->body_bytes > request->most_body_bytes;
    if (!call->is_too_large) {
        buffer_append_slice(&call->body, piece);
    }
    return request->body_bytes <= MOST_DISCARDED_BYTES &&
                   clock_steady_ms() - request->began_at_ms <= LONGEST_UPLOAD_MS
               ? MHD_YES
               : MHD_NO;
}

/* It is called for the headers, for each piece of the body, and at the end. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state) {
    const HttpServer *server = context;
    Request *request = *state;
    if (request == NULL) {
        *state = request = MEMORY_NEW(Request, 1);
        request->call = (HttpCall){method, path, .connection = connection, .status = MHD_HTTP_OK};
        return begin_request(&server->service, request);
    }
    const Slice piece = {upload, *upload_size};
    *upload_size = 0;
    return piece.length > 0 ? take_upload(request, piece) : reply(&server->service, request);
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason) {
    Request *request = *state;
    if (request == NULL) {
        return;
    }
    if (request->call.stream.close != NULL) {
        request->call.stream.close(request->call.stream.context);
    }
    buffer_free(&request->call.body);
    buffer_free(&request->call.text);
    arena_free(&request->call.arena);
    free(request);
    *state = NULL;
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

static void name_listener(HttpServer *server, int listener) {
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof(bound);
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&bound, &length);
    getnameinfo((struct sockaddr *)&bound, length, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    const bool is_six = bound.ss_family == AF_INET6;
    server->url = memory_printf("http%s://%s%s%s:%s", server->service.key != NULL ? "s" : "",
                                is_six ? "[" : "", host, is_six ? "]" : "", port);
    server->is_on_loopback = strcmp(host, "::1") == 0 || strncmp(host, "127.", 4) == 0;
}

static bool start_daemon(HttpServer *server, int listener, Error *error) {
    const HttpService *service = &server->service;
    const bool has_tls = service->key != NULL;
    const struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)service->key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)service->certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END},
    };
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
            (has_tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_CONNECTION_SECONDS, MHD_OPTION_CONNECTION_LIMIT,
        MOST_CONNECTIONS, MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL, MHD_OPTION_ARRAY,
        has_tls ? tls : &tls[COUNT_OF(tls) - 1], MHD_OPTION_END);
    if (server->daemon == NULL && has_tls) {
        error_set(error, ERROR_SQL, "cannot answer HTTPS with this certificate and key");
        return error_hint(error, "Both must be PEM and belong together, and the key may have no "
                                 "passphrase.");
    }
    return server->daemon != NULL || error_errno(error, "cannot answer on %s", service->address);
}

bool http_server_start(const HttpService *service, HttpServer **server, Error *error) {
    Arena arena = {0};
    struct addrinfo *place = NULL;
    int listener = -1;
    const bool is_listening = resolve(&arena, service->address, &place, error) &&
                              open_listener(service->address, place, &listener, error);
    if (place != NULL) {
        freeaddrinfo(place);
    }
    arena_free(&arena);
    TRY(is_listening);
    *server = MEMORY_NEW(HttpServer, 1);
    (*server)->service = *service;
    name_listener(*server, listener);
    return start_daemon(*server, listener, error);
}

const char *http_server_url(const HttpServer *server) {
    return server->url;
}

bool http_server_is_on_loopback(const HttpServer *server) {
    return server->is_on_loopback;
}

void http_server_stop(HttpServer *server) {
    if (server == NULL) {
        return;
    }
    if (server->daemon != NULL) {
        MHD_stop_daemon(server->daemon);
    }
    free(server->url);
    free(server);
}
