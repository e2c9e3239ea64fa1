/* Where a run begins: at the last checkpoint, at a savepoint or anew. And what becomes of the
 * stored state there, if the job has been edited. */
#pragma once
#include "runtime/checkpoint/recovery.h"
#include "runtime/checkpoint/savepoint.h"
#include "runtime/exec/edit.h"
#include "runtime/exec/endpoints.h"

/* The caller sets the first three members. It may not move. */
typedef struct Resumption {
    const Graph *graph;
    const JobOptions *options;
    Endpoints *endpoints;

    Arena arena;
    Edit edit;
    bool is_refused;   /* For the edit's sake. */
    const char *place; /* Of the state that the edit was judged by. */
    Savepoint savepoint;
    bool has_restored; /* The savepoint, in this run. */
} Resumption;

/* As recovery_decide(), but it may first put a savepoint in the store's place. It refuses an edit
 * that lacks consent, and gives the graph its state names. `store` is NULL if nothing is stored. */
MUST_CHECK bool resumption_decide(Resumption *resumption, Store *store, Recovery *recovery,
                                  Error *error);
/* Lines the graph up with stored state, and fails if that takes a consent which is lacking. */
MUST_CHECK bool resumption_judge_edit(Resumption *resumption, const EditBase *base, Error *error);
/* Fails if the job, which is about to start as a new one, was to start from a savepoint. */
MUST_CHECK bool resumption_check_new_start(const Resumption *resumption, Error *error);
void resumption_free(Resumption *resumption);

/* Gives the endpoints their manifest. `sets` have all the job's tables between them. Only the run's
 * first checkpoint, which precedes all rows, says that any are awaited. */
void resumption_write_manifest(Resumption *resumption, const StateSet *const *sets,
                               size_t set_count, bool is_first);
/* For the run's first checkpoint: drops the stored tables that nothing has claimed. */
void resumption_drop_unclaimed(Resumption *resumption, Delta *delta);
