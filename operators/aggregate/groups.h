/* What the last nodes of an aggregate do alike: take in keyed rows, and turn records into rows.
 * `self` is such a node's operator. */
#pragma once
#include "operators/aggregate/plan.h"

/* Records are worked through so many at a time, so that scratch memory stays in the cache. */
#define GROUPS_PER_CHUNK 1024

/* Applies keyed row i, which may be pre-reduced, to records[i]. */
void groups_accumulate(Operator *self, size_t input, const Batch *batch, void *const *records);

/* One row per record, with the keys and the calls filled in. It borrows from both. */
typedef struct GroupResults {
    Batch batch;
    CallFailures failures;
} GroupResults;

MUST_CHECK bool groups_finish(Operator *self, Arena *arena, const Slice *keys, void *const *records,
                              size_t count, GroupResults *results, Error *error);
/* Reports a row whose call overflowed. */
MUST_CHECK bool groups_reject(Operator *self, const GroupResults *results, size_t row,
                              Error *error);

/* Groups whose windows have closed. */
typedef struct ClosedGroups {
    size_t count;
    const Slice *keys;
    void *const *records;
    const int64_t *starts;
    const int64_t *ends;
} ClosedGroups;

/* Emits all but those that retractions have emptied. */
MUST_CHECK bool groups_emit_closed(Operator *self, Arena *arena, const ClosedGroups *groups,
                                   Error *error);
