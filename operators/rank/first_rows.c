/* Numbers the rows of each partition as they arrive: LIMIT, and the first row by processing time.
 * A stored value is the number of rows so far, as a varint. */
#include "operators/rank/kinds.h"

typedef struct FirstRows {
    Operator base;
    StateTable *table;
    StateScope *counts;
} FirstRows;

static void encode_count(void *context, const void *record, Buffer *value) {
    wire_put_varint(value, (uint64_t) * (const int64_t *)record);
}

static void decode_count(void *context, WireReader *value, void *record) {
    *(int64_t *)record = (int64_t)wire_get_varint(value);
}

static bool first_open(Operator *base, Error *error) {
    static const StateCodec codec = {sizeof(int64_t), encode_count, decode_count};
    FirstRows *self = (FirstRows *)base;
    self->table = operator_open_table(base, "counts", &codec, NULL);
    state_table_allow_cold(self->table, (ColdRules){0});
    operator_expire_table(base, self->table, rank_spec(base)->ttl_ms, rank_forget);
    return true;
}

static bool first_start(Operator *base, Error *error) {
    FirstRows *self = (FirstRows *)base;
    self->counts = state_table_scope(self->table, (ScopeId){0});
    return true;
}

static bool first_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    FirstRows *self = (FirstRows *)base;
    const RankSpec *spec = rank_spec(base);
    Arena *arena = &base->arena;
    const KeyBatch keys = rank_partitions(base, batch);
    void **records = ARENA_ARRAY(arena, void *, batch->row_count);
    state_find_or_insert(self->counts, &keys, records);

    uint32_t *kept = ARENA_ARRAY(arena, uint32_t, batch->row_count);
    int64_t *ranks = ARENA_ARRAY(arena, int64_t, batch->row_count);
    size_t kept_count = 0;
    for (uint32_t row = 0; row < batch->row_count; row++) {
        int64_t *count = records[row];
        if (*count < spec->last_rank) {
            state_touch(self->counts, count);
            kept[kept_count] = row;
            ranks[kept_count] = ++*count;
            kept_count += *count >= spec->first_rank;
        }
    }
    Batch result = batch_gather(arena, batch, kept, kept_count);
    if (spec->row->field_count > batch->column_count) {
        const size_t size = batch->column_count * sizeof(Vector);
        result.columns = arena_grow(arena, result.columns, size, size + sizeof(Vector));
        result.columns[result.column_count++] =
            (Vector){.type = spec->row->fields[batch->column_count].type, .ints = ranks};
    }
    return operator_emit(base, &result, error);
}

static void first_describe_state(const Node *node, Buffer *text) {
    rank_describe_state(node, "a count per partition", text);
}

const OperatorType first_rows_type = {
    .name = "first rows",
    .size = sizeof(FirstRows),
    .describe = rank_describe,
    .describe_state = first_describe_state,
    .describe_table = rank_describe_table,
    .has_unbounded_state = rank_has_unbounded_state,
    .open = first_open,
    .start = first_start,
    .process = first_process,
};
