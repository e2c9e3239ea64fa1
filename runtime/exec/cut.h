/* One checkpoint on its way: what the workers hand over between two steps, and the protocol that
 * makes it count. */
#pragma once
#include "runtime/checkpoint/archive.h"
#include "runtime/exec/endpoints.h"

typedef struct SourcePositions {
    const SplitPosition *items;
    size_t count;
} SourcePositions;

typedef struct Cut {
    Checkpoint checkpoint; /* The caller fills in the numbers and the flags. */
    bool is_last;          /* The job stops or is finished after it. */
    bool keeps_state;      /* The changes to the state are wanted. */
    const Endpoints *endpoints;
    size_t worker_count;
    Arena arena;
    Delta *deltas;    /* One per worker, then the job's own. */
    Buffer *outboxes; /* Per worker, one per sink. */
    SourcePositions *positions;
    size_t size; /* Of its file, once committed. */
} Cut;

/* `store` is NULL for a job that stores nothing. */
Cut *cut_create(const Endpoints *endpoints, size_t worker_count, const Store *store,
                const Checkpoint *header, bool is_last);
/* Accepts NULL. */
void cut_destroy(Cut *cut);

/* Each worker adds its part on its own thread, all at once. */
MUST_CHECK bool cut_add_worker(Cut *cut, Worker *worker, Error *error);
/* The worker's changes to its state, which that adds if the cut keeps state. */
void cut_add_state(Cut *cut, Worker *worker);
/* Then one thread adds the splits and the watermarks, which are in `state`. */
void cut_seal(Cut *cut, StateSet *state);
/* Stores the checkpoint, commits it, and publishes its output. */
MUST_CHECK bool cut_commit(Cut *cut, const Store *store, Error *error);
