#include "connectors/http_server/collector_table.h"

#include "connectors/http_server/request_columns.h"
#include "connectors/http_server/visitors.h"

static const Option collector_options[] = {
    {.name = "listen",
     .type = OPTION_STRING,
     .required = true,
     .offset = offsetof(CollectorConfig, listen),
     .help = "HOST:PORT, or a port alone, which is on loopback."},
    {.name = "format",
     .type = OPTION_FORMAT,
     .required = true,
     .offset = offsetof(CollectorConfig, format),
     .help = "The format of the records in a POST's body, such as json or raw."},
    {.name = "cookie",
     .type = OPTION_STRING,
     .offset = offsetof(CollectorConfig, cookie),
     .check = visitors_check_cookie_name,
     .help = "The name of the cookie that tells visitors apart. Without it none is set."},
    {.name = "cookie.attributes",
     .type = OPTION_STRING,
     .offset = offsetof(CollectorConfig, cookie_attributes),
     .default_value = "Path=/; Max-Age=31536000; HttpOnly; SameSite=Lax",
     .check = visitors_check_cookie_attributes,
     .help = "What follows its value in `Set-Cookie`."},
    {.name = "cors.allowed-origins",
     .type = OPTION_STRING,
     .offset = offsetof(CollectorConfig, allowed_origins),
     .default_value = "*",
     .help = "The origins whose scripts may send, with semicolons between them, or `*` for all. A "
             "request with another `Origin` is answered 403."},
    {.name = "request.max-size",
     .type = OPTION_SIZE,
     .offset = offsetof(CollectorConfig, most_body_bytes),
     .default_value = "1 mb",
     .minimum = 1,
     .help =
         "A body that is larger, as it is sent or once unpacked, is answered 413. At most 64 mb."},
    {.name = "request.timeout",
     .type = OPTION_DURATION,
     .offset = offsetof(CollectorConfig, request_timeout_ms),
     .default_value = "30 s",
     .minimum = 1,
     .help = "A connection is closed if its next request's headers take longer, or then its body."},
    {.name = "log.max-size",
     .type = OPTION_SIZE,
     .offset = offsetof(CollectorConfig, most_log_bytes),
     .default_value = "1 gb",
     .minimum = 4 * KIB,
     .help = "While the log of requests is this large, they are answered 503."},
    {.name = "max-connections",
     .type = OPTION_INTEGER,
     .offset = offsetof(CollectorConfig, most_connections),
     .default_value = "2048",
     .minimum = 1,
     .help = "Further ones wait. Each takes 32 KB, and none is kept alive while three quarters are "
             "in use."},
    {0},
};

static bool check_config(const Table *table, CollectorConfig *config, Error *error) {
    const Format *format = config->format.format;
    if (format->is_changelog) {
        return error_set(error, ERROR_SQL,
                         "requests only add rows, so the http-server connector cannot read %s",
                         format->name);
    }
    if (config->most_body_bytes > (int64_t)RECORD_MOST_BYTES) {
        return error_set(error, ERROR_SQL, "'request.max-size' may be 64 mb at most");
    }
    return listen_address_parse("'listen'", config->listen, &config->address, error) &&
           listen_address_check(&config->address, table->confinement, error) &&
           format->check(config->format.config, table->row, error);
}

static bool collector_check(Arena *arena, Table *table, TableUse use, Error *error) {
    if (check_config(table, table->config, error)) {
        return true;
    }
    error->position = table->position;
    return false;
}

/* Without the host, so that a job keeps its state when it is opened to the network. */
static const char *collector_location(Arena *arena, const Table *table) {
    const CollectorConfig *config = table->config;
    return arena_printf(arena, "requests to port %u", config->address.port);
}

const Connector http_server_connector = {
    .name = "http-server",
    .help = "Collects beacons: the GETs of a pixel, and POSTs of records. Each is answered once it "
            "is on disk, and read exactly once.",
    .options = collector_options,
    .config_size = sizeof(CollectorConfig),
    .metadata = request_metadata_fields,
    .check = collector_check,
    .location = collector_location,
    .source = &collector_source_type,
};
