#include "operators/join/join_pairs.h"

#include "runtime/data/row_codec.h"

void join_pairs_open(JoinPairs *pairs, Operator *owner, const JoinSpec *spec, TakePairs take) {
    const size_t capacity = (size_t)owner->settings->batch_rows;
    *pairs = (JoinPairs){.owner = owner,
                         .spec = spec,
                         .take = take,
                         .capacity = capacity,
                         .probe_rows = MEMORY_NEW(uint32_t, capacity),
                         .stored = MEMORY_NEW(Slice, capacity),
                         .records = MEMORY_NEW(void *, capacity)};
    if (spec->condition != NULL) {
        pairs->condition = evaluator_create(&spec->condition, 1, owner->settings);
    }
}

void join_pairs_close(JoinPairs *pairs) {
    evaluator_destroy(pairs->condition);
    arena_free(&pairs->arena);
    free(pairs->probe_rows);
    free(pairs->stored);
    free(pairs->records);
}

bool join_decode_rows(Arena *arena, const Node *node, Side side, const Slice *stored, size_t count,
                      Batch *rows, Error *error) {
    const Type *row = join_side_row(node, side);
    *rows = (Batch){.row_count = count,
                    .column_count = row->field_count,
                    .columns = ARENA_ARRAY(arena, Vector, row->field_count)};
    Slice *unread = arena_copy(arena, stored, count * sizeof(Slice));
    return rows_decode(arena, row->fields, row->field_count, unread, count, rows->columns, error);
}

/* Where the columns of a side begin in the joined row. */
static size_t first_column_of(const Node *node, Side side) {
    return side == SIDE_LEFT ? 0 : join_side_row(node, SIDE_LEFT)->field_count;
}

/* The chunk as joined rows. */
static bool join_chunk(JoinPairs *pairs, Batch *joined, Error *error) {
    Arena *arena = &pairs->arena;
    const Node *node = pairs->owner->node;
    const Side other = side_other(pairs->side);
    Batch stored;
    TRY(join_decode_rows(arena, node, other, pairs->stored, pairs->count, &stored, error));
    const Batch probing = batch_gather(arena, pairs->probe, pairs->probe_rows, pairs->count);
    const size_t width = probing.column_count + stored.column_count;
    Vector *columns = ARENA_ARRAY(arena, Vector, width);
    memcpy(columns + first_column_of(node, pairs->side), probing.columns,
           probing.column_count * sizeof(Vector));
    memcpy(columns + first_column_of(node, other), stored.columns,
           stored.column_count * sizeof(Vector));
    *joined = batch_with_columns(&probing, columns, width);
    return true;
}

static bool keep_matching(JoinPairs *pairs, Error *error) {
    Batch joined;
    TRY(join_chunk(pairs, &joined, error));
    const Evaluation evaluation =
        evaluator_run(pairs->condition, &pairs->arena, &joined, pairs->owner->step->now_ms);
    uint8_t *has_failed = arena_zeroed(&pairs->arena, pairs->count);
    for (size_t i = 0; i < evaluation.failures.count; i++) {
        const RowFailure *failure = &evaluation.failures.items[i];
        has_failed[failure->row] = 1;
        TRY(pairs->is_repeat ||
            operator_reject(pairs->owner, &joined, failure->row, NULL, failure->reason, error));
    }
    pairs->tried = joined;
    pairs->passed = ARENA_ARRAY(&pairs->arena, uint32_t, pairs->count);
    size_t kept_count = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        pairs->passed[kept_count] = (uint32_t)i;
        pairs->probe_rows[kept_count] = pairs->probe_rows[i];
        pairs->stored[kept_count] = pairs->stored[i];
        pairs->records[kept_count] = pairs->records[i];
        kept_count += vector_is_true(&evaluation.columns[0], i) && !has_failed[i];
    }
    pairs->count = kept_count;
    return true;
}

bool join_pairs_flush(JoinPairs *pairs, Error *error) {
    arena_reset(&pairs->arena);
    TRY(pairs->count == 0 || pairs->condition == NULL || keep_matching(pairs, error));
    TRY(pairs->count == 0 || pairs->take(pairs->owner, pairs, error));
    pairs->count = 0;
    return true;
}

bool join_pairs_offer_scan(JoinPairs *pairs, size_t probe_row, StateScan scan, OfferCopy offer,
                           void *context, Error *error) {
    bool succeeded = join_pairs_flush(pairs, error);
    pairs->has_copies = true;
    for (const HashTable *chunk; succeeded && (chunk = state_scan_next(&scan)) != NULL;) {
        for (size_t i = 0; succeeded && i < chunk->records.count; i++) {
            void *record = chunk->records.items[i];
            succeeded = offer(context, probe_row, hash_table_key(chunk, record), record, error);
        }
        succeeded = succeeded && join_pairs_flush(pairs, error);
    }
    pairs->has_copies = false;
    state_scan_close(&scan);
    return succeeded;
}

bool join_pairs_result(JoinPairs *pairs, Batch *result, Error *error) {
    const JoinSpec *spec = pairs->spec;
    Batch joined = pairs->tried;
    TRY(pairs->condition != NULL || join_chunk(pairs, &joined, error));
    Vector *columns = ARENA_ARRAY(&pairs->arena, Vector, spec->row->field_count);
    for (size_t i = 0; i < spec->row->field_count; i++) {
        columns[i] = joined.columns[spec->outputs[i]];
    }
    *result = batch_with_columns(&joined, columns, spec->row->field_count);
    if (pairs->count < joined.row_count) {
        *result = batch_gather(&pairs->arena, result, pairs->passed, pairs->count);
    }
    return true;
}

static bool emit_chosen(Operator *self, Arena *arena, const Batch *result, const uint32_t *rows,
                        size_t count, Error *error) {
    arena_reset(arena);
    const Batch chosen = batch_gather(arena, result, rows, count);
    return operator_emit(self, &chosen, error);
}

bool join_emit_copies(Operator *self, const Batch *result, const int64_t *copies, Error *error) {
    bool are_single = true;
    for (size_t row = 0; row < result->row_count; row++) {
        are_single &= copies[row] == 1;
    }
    if (are_single) {
        return operator_emit(self, result, error);
    }
    const size_t capacity = (size_t)self->settings->batch_rows;
    uint32_t *rows = memory_alloc(capacity * sizeof(uint32_t));
    Arena arena = {0};
    size_t count = 0;
    bool succeeded = true;
    for (size_t row = 0; row < result->row_count; row++) {
        for (int64_t copy = 0; succeeded && copy < copies[row]; copy++) {
            rows[count++] = (uint32_t)row;
            if (count == capacity) {
                succeeded = emit_chosen(self, &arena, result, rows, count, error);
                count = 0;
            }
        }
    }
    succeeded = succeeded && emit_chosen(self, &arena, result, rows, count, error);
    arena_free(&arena);
    free(rows);
    return succeeded;
}

Batch join_pad_rows(Arena *arena, const Node *node, const JoinSpec *spec, Side side,
                    const Batch *rows, uint8_t *marks) {
    const size_t first = first_column_of(node, side);
    const size_t mark_column =
        first_column_of(node, SIDE_RIGHT) + join_side_row(node, SIDE_RIGHT)->field_count;
    Vector *columns = ARENA_ARRAY(arena, Vector, spec->row->field_count);
    for (size_t i = 0; i < spec->row->field_count; i++) {
        const size_t column = spec->outputs[i];
        const Type *type = spec->row->fields[i].type;
        if (column == mark_column) {
            columns[i] = (Vector){.type = type};
            columns[i].bools = marks != NULL ? marks : arena_zeroed(arena, rows->row_count);
        } else if (column >= first && column < first + rows->column_count) {
            columns[i] = rows->columns[column - first];
        } else {
            columns[i] = vector_all_null(arena, type, rows->row_count);
        }
    }
    return batch_with_columns(rows, columns, spec->row->field_count);
}
