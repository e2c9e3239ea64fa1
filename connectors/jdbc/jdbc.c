#include "connectors/jdbc/jdbc.h"

#include "connectors/found_rows.h"

#define DEFAULT_CONNECT_TIMEOUT_MS 5000
#define AT(field) offsetof(JdbcConfig, field)

static const Option jdbc_options[] = {
    {.name = "url",
     .type = OPTION_STRING,
     .required = true,
     .secret = true,
     .offset = AT(url_text),
     .help = "jdbc:mysql://HOST:PORT/DATABASE or jdbc:mariadb://HOST:PORT/DATABASE, with the "
             "parameters that docs/lookups.md lists."},
    {.name = "table-name",
     .type = OPTION_STRING,
     .required = true,
     .offset = AT(table_name),
     .help = "The table or view, in the database that 'url' names."},
    {.name = "username",
     .type = OPTION_STRING,
     .offset = AT(username),
     .help = "The user to log in as. It overrides one in 'url'."},
    {.name = "password",
     .type = OPTION_STRING,
     .secret = true,
     .offset = AT(password),
     .help = "That user's password. It overrides one in 'url'."},
    {.name = "connection.max-retry-timeout",
     .type = OPTION_DURATION,
     .offset = AT(request_timeout_ms),
     .default_value = "60 s",
     .minimum = 1000,
     .help = "How long the server may stay silent during a request, unless 'url' sets "
             "socketTimeout."},
    LOOKUP_OPTION_ROWS(JdbcConfig),
    {.name = "driver", .type = OPTION_IGNORED, .help = "No Java driver is needed."},
    {.name = "compatible-mode", .type = OPTION_IGNORED, .help = "The dialect is always MySQL's."},
    {.name = "filter.handling.policy",
     .type = OPTION_IGNORED,
     .help = "The server is only ever asked for keys."},
    {.name = "scan.", .type = OPTION_IGNORED, .help = "These do not concern lookups."},
    {.name = "sink.", .type = OPTION_IGNORED, .help = "These do not concern lookups."},
    {0},
};

static bool complete_url(JdbcConfig *config, SqlPosition position, Error *error) {
    JdbcUrl *url = &config->url;
    url->user = config->username != NULL ? config->username : url->user;
    url->password = config->password != NULL ? config->password : url->password;
    if (url->connect_timeout_ms == 0) {
        url->connect_timeout_ms = DEFAULT_CONNECT_TIMEOUT_MS;
    }
    if (url->socket_timeout_ms == 0) {
        url->socket_timeout_ms = config->request_timeout_ms;
    }
    if (url->database == NULL) {
        error_at(error, position, "'url' names no database");
        return error_hint(error, "Write it as jdbc:mysql://HOST:PORT/DATABASE.");
    }
    return url->user != NULL ||
           error_at(error, position, "the jdbc connector needs the option 'username'");
}

static bool jdbc_check(Arena *arena, Table *table, TableUse use, Error *error) {
    JdbcConfig *config = table->config;
    TRY(jdbc_url_parse(arena, config->url_text, table->position, &config->url, error));
    TRY(complete_url(config, table->position, error));
    TRY(config->url.ca_file == NULL ||
        confinement_check_path(table->confinement, "serverSslCert", config->url.ca_file,
                               table->position, error));
    for (size_t i = 0; i < table->row->field_count; i++) {
        TRY(found_rows_check_field(&table->row->fields[i], table->position, error));
    }
    return lookup_options_check(&config->lookup, table, error);
}

static const char *jdbc_location(Arena *arena, const Table *table) {
    const JdbcConfig *config = table->config;
    return arena_printf(arena, "jdbc table %s.%s", config->url.database, config->table_name);
}

const Connector jdbc_connector = {
    .name = "jdbc",
    .help = "Looks up rows in MySQL, MariaDB or TiDB, by any columns.",
    .options = jdbc_options,
    .config_size = sizeof(JdbcConfig),
    .check = jdbc_check,
    .location = jdbc_location,
    .lookup = &jdbc_lookup,
};
