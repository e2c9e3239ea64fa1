/* What a job has measured, printed and been. */
#include "app/rest/handlers.h"
#include "app/serve/job_log.h"
#include "app/serve/served_job.h"
#include "runtime/base/clock.h"
#include "runtime/types/number_text.h"

#include <math.h>

#define MOST_EXCEPTIONS 1000
#define MOST_EXACT_INTEGER ((INT64_C(1) << 53) - 1)

static const json_t *checkpoints_of(const JobView *job) {
    return json_object_get(job->report, "checkpoints");
}

static json_int_t time_in_state(const JobView *job, ServedState state, json_int_t since_ms) {
    return job->state == state ? MAX(clock_wall_ms() - since_ms, 0) : 0;
}

static json_t *flink_metrics(const JobView *job) {
    const JobRecord *record = &job->record;
    const json_t *last = json_array_get(json_object_get(checkpoints_of(job), "history"), 0);
    const json_int_t completed = json_integer_at(checkpoints_of(job), "completed");
    const json_int_t start_ms = json_integer_at(job->report, "start_time");
    const json_int_t up_ms = time_in_state(job, SERVED_RUNNING, start_ms);
    const json_int_t down_ms = time_in_state(job, SERVED_RESTARTING, record->changed_at_ms);
    const bool is_restored = json_is_integer(json_object_get(checkpoints_of(job), "resumed_from"));
    const struct {
        const char *name;
        json_int_t value;
    } metrics[] = {
        {"uptime", up_ms},
        {"runningTime", up_ms},
        {"downtime", down_ms},
        {"restartingTime", down_ms},
        {"createdTime", time_in_state(job, SERVED_CREATED, record->changed_at_ms)},
        {"initializingTime", time_in_state(job, SERVED_INITIALIZING, record->changed_at_ms)},
        {"cancellingTime", time_in_state(job, SERVED_CANCELLING, record->changed_at_ms)},
        {"numRestarts", record->restart_count},
        {"totalNumberOfCheckpoints", completed},
        {"numberOfCompletedCheckpoints", completed},
        /* A checkpoint that fails ends the run, and the counts with it. */
        {"numberOfFailedCheckpoints", 0},
        {"numberOfInProgressCheckpoints", 0},
        {"lastCompletedCheckpointId", last == NULL ? -1 : json_integer_at(last, "id")},
        {"lastCheckpointCompletedTimestamp", last == NULL ? -1 : json_integer_at(last, "time")},
        {"lastCheckpointDuration", last == NULL ? -1 : json_integer_at(last, "duration_ms")},
        {"lastCheckpointSize", last == NULL ? -1 : json_integer_at(last, "bytes")},
        {"lastCheckpointFullSize", last == NULL ? -1 : json_integer_at(job->report, "state_bytes")},
        {"lastCheckpointRestoreTimestamp", is_restored ? start_ms : -1},
    };
    json_t *values = json_object();
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        json_object_set_new(values, metrics[i].name, json_integer(metrics[i].value));
    }
    return values;
}

static void add_numbers(Arena *arena, json_t *values, const char *prefix, json_t *object) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if (json_is_number(value) && strcmp(key, "id") != 0) {
            json_object_set(values, arena_printf(arena, "%s%s", prefix, key), value);
        }
    }
}

/* Flink's, then the report's own, and an operator's as ID.NAME. */
static json_t *all_metrics(Arena *arena, const JobView *job) {
    json_t *values = flink_metrics(job);
    add_numbers(arena, values, "", job->report);
    size_t id = 0;
    json_t *operator= NULL;
    json_array_foreach(json_object_get(job->report, "operators"), id, operator) {
        add_numbers(arena, values, arena_printf(arena, "%zu.", id), operator);
    }
    return values;
}

static void add_wanted(RestCall *call, const json_t *values, char *wanted) {
    for (const char *name; (name = strsep(&wanted, ",")) != NULL;) {
        const json_t *value = json_object_get(values, name);
        if (value != NULL) {
            json_array_append_new(call->reply,
                                  json_pack("{ss so}", "id", name, "value",
                                            json_sprintf("%.15g", json_number_value(value))));
        }
    }
}

bool get_job_metrics(RestCall *call, Error *error) {
    const char *wanted = http_call_parameter(call->http, "get");
    json_t *values = all_metrics(call->arena, &call->job);
    call->reply = json_array();
    if (wanted != NULL) {
        add_wanted(call, values, arena_strdup(call->arena, wanted));
    } else {
        const char *name = NULL;
        json_t *value = NULL;
        json_object_foreach(values, name, value) {
            json_array_append_new(call->reply, json_pack("{ss}", "id", name));
        }
    }
    json_decref(values);
    return true;
}

static json_t *checkpoint_of(const JobView *job, const json_t *entry, bool is_latest) {
    const json_int_t time_ms = json_integer_at(entry, "time");
    const json_int_t duration_ms = json_integer_at(entry, "duration_ms");
    const json_int_t bytes = json_integer_at(entry, "bytes");
    const json_int_t workers = json_integer_at(job->report, "workers");
    return json_pack("{ss sI ss sb sn sI sI sI sI sI si si si sI sI ss s{} ss sb}", "className",
                     "completed", "id", json_integer_at(entry, "id"), "status", "COMPLETED",
                     "is_savepoint", false, "savepointFormat", "trigger_timestamp",
                     time_ms - duration_ms, "latest_ack_timestamp", time_ms, "checkpointed_size",
                     bytes, "state_size", MAX(json_integer_at(job->report, "state_bytes"), bytes),
                     "end_to_end_duration", duration_ms, "alignment_buffered", 0, "processed_data",
                     0, "persisted_data", 0, "num_subtasks", workers, "num_acknowledged_subtasks",
                     workers, "checkpoint_type", "CHECKPOINT", "tasks", "external_path",
                     "<checkpoint-not-externally-addressable>", "discarded", !is_latest);
}

static int compare_numbers(const void *a, const void *b) {
    return ORDER_OF(*(const json_int_t *)a, *(const json_int_t *)b);
}

static json_t *summarize(Arena *arena, const json_t *history, const char *key) {
    static const struct {
        const char *name;
        double share;
    } ranks[] = {{"p50", 0.5}, {"p90", 0.9}, {"p95", 0.95}, {"p99", 0.99}, {"p999", 0.999}};
    const size_t entry_count = json_array_size(history);
    const size_t count = MAX(entry_count, 1);
    json_int_t *values = ARENA_NEW(arena, json_int_t, count);
    json_int_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = json_integer_at(json_array_get(history, i), key);
        sum += values[i];
    }
    qsort(values, count, sizeof(*values), compare_numbers);
    json_t *summary = json_pack("{sI sI sI}", "min", values[0], "max", values[count - 1], "avg",
                                sum / (json_int_t)count);
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        const size_t rank = (size_t)ceil(ranks[i].share * (double)count);
        json_object_set_new(summary, ranks[i].name, json_real((double)values[rank - 1]));
    }
    return summary;
}

static json_t *restored_checkpoint(const JobView *job) {
    json_t *id = json_object_get(checkpoints_of(job), "resumed_from");
    return !json_is_integer(id)
               ? NULL
               : json_pack("{sO sI sb ss}", "id", id, "restore_timestamp",
                           json_integer_at(job->report, "start_time"), "is_savepoint", false,
                           "external_path", "<checkpoint-not-externally-addressable>");
}

bool get_job_checkpoints(RestCall *call, Error *error) {
    static const char *const summarized[] = {"checkpointed_size",   "state_size",
                                             "end_to_end_duration", "alignment_buffered",
                                             "processed_data",      "persisted_data"};
    const JobView *job = &call->job;
    json_t *history = json_array();
    json_t *summary = json_object();
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach(json_object_get(checkpoints_of(job), "history"), index, entry) {
        json_array_append_new(history, checkpoint_of(job, entry, index == 0));
    }
    for (size_t i = 0; i < COUNT_OF(summarized); i++) {
        json_object_set_new(summary, summarized[i], summarize(call->arena, history, summarized[i]));
    }
    const json_int_t completed = json_integer_at(checkpoints_of(job), "completed");
    json_t *restored = restored_checkpoint(job);
    return rest_reply(call,
                      json_pack("{s{si sI si sI si} so s{sO? sn sn so?} so}", "counts", "restored",
                                restored != NULL, "total", completed, "in_progress", 0, "completed",
                                completed, "failed", 0, "summary", summary, "latest", "completed",
                                json_array_get(history, 0), "savepoint", "failed", "restored",
                                restored, "history", history));
}

bool get_job_exceptions(RestCall *call, Error *error) {
    int64_t most = MOST_EXCEPTIONS;
    TRY(rest_query_number(call, "maxExceptions", 0, MOST_EXCEPTIONS, &most, error));
    const json_t *failures = call->job.record.failures;
    json_t *entries = json_array();
    for (size_t i = 0; i < MIN(json_array_size(failures), (size_t)most); i++) {
        const json_t *failure = json_array_get(failures, i);
        json_array_append_new(entries, json_pack("{sO so sO s{} s[]}", "exceptionName",
                                                 json_object_get(failure, "kind"), "stacktrace",
                                                 problem_as_text(failure), "timestamp",
                                                 json_object_get(failure, "time"), "failureLabels",
                                                 "concurrentExceptions"));
    }
    return rest_reply(call, json_pack("{s{so sb}}", "exceptionHistory", "entries", entries,
                                      "truncated", json_array_size(failures) > (size_t)most));
}

bool get_job_report(RestCall *call, Error *error) {
    call->reply = json_copy(call->job.report);
    json_object_set_new(call->reply, "state", json_string(served_state_names[call->job.state]));
    return true;
}

bool get_job_history(RestCall *call, Error *error) {
    call->reply = roster_history(call->rest->roster, call->job.record.id);
    return call->reply != NULL || error_set(error, ERROR_IO, "the job has been deleted");
}

static const char *folder_of(RestCall *call) {
    char *folder = job_folder_path(call->rest->config, call->job.record.id);
    const char *copy = arena_strdup(call->arena, folder);
    free(folder);
    return copy;
}

bool get_job_logs(RestCall *call, Error *error) {
    int64_t place = -1;
    Buffer text = {0};
    const bool succeeded =
        rest_query_number(call, "from", 0, MOST_EXACT_INTEGER, &place, error) &&
        job_log_read(folder_of(call), &place, &text, error) &&
        rest_reply(call, json_pack("{so sI}", "text", json_bytes(buffer_slice(&text)), "next",
                                   (json_int_t)place));
    buffer_free(&text);
    return succeeded;
}

bool get_job_versions(RestCall *call, Error *error) {
    const char *folder = folder_of(call);
    json_t *versions = json_array();
    call->reply = json_pack("{so}", "versions", versions);
    for (json_int_t number = call->job.record.version; number > 0; number--) {
        json_t *version = NULL;
        TRY(job_version_read(folder, number, &version, error));
        json_array_append_new(versions, json_pack("{sI sI}", "version", number, "time",
                                                  json_integer_at(version, "time")));
        json_decref(version);
    }
    return true;
}

bool get_job_version(RestCall *call, Error *error) {
    int64_t number = 0;
    if (!integer_parse(slice_of(call->path_parts[1]), &number) || number < 1 ||
        number > call->job.record.version) {
        return error_set(error, ERROR_IO, "the job's versions are 1 to %" JSON_INTEGER_FORMAT,
                         call->job.record.version);
    }
    TRY(job_version_read(folder_of(call), number, &call->reply, error));
    json_t *names = json_array();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(call->reply, "variables"), name, value) {
        json_array_append_new(names, json_string(name));
    }
    json_object_set_new(call->reply, "variables", names);
    return true;
}
