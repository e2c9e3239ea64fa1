/* The operators among which rank_add() chooses. The plan of each is the RankSpec. */
#pragma once
#include "operators/rank/rank.h"
#include "runtime/exec/expiry.h"

extern const OperatorType first_rows_type;
extern const OperatorType earliest_row_type;
extern const OperatorType append_top_type;
extern const OperatorType final_top_type;
extern const OperatorType updating_top_type;

void rank_describe(const Node *node, Buffer *text);
void rank_describe_table(const Node *node, const char *table, TableLayout *layout);
bool rank_has_unbounded_state(const Node *node);
/* For describe_state(): `what`, and how long it is kept. */
void rank_describe_state(const Node *node, const char *what, Buffer *text);
/* An ExpireRecord for records that nothing points to. */
void rank_forget(Operator *self, StateScope *scope, void *record);

static inline const RankSpec *rank_spec(const Operator *self) {
    return self->node->plan;
}

static inline KeyBatch rank_partitions(Operator *self, const Batch *batch) {
    const RankSpec *spec = rank_spec(self);
    return keys_of_columns(&self->arena, batch, spec->partition, spec->partition_count);
}

/* Whether a continuous rank holds its changes back in this step. */
static inline bool rank_waits_for_checkpoint(const Operator *self) {
    return rank_spec(self)->may_emit_per_checkpoint && rank_spec(self)->ttl_ms == 0 &&
           !self->step->checkpoint_follows && self->watermark != WATERMARK_END;
}
