#include "runtime/remote/http_server.h"

#include "runtime/base/clock.h"
#include "runtime/base/wire.h"
#include "runtime/remote/http_loop.h"
#include "runtime/remote/listen_address.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <netdb.h>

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
    HttpLoop *loop;        /* NULL with a thread per connection. */
    size_t buffered_bytes; /* Counted only with a loop. */
    char *url;
    bool is_on_loopback;
};

/* A connection has one, for each of its requests in turn. */
typedef struct Request {
    HttpPeer *peer; /* NULL without a loop. */
    HttpCall call;
    size_t most_body_bytes;
    size_t body_bytes;
    size_t buffered_bytes; /* Its share of the server's. */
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

const char *http_call_cookie(const HttpCall *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_COOKIE_KIND, name);
}

static enum MHD_Result put_header(void *pairs, enum MHD_ValueKind kind, const char *name,
                                  size_t name_length, const char *value, size_t value_length) {
    wire_put_slice(pairs, (Slice){name, name_length});
    wire_put_slice(pairs, (Slice){value, value_length});
    return MHD_YES;
}

void http_call_put_headers(const HttpCall *call, Buffer *pairs) {
    MHD_get_connection_values_n(call->connection, MHD_HEADER_KIND, put_header, pairs);
}

const char *http_call_client(HttpCall *call) {
    const struct sockaddr *client =
        MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char *text = arena_zeroed(&call->arena, INET6_ADDRSTRLEN);
    if (client->sa_family == AF_INET) {
        inet_ntop(AF_INET, &((const struct sockaddr_in *)client)->sin_addr, text, INET6_ADDRSTRLEN);
        return text;
    }
    const struct in6_addr *six = &((const struct sockaddr_in6 *)client)->sin6_addr;
    inet_ntop(AF_INET6, six, text, INET6_ADDRSTRLEN);
    return IN6_IS_ADDR_V4MAPPED(six) ? text + strlen("::ffff:") : text;
}

Slice http_target_decode(Arena *arena, Slice part, bool is_of_query) {
    char *text = arena_string(arena, part);
    for (char *plus = text; is_of_query && (plus = strchr(plus, '+')) != NULL;) {
        *plus = ' ';
    }
    return (Slice){text, MHD_http_unescape(text)};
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

static enum MHD_Result send_reply(const HttpServer *server, Request *request) {
    HttpCall *call = &request->call;
    struct MHD_Response *response =
        call->stream.fill != NULL
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                                request, NULL)
            : MHD_create_response_from_buffer(call->text.length, call->text.data,
                                              MHD_RESPMEM_MUST_COPY);
    if (call->content_type != NULL) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, call->content_type);
    }
    if (server->loop != NULL && http_loop_is_crowded(server->loop)) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
    for (size_t i = 0; i < call->headers.count; i++) {
        MHD_add_response_header(response, call->headers.items[i].key, call->headers.items[i].value);
    }
    const enum MHD_Result result = MHD_queue_response(call->connection, call->status, response);
    MHD_destroy_response(response);
    return result;
}

static void drop_body(HttpServer *server, Request *request) {
    buffer_free(&request->call.body);
    if (server->loop != NULL) {
        server->buffered_bytes -= request->buffered_bytes;
        request->buffered_bytes = 0;
    }
}

static enum MHD_Result reply(HttpServer *server, Request *request) {
    HttpCall *call = &request->call;
    if (call->is_held) {
        return send_reply(server, request);
    }
    if (server->loop != NULL && http_loop_is_closing(server->loop)) {
        return MHD_NO;
    }
    if (server->loop != NULL && !http_loop_has_room_for_reply(call)) {
        call->status = MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
        return send_reply(server, request);
    }
    server->service.answer(server->service.context, call);
    if (!call->is_held) {
        return send_reply(server, request);
    }
    drop_body(server, request);
    http_loop_hold(server->loop, call, request->peer);
    return MHD_YES;
}

static enum MHD_Result begin_request(HttpServer *server, Request *request) {
    const HttpService *service = &server->service;
    HttpCall *call = &request->call;
    if (server->loop != NULL) {
        http_loop_renew_patience(server->loop, request->peer);
    }
    request->began_at_ms = clock_steady_ms();
    if (service->most_body_bytes != NULL) {
        request->most_body_bytes = service->most_body_bytes(service->context, call);
    }
    const char *length = http_call_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    const size_t announced = length == NULL ? 0 : strtoull(length, NULL, 10);
    call->is_too_large = announced > request->most_body_bytes;
    const bool waits_for_leave = http_call_header(call, MHD_HTTP_HEADER_EXPECT) != NULL;
    return call->is_too_large && (waits_for_leave || announced > MOST_DISCARDED_BYTES)
               ? reply(server, request)
               : MHD_YES;
}

static enum MHD_Result take_upload(HttpServer *server, Request *request, Slice piece) {
    HttpCall *call = &request->call;
    request->body_bytes += piece.length;
    call->is_too_large |= request->body_bytes > request->most_body_bytes;
    if (server->loop != NULL) {
        server->buffered_bytes += piece.length;
        request->buffered_bytes += piece.length;
        call->is_crowded_out |=
            server->buffered_bytes > server->service.grouping.most_buffered_bytes;
    }
    if (call->is_too_large || call->is_crowded_out) {
        drop_body(server, request);
    } else {
        buffer_append_slice(&call->body, piece);
    }
    const bool is_too_slow =
        server->loop == NULL && clock_steady_ms() - request->began_at_ms > LONGEST_UPLOAD_MS;
    return request->body_bytes > MOST_DISCARDED_BYTES || is_too_slow ? MHD_NO : MHD_YES;
}

/* It is called for the first line, before that is decoded in place. */
static void *new_request(void *context, const char *target, struct MHD_Connection *connection) {
    Request *request =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    request->call = (HttpCall){.connection = connection, .status = MHD_HTTP_OK};
    request->call.target = arena_strdup(&request->call.arena, target == NULL ? "" : target);
    return request;
}

/* It is called for the headers, for each piece of the body, at the end, and once more if the call
 * was held. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state) {
    HttpServer *server = context;
    Request *request = *state;
    if (request->call.method == NULL) {
        request->call.method = method;
        request->call.path = path;
        return begin_request(server, request);
    }
    const Slice piece = {upload, *upload_size};
    *upload_size = 0;
    return piece.length > 0 ? take_upload(server, request, piece) : reply(server, request);
}

static void clear_request(HttpServer *server, Request *request) {
    if (request->call.stream.close != NULL) {
        request->call.stream.close(request->call.stream.context);
    }
    drop_body(server, request);
    buffer_free(&request->call.text);
    arena_free(&request->call.arena);
    *request = (Request){request->peer};
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason) {
    HttpServer *server = context;
    Request *request = *state;
    if (request == NULL) {
        return;
    }
    if (server->loop != NULL && reason == MHD_REQUEST_TERMINATED_COMPLETED_OK) {
        http_loop_renew_patience(server->loop, request->peer);
    }
    clear_request(server, request);
    *state = NULL;
}

static void note_connection(void *context, struct MHD_Connection *connection, void **state,
                            enum MHD_ConnectionNotificationCode change) {
    HttpServer *server = context;
    Request *request = *state;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = request = MEMORY_NEW(Request, 1);
        request->call.connection = connection;
        if (server->loop != NULL) {
            request->peer = http_loop_add_peer(server->loop, http_call_socket(&request->call));
        }
        return;
    }
    /* libmicrohttpd does not report the end of a request whose first line overflows its memory. */
    clear_request(server, request);
    if (server->loop != NULL) {
        http_loop_remove_peer(server->loop, request->peer);
    }
    free(request);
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
    const struct MHD_OptionItem threads[] = {
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_CONNECTION_SECONDS},
        {MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS},
        {MHD_OPTION_END},
    };
    const unsigned mode = server->loop != NULL ? HTTP_LOOP_FLAGS
                                               : MHD_USE_POLL_INTERNAL_THREAD |
                                                     MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    server->daemon = MHD_start_daemon(
        mode | (has_tls ? MHD_USE_TLS : 0), 0, NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET,
        listener, MHD_OPTION_NOTIFY_CONNECTION, note_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, new_request, NULL, MHD_OPTION_NOTIFY_COMPLETED, end_request,
        server, MHD_OPTION_ARRAY, server->loop != NULL ? http_loop_options(server->loop) : threads,
        MHD_OPTION_ARRAY, has_tls ? tls : &tls[COUNT_OF(tls) - 1], MHD_OPTION_END);
    if (server->daemon == NULL && has_tls) {
        error_set(error, ERROR_SQL, "cannot answer HTTPS with this certificate and key");
        return error_hint(error, "Both must be PEM and belong together, and the key may have no "
                                 "passphrase.");
    }
    return server->daemon != NULL || error_errno(error, "cannot answer on %s", service->address);
}

bool http_server_start(const HttpService *service, HttpServer **server, Error *error) {
    const char *option = service->address_option != NULL ? service->address_option : "--listen";
    ListenAddress address;
    int listener = -1;
    /* The socket is made here, because libmicrohttpd does not say why it could not make one. */
    TRY(listen_address_parse(option, service->address, &address, error) &&
        listen_address_open(&address, &listener, error));
    *server = MEMORY_NEW(HttpServer, 1);
    (*server)->service = *service;
    name_listener(*server, listener);
    if (service->grouping.settle != NULL) {
        (*server)->loop = http_loop_create(&(*server)->service);
    }
    TRY(start_daemon(*server, listener, error));
    return (*server)->loop == NULL || http_loop_start((*server)->loop, (*server)->daemon, error);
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
    http_loop_stop(server->loop);
    if (server->daemon != NULL) {
        MHD_stop_daemon(server->daemon);
    }
    http_loop_destroy(server->loop);
    free(server->url);
    free(server);
}
