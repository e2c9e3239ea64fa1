/* Keeps a job within `memory.limit`. When memory is full, the step ends with a checkpoint. The
 * largest operators are then closed, and start again with cold state once the database holds that
 * checkpoint (state/cold_state.h). */
#pragma once
#include "runtime/checkpoint/scratch_database.h"
#include "runtime/exec/control.h"

typedef struct Eviction {
    Workplace *workplace;
    Worker *workers;
    Archive *archive; /* NULL for a job that stores nothing, which uses `scratch`. */
    Control *control;
    ScratchDatabase scratch;

    bool is_due; /* After this step. The stepper sets it. */
    Cut *cut;
    uint64_t checkpoint;
    const Disk *disk;        /* NULL while no state is cold. */
    bool has_evictable;      /* Some operator's state may be cold. */
    bool has_freed_little;   /* The last eviction. */
    size_t evicted_at_bytes; /* The size of the database then, or SIZE_MAX. */
    int64_t next_review_ms;
} Eviction;

/* Once the workers have started. */
void eviction_open(Eviction *eviction, Worker *workers, Archive *archive, Control *control);
/* Once their threads have ended. If the job failed for lack of memory, `failure` learns which
 * operator took the most. Accepts all zeroes. */
void eviction_close(Eviction *eviction, Error *failure);

/* Between steps: decides how far the next one's clocks move, how much cold state it wakes and warms
 * up, and whether it reads. `is_held` is whether the watermarks are behind the sources'. */
void eviction_plan_step(Eviction *eviction, bool is_held);
/* When the step has read its rows. */
bool eviction_is_needed(Eviction *eviction);
/* Between steps. Takes over the sealed cut, and submits it once the operators are closed. */
void eviction_begin(Eviction *eviction, Cut *cut);
/* Then on each worker's thread. */
MUST_CHECK bool eviction_run(Eviction *eviction, Worker *worker, Error *error);
