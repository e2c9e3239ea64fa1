#include "operators/aggregate/groups.h"

#include "operators/aggregate/window_clock.h"
#include "runtime/data/row_codec.h"

void groups_accumulate(Operator *self, size_t input, const Batch *batch, void *const *records) {
    const AggregatePlan *plan = self->node->plan;
    const Vector *reduced = &batch->columns[batch->column_count - 1];
    /* A batch is pre-reduced throughout or not at all, since an exchange never joins two. */
    if (plan->pre_reduces && !vector_is_null(reduced, 0)) {
        aggregator_merge_packed(&plan->aggregator, &self->arena, input, reduced->strings, records,
                                batch->row_count);
    } else {
        aggregator_update(&plan->aggregator, &self->arena, input, batch, records);
    }
}

bool groups_finish(Operator *self, Arena *arena, const Slice *keys, void *const *records,
                   size_t count, GroupResults *results, Error *error) {
    const AggregatePlan *plan = self->node->plan;
    const Type *row = self->node->row;
    Vector *columns = ARENA_NEW(arena, Vector, row->field_count);
    results->batch =
        (Batch){.row_count = count, .column_count = row->field_count, .columns = columns};
    results->failures =
        aggregator_finish(&plan->aggregator, arena, records, count, columns + plan->spec.key_count);
    return rows_decode(arena, row->fields, plan->spec.key_count,
                       arena_copy(arena, keys, count * sizeof(Slice)), count, columns, error);
}

bool groups_reject(Operator *self, const GroupResults *results, size_t row, Error *error) {
    const AggregatePlan *plan = self->node->plan;
    const size_t call_index = results->failures.calls[row] - 1;
    const char *reason = call_failure(&plan->spec.calls[call_index], &self->arena, plan->input_row,
                                      &results->failures, row);
    return operator_reject(self, &results->batch, row,
                           self->node->row->fields[plan->spec.key_count + call_index].name, reason,
                           error);
}

bool groups_emit_closed(Operator *self, Arena *arena, const ClosedGroups *groups, Error *error) {
    const AggregatePlan *plan = self->node->plan;
    GroupResults results;
    TRY(groups_finish(self, arena, groups->keys, groups->records, groups->count, &results, error));
    window_fill_bounds(arena, plan->zone, self->node->row, groups->starts, groups->ends,
                       groups->count, results.batch.columns);
    uint8_t *dropped = ARENA_ARRAY(arena, uint8_t, groups->count);
    for (size_t row = 0; row < groups->count; row++) {
        const bool has_rows = aggregator_row_count(groups->records[row]) > 0;
        const bool has_failed = has_rows && results.failures.calls[row] != 0;
        TRY(!has_failed || groups_reject(self, &results, row, error));
        dropped[row] = !has_rows || has_failed;
    }
    const Batch kept = batch_without(arena, &results.batch, dropped);
    return operator_emit(self, &kept, error);
}
