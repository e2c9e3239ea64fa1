#include "runtime/data/keys.h"

#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"

KeyBatch keys_of_slices(Arena *arena, const Slice *keys, size_t count) {
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, count);
    for (size_t row = 0; row < count; row++) {
        hashes[row] = hash_bytes(keys[row]);
    }
    return (KeyBatch){.count = count, .keys = keys, .hashes = hashes};
}

KeyBatch keys_of_columns(Arena *arena, const Batch *batch, const size_t *columns,
                         size_t column_count) {
    Vector *chosen = ARENA_ARRAY(arena, Vector, column_count);
    for (size_t i = 0; i < column_count; i++) {
        chosen[i] = batch->columns[columns[i]];
    }
    return keys_of_slices(arena, rows_encode(arena, chosen, column_count, batch->row_count),
                          batch->row_count);
}

KeyBatch keys_gather(Arena *arena, const KeyBatch *keys, const uint32_t *rows, size_t row_count) {
    Slice *slices = ARENA_ARRAY(arena, Slice, row_count);
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, row_count);
    uint16_t *groups = ARENA_ARRAY(arena, uint16_t, row_count);
    for (size_t i = 0; i < row_count; i++) {
        slices[i] = keys->keys[rows[i]];
        hashes[i] = keys->hashes[rows[i]];
        groups[i] = keys_group(keys, rows[i]);
    }
    return (KeyBatch){.count = row_count, .keys = slices, .hashes = hashes, .groups = groups};
}

KeyBatch keys_with_words(Arena *arena, const KeyBatch *keys, const int64_t *words) {
    Slice *slices = ARENA_ARRAY(arena, Slice, keys->count);
    uint16_t *groups = ARENA_ARRAY(arena, uint16_t, keys->count);
    for (size_t row = 0; row < keys->count; row++) {
        const Slice key = keys->keys[row];
        char *bytes = arena_bytes(arena, key.length + sizeof(int64_t));
        memcpy(bytes_copy(bytes, key.data, key.length), &words[row], sizeof(int64_t));
        slices[row] = (Slice){bytes, key.length + sizeof(int64_t)};
        groups[row] = keys_group(keys, row);
    }
    KeyBatch longer = keys_of_slices(arena, slices, keys->count);
    longer.groups = groups;
    return longer;
}
