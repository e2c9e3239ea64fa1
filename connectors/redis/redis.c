#include "connectors/redis/redis.h"

#include "connectors/found_rows.h"

#include <inttypes.h>

#define AT(field) offsetof(RedisConfig, field)

static const Option redis_options[] = {
    {.name = "host",
     .type = OPTION_STRING,
     .required = true,
     .offset = AT(host),
     .help = "The server's name or address. Cluster and Sentinel are not supported."},
    {.name = "port",
     .type = OPTION_INTEGER,
     .offset = AT(port),
     .default_value = "6379",
     .minimum = 1,
     .help = "The server's port."},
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
    LOOKUP_OPTION_ROWS(RedisConfig),
    {0},
};

static bool check_options(const RedisConfig *config, SqlPosition position, Error *error) {
    if (config->uses_tls) {
        error_at(error, position, "the redis connector does not support TLS");
        return error_hint(error, "Connect through a TLS tunnel on this machine, such as stunnel.");
    }
    if (strpbrk(config->host, "/@") != NULL) {
        return error_at(error, position, "'host' must be a name or an address, not a URL");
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
    if (table->primary_key_count == 0) {
        error_at(error, table->position, "the redis table %s needs a primary key", table->name);
        return error_hint(error, "Name the columns that make up the Redis key in "
                                 "PRIMARY KEY (...) NOT ENFORCED.");
    }
    const Format *format = config->format.format;
    Field *values = ARENA_ARRAY(arena, Field, table->row->field_count);
    size_t value_count = 0;
    for (size_t i = 0; i < table->row->field_count; i++) {
        const Field *field = &table->row->fields[i];
        if (!is_in_primary_key(table, i)) {
            values[value_count++] = *field;
        }
        if (format == NULL || is_in_primary_key(table, i)) {
            TRY(found_rows_check_field(field, table->position, error));
        }
    }
    config->value_row = type_row(arena, values, value_count);
    TRY(format == NULL || format_refuse_header(config->format, error));
    TRY(format == NULL || format->check == NULL ||
        format->check(config->format.config, config->value_row, error));
    return lookup_options_check(&config->lookup, table, error);
}

static const char *redis_location(Arena *arena, const Table *table) {
    const RedisConfig *config = table->config;
    return arena_printf(arena, "redis database %" PRId64 " keys %s*", config->database,
                        config->key_prefix);
}

const Connector redis_connector = {
    .name = "redis",
    .help = "Looks up Redis keys: the fields of a hash, or a string in a format.",
    .options = redis_options,
    .config_size = sizeof(RedisConfig),
    .check = redis_check,
    .location = redis_location,
    .lookup = &redis_lookup,
};
