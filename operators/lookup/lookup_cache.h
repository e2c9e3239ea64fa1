/* The rows that a store holds for each key, kept as long as a LookupPolicy allows. Without a cache
 * it holds them for one batch, which still removes the batch's duplicate keys.
 *
 * For each batch call lookup_cache_probe(), then lookup_cache_fill() if a key is missing, then read
 * the entries and `store`, then call lookup_cache_trim(). One thread at a time may use a cache. */
#pragma once
#include "operators/lookup/row_store.h"
#include "runtime/data/hash_table.h"
#include "runtime/data/timed_items.h"
#include "runtime/io/lookup.h"

typedef struct CacheEntry {
    uint32_t first_row; /* In the store. ROW_STORE_NULL_ROW if the key has no rows. */
    uint32_t row_count;
    uint64_t last_use; /* The cache's `use_count` then; 0 once the entry is removed. */
    int64_t expires_at_ms;
    int64_t write_expires_at_ms; /* No access moves `expires_at_ms` past this. */
} CacheEntry;

typedef struct LookupCache {
    LookupPolicy policy;
    HashTable entries;
    RowStore store;
    uint64_t use_count;
    /* The entries when they were last sorted, by their negated `last_use`, so the oldest last. One
     * that has been used since is passed over, so a hit has no list to keep in order. */
    LIST(TimedItem) victims;
    LIST(CacheEntry *) unkept; /* Entries that serve this batch only. */
    size_t key_bytes;
    size_t most_bytes;
    size_t sweep_at_bytes;
    bool was_short_of_memory; /* It has evicted keys that the policy would have kept. */
} LookupCache;

typedef struct CacheProbe {
    CacheEntry **entries; /* One per key of the batch. */
    /* Where in the batch each key to fetch first occurs. Until the fill, it has no rows. */
    uint32_t *missing;
    size_t missing_count;
} CacheProbe;

/* Between batches it holds less than `most_bytes`, and while it compacts up to three times that. */
LookupCache lookup_cache_new(LookupPolicy policy, size_t most_bytes, const Type *row);
/* Accepts a cache that is all zeroes. */
void lookup_cache_free(LookupCache *cache);

/* `now_ms` never goes back. */
CacheProbe lookup_cache_probe(LookupCache *cache, Arena *arena, const KeyBatch *keys,
                              int64_t now_ms);
/* Stores the answer for the missing keys. Key i is record i of `found`, whose rows may come in any
 * order. A key with a bad record is not kept, so that a repair shows at once. */
void lookup_cache_fill(LookupCache *cache, Arena *arena, const CacheProbe *probe,
                       const Decoded *found);
/* Has a missing key's entry removed at the end of the batch. Call it once per entry at most. */
void lookup_cache_discard(LookupCache *cache, CacheEntry *entry);
/* Ends the batch: evicts, and frees the rows of entries that are gone. */
void lookup_cache_trim(LookupCache *cache, Arena *arena, int64_t now_ms);
