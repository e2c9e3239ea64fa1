/* A hash table from encoded keys to records of one size, worked a batch at a time. A record is
 * aligned to 8 bytes, and stays where it is until it is removed. One thread at a time may use a
 * table. State tables are built on this; use it directly for what need not survive a crash. */
#pragma once
#include "runtime/base/pool.h"
#include "runtime/data/keys.h"

/* How many records ahead a loop over records has the CPU fetch one. */
#define PREFETCH_DISTANCE 8

/* What precedes each record. The key's bytes follow the record. */
typedef struct EntryHead {
    uint32_t hash;  /* The low half, to grow and remove without hashing again. */
    uint32_t index; /* In `records`. */
    uint32_t key_length;
    uint16_t key_group;
    uint16_t flags; /* For the table's user; 0 in a new entry. */
} EntryHead;

typedef struct HashTable {
    LIST(void *) records; /* In order of insertion, but for removals and swaps. Read freely. */
    size_t record_size;
    uint64_t *slots; /* A tag from the hash above a record's address, or 0. Linear probing. */
    size_t slot_mask;
    Pool entries;
} HashTable;

/* Allocates nothing yet. */
HashTable hash_table_new(size_t record_size);
void hash_table_free(HashTable *table);
/* Removes every entry, and keeps room for about as many. */
void hash_table_clear(HashTable *table);
/* Removes all but the first so many of `records`. */
void hash_table_truncate(HashTable *table, size_t count);
/* Makes room for so many entries in all, which saves growing step by step. */
void hash_table_reserve(HashTable *table, size_t entry_count);

/* Gives each key's record, which is zeroed if it is new. New ones are appended to `records`. */
void hash_table_upsert(HashTable *table, const KeyBatch *keys, void **records);
/* Gives each key's record, or NULL. */
void hash_table_find(const HashTable *table, const KeyBatch *keys, void **records);
/* The last of `records` takes the removed one's place. */
void hash_table_remove(HashTable *table, void *record);
/* Removes distinct records by calling `remove` on each, and fetches early what that will touch. */
typedef void (*RecordRemoval)(void *context, void *record);
void hash_table_remove_each(HashTable *table, void *const *records, size_t count,
                            RecordRemoval remove, void *context);
/* Swaps two places in `records`. */
void hash_table_swap(HashTable *table, size_t a, size_t b);

static inline size_t hash_table_bytes(const HashTable *table) {
    return table->entries.arena.held_bytes + table->records.capacity * sizeof(void *) +
           table->slot_mask * sizeof(uint64_t);
}

static inline EntryHead *record_head(const void *record) {
    return (EntryHead *)record - 1;
}

/* Stands for the hash of the record's key in any table, and gives the record's key group. */
static inline uint64_t record_hash(const void *record) {
    const EntryHead *head = record_head(record);
    return (uint64_t)head->key_group << (64 - KEY_GROUP_BITS) | head->hash;
}

static inline Slice hash_table_key(const HashTable *table, const void *record) {
    return (Slice){(const char *)record + table->record_size, record_head(record)->key_length};
}
