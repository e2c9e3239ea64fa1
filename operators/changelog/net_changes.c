/* It holds rows only within a step, and so has no state. One input row may cause any number of
 * them, as in a join, so those that do not fit in memory wait in a file. */
#include "operators/changelog/changelog.h"
#include "operators/changelog/row_output.h"
#include "operators/changelog/spilled_changes.h"
#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"

/* The tables of all workers may take one part in so many of the memory limit. */
#define MEMORY_SHARE 16
/* About what a row takes in them, besides its bytes and its key's. */
#define ROW_OVERHEAD_BYTES 96

typedef struct KeyChanges {
    bool has_addition;
    bool has_retraction;
} KeyChanges;

typedef struct RowChanges {
    int64_t balance;
    KeyChanges *key;
} RowChanges;

typedef struct NetChanges {
    Operator base;
    HashTable keys;
    HashTable rows;
    size_t held_bytes;
    size_t most_bytes;
    SpilledChanges spilled;
    RowOutput output;
} NetChanges;

static bool net_open(Operator *base, Error *error) {
    NetChanges *self = (NetChanges *)base;
    self->keys = hash_table_new(sizeof(KeyChanges));
    self->rows = hash_table_new(sizeof(RowChanges));
    self->output.owner = base;
    const Settings *settings = base->settings;
    const int64_t share = settings->memory_limit_bytes / MEMORY_SHARE / settings->worker_count;
    self->most_bytes = settings->evicts_always ? 0 : (size_t)share;
    return true;
}

static void forget_all(NetChanges *self) {
    hash_table_clear(&self->keys);
    hash_table_clear(&self->rows);
    self->held_bytes = 0;
}

static bool spill(NetChanges *self, Error *error) {
    for (size_t i = 0; i < self->rows.records.count; i++) {
        const RowChanges *row = self->rows.records.items[i];
        const SpilledChange change = {hash_table_key(&self->keys, row->key),
                                      hash_table_key(&self->rows, row), row->balance};
        /* The top bits chose the worker, and the low half chooses a table's slot. */
        const size_t share = (hash_bytes(change.key) >> 32) % SPILLED_SHARE_COUNT;
        TRY(row->balance == 0 || spilled_changes_add(&self->spilled, share, change, error));
    }
    forget_all(self);
    return true;
}

static void take_back(Operator *base, SpilledChange change) {
    NetChanges *self = (NetChanges *)base;
    const uint64_t key_hash = hash_bytes(change.key);
    const uint64_t row_hash = hash_bytes(change.row);
    void *key = NULL;
    void *row = NULL;
    hash_table_upsert(&self->keys, &(KeyBatch){1, &change.key, &key_hash}, &key);
    hash_table_upsert(&self->rows, &(KeyBatch){1, &change.row, &row_hash}, &row);
    ((RowChanges *)row)->key = key;
    ((RowChanges *)row)->balance += change.balance;
}

static bool net_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    NetChanges *self = (NetChanges *)base;
    const NetChangesSpec *spec = base->node->plan;
    Arena *arena = &base->arena;
    const size_t count = batch->row_count;
    const KeyBatch keys = keys_of_columns(arena, batch, spec->key, spec->key_count);
    const KeyBatch rows = keys_of_slices(
        arena, rows_encode(arena, batch->columns, batch->column_count, count), count);
    void **key_records = ARENA_ARRAY(arena, void *, count);
    void **row_records = ARENA_ARRAY(arena, void *, count);
    hash_table_upsert(&self->keys, &keys, key_records);
    hash_table_upsert(&self->rows, &rows, row_records);
    for (size_t row = 0; row < count; row++) {
        RowChanges *changes = row_records[row];
        if (changes->key == NULL) {
            self->held_bytes += ROW_OVERHEAD_BYTES + keys.keys[row].length + rows.keys[row].length;
        }
        changes->key = key_records[row];
        changes->balance += change_adds(batch_change(batch, row)) ? 1 : -1;
    }
    return self->held_bytes <= self->most_bytes || spill(self, error);
}

static bool emit_survivors(NetChanges *self, bool are_added, Error *error) {
    const NetChangesSpec *spec = self->base.node->plan;
    for (size_t i = 0; i < self->rows.records.count; i++) {
        const RowChanges *row = self->rows.records.items[i];
        const bool is_update = row->key->has_addition && row->key->has_retraction;
        const Change whole = are_added ? CHANGE_INSERT : CHANGE_DELETE;
        const Change half = are_added ? CHANGE_UPDATE_AFTER : CHANGE_UPDATE_BEFORE;
        const Change change = is_update ? half : whole;
        if (row->balance != 0 && (row->balance > 0) == are_added &&
            !(change == CHANGE_UPDATE_BEFORE && spec->omits_update_before)) {
            TRY(row_output_add(&self->output, change, hash_table_key(&self->rows, row), 0, error));
        }
    }
    return true;
}

static bool emit_held(NetChanges *self, Error *error) {
    if (self->rows.records.count == 0) {
        return true;
    }
    for (size_t i = 0; i < self->rows.records.count; i++) {
        const RowChanges *row = self->rows.records.items[i];
        row->key->has_addition |= row->balance > 0;
        row->key->has_retraction |= row->balance < 0;
    }
    TRY(emit_survivors(self, false, error) && emit_survivors(self, true, error) &&
        row_output_flush(&self->output, error));
    forget_all(self);
    return true;
}

static bool net_end_step(Operator *base, Error *error) {
    NetChanges *self = (NetChanges *)base;
    if (self->spilled.shares == NULL) {
        return emit_held(self, error);
    }
    TRY(spill(self, error));
    for (size_t share = 0; share < SPILLED_SHARE_COUNT; share++) {
        TRY(spilled_changes_read(&self->spilled, share, base, take_back, error) &&
            emit_held(self, error));
    }
    spilled_changes_free(&self->spilled);
    return true;
}

static void net_close(Operator *base) {
    NetChanges *self = (NetChanges *)base;
    hash_table_free(&self->keys);
    hash_table_free(&self->rows);
    spilled_changes_free(&self->spilled);
    row_output_free(&self->output);
}

static void net_describe(const Node *node, Buffer *text) {
    const NetChangesSpec *spec = node->plan;
    buffer_append_text(text, "by ");
    describe_columns(node->row, spec->key, spec->key_count, text);
}

static const OperatorType net_changes_type = {
    .name = "net changes",
    .size = sizeof(NetChanges),
    .describe = net_describe,
    .open = net_open,
    .process = net_process,
    .end_step = net_end_step,
    .close = net_close,
};

Node *net_changes_add(Graph *graph, Node *input, const NetChangesSpec *spec) {
    Node *keyed = graph_add_exchange(graph, input, spec->key, spec->key_count);
    const Node node = {.type = &net_changes_type,
                       .plan = arena_copy(graph->arena, spec, sizeof(*spec)),
                       .row = input->row,
                       .is_updating = true};
    return graph_add(graph, node, &keyed, 1);
}
