#include "operators/join/join_store.h"

#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"

/* The bucket is in `maybe_empty`. */
#define BUCKET_IS_NOTED 1

void join_row_encode(void *context, const void *record, Buffer *value) {
    const JoinRow *row = record;
    wire_put_varint(value, row->key_length);
    wire_put_signed(value, row->count);
}

void join_row_decode(void *context, WireReader *value, void *record) {
    JoinRow *row = record;
    row->key_length = (uint32_t)wire_get_varint(value);
    row->count = wire_get_signed(value);
    value->failed |= row->key_length > record_head(record)->key_length;
}

static JoinBucket *bucket_of(JoinStore *store, Side side, const JoinRow *row) {
    const Slice key = join_store_key(store, side, row);
    const uint64_t hash = hash_bytes(key);
    void *bucket = NULL;
    hash_table_upsert(&store->buckets, &(KeyBatch){1, &key, &hash}, &bucket);
    return bucket;
}

JoinStore join_store_new(StateScope *left, StateScope *right) {
    return (JoinStore){.sides = {left, right}, .buckets = hash_table_new(sizeof(JoinBucket))};
}

void join_store_adopt(JoinStore *store, Side side, void *const *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        join_store_list(bucket_of(store, side, rows[i]), side, rows[i]);
    }
}

void join_store_free(JoinStore *store) {
    hash_table_free(&store->buckets);
    free(store->maybe_empty.items);
    *store = (JoinStore){0};
}

JoinPlaces join_store_upsert(JoinStore *store, Arena *arena, Side side, const Batch *batch,
                             const KeyBatch *keys, size_t key_count) {
    const size_t count = batch->row_count;
    KeyBatch rows = *keys;
    if (batch->column_count > key_count) {
        const Slice *bytes = rows_pack(arena, keys->keys, batch->columns + key_count,
                                       batch->column_count - key_count, count);
        uint16_t *groups = ARENA_ARRAY(arena, uint16_t, count);
        for (size_t row = 0; row < count; row++) {
            groups[row] = keys_group(keys, row);
        }
        rows = keys_of_slices(arena, bytes, count);
        rows.groups = groups;
    }
    const JoinPlaces places = {ARENA_ARRAY(arena, JoinBucket *, count),
                               ARENA_ARRAY(arena, JoinRow *, count)};
    hash_table_upsert(&store->buckets, keys, (void **)places.buckets);
    state_upsert(store->sides[side], &rows, (void **)places.rows);
    for (size_t row = 0; row < count; row++) {
        places.rows[row]->key_length = (uint32_t)keys->keys[row].length;
    }
    return places;
}

JoinBucket **join_store_find(const JoinStore *store, Arena *arena, const KeyBatch *keys) {
    JoinBucket **buckets = ARENA_ARRAY(arena, JoinBucket *, keys->count);
    hash_table_find(&store->buckets, keys, (void **)buckets);
    return buckets;
}

const JoinBucket *join_store_bucket(const JoinStore *store, Side side, const JoinRow *row) {
    const Slice key = join_store_key(store, side, row);
    const uint64_t hash = hash_bytes(key);
    void *bucket = NULL;
    hash_table_find(&store->buckets, &(KeyBatch){1, &key, &hash}, &bucket);
    return bucket;
}

void join_store_list(JoinBucket *bucket, Side side, JoinRow *row) {
    if (row->link != NULL) {
        return;
    }
    row->link = &bucket->first[side];
    row->next = *row->link;
    *row->link = row;
    if (row->next != NULL) {
        row->next->link = &row->next;
    }
}

void join_store_unlist(JoinRow *row) {
    if (row->link == NULL) {
        return;
    }
    *row->link = row->next;
    if (row->next != NULL) {
        row->next->link = row->link;
    }
    row->link = NULL;
    row->next = NULL;
}

void join_store_remove(JoinStore *store, Side side, JoinRow *row) {
    /* A row that has a successor is not its key's last. */
    if (row->next == NULL) {
        JoinBucket *bucket = bucket_of(store, side, row);
        if (!(record_head(bucket)->flags & BUCKET_IS_NOTED)) {
            record_head(bucket)->flags |= BUCKET_IS_NOTED;
            LIST_PUSH(&store->maybe_empty, bucket);
        }
    }
    join_store_unlist(row);
    state_remove(store->sides[side], row);
}

void join_store_sweep(JoinStore *store) {
    for (size_t i = 0; i < store->maybe_empty.count; i++) {
        JoinBucket *bucket = store->maybe_empty.items[i];
        record_head(bucket)->flags = 0;
        if (bucket->first[SIDE_LEFT] == NULL && bucket->first[SIDE_RIGHT] == NULL) {
            hash_table_remove(&store->buckets, bucket);
        }
    }
    store->maybe_empty.count = 0;
}
