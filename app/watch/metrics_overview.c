#include "app/watch/metrics_text.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"

#include <inttypes.h>
#include <jansson.h>

static const char *const phase_names[] = {
    [JOB_STARTING] = "INITIALIZING", [JOB_RUNNING] = "RUNNING", [JOB_FINISHED] = "FINISHED",
    [JOB_STOPPED] = "SUSPENDED",     [JOB_FAILED] = "FAILED",   [JOB_RESTARTING] = "RESTARTING",
};

static json_t *watermark_json(int64_t watermark) {
    return watermark_is_a_time(watermark) ? json_integer(watermark) : json_null();
}

static json_t *splits_json(const JobStatus *status) {
    json_t *splits = json_array();
    for (size_t i = 0; i < status->splits.count; i++) {
        const SplitStatus *split = &status->splits.items[i];
        json_array_append_new(
            splits, json_pack("{ss ss ss sI sI so sb}", "table", split->table, "name", split->name,
                              "unit", split->unit, "position", (json_int_t)split->position, "lag",
                              (json_int_t)split->lag, "watermark", watermark_json(split->watermark),
                              "idle", split->is_idle));
    }
    return splits;
}

static json_t *plugin_counters_json(const JobStatus *status) {
    json_t *counters = json_array();
    for (size_t i = 0; i < status->plugin_counters.count; i++) {
        const PluginCounter *counter = &status->plugin_counters.items[i];
        json_array_append_new(counters,
                              json_pack("{ss ss sI}", "function", counter->function, "name",
                                        counter->name, "value", (json_int_t)counter->value));
    }
    return counters;
}

static json_t *metrics_json(const JobStatus *status) {
    json_t *metrics = json_pack(
        "{sI so sI sI sI so}", "rows_written", (json_int_t)job_status_rows_written(status),
        "watermark", watermark_json(status->watermark), "commits", (json_int_t)status->commit_count,
        "last_checkpoint", (json_int_t)status->last_checkpoint, "last_commit_time",
        (json_int_t)status->committed_at_ms, "splits", splits_json(status));
    json_object_set_new(metrics, "plugin_counters", plugin_counters_json(status));
    /* Rows in and out mean nothing when summed over operators. */
    for (Counter counter = COUNTER_RECORDS_READ; counter < COUNTER_COUNT; counter++) {
        json_object_set_new(metrics, counter_infos[counter].name,
                            json_integer((json_int_t)job_status_total(status, counter)));
    }
    return metrics;
}

static json_t *job_json(const JobStatus *status) {
    const uint64_t name_hash = hash_bytes(slice_of(status->name));
    const json_int_t now_ms = clock_wall_ms();
    const int worker_count = (int)status->worker_count;
    json_t *id = json_sprintf("%016" PRIx64 "%016" PRIx64, name_hash,
                              hash_more(name_hash, slice_of(status->name)));
    json_t *tasks = json_pack("{si si}", "total", worker_count, "running",
                              status->phase == JOB_RUNNING ? worker_count : 0);
    return json_pack("{so ss ss sI si sI sI so so}", "jid", id, "name", status->name, "state",
                     phase_names[status->phase], "start-time", (json_int_t)status->started_at_ms,
                     "end-time", -1, "duration", now_ms - status->started_at_ms,
                     "last-modification",
                     (json_int_t)MAX(status->committed_at_ms, status->started_at_ms), "tasks",
                     tasks, "metrics", metrics_json(status));
}

static int append_json(const char *bytes, size_t length, void *text) {
    buffer_append(text, bytes, length);
    return 0;
}

void metrics_write_overview(const JobStatus *status, Buffer *text) {
    json_t *overview = json_pack("{s[o*]}", "jobs", status == NULL ? NULL : job_json(status));
    json_dump_callback(overview, append_json, text, JSON_COMPACT);
    json_decref(overview);
}
