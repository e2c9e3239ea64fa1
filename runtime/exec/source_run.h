/* One source of a running job: its splits, who reads them, and their watermarks. Workers read while
 * they do not meet, and all here but discovering and verifying is for the meetings. */
#pragma once
#include "runtime/exec/graph.h"
#include "runtime/io/source.h"
#include "runtime/metrics/job_status.h"
#include "runtime/state/state_set.h"
#include "runtime/state/table_layout.h"

typedef struct SourceRun SourceRun;

typedef struct SplitRun {
    Split split;
    int64_t watermark; /* Checkpointed with the split. */
    SourceRun *source;
    size_t order; /* In which the splits were taken up. */
    size_t worker;
    int64_t active_at_ms; /* When it last gave records, by the steady clock. */
    uint64_t read_count;

    /* What happened in this step. */
    int64_t watermark_before;
    bool was_read;
    bool is_dry;
    int64_t dry_at_ms;

    /* What followed from the last step. */
    bool is_stuck; /* It gave records that did not move its watermark, so it must not go first. */
    bool is_idle;

    bool has_moved; /* Since the last checkpoint. */
    bool was_named_silent;
    bool was_named_ahead;
} SplitRun;

typedef LIST(SplitRun *) SplitList;

struct SourceRun {
    const Node *node;
    const SourceType *type;
    const WatermarkSpec *watermark_spec; /* NULL without a watermark. */
    bool is_bounded;
    /* Without an exchange. A worker may write a file or a partition of its own, so the rows of a
     * split that moved to and fro would lose their order. */
    bool reaches_sink_directly;
    SourceContext context;
    void *source;
    Discovery *discovery;

    StateTable *table;
    SplitList live;    /* The splits that are not finished, and whose part is being read. */
    SplitList waiting; /* Those of later parts. */
    SplitList moved;   /* Since the last checkpoint. */
    SplitRun *holder;  /* The split whose watermark is the source's, or NULL. */
    Hold hold;
    size_t split_count;
    int64_t finished_extent;   /* From start to position, summed over the finished splits. */
    int64_t highest_watermark; /* Of any split. */
    int64_t history_watermark; /* The highest of the finished splits that have parts after them. */
    int64_t drift_limit;       /* A split whose watermark is past this waits. */
};

/* What a source did in a step, and what it needs next. */
typedef struct SourceReport {
    bool has_changed; /* There is something for a checkpoint. */
    bool has_backlog; /* Some split may have records right now. */
    bool is_finished;
    bool is_idle;       /* It should hold no watermark back. */
    int64_t watermark;  /* It may be less than an earlier one. */
    int64_t wake_at_ms; /* By the steady clock, or TIME_NEVER. */
} SourceReport;

/* Close it even after a failure. It must stay where it is. */
MUST_CHECK bool source_run_open(SourceRun *run, const Graph *graph, const Node *node,
                                const char *state_folder, Waker *waker, Error *error);
/* Once its node has its final state name, and before any split is found. */
void source_run_open_state(SourceRun *run, StateSet *state);
void source_run_describe_splits(TableLayout *layout);
/* Before the state set is freed. */
void source_run_close(SourceRun *run);
/* Takes up the splits that were loaded into its table. */
void source_run_resume(SourceRun *run);
/* One thread at a time may call this, beside everything else. Wakes the job if it finds a split. */
MUST_CHECK bool source_run_discover(SourceRun *run, bool is_first, Error *error);
/* The same holds for this. See SourceType. */
MUST_CHECK bool source_run_verify(const SourceRun *run, Error *error);

/* Returns whether there were any. */
bool source_run_take_up_found(SourceRun *run);
/* Takes up new splits, and shares the splits out. Returns whether there were new ones. */
bool source_run_begin_step(SourceRun *run, size_t worker_count);
SourceReport source_run_end_step(SourceRun *run);
/* The splits that have moved since the last call, in `arena`. */
SplitPosition *source_run_take_moved(SourceRun *run, Arena *arena, size_t *count);

/* For the splits that the runtime hands out, in origins for one. */
static inline SplitRun *split_run_of(Split *split) {
    return (SplitRun *)split;
}

/* Whether the splits that are being read have an end. */
static inline bool source_run_reads_bounded(const SourceRun *run) {
    return run->is_bounded || (run->live.count > 0 && run->live.items[0]->split.parts_after > 0);
}

const char *split_position_unit(const Split *split);
const Table *split_table(Split *split);
/* Such as: table clicks, /data/a.json, byte 120 (line 3) */
void split_locate(Split *split, int64_t offset, Buffer *text);
