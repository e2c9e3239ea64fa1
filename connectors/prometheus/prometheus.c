/* The options of the connector, and which column is what. */
#include "connectors/prometheus/prometheus.h"

#include "connectors/outbox/outbox.h"
#include "connectors/prometheus/remote_write.h"
#include "connectors/prometheus/samples.h"
#include "runtime/base/suggest.h"

#define AT(field) .offset = offsetof(PrometheusConfig, field)

static const Option prometheus_options[] = {
    {"metric.endpoint-url", OPTION_STRING, .required = true, .secret = true, AT(url),
     .help = "The remote-write URL: Prometheus has it at /api/v1/write, and M3 at "
             "/api/v1/prom/remote/write."},
    {"metric.name", OPTION_STRING, AT(name_option), .default_value = "metric",
     .help = "The column that has the metric's name."},
    {"metric.sample.key", OPTION_STRING, AT(value_option), .default_value = "value",
     .help = "The column that has the value, a number."},
    {"metric.sample.timestamp", OPTION_STRING, AT(time_option),
     .help = "The column that has the time: a timestamp, or a BIGINT of milliseconds. By default "
             "the only timestamp."},
    {"metric.label.keys", OPTION_STRING, AT(labels_option),
     .help = "The columns that are labels, as `[a,b]`. By default all the others. A MAP gives a "
             "label for each entry."},
    {"sink.batch.max-size", OPTION_INTEGER, AT(most_samples), .minimum = 1, .default_value = "5000",
     .help = "The most samples in a request."},
    {"header.", OPTION_PREFIX, .secret = true, AT(service.headers),
     .help = "A header of each request, such as `Authorization`."},
    {"username", OPTION_STRING, AT(service.username), .help = "For a basic login."},
    {"password", OPTION_STRING, .secret = true, AT(service.password), .help = "The same."},
    {"ca-file", OPTION_STRING, .is_path = true, AT(service.ca_file),
     .help = "A PEM file of the certificates that vouch for the server, in place of the system's."},
    {"request-timeout", OPTION_DURATION, AT(service.request_timeout_ms), .minimum = 1,
     .default_value = "30 s", .help = "A request fails once no byte has moved for this long."},
    {"sink.requests.", OPTION_IGNORED},
    {"sink.flush-buffer.", OPTION_IGNORED},
    {"sink.parallelism", OPTION_IGNORED},
    {0},
};

static bool find_column(const Type *row, const char *option, const char *name, size_t *column,
                        Error *error) {
    if (type_find_field(row, name, column)) {
        return true;
    }
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < row->field_count; i++) {
        suggestion_offer(&suggestion, row->fields[i].name);
    }
    error_set(error, ERROR_SQL, "the table has no column \"%s\", which '%s' names", name, option);
    suggestion_hint(&suggestion, error);
    return false;
}

static bool find_time_column(const Type *row, PrometheusConfig *config, Error *error) {
    if (config->time_option != NULL) {
        TRY(find_column(row, "metric.sample.timestamp", config->time_option, &config->time_column,
                        error));
        const Type *type = row->fields[config->time_column].type;
        return type_is_timestamp(type) || type->kind == TYPE_BIGINT ||
               error_set(error, ERROR_SQL, "\"%s\" must be a timestamp or a BIGINT",
                         config->time_option);
    }
    size_t count = 0;
    for (size_t i = 0; i < row->field_count; i++) {
        if (type_is_timestamp(row->fields[i].type)) {
            config->time_column = i;
            count++;
        }
    }
    return count == 1 || error_set(error, ERROR_SQL,
                                   "the table has %zu timestamps, so 'metric.sample.timestamp' "
                                   "must name the samples' time",
                                   count);
}

static bool add_label_column(Arena *arena, const Type *row, size_t column, PrometheusConfig *config,
                             Error *error) {
    const Field field = row->fields[column];
    const bool is_map = field.type->kind == TYPE_MAP;
    const Type *type = is_map ? field.type->fields[1].type : field.type;
    if (type_is_nested(type) || (type_layout(type) == LAYOUT_STRING && !type_is_text(type)) ||
        (is_map && !type_is_text(field.type->fields[0].type))) {
        return error_set(error, ERROR_SQL, "the label \"%s\" cannot be %s", field.name,
                         type_text(arena, field.type));
    }
    if (!is_map && !samples_is_label_name(field.name)) {
        error_set(error, ERROR_SQL, "\"%s\" cannot be a label's name", field.name);
        return error_hint(error, "Use letters, digits and underscores, and no digit first.");
    }
    ARENA_PUSH(arena, &config->label_columns, column);
    return true;
}

static bool find_label_columns(Arena *arena, const Type *row, PrometheusConfig *config,
                               Error *error) {
    for (size_t i = 0; config->labels_option == NULL && i < row->field_count; i++) {
        TRY(i == config->name_column || i == config->value_column || i == config->time_column ||
            add_label_column(arena, row, i, config, error));
    }
    char *rest = config->labels_option == NULL ? NULL : arena_strdup(arena, config->labels_option);
    for (const char *name; (name = strsep(&rest, "[],; ")) != NULL;) {
        size_t column = 0;
        TRY(name[0] == '\0' || (find_column(row, "metric.label.keys", name, &column, error) &&
                                add_label_column(arena, row, column, config, error)));
    }
    return true;
}

static bool prometheus_check(Arena *arena, Table *table, TableUse use, Error *error) {
    PrometheusConfig *config = table->config;
    const Type *row = table->row;
    config->service.has_secret_url = true;
    TRY(http_service_check_url("metric.endpoint-url", config->url, error) &&
        http_service_check_options(&config->service, error));
    TRY(find_column(row, "metric.name", config->name_option, &config->name_column, error) &&
        find_column(row, "metric.sample.key", config->value_option, &config->value_column, error));
    TRY(type_is_text(row->fields[config->name_column].type) ||
        error_set(error, ERROR_SQL, "\"%s\" must be a STRING", config->name_option));
    TRY(type_is_numeric(row->fields[config->value_column].type) ||
        error_set(error, ERROR_SQL, "\"%s\" must be a number", config->value_option));
    return find_time_column(row, config, error) && find_label_columns(arena, row, config, error);
}

static const char *prometheus_location(Arena *arena, const Table *table) {
    const PrometheusConfig *config = table->config;
    return arena_printf(arena, "samples of %s to %s", table->name,
                        http_service_shown_url(arena, config->url));
}

static const char *prometheus_guarantee(const Table *table) {
    return "each sample once, after the commit: sending one again changes nothing";
}

const Connector prometheus_connector = {
    .name = "prometheus",
    .help = "Writes each row as a sample by remote write, as Prometheus and M3DB take it.",
    .options = prometheus_options,
    .config_size = sizeof(PrometheusConfig),
    .check = prometheus_check,
    .location = prometheus_location,
    .has_queues = true,
    .sink = OUTBOX_SINK(&remote_write_store, prometheus_guarantee),
};
