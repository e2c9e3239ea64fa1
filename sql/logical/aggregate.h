/* GROUP BY. Neither pruning nor a filter changes what it computes, so its state means the same
 * whatever reads its result. */
#pragma once
#include "sql/logical/rel.h"

typedef struct AggregateDetails {
    const size_t *keys;
    size_t key_count;
    const AggregateCall *calls;
    const char *const *call_names; /* In upper case. */
    size_t call_count;
    Windowing windowing;   /* All zeroes for none. */
    bool keys_hold_window; /* `windowing` only says when each group is complete. */
    int64_t state_ttl_ms;  /* 0 for never. It has no effect with a window. */
    SqlPosition position;
} AggregateDetails;

/* Has the keys, then the calls, then for a window the columns of windowing_row(). */
Rel *rel_aggregate(const Planner *planner, Rel *input, const AggregateDetails *details);
/* NULL for another kind of node. */
const AggregateDetails *rel_as_aggregate(const Rel *rel);
/* What one of its calls computes, once its input has an identity. */
const char *aggregate_call_text(const Planner *planner, const Rel *rel, size_t index);
