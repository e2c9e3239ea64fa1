#include "runtime/metrics/samples.h"

#include "runtime/base/macros.h"
#include "runtime/metrics/counters.h"
#include "runtime/metrics/diagnosis_kinds.h"
#include "runtime/text/json_values.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define NAME_BYTES 64
#define NUMBER_BYTES 24

/* The object of the report that holds a family's figure. */
typedef enum Subject {
    OF_JOB,
    OF_CHECKPOINTS,
    OF_LAST_CHECKPOINT,
    OF_OPERATOR,
    OF_SPLIT,
    OF_SPLIT_IN_UNIT,
    OF_PLUGIN_COUNTER,
    OF_DIAGNOSIS,
} Subject;

typedef struct Family {
    Subject subject;
    const char *key;
    char name[NAME_BYTES]; /* That of a counter ends in "_total". Times are in seconds. */
    const char *help;
    const char *kind;
    double divisor;
} Family;

static const Family fixed_families[] = {
    {OF_JOB, "workers", "weir_workers", "Worker threads."},
    {OF_JOB, "start_time", "weir_start_time_seconds", "When this run began."},
    {OF_JOB, "restarts", "weir_restarts_total", "Restarts after a fault."},
    {OF_JOB, "progress", "weir_progress_ratio", "The share of bounded input that has been read."},
    {OF_JOB, "watermark", "weir_watermark_seconds", "The least watermark of the sources."},
    {OF_JOB, "event_time_delay_ms", "weir_event_time_delay_seconds",
     "How far the watermark is behind the clock."},
    {OF_JOB, "lag", "weir_job_lag", "Records that wait, or bytes if the job reads only files."},
    {OF_JOB, "rows_written", "weir_job_rows_written_total", "Rows of results that sinks took."},
    {OF_JOB, "busy_ms", "weir_job_busy_seconds_total",
     "Time that the workers worked or were blocked, summed over them."},
    {OF_JOB, "blocked_ms", "weir_job_blocked_seconds_total",
     "Time that the workers waited for sinks, lookups and commits, summed over them."},
    {OF_JOB, "idle_ms", "weir_job_idle_seconds_total", "Time that the job waited for input."},
    {OF_JOB, "cpu_ms", "weir_cpu_seconds_total", "CPU time of the process."},
    {OF_JOB, "memory_bytes", "weir_memory_bytes", "Resident memory of the process."},
    {OF_JOB, "private_memory_bytes", "weir_private_memory_bytes",
     "Resident memory, less the program, its libraries and other mapped files."},
    {OF_JOB, "memory_limit_bytes", "weir_memory_limit_bytes", "The job's memory.limit."},
    {OF_JOB, "evictions", "weir_evictions_total", "Times that state had to leave memory."},
    {OF_JOB, "state_bytes", "weir_state_disk_bytes", "The size of the job's state on disk."},
    {OF_CHECKPOINTS, "completed", "weir_commits_total", "Checkpoints committed in this run."},
    {OF_CHECKPOINTS, "applications", "weir_rocksdb_applications_total",
     "Times that deltas were written to RocksDB."},
    {OF_LAST_CHECKPOINT, "time", "weir_last_commit_time_seconds",
     "When the last checkpoint was committed."},
    {OF_LAST_CHECKPOINT, "duration_ms", "weir_last_checkpoint_duration_seconds",
     "The time that the last checkpoint took to store, commit and publish."},
    {OF_LAST_CHECKPOINT, "bytes", "weir_last_checkpoint_bytes",
     "The size of the last checkpoint's delta file."},
    {OF_OPERATOR, "busy_ms", "weir_busy_seconds_total",
     "Time in the operator itself, blocked or not, summed over the workers."},
    {OF_OPERATOR, "blocked_ms", "weir_blocked_seconds_total",
     "Time that a sink or a lookup waited for its store, summed over the workers."},
    {OF_OPERATOR, "commit_ms", "weir_commit_seconds_total",
     "Time that checkpoints waited for the sink."},
    {OF_OPERATOR, "lookup_ms", "weir_lookup_seconds_total",
     "Time that a lookup's requests took, with the pauses before retries."},
    {OF_OPERATOR, "state_entries", "weir_state_entries", "The operator's state entries in memory."},
    {OF_OPERATOR, "state_bytes", "weir_state_bytes", "The size of its state tables in memory."},
    {OF_SPLIT_IN_UNIT, "lag", "weir_split_lag", "Input that the split is known to have left."},
    {OF_SPLIT, "watermark", "weir_split_watermark_seconds", "The split's own watermark."},
    {OF_PLUGIN_COUNTER, "value", "weir_plugin_counter_total", "What a plug-in counts."},
    {OF_DIAGNOSIS, NULL, "weir_diagnosis", "1 while the job has a diagnosis of this kind, else 0."},
};

/* The fixed ones, and then one per counter. */
static Family families[COUNT_OF(fixed_families) + COUNTER_COUNT];

static void list_families(void) {
    memcpy(families, fixed_families, sizeof(fixed_families));
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        Family *family = &families[COUNT_OF(fixed_families) + i];
        *family = (Family){OF_OPERATOR, counter_infos[i].name, .help = counter_infos[i].help};
        snprintf(family->name, sizeof(family->name), "weir_%s_total", counter_infos[i].name);
    }
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        families[i].kind = strstr(families[i].name, "_total") != NULL ? "counter" : "gauge";
        families[i].divisor = strstr(families[i].name, "_seconds") != NULL ? 1000 : 1;
    }
}

size_t samples_family_count(void) {
    return COUNT_OF(families);
}

typedef struct Walk {
    SampleVisitor visit;
    void *context;
    Sample sample; /* Its labels are those of the object at hand. */
    char node[NUMBER_BYTES];
} Walk;

static void add_label(Walk *walk, const char *name, const char *value) {
    if (value != NULL) {
        walk->sample.labels[walk->sample.label_count++] = (Label){name, value};
    }
}

static void add_node_label(Walk *walk, const json_t *id) {
    snprintf(walk->node, sizeof(walk->node), "%" JSON_INTEGER_FORMAT, json_integer_value(id));
    add_label(walk, "node", walk->node);
}

static void visit_sample(Walk *walk, size_t index, double figure) {
    const Family *family = &families[index];
    walk->sample.family = index;
    walk->sample.name = family->name;
    walk->sample.kind = family->kind;
    walk->sample.help = family->help;
    walk->sample.value = figure / family->divisor;
    walk->visit(walk->context, &walk->sample);
}

static void visit_object(Walk *walk, Subject subject, const json_t *object) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const json_t *figure =
            families[i].subject == subject ? json_object_get(object, families[i].key) : NULL;
        if (json_is_number(figure)) {
            visit_sample(walk, i, json_number_value(figure));
        }
    }
}

static void visit_operator(Walk *walk, const json_t *entry) {
    add_node_label(walk, json_object_get(entry, "id"));
    add_label(walk, "operator", json_text_at(entry, "name"));
    add_label(walk, "table", json_text_at(entry, "table"));
    visit_object(walk, OF_OPERATOR, entry);
}

/* The node tells apart two sources of one table. */
static void visit_split(Walk *walk, const json_t *split) {
    add_node_label(walk, json_object_get(split, "operator"));
    add_label(walk, "table", json_text_at(split, "table"));
    add_label(walk, "split", json_text_at(split, "name"));
    visit_object(walk, OF_SPLIT, split);
    add_label(walk, "unit", json_text_at(split, "unit"));
    visit_object(walk, OF_SPLIT_IN_UNIT, split);
}

static void visit_plugin_counter(Walk *walk, const json_t *counter) {
    add_label(walk, "function", json_text_at(counter, "function"));
    add_label(walk, "counter", json_text_at(counter, "name"));
    visit_object(walk, OF_PLUGIN_COUNTER, counter);
}

static void visit_each(Walk *walk, const json_t *objects,
                       void (*visit)(Walk *walk, const json_t *object)) {
    for (size_t i = 0; i < json_array_size(objects); i++) {
        walk->sample.label_count = 0;
        visit(walk, json_array_get(objects, i));
    }
}

static void visit_diagnoses(Walk *walk, const json_t *diagnoses) {
    size_t family = 0;
    while (families[family].subject != OF_DIAGNOSIS) {
        family++;
    }
    for (size_t kind = 0; diagnoses != NULL && kind < DIAGNOSIS_KIND_COUNT; kind++) {
        int is_named = 0;
        for (size_t i = 0; i < json_array_size(diagnoses); i++) {
            const char *name = json_text_at(json_array_get(diagnoses, i), "kind");
            is_named |= name != NULL && strcmp(name, diagnosis_kind_name(kind)) == 0;
        }
        walk->sample.label_count = 0;
        add_label(walk, "kind", diagnosis_kind_name(kind));
        visit_sample(walk, family, is_named);
    }
}

void samples_walk(const json_t *report, SampleVisitor visit, void *context) {
    static pthread_once_t listed = PTHREAD_ONCE_INIT;
    pthread_once(&listed, list_families);
    Walk walk = {visit, context};
    const json_t *checkpoints = json_object_get(report, "checkpoints");
    visit_object(&walk, OF_JOB, report);
    visit_object(&walk, OF_CHECKPOINTS, checkpoints);
    visit_object(&walk, OF_LAST_CHECKPOINT,
                 json_array_get(json_object_get(checkpoints, "history"), 0));
    visit_each(&walk, json_object_get(report, "operators"), visit_operator);
    visit_each(&walk, json_object_get(report, "splits"), visit_split);
    visit_each(&walk, json_object_get(report, "plugin_counters"), visit_plugin_counter);
    visit_diagnoses(&walk, json_object_get(report, "diagnoses"));
}
