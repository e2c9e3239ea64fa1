#include "runtime/metrics/report.h"

#include "runtime/base/clock.h"
#include "runtime/base/folder_tree.h"
#include "runtime/base/process_memory.h"
#include "runtime/data/value_text.h"
#include "runtime/text/json_values.h"

static const char *const phase_names[] = {
    [JOB_STARTING] = "INITIALIZING", [JOB_RUNNING] = "RUNNING", [JOB_FINISHED] = "FINISHED",
    [JOB_STOPPED] = "SUSPENDED",     [JOB_FAILED] = "FAILED",   [JOB_RESTARTING] = "RESTARTING",
};

static const char *const reject_names[] = {
    [REJECTED_DEAD_LETTER] = "dead_letter",
    [REJECTED_LATE_ROW] = "late_row",
    [REJECTED_POISON] = "poison",
};

static void set_text(json_t *object, const char *key, const char *text) {
    if (text != NULL) {
        json_object_set_new(object, key, json_text(text));
    }
}

static void set_integer(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_integer(value));
}

static void set_count(json_t *object, const char *key, uint64_t count) {
    set_integer(object, key, (int64_t)count);
}

static void set_if_known(json_t *object, const char *key, bool is_known, int64_t value) {
    json_object_set_new(object, key, is_known ? json_integer(value) : json_null());
}

static void set_duration(json_t *object, const char *key, int64_t duration_us) {
    json_object_set_new(object, key, json_real((double)duration_us / 1000));
}

static json_t *append_object(json_t *array) {
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

static json_t *add_array(json_t *object, const char *key) {
    json_t *array = json_array();
    json_object_set_new(object, key, array);
    return array;
}

static void set_operator_figures(json_t *object, const OperatorStatus *entry) {
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const CounterInfo *info = &counter_infos[counter];
        if (info->role == OPERATOR_ANY || info->role == entry->role ||
            entry->counters[counter] > 0) {
            set_count(object, info->name, entry->counters[counter]);
        }
    }
    set_duration(object, "busy_ms", entry->busy_us);
    if (entry->role == OPERATOR_SINK || entry->role == OPERATOR_LOOKUP) {
        set_duration(object, "blocked_ms", entry->blocked_us);
    }
    if (entry->role == OPERATOR_SINK) {
        set_duration(object, "commit_ms", entry->commit_us);
    }
    if (entry->role == OPERATOR_LOOKUP) {
        set_duration(object, "lookup_ms", entry->blocked_us);
    }
    if (entry->has_state || entry->state_bytes > 0) {
        set_count(object, "state_entries", entry->state_entries);
        set_count(object, "state_bytes", entry->state_bytes);
    }
}

static void add_operators(json_t *report, const JobStatus *status) {
    json_t *operators = add_array(report, "operators");
    for (size_t id = 0; id < status->operators.count; id++) {
        const OperatorStatus *entry = &status->operators.items[id];
        json_t *object = append_object(operators);
        set_count(object, "id", id);
        set_text(object, "name", entry->name);
        set_text(object, "table", entry->table);
        json_t *inputs = add_array(object, "inputs");
        for (size_t i = 0; i < entry->input_count; i++) {
            json_array_append_new(inputs, json_integer((json_int_t)entry->inputs[i]));
        }
        set_text(object, "description", entry->description);
        set_operator_figures(object, entry);
        if (entry->top_key.text != NULL) {
            json_object_set_new(object, "top_key",
                                json_pack("{so sf}", "key", json_text(entry->top_key.text), "share",
                                          entry->top_key.share));
        }
    }
}

static void add_splits(json_t *report, const JobStatus *status) {
    json_t *splits = add_array(report, "splits");
    for (size_t i = 0; i < status->splits.count; i++) {
        const SplitStatus *split = &status->splits.items[i];
        json_t *object = append_object(splits);
        set_count(object, "operator", split->source);
        set_text(object, "table", split->table);
        set_text(object, "name", split->name);
        set_text(object, "unit", split->unit);
        set_integer(object, "position", split->position);
        set_integer(object, "lag", split->lag);
        set_if_known(object, "watermark", watermark_is_a_time(split->watermark), split->watermark);
        json_object_set_new(object, "idle", json_boolean(split->is_idle));
    }
}

static void add_checkpoints(json_t *report, const JobStatus *status) {
    json_t *checkpoints = json_object();
    json_object_set_new(report, "checkpoints", checkpoints);
    set_count(checkpoints, "completed", status->commit_count);
    set_if_known(checkpoints, "resumed_from", status->is_resumed, (int64_t)status->resumed_from);
    set_count(checkpoints, "applications", status->apply_count);
    json_t *history = add_array(checkpoints, "history");
    for (size_t i = 0; i < MIN(status->commit_count, COUNT_OF(status->commits)); i++) {
        const CommitStatus *commit = &status->commits[i];
        json_t *object = append_object(history);
        set_count(object, "id", commit->checkpoint);
        set_integer(object, "time", commit->time_ms);
        set_integer(object, "duration_ms", commit->duration_ms);
        set_count(object, "bytes", commit->bytes);
    }
}

static void add_rejects(json_t *report, const JobStatus *status) {
    json_t *rejects = add_array(report, "rejects");
    for (size_t i = 0; i < status->rejects.count; i++) {
        const RejectStatus *reject = &status->rejects.items[i];
        json_t *object = append_object(rejects);
        set_integer(object, "time", reject->time_ms);
        set_text(object, "kind", reject_names[reject->kind]);
        set_text(object, "source", reject->source);
        set_text(object, "split", reject->split);
        if (reject->split != NULL) {
            set_integer(object, "offset", reject->offset);
        }
        set_text(object, "operator", status->operators.items[reject->operator_id].name);
        set_text(object, "field", reject->field);
        set_text(object, "reason", reject->reason);
        set_text(object, "record", reject->record);
    }
}

static void add_plugin_counters(json_t *report, const JobStatus *status) {
    json_t *counters = add_array(report, "plugin_counters");
    for (size_t i = 0; i < status->plugin_counters.count; i++) {
        const PluginCounter *counter = &status->plugin_counters.items[i];
        json_t *object = append_object(counters);
        set_text(object, "function", counter->function);
        set_text(object, "name", counter->name);
        set_integer(object, "value", counter->value);
    }
}

static void set_totals(json_t *report, const JobStatus *status) {
    /* Rows and bytes in and out mean nothing when summed over operators. */
    for (Counter counter = COUNTER_RECORDS_READ; counter < COUNTER_COUNT; counter++) {
        set_count(report, counter_infos[counter].name, job_status_total(status, counter));
    }
    uint64_t bytes_read = 0;
    uint64_t bytes_written = 0;
    int64_t busy_us = status->upkeep_us;
    int64_t blocked_us = 0;
    for (size_t id = 0; id < status->operators.count; id++) {
        const OperatorStatus *entry = &status->operators.items[id];
        bytes_read += entry->role == OPERATOR_SOURCE ? entry->counters[COUNTER_BYTES_IN] : 0;
        bytes_written += entry->is_sink ? entry->counters[COUNTER_BYTES_OUT] : 0;
        busy_us += entry->busy_us;
        blocked_us += entry->blocked_us;
    }
    const int64_t stalled_us = status->stalled_us * (int64_t)status->worker_count;
    set_count(report, "bytes_read", bytes_read);
    set_count(report, "bytes_written", bytes_written);
    set_count(report, "rows_written", job_status_rows_written(status));
    set_integer(report, "lag", job_status_lag(status).amount);
    set_integer(report, "busy_ms", (busy_us + stalled_us) / 1000);
    set_integer(report, "blocked_ms", (blocked_us + stalled_us) / 1000);
    set_integer(report, "idle_ms", status->idle_us / 1000);
}

static void set_resources(json_t *report, const JobStatus *status) {
    set_integer(report, "cpu_ms", clock_read_us(CLOCK_PROCESS_CPUTIME_ID) / 1000);
    set_count(report, "memory_bytes", process_memory_resident());
    set_count(report, "private_memory_bytes", process_memory_private());
    set_count(report, "memory_limit_bytes", status->memory_limit_bytes);
    set_count(report, "evictions", status->eviction_count);
    set_count(report, "state_bytes",
              status->state_path == NULL ? 0 : folder_size(status->state_path));
}

json_t *report_make(const JobStatus *status) {
    const int64_t now_ms = clock_wall_ms();
    const bool has_watermark = watermark_is_a_time(status->watermark);
    json_t *report = json_object();
    set_text(report, "name", status->name);
    set_integer(report, "time", now_ms);
    set_integer(report, "start_time", status->started_at_ms);
    set_text(report, "state", phase_names[status->phase]);
    set_count(report, "workers", status->worker_count);
    set_count(report, "restarts", status->restart_count);
    json_object_set_new(report, "progress",
                        status->progress < 0 ? json_null() : json_real(status->progress));
    set_if_known(report, "watermark", has_watermark, status->watermark);
    set_if_known(report, "event_time_delay_ms", has_watermark,
                 has_watermark ? clock_after(now_ms, -status->watermark) : 0);
    set_totals(report, status);
    set_resources(report, status);
    add_checkpoints(report, status);
    add_operators(report, status);
    add_splits(report, status);
    add_plugin_counters(report, status);
    add_rejects(report, status);
    add_array(report, "diagnoses");
    return report;
}
