/* Upserts and deletes by the primary key, or appends.
 *
 * An item's key and value are packed values (sent_values.h): those of the primary key, and of all
 * columns. The layout lists the names of all columns and then those of the key, each list led by
 * its length. */
#include "connectors/jdbc/commit_markers.h"
#include "connectors/jdbc/jdbc.h"
#include "connectors/jdbc/sent_values.h"
#include "connectors/jdbc/write_statement.h"

/* TiDB advises 100 to 500 rows for a transaction. */
#define SHIPMENT_ITEMS 500
/* As hexadecimal, that is still well below the max_allowed_packet that servers come with. */
#define SHIPMENT_BYTES MIB
#define MOST_LANES 32
/* Or else the key 0 would get a new number from an AUTO_INCREMENT column each time. */
#define KEEP_ZERO_KEYS "SET sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_VALUE_ON_ZERO')"

typedef struct JdbcEncoder {
    const Table *table;
    Buffer packed;
} JdbcEncoder;

typedef struct JdbcClient {
    const SinkContext *context;
    MysqlConnection connection;
    Arena arena;
    StoredTable table;
    Slice layout; /* The one that `target` was made from. */
    WriteTarget target;
    WriteStatement statement;
    bool uses_markers;
    CommitMarkers markers;
} JdbcClient;

static bool uses_markers(const Table *table) {
    const JdbcConfig *config = table->config;
    return table->primary_key_count == 0 && config->guarantee == JDBC_EXACTLY_ONCE;
}

const char *jdbc_guarantee(const Table *table) {
    if (table->primary_key_count > 0) {
        return "exactly-once, by upserts after each commit";
    }
    return uses_markers(table) ? "exactly-once, by a marker row in each transaction"
                               : "at-least-once: a crash may repeat committed rows";
}

static ShipmentLimits jdbc_limits(const Table *table) {
    const JdbcConfig *config = table->config;
    const size_t lane_count = (size_t)MIN(config->sink_parallelism, MOST_LANES);
    return (ShipmentLimits){SHIPMENT_ITEMS, SHIPMENT_BYTES, uses_markers(table) ? 1 : lane_count};
}

static void jdbc_write_layout(const SinkContext *context, Buffer *layout) {
    const Table *table = context->access->table;
    wire_put_varint(layout, table->row->field_count);
    for (size_t i = 0; i < table->row->field_count; i++) {
        wire_put_slice(layout, slice_of(table->row->fields[i].name));
    }
    wire_put_varint(layout, table->primary_key_count);
    for (size_t i = 0; i < table->primary_key_count; i++) {
        wire_put_slice(layout, slice_of(table->row->fields[table->primary_key[i]].name));
    }
}

static void *jdbc_open_encoder(const SinkContext *context) {
    JdbcEncoder *encoder = MEMORY_NEW(JdbcEncoder, 1);
    encoder->table = context->access->table;
    return encoder;
}

static bool jdbc_encode(void *self, Arena *arena, const Batch *batch, StoreItem *items,
                        Error *error) {
    JdbcEncoder *encoder = self;
    const Table *table = encoder->table;
    Buffer *packed = &encoder->packed;
    for (size_t row = 0; row < batch->row_count; row++) {
        StoreItem *item = &items[row];
        packed->length = 0;
        for (size_t i = 0; i < table->primary_key_count; i++) {
            const Vector *key = &batch->columns[table->primary_key[i]];
            if (vector_is_null(key, row)) {
                item->refusal = "a column of the primary key is NULL";
            }
            sent_value_pack(packed, key, row);
        }
        const size_t key_length = packed->length;
        for (size_t i = 0; !item->is_deletion && i < table->row->field_count; i++) {
            sent_value_pack(packed, &batch->columns[i], row);
        }
        const Slice both = arena_slice(arena, buffer_slice(packed));
        item->key = (Slice){both.data, key_length};
        item->value = slice_skip(both, key_length);
    }
    return true;
}

static void jdbc_close_encoder(void *self) {
    JdbcEncoder *encoder = self;
    buffer_free(&encoder->packed);
    free(encoder);
}

static bool find_columns(JdbcClient *client, WireReader *layout, StoredColumnList *columns,
                         Error *error) {
    for (uint64_t count = wire_get_varint(layout); count > 0; count--) {
        const StoredColumn *column = NULL;
        const char *name = arena_string(&client->arena, wire_get_slice(layout));
        TRY(stored_table_find(&client->table, name, &column, error));
        ARENA_PUSH(&client->arena, columns, column);
    }
    return true;
}

static bool take_layout(JdbcClient *client, Slice layout, Error *error) {
    if (slice_equal(layout, client->layout)) {
        return true;
    }
    const SinkContext *context = client->context;
    WriteTarget target = {&client->table,
                          .zone = jdbc_zone(context->access->table, context->settings)};
    WireReader reader = {layout};
    TRY(find_columns(client, &reader, &target.columns, error));
    TRY(find_columns(client, &reader, &target.key, error));
    if (target.key.count > 0 && !stored_table_is_unique_by(&client->table, &target.key)) {
        error_set(error, ERROR_REFUSED,
                  "the database's table %s has no unique key on the declared PRIMARY KEY, so an "
                  "update would add a second row",
                  client->table.name);
        return error_hint(error, "Declare the columns of its primary key or of a unique index, or "
                                 "add such an index.");
    }
    client->target = target;
    client->layout = arena_slice(&client->arena, layout);
    return true;
}

static bool check_declared_columns(JdbcClient *client, Error *error) {
    const Table *table = client->context->access->table;
    for (size_t i = 0; i < table->primary_key_count; i++) {
        const StoredColumn *column = NULL;
        TRY(stored_table_find_key(&client->table, &table->row->fields[table->primary_key[i]],
                                  &column, error));
    }
    Buffer layout = {0};
    jdbc_write_layout(client->context, &layout);
    const bool succeeded = take_layout(client, buffer_slice(&layout), error);
    buffer_free(&layout);
    return succeeded;
}

static bool jdbc_open_client(const SinkContext *context, void **self, Error *error) {
    const Table *table = context->access->table;
    const JdbcConfig *config = table->config;
    JdbcClient *client = MEMORY_NEW(JdbcClient, 1);
    *client = (JdbcClient){
        .context = context,
        .connection = {&config->url, context->patience},
        .uses_markers = uses_markers(table),
        .markers = {&client->connection, config->marker_table, config->table_name},
    };
    *self = client;
    TRY(mysql_connection_open(&client->connection, error));
    TRY(stored_table_read(&client->connection, &client->arena, config->table_name, true,
                          &client->table, error));
    TRY(check_declared_columns(client, error));
    if (table->primary_key_count > 0) {
        return mysql_connection_execute(&client->connection, SLICE(KEEP_ZERO_KEYS), error);
    }
    return !client->uses_markers || commit_markers_prepare(&client->markers, error);
}

/* Makes the statement for the items of its kind from `first` on, and refuses the misfits. */
static void gather(JdbcClient *client, Shipment *shipment, size_t first, WriteKind kind) {
    write_statement_begin(&client->statement, &client->target, kind);
    for (size_t i = first; i < shipment->count; i++) {
        ShippedItem *item = &shipment->items[i];
        if (item->is_deletion == (kind == WRITE_DELETE) && item->fate != ITEM_REFUSED) {
            const Slice packed = item->is_deletion ? item->key : item->value;
            item->reason = write_statement_add(&client->statement, packed, shipment->arena);
            item->fate = item->reason == NULL ? ITEM_TAKEN : ITEM_REFUSED;
        }
    }
}

static bool write_items(JdbcClient *client, Shipment *shipment, WriteKind kind, Error *error) {
    gather(client, shipment, 0, kind);
    return write_statement_run(&client->statement, &client->connection, error);
}

static bool append_with_marker(JdbcClient *client, Shipment *shipment, size_t first, Error *error) {
    MysqlConnection *connection = &client->connection;
    gather(client, shipment, first, WRITE_INSERT);
    TRY(mysql_connection_execute(connection, SLICE("BEGIN"), error));
    if (commit_markers_advance(&client->markers, shipment, first, error) &&
        write_statement_run(&client->statement, connection, error) &&
        mysql_connection_execute(connection, SLICE("COMMIT"), error)) {
        commit_markers_confirm(&client->markers, shipment);
        return true;
    }
    Error rollback_error = {0};
    if (connection->handle != NULL &&
        !mysql_connection_execute(connection, SLICE("ROLLBACK"), &rollback_error)) {
        *error = rollback_error;
    }
    return false;
}

static bool append_once(JdbcClient *client, Shipment *shipment, Error *error) {
    size_t first = 0;
    TRY(commit_markers_recall(&client->markers, shipment, &first, error));
    if (first == shipment->count || append_with_marker(client, shipment, first, error)) {
        return true;
    }
    TRY(error->code == ERROR_DATA && shipment->count == 1);
    /* The marker will pass this item, and must then still tell that it is not in the table. */
    shipment->items[0].fate = ITEM_REFUSED;
    shipment->items[0].reason = arena_strdup(shipment->arena, error->message);
    return append_with_marker(client, shipment, 0, error);
}

static bool jdbc_deliver(void *self, Shipment *shipment, Error *error) {
    JdbcClient *client = self;
    TRY(take_layout(client, shipment->layout, error));
    if (client->target.key.count > 0) {
        return write_items(client, shipment, WRITE_DELETE, error) &&
               write_items(client, shipment, WRITE_UPSERT, error);
    }
    return client->uses_markers ? append_once(client, shipment, error)
                                : write_items(client, shipment, WRITE_INSERT, error);
}

static void jdbc_describe(const ShippedItem *item, Buffer *text) {
    buffer_append_text(text, item->is_deletion ? "DELETE " : "");
    sent_values_describe(text, item->is_deletion ? item->key : item->value);
}

static void jdbc_close_client(void *self) {
    JdbcClient *client = self;
    mysql_connection_close(&client->connection);
    commit_markers_free(&client->markers);
    write_statement_free(&client->statement);
    arena_free(&client->arena);
    free(client);
}

const StoreType jdbc_store = {
    .limits = jdbc_limits,
    .write_layout = jdbc_write_layout,
    .open_encoder = jdbc_open_encoder,
    .encode = jdbc_encode,
    .close_encoder = jdbc_close_encoder,
    .open_client = jdbc_open_client,
    .deliver = jdbc_deliver,
    .describe = jdbc_describe,
    .close_client = jdbc_close_client,
};
