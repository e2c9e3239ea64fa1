/* OVER in any order and with any frame. It keeps every row with the result that it showed for it,
 * computes the partitions that changed anew once per step, and emits the differences.
 *
 * A partition is an ordered map. An entry's key is the row and then its arrival, big-endian. */
#include "operators/aggregate/groups.h"
#include "operators/aggregate/kept_value.h"
#include "operators/over/sorted_frames.h"
#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"
#include "runtime/exec/expiry.h"

/* In batch mode no result is shown until the input ends. Rows then come due a key group at a time,
 * just short of the last watermark, so that they need not all be in memory at once. */
#define FIRST_DUE_AT_END (WATERMARK_END - KEY_GROUP_COUNT)

typedef struct KeptRow {
    KeptValue shown; /* The calls' columns, or nothing. */
    /* Not 0 if it stands for retractions that came before their rows. Its arrival is then 0. */
    int64_t owed_count;
} KeptRow;

typedef struct OverSorted {
    Operator base;
    const OverPlan *plan;
    Frames frames;
    OrderedMaps rows;
    uint64_t last_arrival; /* Of the partitions in memory. */
    HashTable changed;     /* The keys of partitions. */
    Buffer key;
    Arena chunk_arena;
} OverSorted;

/* The rows of whole partitions, end to end. */
typedef struct Chunk {
    LIST(KeptRow *) rows;
    LIST(Slice) keys; /* Per partition. */
    LIST(size_t) ends;
} Chunk;

/* Encoded rows of the output. */
typedef struct Changelog {
    LIST(Slice) rows;
    LIST(uint8_t) changes;
} Changelog;

static void encode_kept(void *context, const void *record, Buffer *value) {
    const KeptRow *row = record;
    wire_put_signed(value, row->owed_count);
    kept_value_encode(NULL, &row->shown, value);
}

static void decode_kept(void *context, WireReader *value, void *record) {
    KeptRow *row = record;
    row->owed_count = wire_get_signed(value);
    kept_value_decode(NULL, value, &row->shown);
}

static void release_kept(void *context, void *record) {
    free(((KeptRow *)record)->shown.bytes);
}

static Slice bytes_of(const OverSorted *self, const KeptRow *row) {
    const Slice key = ordered_map_key(&self->rows, row);
    return (Slice){key.data, key.length - sizeof(uint64_t)};
}

static uint64_t arrival_of(const OverSorted *self, const KeptRow *row) {
    const Slice bytes = bytes_of(self, row);
    return __builtin_bswap64(load_u64(bytes.data + bytes.length));
}

static void expire_row(Operator *base, StateScope *scope, void *record) {
    ordered_map_remove(&((OverSorted *)base)->rows, record);
}

static bool awaits_result(const KeptRow *row) {
    return row->shown.length == 0 && !row->shown.has_failed && row->owed_count == 0;
}

static void adopt_rows(void *context, StateScope *scope, void *const *records, size_t count) {
    OverSorted *self = context;
    for (size_t i = 0; i < count; i++) {
        const KeptRow *row = records[i];
        self->last_arrival = MAX(self->last_arrival, arrival_of(self, row));
        if (awaits_result(row)) {
            const Slice key = ordered_map_owner(&self->rows, ordered_map_of(&self->rows, row));
            const uint64_t hash = hash_bytes(key);
            hash_table_upsert(&self->changed, &(KeyBatch){1, &key, &hash}, &(void *){NULL});
        }
    }
}

static int64_t row_due_time(void *context, const void *record) {
    return awaits_result(record) ? FIRST_DUE_AT_END + record_head(record)->key_group : TIME_NEVER;
}

static bool sorted_open(Operator *base, Error *error) {
    OverSorted *self = (OverSorted *)base;
    self->plan = base->node->plan;
    ordered_maps_init(&self->rows,
                      (StateCodec){sizeof(KeptRow), encode_kept, decode_kept, release_kept},
                      order_by_bytes, NULL);
    self->rows.table = operator_open_table(base, "rows", &self->rows.codec, NULL);
    ordered_maps_allow_cold(&self->rows, (ColdRules){self, adopt_rows, .due_time = row_due_time});
    operator_expire_table(base, self->rows.table, self->plan->state_ttl_ms, expire_row);
    self->changed = hash_table_new(0);
    frames_open(&self->frames, base);
    return true;
}

static bool sorted_start(Operator *base, Error *error) {
    OverSorted *self = (OverSorted *)base;
    frames_start(&self->frames);
    ordered_maps_start(&self->rows);
    return true;
}

static void log_change(const OverSorted *self, Arena *arena, Changelog *log, const KeptRow *row,
                       Change change) {
    const Slice input = bytes_of(self, row);
    char *bytes = arena_bytes(arena, input.length + row->shown.length);
    bytes_copy(bytes_copy(bytes, input.data, input.length), row->shown.bytes, row->shown.length);
    ARENA_PUSH(arena, &log->rows, (Slice){bytes, input.length + row->shown.length});
    ARENA_PUSH(arena, &log->changes, change);
}

static bool emit_changelog(OverSorted *self, Arena *arena, const Changelog *log, Error *error) {
    const Type *row = self->plan->spec.row;
    const Batch batch = {.row_count = log->rows.count,
                         .column_count = row->field_count,
                         .columns = ARENA_ARRAY(arena, Vector, row->field_count),
                         .changes = log->changes.items};
    return batch.row_count == 0 ||
           (rows_decode(arena, row->fields, row->field_count, log->rows.items, batch.row_count,
                        batch.columns, error) &&
            operator_emit(&self->base, &batch, error));
}

static KeptRow *upsert_row(OverSorted *self, OrderedMap *map, Slice bytes, uint64_t arrival) {
    self->key.length = 0;
    buffer_append_slice(&self->key, bytes);
    wire_put_u64(&self->key, __builtin_bswap64(arrival));
    return ordered_map_upsert(&self->rows, map, buffer_slice(&self->key));
}

static void add_row(OverSorted *self, OrderedMap *map, Slice bytes) {
    KeptRow *equal = first_with_prefix(&self->rows, map, bytes);
    if (equal == NULL || equal->owed_count == 0) {
        upsert_row(self, map, bytes, ++self->last_arrival);
    } else if (--equal->owed_count == 0) {
        ordered_map_remove(&self->rows, equal);
    } else {
        ordered_map_touch(&self->rows, equal);
    }
}

static void retract_row(OverSorted *self, OrderedMap *map, Slice bytes, Changelog *log) {
    KeptRow *equal = first_with_prefix(&self->rows, map, bytes);
    if (equal != NULL && equal->owed_count == 0) {
        if (equal->shown.length > 0) {
            log_change(self, &self->base.arena, log, equal, CHANGE_DELETE);
        }
        ordered_map_remove(&self->rows, equal);
    } else if (self->plan->state_ttl_ms == 0) {
        /* With a TTL the row has expired, and otherwise it is yet to come. */
        upsert_row(self, map, bytes, 0)->owed_count++;
    }
}

static bool sorted_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    OverSorted *self = (OverSorted *)base;
    const OverSpec *spec = &self->plan->spec;
    Arena *arena = &base->arena;
    const KeyBatch keys = keys_of_columns(arena, batch, spec->partition, spec->partition_count);
    hash_table_upsert(&self->changed, &keys, ARENA_ARRAY(arena, void *, batch->row_count));
    OrderedMap **maps = ordered_maps_open(&self->rows, arena, &keys);
    const Slice *rows = rows_encode(arena, batch->columns, batch->column_count, batch->row_count);
    Changelog log = {0};
    for (size_t row = 0; row < batch->row_count; row++) {
        if (change_adds(batch_change(batch, row))) {
            add_row(self, maps[row], rows[row]);
        } else {
            retract_row(self, maps[row], rows[row], &log);
        }
    }
    return emit_changelog(self, arena, &log, error);
}

static void add_partition(OverSorted *self, Chunk *chunk, Slice key) {
    Arena *arena = &self->chunk_arena;
    const KeyBatch owner = keys_of_slices(arena, &key, 1);
    const OrderedMap *map = ordered_maps_open(&self->rows, arena, &owner)[0];
    for (KeptRow *row = ordered_map_first(&self->rows, map); row != NULL;
         row = ordered_map_next(&self->rows, row)) {
        if (row->owed_count == 0) {
            ARENA_PUSH(arena, &chunk->rows, row);
        }
    }
    ARENA_PUSH(arena, &chunk->keys, key);
    ARENA_PUSH(arena, &chunk->ends, chunk->rows.count);
}

typedef struct ChunkOrder {
    const OverSorted *self;
    KeptRow *const *rows;
    const Vector *columns;
} ChunkOrder;

static int compare_rows(const void *a_at, const void *b_at, void *context) {
    const ChunkOrder *order = context;
    const OverSpec *spec = &order->self->plan->spec;
    const uint32_t a = *(const uint32_t *)a_at;
    const uint32_t b = *(const uint32_t *)b_at;
    const int sign = sort_keys_compare(spec->keys, spec->key_count, order->columns, a, b);
    return sign != 0 ? sign
                     : ORDER_OF(arrival_of(order->self, order->rows[a]),
                                arrival_of(order->self, order->rows[b]));
}

/* Puts each partition's rows in order, and decodes them. */
static bool sort_chunk(OverSorted *self, Chunk *chunk, Batch *batch, Error *error) {
    Arena *arena = &self->chunk_arena;
    const Type *type = self->plan->input_row;
    const size_t count = chunk->rows.count;
    KeptRow **unsorted = arena_copy(arena, chunk->rows.items, count * sizeof(KeptRow *));
    Slice *encoded = ARENA_ARRAY(arena, Slice, count);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        encoded[i] = bytes_of(self, unsorted[i]);
        order[i] = (uint32_t)i;
    }
    const Batch rows = {count, type->field_count, ARENA_ARRAY(arena, Vector, type->field_count)};
    TRY(rows_decode(arena, type->fields, type->field_count, encoded, count, rows.columns, error));
    for (size_t i = 0, first = 0; i < chunk->ends.count; first = chunk->ends.items[i++]) {
        qsort_r(order + first, chunk->ends.items[i] - first, sizeof(*order), compare_rows,
                &(ChunkOrder){self, unsorted, rows.columns});
    }
    for (size_t i = 0; i < count; i++) {
        chunk->rows.items[i] = unsorted[order[i]];
    }
    *batch = batch_gather(arena, &rows, order, count);
    return true;
}

/* `calls` is empty for a row that has no result. */
static void show(OverSorted *self, Changelog *log, KeptRow *row, Slice calls) {
    const bool was_shown = row->shown.length > 0;
    if (was_shown) {
        log_change(self, &self->chunk_arena, log, row,
                   calls.length > 0 ? CHANGE_UPDATE_BEFORE : CHANGE_DELETE);
    }
    kept_value_set(&row->shown, calls);
    row->shown.has_failed = calls.length == 0;
    ordered_map_touch(&self->rows, row);
    if (calls.length > 0) {
        log_change(self, &self->chunk_arena, log, row,
                   was_shown ? CHANGE_UPDATE_AFTER : CHANGE_INSERT);
    }
}

static bool emit_differences(OverSorted *self, const Chunk *chunk, const FrameResults *results,
                             Error *error) {
    Arena *arena = &self->chunk_arena;
    const Slice *calls =
        rows_encode(arena, results->batch.columns + self->plan->input_row->field_count,
                    self->plan->spec.call_count, chunk->rows.count);
    Changelog log = {0};
    for (size_t i = 0; i < chunk->rows.count; i++) {
        KeptRow *row = chunk->rows.items[i];
        const bool has_failed = results->failures.calls[i] != 0;
        if (has_failed ? !row->shown.has_failed
                       : !slice_equal(calls[i], kept_value_bytes(&row->shown))) {
            TRY(!has_failed || frames_reject(&self->frames, results, i, arena, error));
            show(self, &log, row, has_failed ? SLICE("") : calls[i]);
        }
    }
    return emit_changelog(self, arena, &log, error);
}

static bool publish(OverSorted *self, Chunk *chunk, Error *error) {
    Arena *arena = &self->chunk_arena;
    const Aggregator *aggregator = &self->plan->aggregator;
    Batch batch;
    TRY(sort_chunk(self, chunk, &batch, error));
    const KeyBatch keys = keys_of_slices(arena, chunk->keys.items, chunk->keys.count);
    uint32_t *partition_of_row = ARENA_ARRAY(arena, uint32_t, batch.row_count);
    for (size_t i = 0, row = 0; i < keys.count; i++) {
        for (; row < chunk->ends.items[i]; row++) {
            partition_of_row[row] = (uint32_t)i;
        }
    }
    FrameWork work = frames_begin(&self->frames, arena, &batch,
                                  keys_gather(arena, &keys, partition_of_row, batch.row_count));
    void **records = aggregator_new_records(aggregator, arena, keys.count);
    for (size_t row = 0; row < batch.row_count; row++) {
        work.records[row] = records[partition_of_row[row]];
    }
    for (size_t i = 0, first = 0; i < keys.count; first = chunk->ends.items[i++]) {
        sorted_frames_add(self->plan, &work, first, chunk->ends.items[i]);
    }
    FrameResults results;
    const bool succeeded = frames_run(&self->frames, &work, &results, error) &&
                           emit_differences(self, chunk, &results, error);
    frames_end(&self->frames, &results);
    frames_forget(&self->frames, arena, &keys);
    aggregator_release_all(aggregator, records, keys.count);
    return succeeded;
}

static bool is_due(const OverSorted *self) {
    if (self->base.watermark >= FIRST_DUE_AT_END) {
        return true;
    }
    return self->base.settings->runtime_mode != RUNTIME_BATCH &&
           (!self->plan->spec.may_emit_per_checkpoint || self->base.step->checkpoint_follows);
}

/* Puts the changed partitions that are not due yet before the others, and returns their number. */
static size_t set_aside_undue(OverSorted *self) {
    HashTable *changed = &self->changed;
    const bool is_batch = self->base.settings->runtime_mode == RUNTIME_BATCH;
    size_t count = 0;
    for (size_t i = 0; is_batch && i < changed->records.count; i++) {
        const uint16_t group = record_head(changed->records.items[i])->key_group;
        if (FIRST_DUE_AT_END + group > self->base.watermark) {
            hash_table_swap(changed, count++, i);
        }
    }
    return count;
}

static bool sorted_end_step(Operator *base, Error *error) {
    OverSorted *self = (OverSorted *)base;
    if (!is_due(self)) {
        return true;
    }
    const size_t undue_count = set_aside_undue(self);
    for (size_t next = undue_count; next < self->changed.records.count;) {
        arena_reset(&self->chunk_arena);
        Chunk chunk = {0};
        while (next < self->changed.records.count && chunk.rows.count < GROUPS_PER_CHUNK) {
            add_partition(self, &chunk,
                          hash_table_key(&self->changed, self->changed.records.items[next++]));
        }
        TRY(chunk.rows.count == 0 || publish(self, &chunk, error));
    }
    hash_table_truncate(&self->changed, undue_count);
    ordered_maps_sweep(&self->rows);
    frames_sweep(&self->frames);
    return true;
}

static void sorted_close(Operator *base) {
    OverSorted *self = (OverSorted *)base;
    frames_close(&self->frames);
    ordered_maps_free(&self->rows);
    hash_table_free(&self->changed);
    buffer_free(&self->key);
    arena_free(&self->chunk_arena);
}

static void sorted_describe_state(const Node *node, Buffer *text) {
    buffer_append_text(text, "every row with its result, ");
    expiry_describe(((const OverPlan *)node->plan)->state_ttl_ms, text);
}

static bool sorted_has_unbounded_state(const Node *node) {
    return ((const OverPlan *)node->plan)->state_ttl_ms == 0;
}

const OperatorType over_sorted_type = {
    .name = "updating over",
    .size = sizeof(OverSorted),
    .describe = over_describe,
    .describe_state = sorted_describe_state,
    .describe_table = over_describe_table,
    .has_unbounded_state = sorted_has_unbounded_state,
    .open = sorted_open,
    .start = sorted_start,
    .process = sorted_process,
    .end_step = sorted_end_step,
    .close = sorted_close,
};
