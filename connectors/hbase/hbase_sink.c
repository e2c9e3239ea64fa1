/* An item's key is the row key, and its value is the row's cells in the gateway's JSON, without
 * the brackets around them. The layout has the columns' names, each led by its length. */
#include "connectors/hbase/hbase_bytes.h"
#include "connectors/hbase/hbase_gateway.h"
#include "runtime/base/clock.h"
#include "runtime/base/wire.h"
#include "runtime/text/json_text.h"
#include "runtime/text/visible_text.h"

/* HBase stamps changes in milliseconds, and a deletion hides a later write with the same stamp. */
#define STAMP_PAUSE_MS 2

typedef struct RowEncoder {
    const HbaseConfig *config;
    Buffer cells;
} RowEncoder;

typedef struct RowClient {
    HbaseGateway gateway;
    Buffer url;
    Buffer body;
} RowClient;

static bool keeps_earlier_values(const Table *table) {
    return ((const HbaseConfig *)table->config)->ignores_nulls;
}

static ShipmentLimits hbase_limits(const Table *table) {
    const HbaseConfig *config = table->config;
    return (ShipmentLimits){config->most_rows > 0 ? (size_t)config->most_rows : SIZE_MAX,
                            config->most_bytes > 0 ? (size_t)config->most_bytes : SIZE_MAX,
                            config->ignores_nulls ? 1 : (size_t)config->lane_count};
}

static void write_layout(const SinkContext *context, Buffer *layout) {
    const HbaseConfig *config = context->access->table->config;
    for (size_t i = 0; i < config->columns.count; i++) {
        wire_put_slice(layout, slice_of(config->columns.items[i].name));
    }
}

static void *open_encoder(const SinkContext *context) {
    RowEncoder *encoder = MEMORY_NEW(RowEncoder, 1);
    encoder->config = context->access->table->config;
    return encoder;
}

static void close_encoder(void *untyped_encoder) {
    RowEncoder *encoder = untyped_encoder;
    buffer_free(&encoder->cells);
    free(encoder);
}

static void write_cells(const HbaseConfig *config, const Batch *batch, size_t row, Buffer *cells) {
    for (size_t i = 0; i < config->columns.count; i++) {
        const HbaseColumn *column = &config->columns.items[i];
        const Vector *values = &batch->columns[column->family].children[column->qualifier];
        char room[HBASE_SCALAR_BYTES];
        Slice bytes = {0};
        if (!vector_is_null(values, row)) {
            bytes = hbase_bytes_write(values, row, room);
        } else if (config->ignores_nulls) {
            continue;
        } else if (type_is_text(values->type)) {
            bytes = slice_of(config->null_text);
        }
        buffer_append_slice(cells, slice_skip(SLICE(",{\"column\":\""), cells->length == 0));
        buffer_append_text(cells, column->encoded);
        buffer_append_slice(cells, SLICE("\",\"$\":"));
        json_write_bytes(cells, bytes);
        buffer_append_char(cells, '}');
    }
}

static bool encode(void *untyped_encoder, Arena *arena, const Batch *batch, StoreItem *items,
                   Error *error) {
    RowEncoder *encoder = untyped_encoder;
    const Vector *keys = &batch->columns[encoder->config->key_field];
    for (size_t row = 0; row < batch->row_count; row++) {
        StoreItem *item = &items[row];
        if (!vector_is_null(keys, row)) {
            item->key = hbase_bytes_write(keys, row, arena_bytes(arena, HBASE_SCALAR_BYTES));
        }
        const bool has_place = item->key.length > 0 && item->key.length <= HBASE_MOST_KEY_BYTES;
        if (item->is_deletion) {
            item->is_omitted = !has_place;
        } else if (!has_place) {
            item->refusal = "a row key may not be NULL, and must have from 1 to 32767 bytes";
        } else {
            encoder->cells.length = 0;
            write_cells(encoder->config, batch, row, &encoder->cells);
            item->value = arena_slice(arena, buffer_slice(&encoder->cells));
            item->is_omitted = item->value.length == 0;
        }
    }
    return true;
}

static bool open_client(const SinkContext *context, void **result, Error *error) {
    const Table *table = context->access->table;
    RowClient *client = *result = MEMORY_NEW(RowClient, 1);
    hbase_gateway_open(&client->gateway, table->config, context->patience);
    return hbase_gateway_check(&client->gateway, table, error);
}

static void close_client(void *untyped_client) {
    RowClient *client = untyped_client;
    hbase_gateway_close(&client->gateway);
    buffer_free(&client->url);
    buffer_free(&client->body);
    free(client);
}

static void write_row(const ShippedItem *item, Buffer *text) {
    buffer_append_slice(text, SLICE("{\"key\":"));
    json_write_bytes(text, item->key);
    buffer_append_slice(text, SLICE(",\"Cell\":["));
    buffer_append_slice(text, item->value);
    buffer_append_slice(text, SLICE("]}"));
}

static void describe(const ShippedItem *item, Buffer *text) {
    buffer_append_text(text, item->is_deletion ? "DELETE " : "PUT ");
    visible_text_append(text, item->key, VISIBLE_ON_ONE_LINE);
    buffer_append_char(text, ' ');
    write_row(item, text);
}

/* The keys in the body take the place of the one in the URL. */
static bool put_rows(RowClient *client, const Shipment *shipment, Error *error) {
    client->body.length = 0;
    for (size_t i = 0; i < shipment->count; i++) {
        buffer_append_text(&client->body, i == 0 ? "{\"Row\":[" : ",");
        write_row(&shipment->items[i], &client->body);
    }
    buffer_append_text(&client->body, "]}");
    const char *url = arena_printf(shipment->arena, "%s/rows", client->gateway.config->table_url);
    return hbase_gateway_send(&client->gateway, "PUT", url, buffer_slice(&client->body), error);
}

/* Only the table's columns go, since the row may have those of other jobs too. */
static bool delete_row(RowClient *client, Slice key, Slice layout, Error *error) {
    HbaseGateway *gateway = &client->gateway;
    Buffer *url = &client->url;
    for (WireReader columns = {layout}; columns.rest.length > 0;) {
        url->length = 0;
        buffer_printf(url, "%s/", gateway->config->table_url);
        hbase_gateway_spell(gateway, key, URL_PATH, url);
        char separator = '/';
        do {
            buffer_append_char(url, separator);
            hbase_gateway_spell(gateway, wire_get_slice(&columns), URL_PATH, url);
            separator = ',';
        } while (columns.rest.length > 0 && url->length < HBASE_MOST_URL_BYTES);
        buffer_append_text(url, hbase_gateway_query(gateway));
        TRY(hbase_gateway_send(gateway, "DELETE", buffer_string(url), (Slice){0}, error));
    }
    return true;
}

/* Each takes a request. Those that are done stay done, or a busy gateway might never see the last.
 */
static bool delete_rows(RowClient *client, Shipment *shipment, Error *error) {
    size_t done = 0;
    for (; done < shipment->count; done++) {
        ShippedItem *item = &shipment->items[done];
        item->reason = hbase_gateway_key_fault(&client->gateway, item->key, URL_PATH);
        if (item->reason != NULL) {
            item->fate = ITEM_REFUSED;
        } else if (!delete_row(client, item->key, shipment->layout, error)) {
            TRY(done > 0 && error->code == ERROR_UNAVAILABLE);
            item->reason = arena_strdup(shipment->arena, error->message);
            break;
        }
    }
    for (size_t i = done; i < shipment->count; i++) {
        shipment->items[i].fate = ITEM_TO_RETRY;
    }
    clock_sleep_ms(STAMP_PAUSE_MS);
    return true;
}

static bool deliver(void *untyped_client, Shipment *shipment, Error *error) {
    RowClient *client = untyped_client;
    const bool succeeded = shipment->items[0].is_deletion ? delete_rows(client, shipment, error)
                                                          : put_rows(client, shipment, error);
    shipment->retry_after_ms = client->gateway.caller.retry_after_ms;
    return succeeded;
}

const StoreType hbase_store = {
    .limits = hbase_limits,
    .keeps_earlier_values = keeps_earlier_values,
    .write_layout = write_layout,
    .open_encoder = open_encoder,
    .encode = encode,
    .close_encoder = close_encoder,
    .open_client = open_client,
    .deliver = deliver,
    .describe = describe,
    .close_client = close_client,
};
