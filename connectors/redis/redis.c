#include "connectors/redis/redis.h"

#include "connectors/found_rows.h"
#include "connectors/outbox/outbox.h"
#include "connectors/redis/redis_store.h"

#include <inttypes.h>

#define AT(field) offsetof(RedisConfig, field)
/* Redis refuses a time that would overflow, but only once the rest of a transaction has run. */
#define LONGEST_TTL_DAYS 36500

static const Option redis_options[] = {
    {.name = "host",
     .type = OPTION_STRING,
     .offset = AT(host),
     .help = "The name or address of the server, or of any node of a cluster. Sentinel is not "
             "supported."},
    {.name = "port",
     .type = OPTION_INTEGER,
     .offset = AT(port),
     .default_value = "6379",
     .minimum = 1,
     .help = "The server's port."},
    {.name = "cluster-nodes",
     .type = OPTION_STRING,
     .offset = AT(cluster_nodes),
     .help =
         "In place of `host`, several nodes of a cluster as HOST:PORT, separated by commas. One "
         "that answers is enough."},
    {.name = "username",
     .type = OPTION_STRING,
     .offset = AT(username),
     .help = "The ACL user to log in as. It needs 'password'."},
    {.name = "password",
     .type = OPTION_STRING,
     .secret = true,
     .offset = AT(password),
     .help = "The password of that user, or else of the default user."},
    {.name = "database",
     .type = OPTION_INTEGER,
     .offset = AT(database),
     .default_value = "0",
     .help = "The number of the database."},
    {.name = "ssl",
     .type = OPTION_BOOLEAN,
     .offset = AT(uses_tls),
     .default_value = "false",
     .help = "TLS is not supported, so 'true' is refused."},
    {.name = "connect-timeout",
     .type = OPTION_DURATION,
     .offset = AT(connect_timeout_ms),
     .default_value = "5 s",
     .minimum = 1,
     .help = "How long to wait for a connection, and then for the login."},
    {.name = "command-timeout",
     .type = OPTION_DURATION,
     .offset = AT(command_timeout_ms),
     .default_value = "10 s",
     .minimum = 1,
     .help = "How long the server may stay silent during a request."},
    {.name = "key-prefix",
     .type = OPTION_STRING,
     .offset = AT(key_prefix),
     .default_value = "",
     .help = "The text that comes before the primary key in each Redis key."},
    {.name = "key-delimiter",
     .type = OPTION_STRING,
     .offset = AT(key_delimiter),
     .default_value = ":",
     .help = "What joins the columns of a primary key. In all columns but the last, a backslash "
             "is put before each backslash and each first byte of the delimiter."},
    {.name = "format",
     .type = OPTION_FORMAT,
     .offset = AT(format),
     .help = "The format of a string that holds the columns outside the primary key. Without it, "
             "they are the fields of a hash."},
    {.name = "ttl",
     .type = OPTION_DURATION,
     .offset = AT(ttl_ms),
     .minimum = 1,
     .help = "A key expires this long after the sink last wrote it."},
    {.name = "sink.parallelism", .type = OPTION_IGNORED},
    LOOKUP_OPTION_ROWS(RedisConfig),
    {0},
};

static bool check_options(const RedisConfig *config, SqlPosition position, Error *error) {
    if (config->uses_tls) {
        error_at(error, position, "the redis connector does not support TLS");
        return error_hint(error, "Connect through a TLS tunnel on this machine, such as stunnel.");
    }
    if (config->ttl_ms > LONGEST_TTL_DAYS * MILLIS_PER_DAY) {
        return error_at(error, position, "'ttl' must be at most %d days", LONGEST_TTL_DAYS);
    }
    if (config->port > UINT16_MAX) {
        return error_at(error, position, "'port' must be at most %d", UINT16_MAX);
    }
    if (config->username != NULL && config->password == NULL) {
        return error_at(error, position, "'username' needs a 'password'");
    }
    if (config->key_delimiter[0] == '\0' || config->key_delimiter[0] == '\\') {
        return error_at(error, position,
                        "'key-delimiter' may neither be empty nor begin with a backslash");
    }
    return true;
}

static bool name_nodes(Arena *arena, RedisConfig *config, SqlPosition position, Error *error) {
    config->nodes = redis_nodes_create(arena);
    RedisAddress address;
    if (config->host != NULL) {
        TRY(redis_address_make(slice_of(config->host), config->port, &address) ||
            error_at(error, position, "'host' must be a name or an address, not a URL"));
        redis_nodes_add(config->nodes, &address);
    }
    char *rest = arena_strdup(arena, config->cluster_nodes == NULL ? "" : config->cluster_nodes);
    for (const char *node = NULL; (node = strtok_r(rest, ", ", &rest)) != NULL;) {
        TRY(redis_address_parse(slice_of(node), "", &address) ||
            error_at(error, position, "'cluster-nodes' must be HOST:PORT, separated by commas"));
        redis_nodes_add(config->nodes, &address);
    }
    return redis_nodes_count(config->nodes) > 0 ||
           error_at(error, position,
                    "the redis connector needs the option 'host', or 'cluster-nodes'");
}

static bool check_sink(Table *table, Error *error) {
    const Format *format = ((const RedisConfig *)table->config)->format.format;
    table->changelog = CHANGELOG_UPSERTS;
    return format == NULL || !format->is_changelog ||
           error_at(error, table->position,
                    "a Redis key holds a row, so it cannot be written as %s, which is for changes",
                    format->name);
}

static bool is_in_primary_key(const Table *table, size_t field) {
    bool is_in = false;
    for (size_t i = 0; i < table->primary_key_count; i++) {
        is_in |= table->primary_key[i] == field;
    }
    return is_in;
}

static bool redis_check(Arena *arena, Table *table, TableUse use, Error *error) {
    RedisConfig *config = table->config;
    TRY(check_options(config, table->position, error));
    TRY(name_nodes(arena, config, table->position, error));
    TRY(use != TABLE_SINK || check_sink(table, error));
    if (table->primary_key_count == 0) {
        error_at(error, table->position, "the redis table %s needs a primary key", table->name);
        return error_hint(error, "Name the columns that make up the Redis key in "
                                 "PRIMARY KEY (...) NOT ENFORCED.");
    }
    const Format *format = config->format.format;
    Field *values = ARENA_ARRAY(arena, Field, table->row->field_count);
    size_t *value_columns = ARENA_ARRAY(arena, size_t, table->row->field_count);
    size_t value_count = 0;
    for (size_t i = 0; i < table->row->field_count; i++) {
        const Field *field = &table->row->fields[i];
        if (!is_in_primary_key(table, i)) {
            value_columns[value_count] = i;
            values[value_count++] = *field;
        }
        if (format == NULL || is_in_primary_key(table, i)) {
            TRY(found_rows_check_field(field, table->position, error));
        }
    }
    config->value_row = type_row(arena, values, value_count);
    config->value_columns = value_columns;
    TRY(format == NULL || format_refuse_header(config->format, error));
    TRY(format == NULL || format->check == NULL ||
        format->check(config->format.config, config->value_row, error));
    TRY(use != TABLE_SINK || format == NULL ||
        format_check_written(config->format, config->value_row, NULL, error));
    return lookup_options_check(&config->lookup, table, error);
}

static const char *redis_location(Arena *arena, const Table *table) {
    const RedisConfig *config = table->config;
    return arena_printf(arena, "redis database %" PRId64 " keys %s*", config->database,
                        config->key_prefix);
}

static const char *redis_guarantee(const Table *table) {
    return "each key's last row, after the commit: writing one again changes nothing";
}

const Connector redis_connector = {
    .name = "redis",
    .help = "Looks up and writes Redis keys, on one server or in a cluster: "
            "the fields of a hash, or a string in a format.",
    .options = redis_options,
    .config_size = sizeof(RedisConfig),
    .check = redis_check,
    .location = redis_location,
    .has_queues = true,
    .sink = OUTBOX_SINK(&redis_store, redis_guarantee),
    .lookup = &redis_lookup,
};
