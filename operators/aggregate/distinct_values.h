/* The node before DISTINCT's exchange. It emits keyed rows whose key is the group's key followed by
 * the arguments, so that one group's values spread over all workers. It leaves out the rows that
 * have a NULL argument or pass no filter. */
#pragma once
#include "operators/aggregate/keyed_rows.h"
#include "operators/aggregate/plan.h"

#define FILTERS_PER_MASK 64

/* The columns that follow the keyed row's head. A mask has a bit for each filter that is passed. */
enum {
    VALUES_GROUP_LENGTH = KEYED_HEAD_COUNT,
    VALUES_GROUP_HASH,
    VALUES_FIRST_MASK
};

static inline size_t distinct_mask_count(const DistinctPlan *plan) {
    return (plan->filters.count - 1) / FILTERS_PER_MASK + 1;
}

Node *distinct_values_add(Graph *graph, Node *input, const DistinctPlan *plan);
/* Its describe(), and that of the node after the exchange. */
void distinct_describe(const Node *node, Buffer *text);
