/* Jobs and their plans, in Flink's shapes. Each operator is a vertex, and each worker its task. */
#include "app/rest/handlers.h"
#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/data/keys.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

static const char *const task_states[] = {
    "CREATED",  "SCHEDULED", "DEPLOYING", "INITIALIZING", "RUNNING",
    "FINISHED", "CANCELING", "CANCELED",  "FAILED",       "RECONCILING",
};

static const char *task_state_of(const JobView *job) {
    switch (job->state) {
    case SERVED_RESTARTING:
        return "CREATED";
    case SERVED_CANCELLING:
        return "CANCELING";
    default:
        return served_state_names[job->state];
    }
}

static json_t *count_tasks(const JobView *job, json_int_t count, bool is_lower_case) {
    json_t *counts = json_object();
    for (size_t i = 0; i < COUNT_OF(task_states); i++) {
        char key[16] = "";
        for (size_t at = 0; task_states[i][at] != '\0'; at++) {
            key[at] = (char)(is_lower_case ? tolower(task_states[i][at]) : task_states[i][at]);
        }
        json_object_set_new(
            counts, key, json_integer(strcmp(task_states[i], task_state_of(job)) == 0 ? count : 0));
    }
    return counts;
}

static json_t *operators_of(const JobView *job) {
    return json_object_get(job->report, "operators");
}

static json_t *times_of(const JobView *job) {
    const JobRecord *record = &job->record;
    const bool has_ended = job->state >= SERVED_CANCELED;
    const json_int_t end_ms = has_ended ? record->changed_at_ms : clock_wall_ms();
    return json_pack("{sI sI sI}", "start-time", record->started_at_ms, "end-time",
                     has_ended ? end_ms : -1, "duration", MAX(end_ms - record->started_at_ms, 0));
}

static json_t *health_of(const JobView *job) {
    const json_t *diagnosis = json_array_get(json_object_get(job->report, "diagnoses"), 0);
    const json_t *failure = json_array_get(job->record.failures, 0);
    const char *health = job->state == SERVED_RUNNING ? "healthy" : "inactive";
    const char *problem = NULL;
    const char *remedy = NULL;
    if (job->state == SERVED_FAILED || job->state == SERVED_RESTARTING) {
        health = "failing";
        problem = json_text_at(failure, "message");
        remedy = json_text_at(failure, "hint");
    } else if (job->awaits_memory) {
        health = "warning";
        problem = "The job waits for memory, since the others use the server's whole budget.";
        remedy = "Stop another job, or give the server more with --memory.";
    } else if (job->state == SERVED_RUNNING && diagnosis != NULL) {
        health = "warning";
        problem = json_text_at(diagnosis, "problem");
        remedy = json_text_at(diagnosis, "remedy");
    }
    return json_pack("{ss ss? ss?}", "health", health, "problem", problem, "remedy", remedy);
}

static double rate_of(const JobView *job, Figure figure) {
    return round((double)job->last.figures[figure] * 10) / 10;
}

static json_t *main_metrics(const JobView *job) {
    const json_t *live = job->is_live ? job->report : NULL;
    return json_pack("{sf sf sI sI sI sO? sI sI sI}", "records_per_second",
                     rate_of(job, FIGURE_RECORDS_PER_SECOND), "rows_written_per_second",
                     rate_of(job, FIGURE_ROWS_WRITTEN_PER_SECOND), "records_read",
                     json_integer_at(job->report, "records_read"), "rows_written",
                     json_integer_at(job->report, "rows_written"), "lag",
                     json_integer_at(job->report, "lag"), "event_time_delay_ms",
                     json_object_get(live, "event_time_delay_ms"), "memory_bytes",
                     json_integer_at(live, "memory_bytes"), "workers", job->record.worker_count,
                     "restarts", job->record.restart_count);
}

static json_t *summary_of(const JobView *job) {
    const JobRecord *record = &job->record;
    const json_int_t task_count =
        (json_int_t)json_array_size(operators_of(job)) * record->worker_count;
    json_t *tasks = count_tasks(job, task_count, true);
    json_object_set_new(tasks, "total", json_integer(task_count));
    json_t *summary = json_pack(
        "{ss sO ss sI so si sI so}", "jid", record->id.text, "name", record->name, "state",
        served_state_names[job->state], "last-modification", record->changed_at_ms, "tasks", tasks,
        "pending-operators", 0, "version", record->version, "metrics", main_metrics(job));
    json_object_update_new(summary, times_of(job));
    json_object_update_new(summary, health_of(job));
    return summary;
}

static json_t *status_of(const JobView *job) {
    return json_pack("{ss ss}", "id", job->record.id.text, "status",
                     served_state_names[job->state]);
}

/* One job at a time is made into JSON, so that a thousand are quick and take little memory. */
static bool list_jobs(RestCall *call, json_t *(*describe)(const JobView *job)) {
    Buffer *text = &call->http->text;
    JobViews views = roster_all(call->rest->roster);
    buffer_append_text(text, "{\"jobs\":[");
    for (size_t i = 0; i < views.count; i++) {
        json_t *job = describe(&views.items[i]);
        buffer_append_text(text, i == 0 ? "" : ",");
        json_append(text, job);
        json_decref(job);
    }
    buffer_append_text(text, "]}");
    job_views_free(&views);
    call->http->content_type = "application/json";
    return true;
}

bool get_jobs(RestCall *call, Error *error) {
    return list_jobs(call, status_of);
}

bool get_jobs_overview(RestCall *call, Error *error) {
    return list_jobs(call, summary_of);
}

bool get_job_status(RestCall *call, Error *error) {
    return rest_reply(call, json_pack("{ss}", "status", served_state_names[call->job.state]));
}

static json_t *vertex_id(const JobView *job, json_int_t operator_id) {
    return json_sprintf("%016" PRIx64 "%016" PRIx64, hash_bytes(slice_of(job->record.id.text)),
                        (uint64_t)operator_id);
}

/* Flink's dashboards put a plan's descriptions into their pages as they are. */
static json_t *description_as_html(const json_t *operator) {
    Buffer html = {0};
    buffer_printf(&html, "[%" JSON_INTEGER_FORMAT "]:%s ", json_integer_at(operator, "id"),
                  json_text_at(operator, "name"));
    for (const char *at = json_text_at(operator, "description"); at != NULL && *at != '\0'; at++) {
        if (strchr("&<>\"'", *at) != NULL) {
            buffer_printf(&html, "&#%d;", *at);
        } else {
            buffer_append_char(&html, *at);
        }
    }
    buffer_append_text(&html, "<br/>");
    json_t *description = json_bytes(buffer_slice(&html));
    buffer_free(&html);
    return description;
}

static json_t *plan_node(const JobView *job, const json_t *operator) {
    const bool is_exchange = strcmp(json_text_at(operator, "name"), "exchange") == 0;
    json_t *inputs = json_array();
    size_t index = 0;
    json_t *input = NULL;
    json_array_foreach(json_object_get(operator, "inputs"), index, input) {
        json_array_append_new(inputs, json_pack("{so si ss ss}", "id",
                                                vertex_id(job, json_integer_value(input)), "num",
                                                (int)index, "exchange", "pipelined_bounded",
                                                "ship_strategy", is_exchange ? "HASH" : "FORWARD"));
    }
    json_t *node =
        json_pack("{so sI ss ss so s{} sO*}", "id", vertex_id(job, json_integer_at(operator, "id")),
                  "parallelism", job->record.worker_count, "operator", "", "operator_strategy", "",
                  "description", description_as_html(operator), "optimizer_properties", "inputs",
                  json_array_size(inputs) == 0 ? NULL : inputs);
    json_decref(inputs);
    return node;
}

static json_t *for_each_operator(const JobView *job,
                                 json_t *(*describe)(const JobView *job, const json_t *operator)) {
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(operators_of(job)); i++) {
        json_array_append_new(all, describe(job, json_array_get(operators_of(job), i)));
    }
    return all;
}

static json_t *plan_of(const JobView *job) {
    return json_pack("{ss sO ss so}", "jid", job->record.id.text, "name", job->record.name, "type",
                     "STREAMING", "nodes", for_each_operator(job, plan_node));
}

bool get_job_plan(RestCall *call, Error *error) {
    return rest_reply(call, json_pack("{so}", "plan", plan_of(&call->job)));
}

static json_t *vertex_metrics(const JobView *job, const json_t *operator) {
    static const Property counts[] = {{"read-bytes", "bytes_in"},
                                      {"write-bytes", "bytes_out"},
                                      {"read-records", "rows_in"},
                                      {"write-records", "rows_out"}};
    const double blocked_ms = json_number_at(operator, "blocked_ms");
    const double busy_ms = json_number_at(operator, "busy_ms");
    const double all_ms =
        json_number_at(job->report, "workers") *
        (json_number_at(job->report, "time") - json_number_at(job->report, "start_time"));
    json_t *metrics =
        json_pack("{sI sI sf}", "accumulated-backpressured-time", (json_int_t)blocked_ms,
                  "accumulated-idle-time", (json_int_t)fmax(all_ms - busy_ms, 0),
                  "accumulated-busy-time", fmax(busy_ms - blocked_ms, 0));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        char *flag = memory_printf("%s-complete", counts[i].key);
        json_object_set_new(metrics, counts[i].key,
                            json_integer(json_integer_at(operator, counts[i].value)));
        json_object_set_new(metrics, flag, json_true());
        free(flag);
    }
    return metrics;
}

/* Monitors find a job's ends by "Source: " and "Sink: ". */
static json_t *vertex_name(const json_t *operator) {
    const char *kind = json_text_at(operator, "name");
    const char *table = json_text_at(operator, "table");
    return json_sprintf("%c%s%s%s[%" JSON_INTEGER_FORMAT "]", toupper(kind[0]), kind + 1,
                        table == NULL ? "" : ": ", table == NULL ? "" : table,
                        json_integer_at(operator, "id"));
}

static json_t *vertex_of(const JobView *job, const json_t *operator) {
    const json_int_t workers = job->record.worker_count;
    json_t *vertex = json_pack(
        "{so ss so si sI ss so so}", "id", vertex_id(job, json_integer_at(operator, "id")),
        "slotSharingGroupId", job->record.id.text, "name", vertex_name(operator), "maxParallelism",
        KEY_GROUP_COUNT, "parallelism", workers, "status", task_state_of(job), "tasks",
        count_tasks(job, workers, false), "metrics", vertex_metrics(job, operator));
    json_object_update_new(vertex, times_of(job));
    return vertex;
}

/* When the job last came into each state, or 0. */
static json_t *timestamps_of(const JobView *job) {
    const JobRecord *record = &job->record;
    json_int_t times[SERVED_STATE_COUNT] = {
        [SERVED_CREATED] = record->created_at_ms,
        [SERVED_INITIALIZING] = record->started_at_ms,
        [SERVED_RUNNING] = json_integer_at(job->report, "start_time"),
        [SERVED_RESTARTING] = record->restart_count == 0
                                  ? 0
                                  : json_integer_at(json_array_get(record->failures, 0), "time"),
    };
    if (job->state >= SERVED_CANCELLING) {
        times[job->state] = record->changed_at_ms;
    }
    json_t *timestamps =
        json_pack("{si sI si}", "SUSPENDED", 0, "FAILING", times[SERVED_FAILED], "RECONCILING", 0);
    for (size_t state = 0; state < SERVED_STATE_COUNT; state++) {
        json_object_set_new(timestamps, served_state_names[state], json_integer(times[state]));
    }
    return timestamps;
}

bool get_job(RestCall *call, Error *error) {
    const JobView *job = &call->job;
    call->reply = summary_of(job);
    json_object_update_new(
        call->reply,
        json_pack("{sb ss si sI so so so so}", "isStoppable", false, "job-type", "STREAMING",
                  "maxParallelism", KEY_GROUP_COUNT, "now", (json_int_t)clock_wall_ms(),
                  "timestamps", timestamps_of(job), "vertices", for_each_operator(job, vertex_of),
                  "status-counts",
                  count_tasks(job, (json_int_t)json_array_size(operators_of(job)), false), "plan",
                  plan_of(job)));
    return true;
}
