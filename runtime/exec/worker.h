/* One thread's share of a job: an operator for every node, and their state. */
#pragma once
#include "runtime/base/patience.h"
#include "runtime/exec/batch_size.h"
#include "runtime/exec/expiry.h"
#include "runtime/exec/memory_gauge.h"
#include "runtime/exec/rejects.h"
#include "runtime/exec/team.h"
#include "runtime/metrics/meters.h"
#include "runtime/state/state_set.h"

#include <stdatomic.h>

/* What the workers share of a node. It changes only while they meet. */
typedef struct NodeRun {
    int64_t watermark; /* Of its input, or for a source its own. */
    bool is_idle;
    /* In this step its watermark should go no further, or too many cold records would be due. */
    int64_t watermark_cap;
    /* For a source: a split that passes this is read no further in this step. */
    int64_t watermark_pace;
    bool is_to_be_evicted;
    size_t sample_stride; /* See key_sampler.h. 0 in a step that draws no keys. */
    /* The source that all its rows stem from, or NULL if there are several. */
    const Node *sole_source;
    void *shared; /* A source's SourceRun, or a sink's SinkRun. */
} NodeRun;

/* What all workers of a job see. */
typedef struct Workplace {
    const Graph *graph;
    size_t worker_count;
    Team *team;
    Patience patience;
    NodeRun *nodes; /* By id. */
    Step step;
    int64_t read_until_ms; /* When this step stops reading, by the steady clock. */
    /* The step reads nothing, since cold records that are due have to be dealt with first. */
    bool is_catching_up;
    int64_t expired_until_ms; /* The step fetches the cold records that have expired by then. */
    size_t warm_below_bytes;  /* See state_set_survey(). */
    MemoryGauge memory;
    Meters meters;
    atomic_bool has_expired;     /* Some worker has freed state in this step. */
    atomic_bool must_evict;      /* See operator_demand_eviction(). */
    atomic_bool has_more_survey; /* Some worker has cold state left to go through. */
    /* The splits that hold a watermark have stopped for this step. So all do, or those that are
     * ahead would get ever further ahead. */
    atomic_bool has_reached_pace;
    /* How many more records may be read before the job stops. */
    atomic_int_fast64_t record_allowance;
} Workplace;

struct Worker {
    Workplace *workplace;
    TeamMember member;
    Operator **operators; /* By node id. */
    LIST(Operator *) sources;
    BatchSize batch_size;
    StateSet state;
    LIST(ExpiringTable) expiring;
    Rejects rejects[REJECT_KIND_COUNT];
    size_t logged_counts[REJECTED_KIND_COUNT]; /* Rows for the job's RejectLog, in this step. */
    const bool *is_muted; /* By node id, while results are sent again (resend.h). Else NULL. */
    Meter *charged; /* The one that its time goes to just now. NULL while it waits for others. */
};

/* Close the worker even after a failure. */
MUST_CHECK bool worker_open(Worker *worker, Workplace *workplace, size_t index, Error *error);
/* Once the state has been loaded and the sinks have recovered. */
MUST_CHECK bool worker_start(Worker *worker, Error *error);
void worker_close(Worker *worker);

/* Fails if the worker has failed to read cold state, or the job is far past its memory limit. */
MUST_CHECK static inline bool worker_check(Worker *worker, Error *error) {
    return disk_reader_check(&worker->state.reader, error) &&
           memory_gauge_check(&worker->workplace->memory, error);
}

/* Between steps, once its changes are in a cut: closes the operators that are to be evicted, and
 * opens them with empty tables. */
MUST_CHECK bool worker_evict(Worker *worker, Error *error);
/* Starts them again, once the disk holds that cut. */
MUST_CHECK bool worker_restart_evicted(Worker *worker, const Disk *disk, uint64_t next_checkpoint,
                                       Error *error);

/* The two halves of a step. The workers meet between them, and there the watermarks move. */
MUST_CHECK bool worker_read(Worker *worker, Error *error);
MUST_CHECK bool worker_end_step(Worker *worker, Error *error);

/* From now on its time counts for this meter, which may be NULL. Returns the one before. */
static inline Meter *worker_turn_to(Worker *worker, Meter *meter) {
    Meter *before = worker->charged;
    const int64_t now_us = stopwatch_now_us();
    if (before != NULL) {
        stopwatch_stop_at(&before->busy, now_us);
    }
    if (meter != NULL) {
        stopwatch_start_at(&meter->busy, now_us);
    }
    worker->charged = meter;
    return before;
}

static inline void worker_turn_to_upkeep(Worker *worker) {
    worker_turn_to(worker, &worker->workplace->meters.upkeep[worker->member.index]);
}

static inline const NodeRun *operator_node_run(const Operator *self) {
    return &self->worker->workplace->nodes[self->node->id];
}
