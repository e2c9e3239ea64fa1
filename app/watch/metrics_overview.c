#include "app/watch/metrics_text.h"

#include "runtime/base/hash.h"
#include "runtime/metrics/counters.h"
#include "runtime/text/json_values.h"

#include <inttypes.h>

static void copy_field(json_t *to, json_t *from, const char *key) {
    json_object_set(to, key, json_object_get(from, key));
}

static json_t *metrics_json(json_t *report) {
    static const char *const keys[] = {"rows_written", "watermark", "splits", "plugin_counters"};
    const json_t *checkpoints = json_object_get(report, "checkpoints");
    const json_t *last = json_array_get(json_object_get(checkpoints, "history"), 0);
    json_t *metrics = json_pack("{sI sI sI}", "commits", json_integer_at(checkpoints, "completed"),
                                "last_checkpoint", json_integer_at(last, "id"), "last_commit_time",
                                json_integer_at(last, "time"));
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        copy_field(metrics, report, keys[i]);
    }
    for (Counter counter = COUNTER_RECORDS_READ; counter < COUNTER_COUNT; counter++) {
        copy_field(metrics, report, counter_infos[counter].name);
    }
    return metrics;
}

static json_t *job_json(json_t *report) {
    const char *name = json_text_at(report, "name");
    const char *state = json_text_at(report, "state");
    const uint64_t name_hash = hash_bytes(slice_of(name));
    const json_int_t start_time = json_integer_at(report, "start_time");
    const json_int_t worker_count = json_integer_at(report, "workers");
    json_t *metrics = metrics_json(report);
    const json_int_t commit_time = json_integer_at(metrics, "last_commit_time");
    json_t *id =
        json_sprintf("%016" PRIx64 "%016" PRIx64, name_hash, hash_more(name_hash, slice_of(name)));
    json_t *tasks = json_pack("{sI sI}", "total", worker_count, "running",
                              strcmp(state, "RUNNING") == 0 ? worker_count : 0);
    return json_pack("{so ss ss sI si sI sI so so}", "jid", id, "name", name, "state", state,
                     "start-time", start_time, "end-time", -1, "duration",
                     json_integer_at(report, "time") - start_time, "last-modification",
                     MAX(commit_time, start_time), "tasks", tasks, "metrics", metrics);
}

json_t *metrics_overview(json_t *report) {
    return json_pack("{s[o*]}", "jobs", report == NULL ? NULL : job_json(report));
}
