/* The calls about the server as a whole. */
#include "app/rest/handlers.h"
#include "app/watch/metrics_text.h"

#include <inttypes.h>

/* The Flink whose SQL and calls weir follows. */
#define FLINK_VERSION "2.2.0"
#define REFRESH_INTERVAL_MS 3000

bool get_health(RestCall *call, Error *error) {
    return rest_reply(call, json_pack("{ss}", "status", "ok"));
}

bool get_config(RestCall *call, Error *error) {
    const ServerConfig *config = call->rest->config;
    json_t *names = json_array();
    for (size_t i = 0; i < config->variables.count; i++) {
        json_array_append_new(names, json_text(config->variables.items[i].key));
    }
    const bool is_read_only = call->access < ACCESS_FULL;
    json_t *features = json_pack("{sb sb sb sb}", "web-submit", !is_read_only, "web-cancel",
                                 !is_read_only, "web-rescale", false, "web-history", false);
    return rest_reply(call,
                      json_pack("{si ss si ss ss so ss sb sb so}", "refresh-interval",
                                REFRESH_INTERVAL_MS, "timezone-name", "Coordinated Universal Time",
                                "timezone-offset", 0, "flink-version", FLINK_VERSION,
                                "flink-revision", "weir " WEIR_VERSION, "features", features,
                                "weir-version", WEIR_VERSION, "read-only", is_read_only,
                                "has-kafka", config->kafka_servers != NULL, "variables", names));
}

static json_int_t sum_of_live(const JobViews *views, const char *key) {
    json_int_t sum = 0;
    for (size_t i = 0; i < views->count; i++) {
        sum += views->items[i].is_live ? json_integer_at(views->items[i].report, key) : 0;
    }
    return sum;
}

/* A slot is a worker. No job ever waits for one. */
bool get_overview(RestCall *call, Error *error) {
    const ServerConfig *config = call->rest->config;
    JobViews views = roster_all(call->rest->roster);
    int counts[SERVED_STATE_COUNT] = {0};
    for (size_t i = 0; i < views.count; i++) {
        counts[views.items[i].state < SERVED_CANCELED ? SERVED_RUNNING : views.items[i].state]++;
    }
    const json_int_t workers = sum_of_live(&views, "workers");
    const json_int_t slots = MAX(workers, config->core_count);
    call->reply = json_pack("{si sI sI si si si si ss ss sI sI}", "taskmanagers", 1, "slots-total",
                            slots, "slots-available", slots - workers, "jobs-running",
                            counts[SERVED_RUNNING], "jobs-finished", counts[SERVED_FINISHED],
                            "jobs-cancelled", counts[SERVED_CANCELED], "jobs-failed",
                            counts[SERVED_FAILED], "flink-version", FLINK_VERSION, "flink-commit",
                            "weir " WEIR_VERSION, "memory-budget", (json_int_t)config->memory_bytes,
                            "memory-used", sum_of_live(&views, "private_memory_bytes"));
    job_views_free(&views);
    return true;
}

static void write_gauge_head(Buffer *text, const char *name, const char *help) {
    buffer_printf(text, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

static void write_gauge(Buffer *text, const char *name, const char *help, int64_t value) {
    write_gauge_head(text, name, help);
    buffer_printf(text, "%s %" PRId64 "\n", name, value);
}

static void write_states(Buffer *text, const JobViews *views) {
    if (views->count > 0) {
        write_gauge_head(text, "weir_job_state", "1 for the state that the job is in.");
    }
    for (size_t i = 0; i < views->count; i++) {
        buffer_append_text(text, "weir_job_state{");
        metrics_write_label(text, "job_name", json_string_value(views->items[i].record.name));
        buffer_printf(text, ",state=\"%s\"} 1\n", served_state_names[views->items[i].state]);
    }
}

bool get_prometheus_metrics(RestCall *call, Error *error) {
    Buffer *text = &call->http->text;
    JobViews views = roster_all(call->rest->roster);
    NamedReport *reports = ARENA_NEW(call->arena, NamedReport, views.count);
    for (size_t i = 0; i < views.count; i++) {
        const JobView *view = &views.items[i];
        /* What a job last said before it failed is what one wants to know of it. */
        const bool is_of_interest =
            view->record.course == SERVED_RUNNING || view->state == SERVED_FAILED;
        reports[i] = (NamedReport){json_string_value(view->record.name),
                                   is_of_interest ? view->report : NULL};
    }
    write_gauge(text, "weir_server_memory_budget_bytes", "The memory that the jobs share.",
                call->rest->config->memory_bytes);
    write_gauge(text, "weir_server_memory_used_bytes", "What they use of it.",
                sum_of_live(&views, "private_memory_bytes"));
    write_states(text, &views);
    metrics_write_prometheus(reports, views.count, text);
    job_views_free(&views);
    call->http->content_type = METRICS_CONTENT_TYPE;
    return true;
}
