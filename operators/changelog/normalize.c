/* Keeps the last row of each key. It emits change by change, and not the net of a step, since a
 * temporal join needs every version. A stored value is the encoded row, as a slice. */
#include "operators/changelog/changelog.h"
#include "operators/changelog/owned_row.h"
#include "operators/changelog/row_output.h"
#include "runtime/data/row_codec.h"
#include "runtime/exec/expiry.h"

typedef struct LastRow {
    OwnedRow row;
    bool is_listed; /* Among those to remove after the batch, if they are still empty. */
} LastRow;

typedef struct Normalize {
    Operator base;
    StateTable *table;
    StateScope *rows;
    RowOutput output;
} Normalize;

static void encode_row(void *context, const void *record, Buffer *value) {
    wire_put_slice(value, owned_row_slice(&((const LastRow *)record)->row));
}

static void decode_row(void *context, WireReader *value, void *record) {
    owned_row_set(&((LastRow *)record)->row, wire_get_slice(value));
}

static void release_row(void *context, void *record) {
    owned_row_clear(&((LastRow *)record)->row);
}

static void expire_row(Operator *base, StateScope *scope, void *record) {
    state_remove(scope, record);
}

static bool normalize_open(Operator *base, Error *error) {
    static const StateCodec codec = {sizeof(LastRow), encode_row, decode_row, release_row};
    Normalize *self = (Normalize *)base;
    const NormalizeSpec *spec = base->node->plan;
    self->output.owner = base;
    self->table = operator_open_table(base, "rows", &codec, NULL);
    state_table_allow_cold(self->table, (ColdRules){0});
    operator_expire_table(base, self->table, spec->ttl_ms, expire_row);
    return true;
}

static bool normalize_start(Operator *base, Error *error) {
    Normalize *self = (Normalize *)base;
    self->rows = state_table_scope(self->table, (ScopeId){0});
    return true;
}

static bool retract(Normalize *self, const LastRow *last, Change change, Error *error) {
    if (last->row.bytes == NULL) {
        return true;
    }
    const Slice old = arena_slice(&self->base.arena, owned_row_slice(&last->row));
    return row_output_add(&self->output, change, old, 0, error);
}

static bool replace(Normalize *self, LastRow *last, Slice row, Error *error) {
    const NormalizeSpec *spec = self->base.node->plan;
    const bool had_row = last->row.bytes != NULL;
    /* With a TTL a repeat is passed on, so that the state downstream lives as long as this does. */
    if (had_row && spec->ttl_ms == 0 && slice_equal(owned_row_slice(&last->row), row)) {
        return true;
    }
    TRY(retract(self, last, CHANGE_UPDATE_BEFORE, error));
    owned_row_set(&last->row, row);
    return row_output_add(&self->output, had_row ? CHANGE_UPDATE_AFTER : CHANGE_INSERT, row, 0,
                          error);
}

static bool normalize_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    Normalize *self = (Normalize *)base;
    const NormalizeSpec *spec = base->node->plan;
    Arena *arena = &base->arena;
    const KeyBatch keys = keys_of_columns(arena, batch, spec->key, spec->key_count);
    const Slice *rows = rows_encode(arena, batch->columns, batch->column_count, batch->row_count);
    void **records = ARENA_ARRAY(arena, void *, batch->row_count);
    state_upsert(self->rows, &keys, records);

    LIST(LastRow *) emptied = {0};
    self->output.has_watermarks = batch->watermarks != NULL;
    for (size_t row = 0; row < batch->row_count; row++) {
        LastRow *last = records[row];
        const Change change = batch_change(batch, row);
        const bool is_replaced_next = change == CHANGE_UPDATE_BEFORE &&
                                      row + 1 < batch->row_count && records[row + 1] == last;
        self->output.watermark = operator_row_watermark(base, batch, row);
        if (change_adds(change)) {
            TRY(replace(self, last, rows[row], error));
        } else if (!is_replaced_next) {
            /* The other half of an update may be in the next batch, and a temporal join must not
             * take this half for a deletion. */
            TRY(retract(self, last, change, error));
            owned_row_clear(&last->row);
            if (!last->is_listed) {
                last->is_listed = true;
                ARENA_PUSH(arena, &emptied, last);
            }
        }
    }
    for (size_t i = 0; i < emptied.count; i++) {
        emptied.items[i]->is_listed = false;
        if (emptied.items[i]->row.bytes == NULL) {
            state_remove(self->rows, emptied.items[i]);
        }
    }
    return row_output_flush(&self->output, error);
}

static void normalize_close(Operator *base) {
    row_output_free(&((Normalize *)base)->output);
}

void describe_columns(const Type *row, const size_t *columns, size_t count, Buffer *text) {
    for (size_t i = 0; i < count; i++) {
        buffer_printf(text, "%s%s", i == 0 ? "" : ", ", row->fields[columns[i]].name);
    }
}

static void normalize_describe(const Node *node, Buffer *text) {
    const NormalizeSpec *spec = node->plan;
    buffer_append_text(text, "by ");
    describe_columns(node->row, spec->key, spec->key_count, text);
}

static void normalize_describe_state(const Node *node, Buffer *text) {
    buffer_append_text(text, "the last row of each key that is not deleted, ");
    expiry_describe(((const NormalizeSpec *)node->plan)->ttl_ms, text);
}

static void normalize_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const NormalizeSpec *spec = node->plan;
    layout_add_columns(&layout->key, node->row, spec->key, spec->key_count);
    layout_add_row(&layout->value, PART_SLICE, "row", node->row);
}

static bool normalize_is_unbounded(const Node *node) {
    return ((const NormalizeSpec *)node->plan)->ttl_ms == 0;
}

static const OperatorType normalize_type = {
    .name = "normalize",
    .size = sizeof(Normalize),
    .describe = normalize_describe,
    .describe_state = normalize_describe_state,
    .describe_table = normalize_describe_table,
    .has_unbounded_state = normalize_is_unbounded,
    .open = normalize_open,
    .start = normalize_start,
    .process = normalize_process,
    .close = normalize_close,
};

Node *normalize_add(Graph *graph, Node *input, const NormalizeSpec *spec) {
    Node *keyed = graph_add_exchange(graph, input, spec->key, spec->key_count);
    const Node node = {.type = &normalize_type,
                       .plan = arena_copy(graph->arena, spec, sizeof(*spec)),
                       .row = input->row,
                       .is_updating = true,
                       .state_name = spec->state_name};
    return graph_add(graph, node, &keyed, 1);
}
