/* Posts rows to a URL. An item has no key, and its value is the row in the table's format. The
 * layout is the byte 1 if those are JSON, and otherwise 0. */
#include "connectors/http_sink/http_sink.h"

#include "connectors/http_service.h"
#include "connectors/outbox/outbox.h"
#include "connectors/outbox/shipment.h"
#include "runtime/base/clock.h"
#include "runtime/io/encoded_rows.h"

#include <inttypes.h>

#define AT(field) .offset = offsetof(HttpSinkConfig, field)

typedef enum RequestMode {
    MODE_BATCH,
    MODE_SINGLE,
} RequestMode;

typedef struct HttpSinkConfig {
    const char *url;
    FormatChoice format;
    int method;
    RequestMode mode;
    int64_t most_rows;
    int64_t most_bytes;
    int64_t lane_count;
    const char *timeout;
    HttpServiceOptions service;
} HttpSinkConfig;

static const char *const methods[] = {"POST", "PUT", NULL};
static const char *const modes[] = {"batch", "single", NULL};

static const Option http_sink_options[] = {
    {"url", OPTION_STRING, .required = true, .secret = true, AT(url),
     .help = "Where the requests go."},
    {"format", OPTION_FORMAT, .required = true, AT(format),
     .help = "How a row is written. A batch of JSON rows is an array, and any other has a row per "
             "line."},
    {"insert-method", OPTION_CHOICE, AT(method), .choices = methods, .default_value = "POST",
     .help = "The requests' method."},
    {"http.sink.writer.request.mode", OPTION_CHOICE, AT(mode), .choices = modes,
     .default_value = "batch",
     .help = "With `single`, each row is the body of a request of its own."},
    {"http.sink.request.batch.size", OPTION_INTEGER, AT(most_rows), .minimum = 1,
     .default_value = "500", .help = "The most rows in a request."},
    {"sink.flush-buffer.size", OPTION_SIZE, AT(most_bytes), .minimum = 1, .default_value = "1 mb",
     .help = "The most bytes in a request of several rows."},
    {"http.sink.writer.thread-pool.size", OPTION_INTEGER, AT(lane_count), .minimum = 1,
     .default_value = "1",
     .help = "Requests that may be under way at once, at most 64. With more than one, rows may "
             "arrive in any order."},
    {"http.sink.request.timeout", OPTION_STRING, AT(timeout),
     .help = "A request fails once no byte has moved for this long, by default 30 s. A bare number "
             "is seconds."},
    {"http.sink.header.", OPTION_PREFIX, .secret = true, AT(service.headers),
     .help = "A header of each request, such as `Authorization`."},
    {"username", OPTION_STRING, AT(service.username), .help = "For a basic login."},
    {"password", OPTION_STRING, .secret = true, AT(service.password), .help = "The same."},
    {"http.security.cert.server", OPTION_STRING, .is_path = true, AT(service.ca_file),
     .help = "A PEM file of the certificates that vouch for the server, in place of the system's."},
    {"sink.batch.max-size", OPTION_IGNORED},
    {"sink.requests.", OPTION_IGNORED},
    {"sink.flush-buffer.timeout", OPTION_IGNORED},
    {"sink.parallelism", OPTION_IGNORED},
    {0},
};

#define MOST_LANES 64
/* Well short of when the outbox gives up on a store that makes no progress. */
#define LONGEST_CONFLICT_MS 15000

static const HttpSinkConfig *config_of(const SinkContext *context) {
    return context->access->table->config;
}

static bool is_json(const Format *format) {
    return slice_ends_with(slice_of(format->name), SLICE("json"));
}

static ShipmentLimits http_limits(const Table *table) {
    const HttpSinkConfig *config = table->config;
    return (ShipmentLimits){config->mode == MODE_SINGLE ? 1 : (size_t)config->most_rows,
                            (size_t)config->most_bytes, (size_t)config->lane_count};
}

static void http_write_layout(const SinkContext *context, Buffer *layout) {
    buffer_append_char(layout, is_json(config_of(context)->format.format));
}

typedef struct RowEncoder {
    const Format *format;
    void *encoder;
    Buffer bytes;
    bool needs_one_line; /* Or else a row could not be told from the next. */
} RowEncoder;

static void *http_open_encoder(const SinkContext *context) {
    const HttpSinkConfig *config = config_of(context);
    const Format *format = config->format.format;
    RowEncoder *encoder = MEMORY_NEW(RowEncoder, 1);
    *encoder = (RowEncoder){
        format, format->encoder->open(format, config->format.config, context->access->row, ""),
        .needs_one_line = config->mode == MODE_BATCH && strcmp(format->name, "raw") == 0};
    return encoder;
}

static bool http_encode(void *untyped_encoder, Arena *arena, const Batch *batch, StoreItem *items,
                        Error *error) {
    RowEncoder *encoder = untyped_encoder;
    EncodedRows rows;
    encoder->bytes.length = 0;
    buffer_reserve(&encoder->bytes, 1);
    TRY(encode_rows(encoder->format, encoder->encoder, arena, batch, &encoder->bytes, &rows,
                    error));
    for (size_t row = 0, start = 0; row < batch->row_count; start = rows.ends[row++]) {
        items[row].value = (Slice){encoder->bytes.data + start, rows.ends[row] - start};
        items[row].refusal = encoded_misfit(&rows, row);
        if (encoder->needs_one_line &&
            memchr(items[row].value.data, '\n', items[row].value.length) != NULL) {
            items[row].refusal =
                "it holds a line break, and so needs 'http.sink.writer.request.mode' = 'single'";
        }
    }
    return true;
}

static void http_close_encoder(void *untyped_encoder) {
    RowEncoder *encoder = untyped_encoder;
    encoder->format->encoder->close(encoder->encoder);
    buffer_free(&encoder->bytes);
    free(encoder);
}

typedef struct Poster {
    const HttpSinkConfig *config;
    HttpCaller caller;
    Buffer body;
    /* Requests whose replies were lost are older than the client. Until then, by the steady clock,
     * the receiver may still be working on them. */
    int64_t settled_at_ms;
} Poster;

/* Any request may have an effect, so none is made to see whether the server is there. */
static bool http_open_client(const SinkContext *context, void **client, Error *error) {
    Poster *poster = *client = MEMORY_NEW(Poster, 1);
    poster->config = config_of(context);
    http_caller_open(&poster->caller, &poster->config->service);
    poster->settled_at_ms =
        clock_steady_ms() + MIN(poster->caller.config.stall_timeout_ms, LONGEST_CONFLICT_MS);
    return true;
}

static void write_batch(const Shipment *shipment, bool as_array, Buffer *body) {
    for (size_t i = 0; i < shipment->count; i++) {
        if (as_array) {
            buffer_append_char(body, i == 0 ? '[' : ',');
        }
        buffer_append_slice(body, shipment->items[i].value);
        buffer_append_text(body, as_array ? "" : "\n");
    }
    buffer_append_text(body, as_array ? "]" : "");
}

static bool http_deliver(void *client, Shipment *shipment, Error *error) {
    Poster *poster = client;
    const HttpSinkConfig *config = poster->config;
    const bool has_json = slice_equal(shipment->layout, SLICE("\1"));
    Slice body = shipment->items[0].value;
    if (config->mode == MODE_BATCH) {
        poster->body.length = 0;
        write_batch(shipment, has_json, &poster->body);
        body = buffer_slice(&poster->body);
    }
    Property headers[] = {
        {"Content-Type", has_json ? "application/json" : "application/octet-stream"},
        {"Idempotency-Key",
         arena_printf(shipment->arena, "%016" PRIx64 "-%" PRIu64 "-%" PRIu64 "-%zu",
                      shipment->instance_id, shipment->checkpoint, shipment->items[0].number,
                      shipment->count)},
    };
    const HttpRequest request = {methods[config->method], config->url,
                                 .headers = {headers, COUNT_OF(headers)}, .body = body};
    const bool succeeded = http_caller_send(&poster->caller, request, error);
    shipment->retry_after_ms = poster->caller.retry_after_ms;
    /* By the header's convention, the first request with this key is still being worked on. A
     * conflict that outlasts that is a refusal. */
    if (shipment->may_repeat && poster->caller.reply.status == 409 &&
        clock_steady_ms() < poster->settled_at_ms) {
        shipment_put_off(shipment, error->message);
        return true;
    }
    return succeeded;
}

static void http_close_client(void *client) {
    Poster *poster = client;
    http_caller_close(&poster->caller);
    buffer_free(&poster->body);
    free(poster);
}

static const StoreType http_store = {
    .limits = http_limits,
    .write_layout = http_write_layout,
    .open_encoder = http_open_encoder,
    .encode = http_encode,
    .close_encoder = http_close_encoder,
    .open_client = http_open_client,
    .deliver = http_deliver,
    .close_client = http_close_client,
};

static bool read_timeout(Arena *arena, HttpSinkConfig *config, Error *error) {
    const char *text = config->timeout;
    const bool is_bare = text[strspn(text, "0123456789")] == '\0';
    return option_parse(&(Option){.type = OPTION_DURATION, .minimum = 1},
                        &(Property){"http.sink.request.timeout",
                                    is_bare ? arena_printf(arena, "%s s", text) : text},
                        &config->service.request_timeout_ms, error);
}

static bool http_sink_check(Arena *arena, Table *table, TableUse use, Error *error) {
    HttpSinkConfig *config = table->config;
    const Format *format = config->format.format;
    config->service.has_secret_url = true;
    table->changelog = format->is_changelog ? CHANGELOG_RETRACTIONS : CHANGELOG_INSERTS;
    TRY(config->lane_count <= MOST_LANES ||
        error_set(error, ERROR_SQL, "'http.sink.writer.thread-pool.size' must be at most %d",
                  MOST_LANES));
    TRY(config->mode == MODE_SINGLE || format->frame != NULL ||
        error_set(error, ERROR_SQL,
                  "the format '%s' needs 'http.sink.writer.request.mode' = 'single'",
                  format->name));
    return http_service_check_url("url", config->url, error) &&
           http_service_check_options(&config->service, error) &&
           (config->timeout == NULL || read_timeout(arena, config, error)) &&
           format_refuse_header(config->format, error) &&
           format->check(config->format.config, table->row, error) &&
           format_check_written(config->format, table->row, NULL, error);
}

static const char *http_sink_location(Arena *arena, const Table *table) {
    const HttpSinkConfig *config = table->config;
    return arena_printf(arena, "requests of %s to %s", table->name,
                        http_service_shown_url(arena, config->url));
}

static const char *http_sink_guarantee(const Table *table) {
    return "at-least-once after the commit, with an Idempotency-Key that is the same on each "
           "attempt";
}

const Connector http_sink_connector = {
    .name = "http-sink",
    .help = "Sends committed rows to a URL, as callbacks or alerts.",
    .options = http_sink_options,
    .config_size = sizeof(HttpSinkConfig),
    .check = http_sink_check,
    .location = http_sink_location,
    .has_queues = true,
    .sink = OUTBOX_SINK(&http_store, http_sink_guarantee),
};
