#include "operators/aggregate/distinct_values.h"

#include "runtime/data/row_codec.h"

static void mark_passing(uint64_t *restrict masks, const int8_t *restrict weights, size_t bit,
                         size_t row_count) {
    for (size_t row = 0; row < row_count; row++) {
        masks[row] |= (uint64_t)(weights[row] & 1) << bit;
    }
}

/* Gives the batch's columns and then the masks, and leaves out the rows that pass no filter. */
static Batch with_masks(const DistinctPlan *plan, Arena *arena, const Batch *batch) {
    const size_t row_count = batch->row_count;
    const size_t column_count = batch->column_count + distinct_mask_count(plan);
    Vector *columns = arena_grow(arena, batch->columns, batch->column_count * sizeof(Vector),
                                 column_count * sizeof(Vector));
    uint8_t *restrict dropped = memset(arena_bytes(arena, row_count), 1, row_count);
    uint64_t *masks = NULL;
    for (size_t i = 0; i < plan->filters.count; i++) {
        if (i % FILTERS_PER_MASK == 0) {
            masks = ARENA_NEW(arena, uint64_t, row_count);
            columns[batch->column_count + i / FILTERS_PER_MASK] =
                (Vector){.type = &type_bigint, .values = masks};
        }
        const AggregateCall call = {
            .args = plan->args, .arg_count = plan->arg_count, .filter = plan->filters.items[i]};
        const int8_t *weights = call_weights(&call, arena, batch);
        mark_passing(masks, weights, i % FILTERS_PER_MASK, row_count);
        for (size_t row = 0; row < row_count; row++) {
            dropped[row] &= weights[row] == 0;
        }
    }
    const Batch result = batch_with_columns(batch, columns, column_count);
    return memchr(dropped, 1, row_count) == NULL ? result : batch_without(arena, &result, dropped);
}

static bool values_process(Operator *self, size_t input, const Batch *batch, Error *error) {
    const DistinctPlan *plan = self->node->plan;
    Arena *arena = &self->arena;
    const Batch rows = with_masks(plan, arena, batch);
    const Slice *group_keys = rows.columns[KEYED_KEY].strings;
    Vector *args = ARENA_ARRAY(arena, Vector, plan->arg_count);
    for (size_t i = 0; i < plan->arg_count; i++) {
        args[i] = rows.columns[plan->args[i]];
    }
    const KeyBatch keys = keys_of_slices(
        arena, rows_encode_after(arena, group_keys, args, plan->arg_count, rows.row_count),
        rows.row_count);
    int64_t *group_lengths = ARENA_ARRAY(arena, int64_t, rows.row_count);
    for (size_t row = 0; row < rows.row_count; row++) {
        group_lengths[row] = (int64_t)group_keys[row].length;
    }

    Batch result =
        keyed_batch_new(arena, self->node->row, &keys, rows.columns[KEYED_FIRST_END].ints,
                        rows.columns[KEYED_LAST_END].ints);
    result.changes = rows.changes;
    result.columns[VALUES_GROUP_LENGTH].ints = group_lengths;
    result.columns[VALUES_GROUP_HASH] = rows.columns[KEYED_HASH];
    for (size_t i = 0; i < distinct_mask_count(plan); i++) {
        result.columns[VALUES_FIRST_MASK + i] = rows.columns[batch->column_count + i];
    }
    return operator_emit(self, &result, error);
}

void distinct_describe(const Node *node, Buffer *text) {
    const DistinctPlan *plan = node->plan;
    for (size_t i = 0; i < plan->arg_count; i++) {
        buffer_printf(text, "%s%s", i == 0 ? "" : ", ", plan->arg_fields[i].name);
    }
    buffer_append_text(text, " per group");
}

static const OperatorType values_type = {
    .name = "distinct values",
    .size = sizeof(Operator),
    .describe = distinct_describe,
    .process = values_process,
};

Node *distinct_values_add(Graph *graph, Node *input, const DistinctPlan *plan) {
    LIST(Field) rest = {0};
    ARENA_PUSH(graph->arena, &rest, (Field){"group_length", &type_bigint});
    ARENA_PUSH(graph->arena, &rest, (Field){"group_hash", &type_bigint});
    for (size_t i = 0; i < distinct_mask_count(plan); i++) {
        ARENA_PUSH(graph->arena, &rest, (Field){"passes", &type_bigint});
    }
    return graph_add(graph,
                     (Node){.type = &values_type,
                            .plan = plan,
                            .row = keyed_row_type(graph->arena, rest.items, rest.count),
                            .is_updating = input->is_updating},
                     &input, 1);
}
