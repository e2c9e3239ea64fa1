#include "connectors/elasticsearch/elasticsearch.h"

#include "connectors/formats/formats.h"
#include "connectors/formats/json.h"
#include "connectors/outbox/outbox.h"

#define AT(field) offsetof(ElasticsearchConfig, field)
#define MOST_LANES 64

static const char *const upsert_modes[] = {"AUTO", "MERGE", "REPLACE", NULL};

static const Option elasticsearch_options[] = {
    {.name = "hosts",
     .type = OPTION_STRING,
     .required = true,
     .offset = AT(hosts),
     .help = "The nodes' URLs, between semicolons: 'http://one:9200;http://two:9200'."},
    {.name = "index",
     .type = OPTION_STRING,
     .required = true,
     .offset = AT(index),
     .help = "An index, alias or data stream. {column} stands for a column's value, and "
             "{column|yyyy-MM-dd} or {now()|yyyy-MM-dd} for a formatted time."},
    {.name = "document-id.key-delimiter",
     .type = OPTION_STRING,
     .offset = AT(key_delimiter),
     .default_value = "_",
     .help = "What joins the columns of a primary key. In all columns but the last, a backslash "
             "is put before each backslash and each first byte of the delimiter."},
    {.name = "username",
     .type = OPTION_STRING,
     .offset = AT(http.username),
     .help = "The user to log in as."},
    {.name = "password",
     .type = OPTION_STRING,
     .secret = true,
     .offset = AT(http.password),
     .help = "That user's password."},
    {.name = "ssl.ca-file",
     .type = OPTION_STRING,
     .is_path = true,
     .offset = AT(http.ca_file),
     .help = "The certificates, in PEM, that vouch for https:// hosts in place of the system's."},
    {.name = "connection.path-prefix",
     .type = OPTION_STRING,
     .offset = AT(path_prefix),
     .default_value = "",
     .help = "What comes before the path of each request, such as '/search'."},
    {.name = "connection.timeout",
     .type = OPTION_DURATION,
     .offset = AT(http.connect_timeout_ms),
     .default_value = "10 s",
     .minimum = 1,
     .help = "How long to wait for a connection."},
    {.name = "socket.timeout",
     .type = OPTION_DURATION,
     .offset = AT(http.request_timeout_ms),
     .default_value = "90 s",
     .minimum = 1,
     .help = "How long a node may stay silent during a request."},
    {.name = "sink.upsert-mode",
     .type = OPTION_CHOICE,
     .choices = upsert_modes,
     .offset = AT(upsert_mode),
     .default_value = "AUTO",
     .help = "MERGE keeps a document's other fields, as Flink does. REPLACE writes it whole, which "
             "is faster. AUTO merges, unless the table has a map, whose old keys would stay."},
    {.name = "sink.bulk-flush.max-actions",
     .type = OPTION_INTEGER,
     .offset = AT(most_actions),
     .default_value = "5000",
     .minimum = -1,
     .help = "The most documents in a request. 0 and -1 set no limit."},
    {.name = "sink.bulk-flush.max-size",
     .type = OPTION_SIZE,
     .offset = AT(most_bytes),
     .default_value = "5 mb",
     .help = "About the most bytes in a request. 0 sets no limit."},
    {.name = "sink.max-in-flight-requests",
     .type = OPTION_INTEGER,
     .offset = AT(lane_count),
     .default_value = "4",
     .minimum = 1,
     .help = "How many requests may be under way at once, up to 64."},
    {.name = "format",
     .type = OPTION_FORMAT,
     .offset = AT(format),
     .default_value = "json",
     .help = "Only 'json', whose options apply."},
    {.name = "sink.bulk-flush.interval",
     .type = OPTION_IGNORED,
     .help = "Documents are sent once their checkpoint counts."},
    {.name = "sink.flush-on-checkpoint", .type = OPTION_IGNORED, .help = "The same."},
    {.name = "sink.delivery-guarantee", .type = OPTION_IGNORED, .help = "It is exactly-once."},
    {.name = "sink.bulk-flush.backoff.",
     .type = OPTION_IGNORED,
     .help = "All sinks retry in the same way."},
    {.name = "sink.retry-on-conflicts", .type = OPTION_IGNORED, .help = "A conflict is retried."},
    {.name = "failure-handler",
     .type = OPTION_IGNORED,
     .help = "A refused document fails the job, or goes to 'dead-letter.table'."},
    {.name = "connection.request-timeout",
     .type = OPTION_IGNORED,
     .help = "No request waits for a pool of connections."},
    {.name = "connection.max-retry-timeout",
     .type = OPTION_IGNORED,
     .help = "All sinks retry in the same way."},
    {.name = "sink.parallelism", .type = OPTION_IGNORED, .help = "Every worker encodes rows."},
    {0},
};

static Slice without_ends(Slice text, char dropped) {
    while (text.length > 0 && text.data[0] == dropped) {
        text = slice_skip(text, 1);
    }
    while (text.length > 0 && text.data[text.length - 1] == dropped) {
        text.length--;
    }
    return text;
}

static bool list_urls(Arena *arena, ElasticsearchConfig *config, Error *error) {
    const char *prefix = arena_string(arena, without_ends(slice_of(config->path_prefix), '/'));
    for (char *rest = arena_strdup(arena, config->hosts); rest != NULL;) {
        const Slice host = without_ends(without_ends(slice_of(strsep(&rest, ";")), ' '), '/');
        if (host.length == 0 && config->urls.count > 0) {
            continue;
        }
        const char *url = arena_string(arena, host);
        TRY(http_service_check_url("hosts", url, error));
        if (strstr(url, ",http") != NULL) {
            return error_set(error, ERROR_SQL, "'hosts' takes semicolons between URLs, not commas");
        }
        url = arena_printf(arena, "%s%s%s", url, prefix[0] == '\0' ? "" : "/", prefix);
        if (strpbrk(url, "?# \t\r\n") != NULL) {
            return error_set(error, ERROR_SQL,
                             "'hosts' and 'connection.path-prefix' may hold no ?, # or space");
        }
        ARENA_PUSH(arena, &config->urls, url);
    }
    return true;
}

static bool check_key(const Table *table, Error *error) {
    const ElasticsearchConfig *config = table->config;
    for (size_t i = 0; i < table->primary_key_count; i++) {
        const Field *field = &table->row->fields[table->primary_key[i]];
        if (!index_name_can_spell(field->type)) {
            return error_set(error, ERROR_SQL,
                             "column \"%s\" is %s, which cannot be part of a document's id",
                             field->name, type_kind_name(field->type->kind));
        }
    }
    if (config->key_delimiter[0] == '\0' || config->key_delimiter[0] == '\\') {
        return error_set(
            error, ERROR_SQL,
            "'document-id.key-delimiter' may neither be empty nor begin with a backslash");
    }
    return true;
}

static bool has_map(const Type *type) {
    bool has_any = type->kind == TYPE_MAP || type->kind == TYPE_MULTISET;
    /* An array is replaced whole, whatever it holds. */
    for (size_t i = 0; type->kind == TYPE_ROW && i < type->field_count; i++) {
        has_any |= has_map(type->fields[i].type);
    }
    return has_any;
}

static void settle_upserts(Table *table) {
    ElasticsearchConfig *config = table->config;
    const JsonConfig *json = config->format.config;
    table->changelog = CHANGELOG_UPSERTS;
    if (config->upsert_mode == UPSERT_AUTOMATIC) {
        config->upsert_mode = has_map(table->row) ? UPSERT_REPLACE : UPSERT_MERGE;
    }
    config->keeps_earlier_values =
        config->upsert_mode == UPSERT_MERGE && (json->omits_null_fields || has_map(table->row));
}

static bool elasticsearch_check(Arena *arena, Table *table, TableUse use, Error *error) {
    ElasticsearchConfig *config = table->config;
    if (config->format.format != &json_format) {
        return error_set(error, ERROR_SQL, "documents are JSON, so 'format' must be 'json'");
    }
    TRY(json_check(config->format.config, table->row, error));
    TRY(list_urls(arena, config, error) && http_service_check_options(&config->http, error));
    TRY(check_key(table, error));
    TRY(index_pattern_parse(arena, config->index, table, &config->index_pattern, error));
    if (table->primary_key_count > 0) {
        settle_upserts(table);
    }
    return true;
}

static const char *elasticsearch_location(Arena *arena, const Table *table) {
    const ElasticsearchConfig *config = table->config;
    return arena_printf(arena, "elasticsearch index %s", config->index);
}

static bool keeps_earlier_values(const Table *table) {
    return ((const ElasticsearchConfig *)table->config)->keeps_earlier_values;
}

static ShipmentLimits elasticsearch_limits(const Table *table) {
    const ElasticsearchConfig *config = table->config;
    return (ShipmentLimits){
        .most_items = config->most_actions > 0 ? (size_t)config->most_actions : SIZE_MAX,
        .most_bytes = config->most_bytes > 0 ? (size_t)config->most_bytes : SIZE_MAX,
        .lane_count =
            config->keeps_earlier_values ? 1 : (size_t)MIN(config->lane_count, MOST_LANES),
    };
}

static const char *elasticsearch_guarantee(const Table *table) {
    return "exactly-once";
}

static const StoreType elasticsearch_store = {
    .limits = elasticsearch_limits,
    .keeps_earlier_values = keeps_earlier_values,
    .open_encoder = document_encoder_open,
    .encode = document_encoder_encode,
    .close_encoder = document_encoder_close,
    .open_client = bulk_client_open,
    .deliver = bulk_client_deliver,
    .describe = bulk_client_describe,
    .close_client = bulk_client_close,
};

const Connector elasticsearch_connector = {
    .name = "elasticsearch",
    .help = "Writes documents to Elasticsearch or OpenSearch: upserts and deletions by the primary "
            "key, or appends without one. It is also named `elasticsearch-7`, `elasticsearch-8`, "
            "`opensearch` and `opensearch-2`.",
    .options = elasticsearch_options,
    .config_size = sizeof(ElasticsearchConfig),
    .check = elasticsearch_check,
    .location = elasticsearch_location,
    .has_queues = true,
    .sink = OUTBOX_SINK(&elasticsearch_store, elasticsearch_guarantee),
};
