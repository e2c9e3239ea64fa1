/* Sends shipments as bulk requests, to whichever host answers. */
#include "connectors/elasticsearch/elasticsearch.h"
#include "runtime/base/random.h"
#include "runtime/types/number_text.h"

#include <inttypes.h>

/* Every item keeps its status, since its place in the reply is all that identifies it. */
#define BULK_PATH "/_bulk?filter_path=errors,items.*.status,items.*.error"

typedef struct BulkClient {
    const ElasticsearchConfig *config;
    const Patience *patience;
    HttpCaller caller;
    size_t host;
    Buffer url;
    Buffer body;
} BulkClient;

static bool send_to_any_host(BulkClient *client, HttpRequest request, const char *path,
                             Error *error) {
    const ElasticsearchConfig *config = client->config;
    for (size_t tried = 1;; tried++) {
        client->url.length = 0;
        buffer_printf(&client->url, "%s%s", config->urls.items[client->host], path);
        request.url = buffer_string(&client->url);
        if (http_caller_send(&client->caller, request, error)) {
            return true;
        }
        /* A cluster that asks for a slower pace means it for all of its nodes. */
        TRY(error->code == ERROR_UNAVAILABLE && client->caller.reply.status != 429);
        TRY(tried < config->urls.count && !patience_has_ended(client->patience));
        client->host = (client->host + 1) % config->urls.count;
    }
}

bool bulk_client_open(const SinkContext *context, void **result, Error *error) {
    const ElasticsearchConfig *config = context->access->table->config;
    BulkClient *client = *result = MEMORY_NEW(BulkClient, 1);
    *client = (BulkClient){config, context->patience,
                           .host = (size_t)(random_fraction() * (double)config->urls.count)};
    http_caller_open(&client->caller, &config->http);
    if (send_to_any_host(client, (HttpRequest){"GET", .patience = context->patience}, "/", error)) {
        return true;
    }
    /* A user who may only write is denied this page, and some hosted services have none. */
    const long status = client->caller.reply.status;
    if (status == 401) {
        return error_hint(error, "Check 'username' and 'password'.");
    }
    return status != 0;
}

void bulk_client_close(void *untyped_client) {
    BulkClient *client = untyped_client;
    http_caller_close(&client->caller);
    buffer_free(&client->url);
    buffer_free(&client->body);
    free(client);
}

static void write_action(const ShippedItem *item, Buffer *body) {
    Slice action = item->key;
    if (item->is_deletion) {
        const bool is_update = slice_starts_with(action, SLICE(ACTION_UPDATE));
        action = slice_skip(action, strlen(is_update ? ACTION_UPDATE : ACTION_INDEX));
        buffer_append_slice(body, SLICE(ACTION_DELETE));
    }
    buffer_append_slice(body, action);
}

void bulk_client_describe(const ShippedItem *item, Buffer *text) {
    write_action(item, text);
    buffer_append_text(text, item->is_deletion ? "}}" : "}} ");
    buffer_append_slice(text, item->value);
}

/* An appended row's id is the same in every attempt, so it cannot be stored twice. */
static void write_item(const ShippedItem *item, const char *id_stem, Buffer *body) {
    write_action(item, body);
    if (slice_starts_with(item->key, SLICE(ACTION_CREATE))) {
        buffer_append_text(body, id_stem);
        char *to = buffer_reserve(body, NUMBER_TEXT_BYTES);
        buffer_commit(body, integer_write(to, (int64_t)item->number));
        buffer_append_char(body, '"');
    }
    buffer_append_slice(body, SLICE("}}\n"));
    if (item->is_deletion) {
        return;
    }
    const bool is_merged = slice_starts_with(item->key, SLICE(ACTION_UPDATE));
    buffer_append_slice(body, is_merged ? SLICE("{\"doc_as_upsert\":true,\"doc\":") : SLICE(""));
    buffer_append_slice(body, item->value);
    buffer_append_slice(body, is_merged ? SLICE("}\n") : SLICE("\n"));
}

/* The server parses merged documents with the request, so one of them can spoil it. Any other bad
 * request is no row's fault, and must not turn them all into dead letters. */
static bool blames_rows(HttpReply *reply) {
    return reply->status == 413 || strstr(buffer_string(&reply->body), "parse_exception") != NULL;
}

bool bulk_client_deliver(void *untyped_client, Shipment *shipment, Error *error) {
    BulkClient *client = untyped_client;
    const char *id_stem = arena_printf(shipment->arena, ",\"_id\":\"%016" PRIx64 "-%" PRIu64 "-",
                                       shipment->instance_id, shipment->checkpoint);
    client->body.length = 0;
    for (size_t i = 0; i < shipment->count; i++) {
        write_item(&shipment->items[i], id_stem, &client->body);
    }
    Property type = {"Content-Type", "application/x-ndjson"};
    const HttpRequest request = {"POST", .headers = {&type, 1},
                                 .body = buffer_slice(&client->body)};
    HttpReply *reply = &client->caller.reply;
    if (send_to_any_host(client, request, BULK_PATH, error)) {
        return bulk_reply_read(client->config, buffer_slice(&reply->body), shipment, error);
    }
    shipment->retry_after_ms = client->caller.retry_after_ms;
    if (error->code == ERROR_DATA && !blames_rows(reply)) {
        error->code = ERROR_REFUSED;
    }
    return false;
}
