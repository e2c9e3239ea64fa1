#include "connectors/hbase/hbase.h"

#include "connectors/hbase/hbase_bytes.h"
#include "connectors/outbox/outbox.h"
#include "runtime/text/base64.h"

#include <ctype.h>

#define AT(field) offsetof(HbaseConfig, field)
#define MOST_LANES 64
#define SHAPE_HINT                                                                            \
    "Declare one column for the row key, and a ROW for each column family: rowkey STRING, f " \
    "ROW<a INT, b STRING>."

static const Option hbase_options[] = {
    {.name = "rest.url",
     .type = OPTION_STRING,
     .required = true,
     .offset = AT(url),
     .help = "The URL of the gateway that `hbase rest start` runs, such as 'http://hbase:8080'."},
    {.name = "table-name",
     .type = OPTION_STRING,
     .required = true,
     .offset = AT(table_name),
     .help = "The table, or namespace:table. It must exist."},
    {.name = "null-string-literal",
     .type = OPTION_STRING,
     .offset = AT(null_text),
     .default_value = "null",
     .help = "What stands for a NULL string. For other types, that is a value without bytes."},
    {.name = "username",
     .type = OPTION_STRING,
     .offset = AT(http.username),
     .help = "For a basic login at a proxy before the gateway. Kerberos is not supported."},
    {.name = "password",
     .type = OPTION_STRING,
     .secret = true,
     .offset = AT(http.password),
     .help = "That user's password."},
    {.name = "ssl.ca-file",
     .type = OPTION_STRING,
     .is_path = true,
     .offset = AT(http.ca_file),
     .help = "The certificates, in PEM, that vouch for the gateway in place of the system's."},
    {.name = "rest.timeout",
     .type = OPTION_DURATION,
     .offset = AT(http.request_timeout_ms),
     .default_value = "60 s",
     .minimum = 1,
     .help = "How long the gateway may stay silent during a request."},
    {.name = "rest.max-in-flight-requests",
     .type = OPTION_INTEGER,
     .offset = AT(lane_count),
     .default_value = "4",
     .minimum = 1,
     .help = "How many requests of a sink, or of a worker's lookups, may be under way, up to 64."},
    {.name = "sink.ignore-null-value",
     .type = OPTION_BOOLEAN,
     .offset = AT(ignores_nulls),
     .default_value = "false",
     .help = "Whether a NULL leaves its cell as it is."},
    {.name = "sink.buffer-flush.max-rows",
     .type = OPTION_INTEGER,
     .offset = AT(most_rows),
     .default_value = "1000",
     .help = "The most rows in a request. 0 sets no limit."},
    {.name = "sink.buffer-flush.max-size",
     .type = OPTION_SIZE,
     .offset = AT(most_bytes),
     .default_value = "2 mb",
     .help = "About the most bytes in a request. 0 sets no limit."},
    LOOKUP_OPTION_ROWS(HbaseConfig),
    {.name = "sink.buffer-flush.interval",
     .type = OPTION_IGNORED,
     .help = "Rows are sent once their checkpoint counts."},
    {.name = "sink.parallelism", .type = OPTION_IGNORED, .help = "Every worker encodes rows."},
    {.name = "lookup.async", .type = OPTION_IGNORED, .help = "Keys are looked up in batches."},
    {.name = "zookeeper.", .type = OPTION_IGNORED, .help = "The gateway finds the cluster."},
    {.name = "properties.", .type = OPTION_IGNORED, .help = "These tune HBase's Java client."},
    {0},
};

/* About HBase's own rule. None of these is syntax in a URL's path. */
static bool is_table_name(const char *name) {
    bool is_sound = isalnum((uint8_t)name[0]) || name[0] == '_';
    for (const char *at = name; *at != '\0'; at++) {
        is_sound &= isalnum((uint8_t)*at) || (uint8_t)*at >= 0x80 || strchr("_-.:", *at) != NULL;
    }
    return is_sound;
}

static bool settle_url(Arena *arena, HbaseConfig *config, Error *error) {
    TRY(http_service_check_url("rest.url", config->url, error));
    TRY(http_service_check_options(&config->http, error));
    TRY(strpbrk(config->url, "?#") == NULL ||
        error_set(error, ERROR_SQL, "'rest.url' may hold no ? or #"));
    TRY(is_table_name(config->table_name) ||
        error_set(error, ERROR_SQL, "\"%s\" cannot name an HBase table", config->table_name));
    Buffer url = {0};
    buffer_append_text(&url, config->url);
    if (!slice_ends_with(buffer_slice(&url), SLICE("/"))) {
        buffer_append_char(&url, '/');
    }
    http_escape(&url, config->table_name, ":");
    config->table_url = arena_string(arena, buffer_slice(&url));
    buffer_free(&url);
    return true;
}

static bool check_type(const char *name, const Type *type, Error *error) {
    if (hbase_bytes_can_hold(type)) {
        return true;
    }
    error_set(error, ERROR_SQL, "HBase cannot hold \"%s\", which is %s", name,
              type_is_timestamp(type) ? "finer than TIMESTAMP(3)" : type_kind_name(type->kind));
    return type_is_nested(type) ? error_hint(error, SHAPE_HINT) : false;
}

static bool add_family(Arena *arena, const Table *table, size_t index, Error *error) {
    HbaseConfig *config = table->config;
    const Field *family = &table->row->fields[index];
    if (strpbrk(family->name, ":,/") != NULL) {
        return error_set(error, ERROR_SQL, "the column family \"%s\" may hold none of : , /",
                         family->name);
    }
    for (size_t i = 0; i < family->type->field_count; i++) {
        const Field *qualifier = &family->type->fields[i];
        const char *name = arena_printf(arena, "%s:%s", family->name, qualifier->name);
        TRY(check_type(name, qualifier->type, error));
        char *encoded = arena_zeroed(arena, base64_length(strlen(name)) + 1);
        base64_write(encoded, slice_of(name));
        ARENA_PUSH(arena, &config->columns, (HbaseColumn){name, encoded, index, i});
    }
    return true;
}

static bool list_columns(Arena *arena, const Table *table, Error *error) {
    HbaseConfig *config = table->config;
    size_t key_count = 0;
    for (size_t i = 0; i < table->row->field_count; i++) {
        const Field *field = &table->row->fields[i];
        if (field->type->kind == TYPE_ROW) {
            TRY(add_family(arena, table, i, error));
        } else {
            TRY(check_type(field->name, field->type, error));
            config->key_field = i;
            key_count++;
        }
    }
    if (key_count != 1 || config->columns.count == 0) {
        error_set(error, ERROR_SQL, "the hbase table %s has %s", table->name,
                  key_count == 1   ? "no column family"
                  : key_count == 0 ? "no row key"
                                   : "several columns that are no ROW");
        return error_hint(error, SHAPE_HINT);
    }
    return true;
}

static bool hbase_check(Arena *arena, Table *table, TableUse use, Error *error) {
    HbaseConfig *config = table->config;
    TRY(settle_url(arena, config, error) && list_columns(arena, table, error));
    if (table->primary_key_count > 1 ||
        (table->primary_key_count == 1 && table->primary_key[0] != config->key_field)) {
        return error_set(error, ERROR_SQL, "the primary key of %s must be its row key, \"%s\"",
                         table->name, table->row->fields[config->key_field].name);
    }
    /* The row key is the primary key, whether that is declared or not. */
    table->primary_key = &config->key_field;
    table->primary_key_count = 1;
    if (use == TABLE_SINK) {
        table->changelog = CHANGELOG_UPSERTS;
    }
    config->lane_count = MIN(config->lane_count, MOST_LANES);
    return lookup_options_check(&config->lookup, table, error);
}

static const char *hbase_location(Arena *arena, const Table *table) {
    return arena_printf(arena, "hbase table %s", ((const HbaseConfig *)table->config)->table_name);
}

static const char *hbase_guarantee(const Table *table) {
    return "exactly-once";
}

const Connector hbase_connector = {
    .name = "hbase",
    .help = "Looks up, upserts and deletes HBase rows, through the REST gateway. It is also named "
            "`hbase-2.2` and `hbase-2.6`.",
    .options = hbase_options,
    .config_size = sizeof(HbaseConfig),
    .check = hbase_check,
    .location = hbase_location,
    .has_queues = true,
    .sink = OUTBOX_SINK(&hbase_store, hbase_guarantee),
    .lookup = &hbase_lookup,
};
