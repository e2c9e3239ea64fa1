#include "connectors/prometheus/remote_write.h"

#include "connectors/outbox/shipment.h"
#include "connectors/prometheus/samples.h"
#include "runtime/base/log.h"
#include "runtime/base/wire.h"

#include <snappy-c.h>

#define MOST_REQUEST_BYTES (4 * MIB)
#define SAMPLE_VALUE_TAG 0x09
#define SAMPLE_TIME_TAG 0x10

typedef struct Sender {
    const SinkContext *context;
    HttpCaller caller;
    Buffer series;
    Buffer request;
    Buffer compressed;
    bool has_warned;
} Sender;

/* A series' samples must arrive in the order of time, so there is one lane. */
static ShipmentLimits remote_write_limits(const Table *table) {
    const PrometheusConfig *config = table->config;
    return (ShipmentLimits){(size_t)config->most_samples, MOST_REQUEST_BYTES, 1};
}

static bool open_sender(const SinkContext *context, void **client, Error *error) {
    const PrometheusConfig *config = context->access->table->config;
    Sender *sender = *client = MEMORY_NEW(Sender, 1);
    sender->context = context;
    http_caller_open(&sender->caller, &config->service);
    return true;
}

static void close_sender(void *client) {
    Sender *sender = client;
    http_caller_close(&sender->caller);
    buffer_free(&sender->series);
    buffer_free(&sender->request);
    buffer_free(&sender->compressed);
    free(sender);
}

static void append_sample(Buffer *series, Sample sample) {
    buffer_append_char(series, PROTOBUF_SECOND);
    wire_put_varint(series, 2 + sample.value.length + varint_size((uint64_t)sample.time_ms));
    buffer_append_char(series, SAMPLE_VALUE_TAG);
    buffer_append_slice(series, sample.value);
    buffer_append_char(series, SAMPLE_TIME_TAG);
    wire_put_varint(series, (uint64_t)sample.time_ms);
}

static void end_series(Sender *sender) {
    if (sender->series.length > 0) {
        buffer_append_char(&sender->request, PROTOBUF_FIRST);
        wire_put_slice(&sender->request, buffer_slice(&sender->series));
        sender->series.length = 0;
    }
}

/* Of two values for one moment in one request, a server would drop one and say nothing. */
static void write_request(Sender *sender, Shipment *shipment) {
    const ShippedItem *last = NULL;
    sender->request.length = 0;
    for (ShippedItem *item = shipment->items; item < shipment->items + shipment->count; item++) {
        const Sample sample = sample_of_item(item);
        if (last != NULL && slice_equal(last->key, item->key)) {
            item->fate = slice_equal(last->value, item->value) ? ITEM_TAKEN : ITEM_REFUSED;
            item->reason = "its series has another value at that time";
            continue;
        }
        if (last == NULL || !slice_equal(sample_of_item(last).labels, sample.labels)) {
            end_series(sender);
            buffer_append_slice(&sender->series, sample.labels);
        }
        append_sample(&sender->series, sample);
        last = item;
    }
    end_series(sender);
}

static Slice compress(Sender *sender) {
    size_t length = snappy_max_compressed_length(sender->request.length);
    char *to = buffer_reserve(&sender->compressed, length);
    snappy_compress(sender->request.data, sender->request.length, to, &length);
    return (Slice){to, length};
}

/* Prometheus refuses a sample that is older than the newest of its series, even one that it has. */
static bool is_known_already(Sender *sender, const Shipment *shipment) {
    HttpReply *reply = &sender->caller.reply;
    TRY(shipment->may_repeat && shipment->count == 1 && reply->status == 400 &&
        strstr(buffer_string(&reply->body), "out of order sample") != NULL);
    if (!sender->has_warned) {
        sender->has_warned = true;
        log_warning("table %s: samples that were sent again are older than the newest of their "
                    "series, and are taken to have arrived the first time",
                    sender->context->access->table->name);
    }
    return true;
}

static bool send_samples(void *client, Shipment *shipment, Error *error) {
    Sender *sender = client;
    const PrometheusConfig *config = sender->context->access->table->config;
    Property headers[] = {{"Content-Type", "application/x-protobuf"},
                          {"Content-Encoding", "snappy"},
                          {"X-Prometheus-Remote-Write-Version", "0.1.0"}};
    write_request(sender, shipment);
    const HttpRequest request = {"POST", config->url, .headers = {headers, COUNT_OF(headers)},
                                 .body = compress(sender)};
    const bool succeeded = http_caller_send(&sender->caller, request, error);
    shipment->retry_after_ms = sender->caller.retry_after_ms;
    /* It has taken none, so a sample that is out of order at the next attempt really is. */
    if (sender->caller.reply.status == 429) {
        shipment_put_off(shipment, error->message);
        return true;
    }
    return succeeded || is_known_already(sender, shipment);
}

const StoreType remote_write_store = {
    .limits = remote_write_limits,
    .sorts_by_key = true,
    .open_encoder = samples_open_encoder,
    .encode = samples_encode,
    .close_encoder = samples_close_encoder,
    .open_client = open_sender,
    .deliver = send_samples,
    .describe = sample_describe,
    .close_client = close_sender,
};
