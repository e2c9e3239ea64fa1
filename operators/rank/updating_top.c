/* Top-N where any row may move up, so that all are kept: each partition has an ordered map, with an
 * entry per distinct row. An index leads from a row to its entry, for the partitions in memory.
 *
 * An entry's key is the row's order, and then the number of its arrival (big-endian, and inverted
 * where the newest wins). The stored value is the count of copies (a varint) and the row (a slice).
 *
 * A retraction may overtake its row, so counts may be negative within a step. One that still is at
 * the end retracted a row that was never there or has expired, and is forgotten. */
#include "operators/rank/updating_top.h"

#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"

struct StoredRow {
    int64_t count;
    size_t length;
    char bytes[];
};

static void encode_entry(void *context, const void *record, Buffer *value) {
    const UpdatingTop *self = context;
    const IndexedRow *row = ((const Entry *)record)->row;
    wire_put_varint(value, (uint64_t)row->count);
    wire_put_slice(value, hash_table_key(&self->index, row));
}

static void decode_entry(void *context, WireReader *value, void *record) {
    const int64_t count = (int64_t)wire_get_varint(value);
    const Slice bytes = wire_get_slice(value);
    StoredRow *stored = memory_alloc(sizeof(StoredRow) + bytes.length);
    *stored = (StoredRow){count, bytes.length};
    bytes_copy(stored->bytes, bytes.data, bytes.length);
    ((Entry *)record)->stored = stored;
}

static void release_entry(void *context, void *record) {
    free(((Entry *)record)->stored);
}

static Slice stored_row_bytes(const StoredRow *stored) {
    return (Slice){stored->bytes, stored->length};
}

static void encode_nothing(void *context, const void *record, Buffer *value) {
}

static void decode_nothing(void *context, WireReader *value, void *record) {
}

static int compare_entries(const void *context, Slice a, Slice b) {
    return slice_compare(a, b);
}

static uint64_t arrival_mask(const UpdatingTop *self) {
    return rank_spec(&self->base)->newest_wins ? UINT64_MAX : 0;
}

/* Arrivals are compared only within a partition, which is adopted before it gains a row. */
static void adopt_entry(UpdatingTop *self, Entry *entry) {
    const Slice bytes = stored_row_bytes(entry->stored);
    const uint64_t hash = hash_bytes(bytes);
    void *row = NULL;
    hash_table_upsert(&self->index, &(KeyBatch){1, &bytes, &hash}, &row);
    *(IndexedRow *)row = (IndexedRow){entry, entry->stored->count};
    free(entry->stored);
    *entry = (Entry){row};
    const Slice key = ordered_map_key(&self->maps, entry);
    const uint64_t arrival = load_u64(key.data + key.length - sizeof(uint64_t));
    self->next_arrival =
        MAX(self->next_arrival, (__builtin_bswap64(arrival) ^ arrival_mask(self)) + 1);
}

static void adopt_entries(void *self, StateScope *scope, void *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        adopt_entry(self, records[i]);
    }
}

static void forget_row(UpdatingTop *self, IndexedRow *row) {
    if (row->entry != NULL) {
        ordered_map_remove(&self->maps, row->entry);
    }
    hash_table_remove(&self->index, row);
}

static void forget_partition(UpdatingTop *self, const OrderedMap *map) {
    for (Entry *entry = NULL; (entry = ordered_map_first(&self->maps, map)) != NULL;) {
        forget_row(self, entry->row);
    }
}

/* A partition expires whole, since rows that moved up unseen would later be retracted in vain. */
static void expire_partition(Operator *base, StateScope *scope, void *record) {
    UpdatingTop *self = (UpdatingTop *)base;
    const Slice key = hash_table_key(state_scope_entries(scope), record);
    const KeyBatch keys = keys_of_slices(&base->arena, &key, 1);
    void *changed = NULL;
    hash_table_find(&self->changed, &keys, &changed);
    if (changed != NULL) {
        /* Its change waits with a backlog, and the log points to its rows. */
        state_touch(scope, record);
        return;
    }
    forget_partition(self, ordered_maps_open(&self->maps, &base->arena, &keys)[0]);
    state_remove(scope, record);
}

static bool updating_open(Operator *base, Error *error) {
    static const StateCodec entry_codec = {sizeof(Entry), encode_entry, decode_entry,
                                           release_entry};
    static const StateCodec empty_codec = {0, encode_nothing, decode_nothing};
    UpdatingTop *self = (UpdatingTop *)base;
    self->output.owner = base;
    self->index = hash_table_new(sizeof(IndexedRow));
    self->changed = hash_table_new(0);
    ordered_maps_init(&self->maps, entry_codec, compare_entries, NULL);
    self->maps.table = operator_open_table(base, "rows", &self->maps.codec, self);
    ordered_maps_allow_cold(&self->maps, (ColdRules){.context = self, .adopt = adopt_entries});
    self->lifetimes = operator_open_table(base, "partitions", &empty_codec, NULL);
    state_table_allow_cold(self->lifetimes, (ColdRules){0});
    operator_expire_table(base, self->lifetimes, rank_spec(base)->ttl_ms, expire_partition);
    top_backlog_open(self);
    return true;
}

static bool updating_start(Operator *base, Error *error) {
    ordered_maps_start(&((UpdatingTop *)base)->maps);
    return true;
}

/* Appends the copies of an entry's row that are within the range of ranks. False if no later row of
 * the partition can be. */
static bool stand_copies(const RankSpec *spec, RankCounter *counter, Slice entry_key, Slice row,
                         int64_t count, Standings *standings) {
    const Slice order = {entry_key.data, entry_key.length - sizeof(uint64_t)};
    for (int64_t copy = 0; copy < count; copy++) {
        const int64_t rank = rank_counter_next(counter, order);
        if (rank > spec->last_rank) {
            return false;
        }
        if (rank >= spec->first_rank) {
            LIST_PUSH(standings, (Standing){row, rank});
        }
    }
    return true;
}

/* Appends the rows within the range of ranks. */
static void stand(const UpdatingTop *self, const OrderedMap *map, Standings *standings) {
    const RankSpec *spec = rank_spec(&self->base);
    RankCounter counter = {spec->function};
    const Entry *entry = ordered_map_first(&self->maps, map);
    while (entry != NULL &&
           stand_copies(spec, &counter, ordered_map_key(&self->maps, entry),
                        hash_table_key(&self->index, entry->row), entry->row->count, standings)) {
        entry = ordered_map_next(&self->maps, entry);
    }
}

static void note_changes(UpdatingTop *self, const KeyBatch *keys, OrderedMap *const *maps) {
    void **records = ARENA_ARRAY(&self->base.arena, void *, keys->count);
    if (rank_spec(&self->base)->ttl_ms != 0) {
        state_upsert(state_table_scope(self->lifetimes, (ScopeId){0}), keys, records);
    }
    hash_table_upsert(&self->changed, keys, records);
    for (size_t row = 0; row < keys->count; row++) {
        if (record_head(records[row])->flags == 0) {
            const size_t first_standing = self->log.before.count;
            record_head(records[row])->flags = 1;
            stand(self, maps[row], &self->log.before);
            standings_log_add(&self->log, maps[row], first_standing);
        }
    }
}

static void place_row(UpdatingTop *self, OrderedMap *map, IndexedRow *row, Slice order) {
    if (row->entry != NULL) {
        ordered_map_remove(&self->maps, row->entry);
    }
    const uint64_t arrival = __builtin_bswap64(self->next_arrival++ ^ arrival_mask(self));
    self->entry_key.length = 0;
    buffer_append_slice(&self->entry_key, order);
    buffer_append(&self->entry_key, &arrival, sizeof(arrival));
    row->entry = ordered_map_upsert(&self->maps, map, buffer_slice(&self->entry_key));
    row->entry->row = row;
}

static void apply_change(UpdatingTop *self, OrderedMap *map, IndexedRow *row, Slice order,
                         bool adds) {
    row->count += adds ? 1 : -1;
    if (adds && row->count > 0 && (row->entry == NULL || rank_spec(&self->base)->newest_wins)) {
        place_row(self, map, row, order);
    } else if (row->entry != NULL) {
        ordered_map_touch(&self->maps, row->entry);
    }
    if (row->count <= 0 && !row->is_spent) {
        row->is_spent = true;
        row->key_group = record_head(map)->key_group;
        LIST_PUSH(&self->spent, row);
    }
}

void updating_top_apply(UpdatingTop *self, const Batch *batch, const KeyBatch *partitions,
                        const Slice *encoded) {
    const RankSpec *spec = rank_spec(&self->base);
    Arena *arena = &self->base.arena;
    const size_t count = batch->row_count;
    OrderedMap **maps = ordered_maps_open(&self->maps, arena, partitions);
    if (spec->timing == RANK_CONTINUOUS) {
        note_changes(self, partitions, maps);
    }
    const Slice *orders = sort_keys_encode(arena, batch, spec->keys, spec->key_count);
    const KeyBatch rows = keys_of_slices(arena, encoded, count);
    void **records = ARENA_ARRAY(arena, void *, count);
    hash_table_upsert(&self->index, &rows, records);
    for (size_t row = 0; row < count; row++) {
        apply_change(self, maps[row], records[row], orders[row],
                     change_adds(batch_change(batch, row)));
    }
}

static bool updating_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    UpdatingTop *self = (UpdatingTop *)base;
    const KeyBatch partitions = rank_partitions(base, batch);
    const Slice *encoded =
        rows_encode(&base->arena, batch->columns, batch->column_count, batch->row_count);
    if (UNLIKELY(top_backlog_takes(self, encoded, batch->row_count))) {
        return top_backlog_add(self, batch, &partitions, encoded, error);
    }
    updating_top_apply(self, batch, &partitions, encoded);
    return true;
}

bool updating_top_publish(UpdatingTop *self, size_t first_changed, size_t first_spent,
                          Error *error) {
    for (size_t i = first_changed; i < self->log.changed.count; i++) {
        stand(self, self->log.changed.items[i].partition, &self->log.after);
        TRY(standings_emit_changes(&self->log, &self->log.changed.items[i], &self->output, error));
    }
    TRY(row_output_flush(&self->output, error));
    for (size_t i = first_spent; i < self->spent.count; i++) {
        IndexedRow *row = self->spent.items[i];
        row->is_spent = false;
        if (row->count <= 0) {
            forget_row(self, row);
        }
    }
    self->spent.count = first_spent;
    return true;
}

/* Where a scan stands. It meets each partition's entries together, and in their order. */
typedef struct ScanPlace {
    Slice partition;
    RankCounter counter;
    Arena arena; /* For what those two borrow from the chunk before. */
} ScanPlace;

static bool publish_chunk(UpdatingTop *self, const HashTable *chunk, ScanPlace *place,
                          Error *error) {
    const RankSpec *spec = rank_spec(&self->base);
    for (size_t i = 0; i < chunk->records.count; i++) {
        const Entry *entry = chunk->records.items[i];
        WireReader key = {.rest = hash_table_key(chunk, entry)};
        const Slice partition = wire_get_slice(&key);
        if (!slice_equal(partition, place->partition)) {
            place->counter = (RankCounter){spec->function};
        }
        place->partition = partition;
        stand_copies(spec, &place->counter, key.rest, stored_row_bytes(entry->stored),
                     entry->stored->count, &self->log.after);
    }
    arena_reset(&place->arena);
    place->partition = arena_slice(&place->arena, place->partition);
    place->counter.order = arena_slice(&place->arena, place->counter.order);
    return standings_emit_changes(&self->log, &(ChangedPartition){0}, &self->output, error) &&
           row_output_flush(&self->output, error);
}

/* Once the partitions in memory have been forgotten. */
static bool publish_partitions_on_disk(UpdatingTop *self, Error *error) {
    ScanPlace place = {SLICE(""), {rank_spec(&self->base)->function}};
    StateScan scan = state_scan(self->maps.scope);
    bool succeeded = true;
    for (const HashTable *chunk; succeeded && (chunk = state_scan_next(&scan)) != NULL;) {
        succeeded = publish_chunk(self, chunk, &place, error);
    }
    state_scan_close(&scan);
    arena_free(&place.arena);
    state_scope_drop(self->maps.scope);
    ordered_maps_start(&self->maps);
    return succeeded;
}

static bool publish_all(UpdatingTop *self, Error *error) {
    const HashTable *partitions = &self->maps.owners;
    for (size_t i = 0; i < partitions->records.count; i++) {
        stand(self, partitions->records.items[i], &self->log.after);
        TRY(standings_emit_changes(&self->log, &(ChangedPartition){0}, &self->output, error));
    }
    TRY(row_output_flush(&self->output, error));
    for (size_t i = 0; i < partitions->records.count; i++) {
        forget_partition(self, partitions->records.items[i]);
    }
    return !state_scope_is_cold(self->maps.scope) || publish_partitions_on_disk(self, error);
}

static bool updating_end_step(Operator *base, Error *error) {
    UpdatingTop *self = (UpdatingTop *)base;
    self->backlog.excess_bytes = 0;
    if (UNLIKELY(self->backlog.spilled.shares != NULL)) {
        return !base->step->checkpoint_follows || top_backlog_work_off(self, error);
    }
    if (rank_waits_for_checkpoint(base)) {
        return true;
    }
    TRY(updating_top_publish(self, 0, 0, error));
    standings_log_clear(&self->log);
    hash_table_clear(&self->changed);
    if (rank_spec(base)->timing == RANK_AT_END && base->watermark == WATERMARK_END) {
        TRY(publish_all(self, error));
    }
    ordered_maps_sweep(&self->maps);
    return true;
}

static void updating_close(Operator *base) {
    UpdatingTop *self = (UpdatingTop *)base;
    ordered_maps_free(&self->maps);
    hash_table_free(&self->index);
    hash_table_free(&self->changed);
    buffer_free(&self->entry_key);
    free(self->spent.items);
    standings_log_free(&self->log);
    row_output_free(&self->output);
    top_backlog_free(&self->backlog);
}

static void updating_describe_state(const Node *node, Buffer *text) {
    rank_describe_state(node, "all rows of each partition that are not retracted", text);
}

const OperatorType updating_top_type = {
    .name = "top of all",
    .size = sizeof(UpdatingTop),
    .describe = rank_describe,
    .describe_state = updating_describe_state,
    .describe_table = rank_describe_table,
    .has_unbounded_state = rank_has_unbounded_state,
    .open = updating_open,
    .start = updating_start,
    .process = updating_process,
    .end_step = updating_end_step,
    .close = updating_close,
};
