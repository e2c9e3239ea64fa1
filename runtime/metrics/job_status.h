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

/* The commonest key of a sample. */
typedef struct TopKey {
    const char *text; /* Such as: city = 'Oslo'. NULL without a sample. */
    double share;
} TopKey;

/* Of a source with a watermark. All zeroes if no split holds that back. */
typedef struct Hold {
    size_t split_number;  /* Of the split that does, from 1. It stays the same for the run. */
    int64_t own_gap_ms;   /* How far in event time that is behind the source's foremost split. */
    int64_t other_gap_ms; /* And behind the other inputs of the operators that it feeds. */
} Hold;

typedef struct OperatorStatus {
    const char *name;  /* The kind of operator. */
    const char *table; /* What it reads or writes, or NULL. */
    bool is_sink;      /* Of a result; the sinks of rejected rows are not counted as such. */
    OperatorRole role;
    const char *description; /* As in `weir explain`. */
    const size_t *inputs;
    size_t input_count;
    bool has_state;
    bool has_unbounded_state;
    int64_t delay_ms;        /* Of a watermark. */
    int64_t idle_timeout_ms; /* Of a source. */

    uint64_t counters[COUNTER_COUNT];
    uint64_t state_entries; /* These two count what is in memory. */
    uint64_t state_bytes;
    int64_t state_gain; /* See state_table_gain(). Evictions do not change it. */
    int64_t busy_us;    /* In the operator itself, and not its consumers. Summed over workers. */
    int64_t blocked_us; /* The part of that in which it waited for its store. */
    int64_t commit_us;  /* For a sink: what the checkpoint thread has spent on it. */
    int64_t waiting_us; /* How long a wait for its store, that is still going on, has lasted. */
    /* For a watermark: the most by which a row was behind it, since the last moment of history. */
    int64_t disorder_ms;
    Hold hold;
    TopKey top_key; /* For an exchange, while the job is behind. */
} OperatorStatus;

/* See history.h. Only the numbers of its operators may be read. */
typedef struct Moment {
    int64_t at_ms;
    int64_t idle_us;
    int64_t stalled_us;
    OperatorStatus *operators;
} Moment;

typedef struct CommitStatus {
    uint64_t checkpoint;
    int64_t time_ms; /* By the wall clock. */
    int64_t duration_ms;
    uint64_t bytes;
} CommitStatus;

typedef enum RejectedKind {
    REJECTED_DEAD_LETTER,
    REJECTED_LATE_ROW,
    REJECTED_POISON, /* The job failed on it. */
    REJECTED_KIND_COUNT,
} RejectedKind;

/* A bad or late row. Each text but the reason may be NULL. */
typedef struct RejectStatus {
    RejectedKind kind;
    int64_t time_ms; /* By the wall clock. */
    size_t operator_id;
    const char *source;
    const char *split;
    const char *unit; /* Of the offset. It is a constant. */
    int64_t offset;
    const char *field;
    const char *reason;
    const char *record;
} RejectStatus;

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
    size_t source; /* The node's id. */
    bool holds_watermark;
    int64_t silent_since_ms; /* By the steady clock. TIME_NEVER unless it has nothing to read. */
} SplitStatus;

typedef struct JobStatus {
    const char *name;
    JobPhase phase;
    int64_t started_at_ms; /* By the wall clock. */
    int64_t at_ms;         /* When it stood so, by the steady clock. */
    int64_t window_ms;     /* 'diagnosis.window' */
    bool keeps_dead_letters;
    bool keeps_late_rows;
    size_t worker_count;
    bool is_resumed;
    uint64_t resumed_from;
    uint64_t restart_count; /* In this process. */
    double progress;        /* From 0 to 1 for bounded input, and otherwise negative. */
    int64_t watermark;      /* The least of the sources that have one; WATERMARK_NONE or _END. */

    uint64_t commit_count;    /* In this run. */
    CommitStatus commits[10]; /* The latest, newest first. All zeroes before the first. */
    uint64_t apply_count;     /* Times that deltas were written to RocksDB. */
    const char *state_path;   /* Of the stored state, or NULL. */
    uint64_t memory_limit_bytes;
    uint64_t eviction_count;

    int64_t idle_us;    /* All workers waited for input. */
    int64_t stalled_us; /* All workers waited for a checkpoint to be committed. */
    int64_t upkeep_us;  /* Work on checkpoints and evictions, summed over the workers. */

    LIST(OperatorStatus) operators; /* By node id. */
    LIST(SplitStatus) splits;
    LIST(PluginCounter) plugin_counters;
    LIST(RejectStatus) rejects; /* The latest, newest first. */
    LIST(Moment) history;       /* Oldest first. */
} JobStatus;

/* The time over which the job's pace is judged. */
static inline int64_t job_status_pace_ms(const JobStatus *status) {
    return status->window_ms / 6;
}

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

typedef struct Lag {
    int64_t amount;
    bool is_in_bytes; /* Only files have any. Otherwise it counts records. */
} Lag;

static inline Lag job_status_lag(const JobStatus *status) {
    int64_t records = 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < status->splits.count; i++) {
        const SplitStatus *split = &status->splits.items[i];
        int64_t *sum = strcmp(split->unit, "byte") == 0 ? &bytes : &records;
        *sum += MIN(split->lag, INT64_MAX - *sum);
    }
    return records == 0 && bytes > 0 ? (Lag){bytes, true} : (Lag){records, false};
}

static inline uint64_t job_status_rows_written(const JobStatus *status) {
    uint64_t total = 0;
    for (size_t i = 0; i < status->operators.count; i++) {
        const OperatorStatus *sink = &status->operators.items[i];
        total += sink->is_sink ? sink->counters[COUNTER_ROWS_OUT] : 0;
    }
    return total;
}
