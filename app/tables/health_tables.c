/* The keys of the rows are the columns that sql/plan/side_jobs.c declares. */
#include "app/tables/health_tables.h"

#include "app/tables/run_mark.h"
#include "app/tables/side_job.h"
#include "runtime/base/clock.h"
#include "runtime/base/secrets.h"
#include "runtime/base/thread.h"
#include "runtime/base/waker.h"
#include "runtime/metrics/report.h"
#include "runtime/metrics/samples.h"
#include "runtime/text/json_values.h"
#include "runtime/types/time_text.h"

#include <stdatomic.h>

#define DIAGNOSIS_INTERVAL_MS 1000
#define CLOSING_PATIENCE_MS 5000

struct HealthTables {
    Watch *watch;
    const char *job_name;
    size_t job_number;
    int64_t metrics_interval_ms;
    RunMark mark;
    SideJob *metrics; /* Either may be NULL. */
    SideJob *events;

    Thread sampler;
    Waker closing_waker;
    atomic_bool is_closing;
    json_t *diagnoses; /* Those that have been told and still hold. Only the sampler uses them. */
};

static json_t *time_now(void) {
    char text[TIME_TEXT_BYTES];
    char *end = timestamp_write(text, (Timestamp){clock_wall_ms()}, ' ', 3);
    *end++ = 'Z';
    return json_stringn(text, (size_t)(end - text));
}

static json_t *new_row(const HealthTables *tables, const char *time_column) {
    return json_pack("{s:o, s:I, s:o}", "job", json_text(tables->job_name), "job_number",
                     (json_int_t)tables->job_number, time_column, time_now());
}

typedef struct MetricRows {
    json_t *common; /* What all rows of one sampling have. */
    json_t *rows;
} MetricRows;

static void add_metric_row(void *context, const Sample *sample) {
    const MetricRows *made = context;
    json_t *labels = json_object();
    for (size_t i = 0; i < sample->label_count; i++) {
        json_object_set_new(labels, sample->labels[i].name, json_string(sample->labels[i].value));
    }
    json_t *row = json_pack(
        "{s:s, s:s, s:f, s:o, s:O*, s:O*, s:O*, s:O*}", "metric", sample->name, "kind",
        sample->kind, "value", sample->value, "labels", labels, "node",
        json_object_get(labels, "node"), "operator", json_object_get(labels, "operator"),
        "table_name", json_object_get(labels, "table"), "split", json_object_get(labels, "split"));
    json_object_update(row, made->common);
    json_array_append_new(made->rows, row);
}

static void send_metrics(const HealthTables *tables, const json_t *report) {
    if (tables->metrics == NULL) {
        return;
    }
    MetricRows made = {new_row(tables, "measured_at"), json_array()};
    samples_walk(report, add_metric_row, &made);
    side_job_send(tables->metrics, made.rows);
    json_decref(made.common);
}

/* NULL if there is no text. */
static json_t *without_passwords(const char *text) {
    if (text == NULL || text[0] == '\0') {
        return NULL;
    }
    Buffer starred = {0};
    buffer_append_text(&starred, text);
    secrets_star_out(&starred);
    json_t *string = json_bytes(buffer_slice(&starred));
    buffer_free(&starred);
    return string;
}

static void send_event(const HealthTables *tables, const char *event, const char *diagnosis,
                       const char *message, const char *remedy) {
    if (tables == NULL || tables->events == NULL) {
        return;
    }
    json_t *row = new_row(tables, "occurred_at");
    json_object_update_new(row, json_pack("{s:s, s:s*, s:o*, s:o*}", "event", event, "diagnosis",
                                          diagnosis, "message", without_passwords(message),
                                          "remedy", without_passwords(remedy)));
    side_job_send(tables->events, json_pack("[o]", row));
}

void health_tables_tell(HealthTables *tables, const char *event, const char *message,
                        const char *remedy) {
    send_event(tables, event, NULL, message, remedy);
}

/* The wording of a diagnosis has figures in it, which change while it holds. */
static bool holds_alike(const json_t *diagnoses, const json_t *diagnosis) {
    for (size_t i = 0; i < json_array_size(diagnoses); i++) {
        const json_t *other = json_array_get(diagnoses, i);
        if (json_equal(json_object_get(other, "kind"), json_object_get(diagnosis, "kind")) &&
            json_integer_at(other, "operator") == json_integer_at(diagnosis, "operator")) {
            return true;
        }
    }
    return false;
}

/* Tells of those of `diagnoses` that are not among `others`. */
static void tell_difference(const HealthTables *tables, const char *event, const json_t *diagnoses,
                            const json_t *others) {
    for (size_t i = 0; i < json_array_size(diagnoses); i++) {
        const json_t *diagnosis = json_array_get(diagnoses, i);
        if (!holds_alike(others, diagnosis)) {
            send_event(tables, event, json_text_at(diagnosis, "kind"),
                       json_text_at(diagnosis, "problem"), json_text_at(diagnosis, "remedy"));
        }
    }
}

static void follow_diagnoses(HealthTables *tables, const json_t *report) {
    json_t *current = json_object_get(report, "diagnoses");
    tell_difference(tables, "resolved", tables->diagnoses, current);
    tell_difference(tables, "diagnosed", current, tables->diagnoses);
    json_decref(tables->diagnoses);
    tables->diagnoses = json_incref(current);
}

static void sample_until_closed(void *argument) {
    HealthTables *tables = argument;
    const int64_t interval_ms = tables->metrics == NULL ? TIME_NEVER : tables->metrics_interval_ms;
    const int64_t look_ms = tables->events == NULL ? TIME_NEVER : DIAGNOSIS_INTERVAL_MS;
    int64_t metrics_due_ms = clock_after(clock_steady_ms(), interval_ms);
    for (;;) {
        waker_wait(&tables->closing_waker,
                   MIN(metrics_due_ms, clock_after(clock_steady_ms(), look_ms)));
        if (tables->is_closing) {
            return;
        }
        json_t *report = watch_report(tables->watch);
        follow_diagnoses(tables, report);
        if (clock_steady_ms() >= metrics_due_ms) {
            send_metrics(tables, report);
            metrics_due_ms = clock_after(clock_steady_ms(), interval_ms);
        }
        json_decref(report);
    }
}

HealthTables *health_tables_open(Watch *watch, const ScriptJob *job, const JobOptions *options) {
    if (job->sides[SIDE_METRICS].graph == NULL && job->sides[SIDE_EVENTS].graph == NULL) {
        return NULL;
    }
    HealthTables *tables = MEMORY_NEW(HealthTables, 1);
    *tables = (HealthTables){.watch = watch,
                             .job_name = options->name,
                             .job_number = job->number,
                             .metrics_interval_ms = job->graph->settings->metrics_interval_ms,
                             .mark = run_mark_set(options->state_folder),
                             .closing_waker = WAKER_INITIALIZER};
    tables->metrics = side_job_start(job, SIDE_METRICS, options->name, tables->mark.folder);
    tables->events = side_job_start(job, SIDE_EVENTS, options->name, tables->mark.folder);
    if (tables->mark.was_left_set) {
        health_tables_tell(
            tables, "killed", "the run before this one was killed, or its machine went down",
            "If nobody meant that, look for the out-of-memory killer in the system's log, and "
            "lower 'memory.limit'.");
    }
    health_tables_tell(tables, "started", "the job has been started", NULL);
    thread_start(&tables->sampler, "weir-sampler", sample_until_closed, tables);
    return tables;
}

static void tell_ending(HealthTables *tables, bool is_finished, const Error *failure) {
    if (failure != NULL) {
        health_tables_tell(tables, "failed", failure->message, failure->hint);
    } else if (is_finished) {
        health_tables_tell(tables, "finished", "the job has read all of its input", NULL);
    } else {
        health_tables_tell(tables, "stopped", "the job was asked to stop", NULL);
    }
}

void health_tables_close(HealthTables *tables, bool is_finished, const Error *failure) {
    if (tables == NULL) {
        return;
    }
    tables->is_closing = true;
    waker_wake(&tables->closing_waker);
    thread_join(&tables->sampler);

    json_t *report = watch_report(tables->watch);
    send_metrics(tables, report);
    /* That the job ends resolves nothing. */
    tell_difference(tables, "diagnosed", json_object_get(report, "diagnoses"), tables->diagnoses);
    tell_ending(tables, is_finished, failure);
    json_decref(report);
    json_decref(tables->diagnoses);
    run_mark_clear(&tables->mark);

    side_job_end(tables->events);
    side_job_end(tables->metrics);
    const int64_t deadline_ms = clock_steady_ms() + CLOSING_PATIENCE_MS;
    const bool has_written_events = side_job_await(tables->events, deadline_ms);
    /* A side job that goes on still uses its folder. */
    if (side_job_await(tables->metrics, deadline_ms) && has_written_events) {
        run_mark_release(&tables->mark);
        free(tables);
    }
}
