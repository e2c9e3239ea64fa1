/* Keys, their hashes, and the key groups that say which worker owns them. */
#pragma once
#include "runtime/data/batch.h"

/* Stored with all state, so it may never change. It is also the most workers that a job can have.
 */
#define KEY_GROUP_BITS 10
#define KEY_GROUP_COUNT (1 << KEY_GROUP_BITS)

typedef struct KeyBatch {
    size_t count;
    const Slice *keys;      /* From rows_encode(). */
    const uint64_t *hashes; /* hash_bytes() of each key. */
    /* The key group that each key is stored under. NULL if it is the key's own, which is right when
     * the rows were exchanged by this very key. */
    const uint16_t *groups;
} KeyBatch;

/* Encodes and hashes the given columns, in that order. No columns give an empty key. */
KeyBatch keys_of_columns(Arena *arena, const Batch *batch, const size_t *columns,
                         size_t column_count);
/* Hashes keys that are encoded already, and borrows them. */
KeyBatch keys_of_slices(Arena *arena, const Slice *keys, size_t count);
/* Each key followed by the 8 bytes of its word, and stored in that key's group. */
KeyBatch keys_with_words(Arena *arena, const KeyBatch *keys, const int64_t *words);
KeyBatch keys_gather(Arena *arena, const KeyBatch *keys, const uint32_t *rows, size_t row_count);

static inline uint16_t key_group_of_hash(uint64_t hash) {
    return (uint16_t)(hash >> (64 - KEY_GROUP_BITS));
}

static inline uint16_t keys_group(const KeyBatch *keys, size_t row) {
    return keys->groups == NULL ? key_group_of_hash(keys->hashes[row]) : keys->groups[row];
}

static inline size_t key_group_owner(uint16_t group, size_t worker_count) {
    return group * worker_count >> KEY_GROUP_BITS;
}
