/* A job as it stood at the end of a step, for the progress line, the summary and the metrics. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/metrics/counters.h"

typedef enum JobPhase {
    JOB_STARTING,
    JOB_RUNNING,
    JOB_FINISHED, /* It reached the end of its input. */
    JOB_STOPPED,  /* It was asked to stop, and can resume. */
    JOB_FAILED,
    JOB_RESTARTING, /* It has failed, and waits to run again. */
} JobPhase;

typedef struct OperatorStatus {
    const char *name;  /* The kind of operator. */
    const char *table; /* What it reads or writes, or NULL. */
    bool is_sink;      /* Of a result; the sinks of rejected rows are not counted as such. */
    uint64_t counters[COUNTER_COUNT];
    uint64_t state_entries;
} OperatorStatus;

typedef struct PluginCounter {
    const char *function;
    const char *name;
    int64_t value;
} PluginCounter;

/* Only splits that are not finished are listed. */
typedef struct SplitStatus {
    const char *table;
    const char *name;
    const char *unit; /* Of the position and the lag: "offset", "byte" or "row". */
    int64_t position;
    int64_t lag;
    int64_t watermark; /* WATERMARK_NONE until there is one. */
    bool is_idle;
} SplitStatus;

typedef struct JobStatus {
    const char *name;
    JobPhase phase;
    int64_t started_at_ms; /* By the wall clock, as is `committed_at_ms`. */
    size_t worker_count;
    bool is_resumed;
    uint64_t restart_count; /* In this process. */
    double progress;        /* From 0 to 1 for bounded input, and otherwise negative. */
    int64_t watermark;      /* The least of the sources that have one; WATERMARK_NONE or _END. */

    uint64_t commit_count;    /* In this run. */
    uint64_t last_checkpoint; /* The number of the last that committed. */
    int64_t committed_at_ms;  /* 0 before the first. */
    int64_t checkpoint_duration_ms;
    uint64_t checkpoint_bytes;
    uint64_t apply_count; /* Times that deltas were written to RocksDB. */

    LIST(OperatorStatus) operators; /* By node id. */
    LIST(SplitStatus) splits;
    LIST(PluginCounter) plugin_counters;
} JobStatus;

#define WATERMARK_NONE INT64_MIN
/* The watermark once all input has ended. */
#define WATERMARK_END INT64_MAX

static inline bool watermark_is_a_time(int64_t watermark) {
    return watermark != WATERMARK_NONE && watermark != WATERMARK_END;
}

/* Summed over all operators. */
static inline uint64_t job_status_total(const JobStatus *status, Counter counter) {
    uint64_t total = 0;
    for (size_t i = 0; i < status->operators.count; i++) {
        total += status->operators.items[i].counters[counter];
    }
    return total;
}

static inline uint64_t job_status_rows_written(const JobStatus *status) {
    uint64_t total = 0;
    for (size_t i = 0; i < status->operators.count; i++) {
        const OperatorStatus *sink = &status->operators.items[i];
        total += sink->is_sink ? sink->counters[COUNTER_ROWS_OUT] : 0;
    }
    return total;
}
