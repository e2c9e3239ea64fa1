/* What the two operators for OVER share. Their plan is an OverPlan. */
#pragma once
#include "operators/aggregate/aggregator.h"
#include "operators/over/over.h"
#include "operators/over/sliding_extreme.h"
#include "runtime/exec/operator.h"

typedef struct OverPlan {
    OverSpec spec;
    const Type *input_row;
    const OverFunction *functions; /* Per call. */
    Aggregator aggregator;         /* Of those that are OVER_AGGREGATE, in order. */
    /* In order of time, the accumulators are followed by Candidates for each sliding extreme, and a
     * place in the queue for each LAG. These say where, per call, and how large it all is. */
    const size_t *offsets;
    size_t record_size;
    int64_t longest_lag;
    int64_t state_ttl_ms;
} OverPlan;

extern const OperatorType over_time_type, over_sorted_type;
void over_describe(const Node *node, Buffer *text);
void over_describe_table(const Node *node, const char *table, TableLayout *layout);

/* Whether rows leave the frame again. */
static inline bool over_slides(const OverPlan *plan) {
    return plan->spec.frame.preceding != FRAME_UNBOUNDED;
}
