/* Reduces a worker's rows per key and slice before they cross to the key's owner. It holds nothing
 * between steps, so it has no state. */
#include "operators/aggregate/keyed_rows.h"
#include "operators/aggregate/plan.h"

/* About what the CPU's second-level cache holds. */
#define MOST_RECORDS 16384
#define MOST_SLICES 32
/* A record costs more to send than a row, so it has to stand for several. */
#define FEWEST_ROWS_PER_RECORD 3
#define FEWEST_ROWS_TO_JUDGE 8192
/* After a try that did not pay, so many times as many rows pass untouched. */
#define BACK_OFF_FACTOR 32

typedef struct PreReducePlan {
    const AggregatePlan *aggregate;
    size_t input_index;
} PreReducePlan;

typedef struct PreReduce {
    Operator base;
    const Aggregator *aggregator;
    ScopeId slices[MOST_SLICES];
    HashTable tables[MOST_SLICES];
    size_t slice_count;
    size_t rows_since_judged;
    size_t records_since_judged;
    size_t rows_to_pass;
    Buffer scratch;
    Arena flush_arena;
} PreReduce;

static bool pre_reduce_open(Operator *base, Error *error) {
    PreReduce *self = (PreReduce *)base;
    self->aggregator = &((const PreReducePlan *)base->node->plan)->aggregate->aggregator;
    for (size_t i = 0; i < MOST_SLICES; i++) {
        self->tables[i] = hash_table_new(self->aggregator->record_size);
    }
    return true;
}

static Slice *pack_records(PreReduce *self, void *const *records, size_t count) {
    Slice *slices = ARENA_ARRAY(&self->flush_arena, Slice, count);
    for (size_t i = 0; i < count; i++) {
        slices[i] =
            aggregator_pack(self->aggregator, &self->flush_arena, records[i], &self->scratch);
    }
    return slices;
}

static bool emit_table(PreReduce *self, const HashTable *table, ScopeId slice, Error *error) {
    Arena *arena = &self->flush_arena;
    const Type *row = self->base.node->row;
    const size_t count = table->records.count;
    arena_reset(arena);
    const KeyBatch keys = keys_of_records(arena, table, table->records.items, count);
    const Batch batch =
        keyed_batch_new(arena, row, &keys, integers_repeat(arena, slice.major, count),
                        integers_repeat(arena, slice.minor, count));
    for (size_t i = KEYED_HEAD_COUNT; i < row->field_count - 1; i++) {
        batch.columns[i] = vector_all_null(arena, row->fields[i].type, count);
    }
    batch.columns[row->field_count - 1].strings = pack_records(self, table->records.items, count);
    return operator_emit(&self->base, &batch, error);
}

static void judge(PreReduce *self) {
    if (self->rows_since_judged < FEWEST_ROWS_TO_JUDGE) {
        return;
    }
    if (self->rows_since_judged < self->records_since_judged * FEWEST_ROWS_PER_RECORD) {
        self->rows_to_pass = self->rows_since_judged * BACK_OFF_FACTOR;
    }
    self->rows_since_judged = 0;
    self->records_since_judged = 0;
}

static bool flush(Operator *base, Error *error) {
    PreReduce *self = (PreReduce *)base;
    for (size_t i = 0; i < self->slice_count; i++) {
        HashTable *table = &self->tables[i];
        TRY(emit_table(self, table, self->slices[i], error));
        self->records_since_judged += table->records.count;
        aggregator_release_all(self->aggregator, table->records.items, table->records.count);
        hash_table_clear(table);
    }
    self->slice_count = 0;
    judge(self);
    return true;
}

static bool pass_on(Operator *self, const Batch *batch, Error *error) {
    const size_t count = batch->column_count;
    Vector *columns = arena_grow(&self->arena, batch->columns, count * sizeof(Vector),
                                 (count + 1) * sizeof(Vector));
    columns[count] = vector_all_null(&self->arena, &type_bytes, batch->row_count);
    const Batch result = batch_with_columns(batch, columns, count + 1);
    return operator_emit(self, &result, error);
}

static HashTable *table_of(PreReduce *self, ScopeId slice) {
    for (size_t i = 0; i < self->slice_count; i++) {
        if (self->slices[i].major == slice.major && self->slices[i].minor == slice.minor) {
            return &self->tables[i];
        }
    }
    self->slices[self->slice_count] = slice;
    return &self->tables[self->slice_count++];
}

static bool is_full(const PreReduce *self, size_t new_slice_count) {
    size_t record_count = 0;
    for (size_t i = 0; i < self->slice_count; i++) {
        record_count += self->tables[i].records.count;
    }
    return record_count >= MOST_RECORDS || self->slice_count + new_slice_count > MOST_SLICES;
}

static bool pre_reduce_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    PreReduce *self = (PreReduce *)base;
    if (self->rows_to_pass > 0) {
        self->rows_to_pass -= MIN(self->rows_to_pass, batch->row_count);
        return pass_on(base, batch, error);
    }
    const KeyBatch keys = keyed_batch_keys(batch);
    const SliceRowsList parts =
        slice_rows_split(&base->arena, &keys, batch->columns[KEYED_FIRST_END].ints,
                         batch->columns[KEYED_LAST_END].ints);
    if (parts.count > MOST_SLICES) {
        return pass_on(base, batch, error);
    }
    TRY(!is_full(self, parts.count) || flush(base, error));
    void **records = ARENA_ARRAY(&base->arena, void *, batch->row_count);
    void **found = ARENA_ARRAY(&base->arena, void *, batch->row_count);
    for (size_t i = 0; i < parts.count; i++) {
        hash_table_upsert(table_of(self, parts.items[i].slice), &parts.items[i].keys, found);
        slice_rows_scatter(&parts.items[i], found, records);
    }
    const PreReducePlan *plan = base->node->plan;
    aggregator_update(self->aggregator, &base->arena, plan->input_index, batch, records);
    self->rows_since_judged += batch->row_count;
    return true;
}

static void pre_reduce_close(Operator *base) {
    PreReduce *self = (PreReduce *)base;
    for (size_t i = 0; self->aggregator != NULL && i < MOST_SLICES; i++) {
        HashTable *table = &self->tables[i];
        aggregator_release_all(self->aggregator, table->records.items, table->records.count);
        hash_table_free(table);
    }
    buffer_free(&self->scratch);
    arena_free(&self->flush_arena);
}

static void pre_reduce_describe(const Node *node, Buffer *text) {
    buffer_append_text(text, "per worker and step, for as long as keys repeat");
}

static const OperatorType pre_reduce_type = {
    .name = "pre-reduce",
    .size = sizeof(PreReduce),
    .describe = pre_reduce_describe,
    .open = pre_reduce_open,
    .process = pre_reduce_process,
    .end_step = flush,
    .close = pre_reduce_close,
};

Node *pre_reduce_add(Graph *graph, Node *input, const AggregatePlan *plan, size_t input_index) {
    const size_t count = input->row->field_count;
    Field *fields = arena_grow(graph->arena, input->row->fields, count * sizeof(Field),
                               (count + 1) * sizeof(Field));
    fields[count] = (Field){"accumulators", &type_bytes};
    const PreReducePlan own_plan = {plan, input_index};
    return graph_add(graph,
                     (Node){.type = &pre_reduce_type,
                            .plan = arena_copy(graph->arena, &own_plan, sizeof(own_plan)),
                            .row = type_row(graph->arena, fields, count + 1),
                            .is_updating = input->is_updating},
                     &input, 1);
}
