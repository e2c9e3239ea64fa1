#include "operators/aggregate/keyed_rows.h"

/* So many slices are picked out of a batch in a pass each. The rest go by runs. */
#define MOST_PASSES 6
#define FEWEST_RECORDS_TO_RESERVE 1024

const Type *keyed_row_type(Arena *arena, const Field *rest, size_t rest_count) {
    static const Field head[KEYED_HEAD_COUNT] = {{"key", &type_bytes},
                                                 {"key_hash", &type_bigint},
                                                 {"first_window_end", &type_bigint},
                                                 {"last_window_end", &type_bigint}};
    Field *fields =
        arena_grow(arena, head, sizeof(head), sizeof(head) + rest_count * sizeof(Field));
    for (size_t i = 0; i < rest_count; i++) {
        fields[KEYED_HEAD_COUNT + i] = rest[i];
    }
    return type_row(arena, fields, KEYED_HEAD_COUNT + rest_count);
}

Batch keyed_batch_new(Arena *arena, const Type *row, const KeyBatch *keys, const int64_t *firsts,
                      const int64_t *lasts) {
    Vector *columns = ARENA_NEW(arena, Vector, row->field_count);
    for (size_t i = 0; i < row->field_count; i++) {
        columns[i].type = row->fields[i].type;
    }
    columns[KEYED_KEY].strings = (Slice *)keys->keys;
    columns[KEYED_HASH].ints = (int64_t *)keys->hashes;
    columns[KEYED_FIRST_END].ints = (int64_t *)firsts;
    columns[KEYED_LAST_END].ints = (int64_t *)lasts;
    return (Batch){.row_count = keys->count, .column_count = row->field_count, .columns = columns};
}

static bool is_one_slice(const int64_t *firsts, const int64_t *lasts, size_t row_count) {
    int64_t differences = 0;
    for (size_t row = 0; row < row_count; row++) {
        differences |= (firsts[row] ^ firsts[0]) | (lasts[row] ^ lasts[0]);
    }
    return differences == 0;
}

SliceRowsList slice_rows_split(Arena *arena, const KeyBatch *keys, const int64_t *firsts,
                               const int64_t *lasts) {
    SliceRowsList parts = {0};
    if (keys->count > 0 && is_one_slice(firsts, lasts, keys->count)) {
        ARENA_PUSH(arena, &parts, (SliceRows){.slice = {firsts[0], lasts[0]}, .keys = *keys});
        return parts;
    }
    uint32_t *rest = ARENA_ARRAY(arena, uint32_t, keys->count);
    uint32_t *picked = ARENA_ARRAY(arena, uint32_t, keys->count + 1);
    for (size_t row = 0; row < keys->count; row++) {
        rest[row] = (uint32_t)row;
    }
    for (size_t rest_count = keys->count; rest_count > 0;) {
        const ScopeId slice = {firsts[rest[0]], lasts[rest[0]]};
        size_t count = 0;
        if (parts.count < MOST_PASSES) {
            for (size_t i = 0; i < rest_count; i++) {
                const uint32_t row = rest[i];
                picked[count] = row;
                rest[i - count] = row;
                count += (firsts[row] == slice.major) & (lasts[row] == slice.minor);
            }
        } else {
            for (;
                 count < rest_count && firsts[*rest] == slice.major && lasts[*rest] == slice.minor;
                 rest++) {
                picked[count++] = *rest;
            }
        }
        ARENA_PUSH(arena, &parts,
                   (SliceRows){slice, keys_gather(arena, keys, picked, count), picked});
        picked += count;
        rest_count -= count;
    }
    return parts;
}

void slice_rows_scatter(const SliceRows *part, void *const *found, void **records) {
    if (part->rows == NULL) {
        memcpy(records, found, part->keys.count * sizeof(void *));
        return;
    }
    for (size_t i = 0; i < part->keys.count; i++) {
        records[part->rows[i]] = found[i];
    }
}

/* A slice that fills up is likely to get as large as the one before it. */
static void reserve_newest(const StateTable *table) {
    const size_t count = state_table_scope_count(table);
    if (count < 2) {
        return;
    }
    StateScope *newest = state_table_scope_at(table, count - 1);
    if (state_scope_entries(newest)->records.count >= FEWEST_RECORDS_TO_RESERVE) {
        const StateScope *previous = state_table_scope_at(table, count - 2);
        state_scope_reserve(newest, state_scope_entries(previous)->records.count);
    }
}

void **keyed_rows_look_up(StateTable *table, StateLookup lookup, Arena *arena, const KeyBatch *keys,
                          const int64_t *firsts, const int64_t *lasts) {
    void **records = ARENA_ARRAY(arena, void *, keys->count);
    void **found = ARENA_ARRAY(arena, void *, keys->count);
    const SliceRowsList parts = slice_rows_split(arena, keys, firsts, lasts);
    reserve_newest(table);
    for (size_t i = 0; i < parts.count; i++) {
        const SliceRows *part = &parts.items[i];
        lookup(state_table_scope(table, part->slice), &part->keys, found);
        slice_rows_scatter(part, found, records);
    }
    return records;
}

KeyBatch keys_of_records(Arena *arena, const HashTable *table, void *const *records, size_t count) {
    Slice *slices = ARENA_ARRAY(arena, Slice, count);
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, count);
    uint16_t *groups = ARENA_ARRAY(arena, uint16_t, count);
    for (size_t i = 0; i < count; i++) {
        slices[i] = hash_table_key(table, records[i]);
        hashes[i] = record_hash(records[i]);
        groups[i] = record_head(records[i])->key_group;
    }
    return (KeyBatch){.count = count, .keys = slices, .hashes = hashes, .groups = groups};
}
