/* The rows that a join keeps of its two sides, by key.
 *
 * Each distinct row is one record of its side's state table. The record's key is the encoded row,
 * which begins with the join key, and it lies in the join key's group. So adding or retracting a
 * row costs one look-up and one entry of a checkpoint, however many rows the key has. The lists
 * that tie a key's rows together are in memory only, and hold the rows that are. On disk the join
 * key is their owner (cold_state.h). */
#pragma once
#include "operators/join/join.h"
#include "runtime/state/state_table.h"

typedef struct JoinRow JoinRow;

/* One key's rows, in no order. It stays valid until join_store_sweep() finds it empty. */
typedef struct JoinBucket {
    JoinRow *first[SIDE_COUNT];
} JoinBucket;

/* The first member of an operator's record. */
struct JoinRow {
    JoinRow *next;
    JoinRow **link; /* What points to this row. NULL while it is in no list. */
    int64_t count;  /* Of equal rows. The operator keeps it. */
    uint32_t key_length;
};

/* One scope of each side's table. An operator with several scopes has a store for each. */
typedef struct JoinStore {
    StateScope *sides[SIDE_COUNT];
    HashTable buckets;
    LIST(JoinBucket *) maybe_empty;
} JoinStore;

/* For a StateCodec: the stored form of a JoinRow, which is two varints. */
void join_row_encode(void *context, const void *record, Buffer *value);
void join_row_decode(void *context, WireReader *value, void *record);

JoinStore join_store_new(StateScope *left, StateScope *right);
/* Accepts all zeroes. Does not touch the scopes. */
void join_store_free(JoinStore *store);
/* For ColdRules: lists rows that have come from disk. */
void join_store_adopt(JoinStore *store, Side side, void *const *rows, size_t count);

/* Where the rows of a batch are. Each array has one item per row. */
typedef struct JoinPlaces {
    JoinBucket **buckets;
    JoinRow **rows;
} JoinPlaces;

/* Gives each row's record, which counts as changed. A new one has the count 0 and is in no list.
 * Each must end up listed or removed. `keys` is from join_keys(). */
JoinPlaces join_store_upsert(JoinStore *store, Arena *arena, Side side, const Batch *batch,
                             const KeyBatch *keys, size_t key_count);
/* Gives each key's bucket, or NULL if it has none. */
JoinBucket **join_store_find(const JoinStore *store, Arena *arena, const KeyBatch *keys);
/* The same for the key of one row, which may be a scan's copy. */
const JoinBucket *join_store_bucket(const JoinStore *store, Side side, const JoinRow *row);
/* Makes the row one of those that the other side finds. Accepts one that is listed. */
void join_store_list(JoinBucket *bucket, Side side, JoinRow *row);
/* Accepts a row that is not listed. */
void join_store_unlist(JoinRow *row);
/* Unlists and frees the row. */
void join_store_remove(JoinStore *store, Side side, JoinRow *row);
/* Forgets the keys that have lost their last row. Call it once per step. */
void join_store_sweep(JoinStore *store);

/* All columns of a row or of a scan's copy, for rows_decode(). */
static inline Slice join_store_bytes(const JoinStore *store, Side side, const JoinRow *row) {
    return hash_table_key(state_scope_entries(store->sides[side]), row);
}

static inline Slice join_store_key(const JoinStore *store, Side side, const JoinRow *row) {
    return (Slice){join_store_bytes(store, side, row).data, row->key_length};
}
