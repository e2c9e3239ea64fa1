#include "connectors/jdbc/jdbc.h"

#include "connectors/found_rows.h"
#include "connectors/outbox/outbox.h"

#define DEFAULT_CONNECT_TIMEOUT_MS 5000
#define AT(field) offsetof(JdbcConfig, field)

static const Option jdbc_options[] = {
    {.name = "url",
     .type = OPTION_STRING,
     .required = true,
     .secret = true,
     .offset = AT(url_text),
     .help = "jdbc:mysql://HOST:PORT/DATABASE or jdbc:mariadb://HOST:PORT/DATABASE, with the "
             "parameters that docs/jdbc.md lists."},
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
    {.name = "lookup.insert-if-not-exists",
     .type = OPTION_BOOLEAN,
     .offset = AT(inserts_missing_keys),
     .default_value = "false",
     .help = "Whether a lookup inserts the keys that have no row, and gives the new rows. The key "
             "needs a unique index, and the other columns get their defaults or AUTO_INCREMENT."},
    {.name = "scan.partition.column",
     .type = OPTION_STRING,
     .offset = AT(partition.column),
     .help = "A number, date or time by whose ranges the workers share a scan. It needs the next "
             "three."},
    {.name = "scan.partition.num",
     .type = OPTION_INTEGER,
     .offset = AT(partition.count),
     .minimum = 1,
     .help = "Into how many ranges the scan is divided."},
    {.name = "scan.partition.lower-bound",
     .type = OPTION_STRING,
     .offset = AT(partition.lower_text),
     .help = "The least value that is read, as a whole number. A date is spelt 20240501."},
    {.name = "scan.partition.upper-bound",
     .type = OPTION_STRING,
     .offset = AT(partition.upper_text),
     .help = "The greatest value that is read."},
    {.name = "scan.fetch-size",
     .type = OPTION_INTEGER,
     .offset = AT(fetch_size),
     .minimum = INT32_MIN,
     .default_value = "0",
     .help =
         "The most rows that a scan fetches at once. With 0 or less, and at most, it is a batch."},
    {.name = "sink.delivery-guarantee",
     .type = OPTION_CHOICE,
     .choices = (const char *const[]){"exactly-once", "at-least-once", NULL},
     .offset = AT(guarantee),
     .default_value = "exactly-once",
     .help = "For a table without a primary key. at-least-once needs no marker table, and may "
             "repeat rows after a crash."},
    {.name = "sink.marker-table",
     .type = OPTION_STRING,
     .offset = AT(marker_table),
     .default_value = "weir_commits",
     .help = "Where exactly-once appends note their progress. It is created if it is missing."},
    {.name = "sink.parallelism",
     .type = OPTION_INTEGER,
     .offset = AT(sink_parallelism),
     .default_value = "1",
     .minimum = 1,
     .help = "How many connections write at once, up to 32. Exactly-once appends use one."},
    {.name = "driver", .type = OPTION_IGNORED, .help = "No Java driver is needed."},
    {.name = "compatible-mode", .type = OPTION_IGNORED, .help = "The dialect is always MySQL's."},
    {.name = "filter.handling.policy",
     .type = OPTION_IGNORED,
     .help = "Filters are applied in the job, and not by the server."},
    {.name = "scan.auto-commit", .type = OPTION_IGNORED, .help = "A scan always streams."},
    {.name = "scan.parallelism",
     .type = OPTION_IGNORED,
     .help = "The workers share the partitions."},
    {.name = "sink.buffer-flush.",
     .type = OPTION_IGNORED,
     .help = "Rows are written after each checkpoint."},
    {.name = "sink.max-retries",
     .type = OPTION_IGNORED,
     .help = "The outbox tries until the server is back."},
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
    if (use == TABLE_SINK) {
        table->changelog = table->primary_key_count > 0 ? CHANGELOG_UPSERTS : CHANGELOG_INSERTS;
        return true;
    }
    if (use == TABLE_SOURCE) {
        return scan_partitioning_check(&config->partition, table->position, error);
    }
    config->has_warned_of_collation = ARENA_NEW(arena, atomic_bool, 1);
    return lookup_options_check(&config->lookup, table, error);
}

static const char *jdbc_location(Arena *arena, const Table *table) {
    const JdbcConfig *config = table->config;
    return arena_printf(arena, "jdbc table %s.%s", config->url.database, config->table_name);
}

const Connector jdbc_connector = {
    .name = "jdbc",
    .help = "Writes, scans and looks up tables of MySQL, MariaDB or TiDB.",
    .options = jdbc_options,
    .config_size = sizeof(JdbcConfig),
    .check = jdbc_check,
    .location = jdbc_location,
    .has_queues = true,
    .source = &jdbc_scan,
    .sink = OUTBOX_SINK(&jdbc_store, jdbc_guarantee),
    .lookup = &jdbc_lookup,
};
