/* The state is a count per distinct row, whose key is the whole row.
 *
 * With an order, all rows have one owner, and a key begins with the row's sort key. So the rows on
 * disk are in order already, and only those in memory have to be sorted. After the row come a
 * generation (varint) and the sort key's length (4 bytes). Where no row is retracted, the
 * generation is the checkpoint, so that a row need not be looked for on disk. Otherwise it is 0. */
#include "operators/final/final_rows.h"

#include "operators/aggregate/call_values.h"
#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"
#include "runtime/data/timed_items.h"
#include "runtime/exec/operator.h"

typedef struct FinalRows {
    Operator base;
    StateTable *table;
    StateScope *counts;
    /* Rows that wait to be emitted together. They borrow from their records. */
    Slice *leaving;
    size_t leaving_count;
} FinalRows;

static bool is_ordered(const Operator *base) {
    return ((const FinalRowsSpec *)base->node->plan)->order_count > 0;
}

/* That of the empty key, by which ordered rows are exchanged. */
static uint16_t sole_key_group(void) {
    return key_group_of_hash(hash_bytes(SLICE("")));
}

static Slice sole_owner(void *context, Slice key) {
    return (Slice){key.data, 0};
}

static bool final_open(Operator *base, Error *error) {
    FinalRows *self = (FinalRows *)base;
    self->table = operator_open_table(base, "counts", &count_codec, NULL);
    state_table_allow_cold(self->table,
                           (ColdRules){.owner_of = is_ordered(base) ? sole_owner : NULL});
    self->leaving = MEMORY_NEW(Slice, (size_t)base->settings->batch_rows);
    return true;
}

static bool final_start(Operator *base, Error *error) {
    FinalRows *self = (FinalRows *)base;
    self->counts = state_table_scope(self->table, (ScopeId){0});
    return true;
}

static bool has_generations(const Operator *base) {
    return is_ordered(base) && !base->node->inputs.items[0]->is_updating;
}

static Slice ordered_key(Arena *arena, Slice order, Slice row, uint64_t generation) {
    const uint32_t order_length = (uint32_t)order.length;
    const size_t length =
        order.length + row.length + varint_size(generation) + sizeof(order_length);
    char *key = arena_bytes(arena, length);
    char *end = bytes_copy(bytes_copy(key, order.data, order.length), row.data, row.length);
    memcpy(varint_write(end, generation), &order_length, sizeof(order_length));
    return (Slice){key, length};
}

/* With more bytes after it. */
static Slice row_of_ordered_key(Slice key) {
    uint32_t order_length = 0;
    key.length -= MIN(sizeof(order_length), key.length);
    memcpy(&order_length, key.data + key.length, sizeof(order_length));
    return slice_skip(key, MIN(order_length, key.length));
}

static KeyBatch keys_of_rows(Operator *base, const Batch *batch) {
    const FinalRowsSpec *spec = base->node->plan;
    Arena *arena = &base->arena;
    const size_t count = batch->row_count;
    Slice *rows = rows_encode(arena, batch->columns, batch->column_count, count);
    if (!is_ordered(base)) {
        return keys_of_slices(arena, rows, count);
    }
    const Slice *orders = sort_keys_encode(arena, batch, spec->order, spec->order_count);
    const uint64_t generation = has_generations(base) ? base->step->checkpoint : 0;
    const uint16_t group = sole_key_group();
    uint16_t *groups = ARENA_ARRAY(arena, uint16_t, count);
    for (size_t row = 0; row < count; row++) {
        rows[row] = ordered_key(arena, orders[row], rows[row], generation);
        groups[row] = group;
    }
    KeyBatch keys = keys_of_slices(arena, rows, count);
    keys.groups = groups;
    return keys;
}

static bool final_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    FinalRows *self = (FinalRows *)base;
    const KeyBatch keys = keys_of_rows(base, batch);
    void **records = ARENA_ARRAY(&base->arena, void *, batch->row_count);
    (has_generations(base) ? state_upsert_fresh : state_upsert)(self->counts, &keys, records);
    for (size_t row = 0; row < batch->row_count; row++) {
        *(int64_t *)records[row] += change_adds(batch_change(batch, row)) ? 1 : -1;
    }
    /* Several rows may share a record, so all are chosen before one is freed. */
    size_t emptied_count = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        int64_t *count = records[row];
        if (*count == 0) {
            *count = INT64_MIN;
            records[emptied_count++] = count;
        }
    }
    for (size_t i = 0; i < emptied_count; i++) {
        state_remove(self->counts, records[i]);
    }
    return true;
}

static Slice key_of(const FinalRows *self, const void *record) {
    return hash_table_key(state_scope_entries(self->counts), record);
}

static bool emit_leaving(FinalRows *self, Error *error) {
    Arena *arena = &self->base.arena;
    arena_reset(arena);
    const Type *row = self->base.node->row;
    const Batch batch = {self->leaving_count, row->field_count,
                         ARENA_ARRAY(arena, Vector, row->field_count)};
    self->leaving_count = 0;
    return rows_decode(arena, row->fields, row->field_count, self->leaving, batch.row_count,
                       batch.columns, error) &&
           operator_emit(&self->base, &batch, error);
}

/* Has the row emitted as often as it counts. */
static bool add_leaving(FinalRows *self, const int64_t *count, Error *error) {
    const Slice key = key_of(self, count);
    const Slice row = is_ordered(&self->base) ? row_of_ordered_key(key) : key;
    for (int64_t left = *count; left > 0; left--) {
        self->leaving[self->leaving_count++] = row;
        TRY(self->leaving_count < (size_t)self->base.settings->batch_rows ||
            emit_leaving(self, error));
    }
    return true;
}

/* The records in memory, by key, which are merged with those on disk. All zeroes is none. */
typedef struct SortedRecords {
    TimedItem *items;
    size_t count;
    size_t done_count;
} SortedRecords;

/* The first bytes of a key, as a number that is ordered as they are. */
static int64_t rank_of_key(Slice key) {
    uint64_t bytes = 0;
    memcpy(&bytes, key.data, MIN(key.length, sizeof(bytes)));
    return (int64_t)(__builtin_bswap64(bytes) >> 1);
}

static int compare_items(const void *a, const void *b, void *self) {
    return slice_compare(key_of(self, ((const TimedItem *)a)->item),
                         key_of(self, ((const TimedItem *)b)->item));
}

/* Most keys differ early, so few comparisons have to visit the records. */
static SortedRecords sort_records(FinalRows *self) {
    const HashTable *entries = state_scope_entries(self->counts);
    const size_t count = entries->records.count;
    TimedItem *items = MEMORY_NEW(TimedItem, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        void *record = entries->records.items[i];
        items[i] = (TimedItem){rank_of_key(key_of(self, record)), record};
    }
    timed_items_sort(items, items + count, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].time == items[first].time) {
            end++;
        }
        qsort_r(items + first, end - first, sizeof(TimedItem), compare_items, self);
    }
    return (SortedRecords){items, count};
}

/* Takes those that come before `bound`, or all that are left if that is NULL. */
static bool add_sorted(FinalRows *self, SortedRecords *sorted, const void *bound, Error *error) {
    for (; sorted->done_count < sorted->count; sorted->done_count++) {
        const void *next = sorted->items[sorted->done_count].item;
        if (bound != NULL && slice_compare(key_of(self, next), key_of(self, bound)) > 0) {
            break;
        }
        TRY(add_leaving(self, next, error));
    }
    return true;
}

static bool emit_scan(FinalRows *self, StateScan *scan, SortedRecords *sorted, Error *error) {
    for (const HashTable *chunk; (chunk = state_scan_next(scan)) != NULL;) {
        for (size_t i = 0; i < chunk->records.count; i++) {
            TRY(add_sorted(self, sorted, chunk->records.items[i], error));
            TRY(add_leaving(self, chunk->records.items[i], error));
        }
        TRY(emit_leaving(self, error));
    }
    return add_sorted(self, sorted, NULL, error) && emit_leaving(self, error);
}

static bool final_end_step(Operator *base, Error *error) {
    FinalRows *self = (FinalRows *)base;
    if (base->watermark != WATERMARK_END) {
        return true;
    }
    SortedRecords sorted = is_ordered(base) ? sort_records(self) : (SortedRecords){0};
    StateScan scan = is_ordered(base)
                         ? state_scan_groups(self->counts, sole_key_group(), sole_key_group())
                         : state_scan(self->counts);
    const bool succeeded = emit_scan(self, &scan, &sorted, error);
    state_scan_close(&scan);
    free(sorted.items);
    TRY(succeeded);
    state_scope_drop(self->counts);
    return final_start(base, error);
}

static void final_close(Operator *base) {
    free(((FinalRows *)base)->leaving);
}

static void final_describe(const Node *node, Buffer *text) {
    const FinalRowsSpec *spec = node->plan;
    buffer_append_text(text, "what is left at the end of the input");
    for (size_t i = 0; i < spec->order_count; i++) {
        buffer_printf(text, "%s%s%s", i == 0 ? ", ordered by " : ", ",
                      node->row->fields[spec->order[i].column].name,
                      spec->order[i].is_descending ? " DESC" : "");
    }
}

static void final_describe_state(const Node *node, Buffer *text) {
    buffer_append_text(text, "every distinct row, until the input ends");
}

static bool final_has_unbounded_state(const Node *node) {
    return true;
}

static void final_describe_table(const Node *node, const char *table, TableLayout *layout) {
    if (((const FinalRowsSpec *)node->plan)->order_count > 0) {
        layout_add(&layout->key, PART_PREFIX, NULL);
    }
    layout_add_columns(&layout->key, node->row, NULL, node->row->field_count);
    layout_add(&layout->key, PART_BYTES, NULL);
    layout_add(&layout->value, PART_SIGNED, "count");
}

static const OperatorType final_rows_type = {
    .name = "final-rows",
    .size = sizeof(FinalRows),
    .describe = final_describe,
    .describe_state = final_describe_state,
    .describe_table = final_describe_table,
    .has_unbounded_state = final_has_unbounded_state,
    .open = final_open,
    .start = final_start,
    .process = final_process,
    .end_step = final_end_step,
    .close = final_close,
};

Node *final_rows_add(Graph *graph, Node *input, const FinalRowsSpec *spec) {
    const size_t key_count = spec->order_count > 0 ? 0 : input->row->field_count;
    size_t *keys = ARENA_ARRAY(graph->arena, size_t, key_count);
    for (size_t i = 0; i < key_count; i++) {
        keys[i] = i;
    }
    Node *exchanged = graph_add_exchange(graph, input, keys, key_count);
    const Node node = {.type = &final_rows_type,
                       .plan = arena_copy(graph->arena, spec, sizeof(*spec)),
                       .row = input->row,
                       .state_name = spec->state_name};
    return graph_add(graph, node, &exchanged, 1);
}
