#include "operators/lookup/lookup_cache.h"

#include "runtime/base/clock.h"

#define FIRST_SWEEP_BYTES (64 * KIB)
/* With its slots in the table, and its places in the lists of records and of victims. */
#define ENTRY_BYTES \
    (sizeof(EntryHead) + sizeof(CacheEntry) + 3 * sizeof(void *) + sizeof(TimedItem))

LookupCache lookup_cache_new(LookupPolicy policy, size_t most_bytes, const Type *row) {
    return (LookupCache){.policy = policy,
                         .entries = hash_table_new(sizeof(CacheEntry)),
                         .store = row_store_new(row),
                         .most_bytes = most_bytes,
                         .sweep_at_bytes = MIN(FIRST_SWEEP_BYTES, most_bytes)};
}

void lookup_cache_free(LookupCache *cache) {
    hash_table_free(&cache->entries);
    row_store_free(&cache->store);
    free(cache->victims.items);
    free(cache->unkept.items);
    *cache = (LookupCache){0};
}

static int64_t expiry(int64_t now_ms, int64_t lifetime_ms) {
    int64_t at_ms = 0;
    return lifetime_ms == 0 || __builtin_add_overflow(now_ms, lifetime_ms, &at_ms) ? TIME_NEVER
                                                                                   : at_ms;
}

CacheProbe lookup_cache_probe(LookupCache *cache, Arena *arena, const KeyBatch *keys,
                              int64_t now_ms) {
    const size_t key_count = keys->count;
    void **records = ARENA_ARRAY(arena, void *, key_count);
    hash_table_upsert(&cache->entries, keys, records);

    CacheProbe probe = {.entries = ARENA_ARRAY(arena, CacheEntry *, key_count),
                        .missing = ARENA_ARRAY(arena, uint32_t, key_count)};
    const int64_t write_expires_at_ms = expiry(now_ms, cache->policy.expire_after_write_ms);
    const int64_t access_expires_at_ms = expiry(now_ms, cache->policy.expire_after_access_ms);
    uint64_t use = cache->use_count;
    for (size_t row = 0; row < key_count; row++) {
        CacheEntry *entry = records[row];
        /* A new entry is zeroed, and so has expired. Renewing it makes its duplicates hits. */
        if (UNLIKELY(entry->expires_at_ms <= now_ms)) {
            cache->key_bytes += entry->last_use == 0 ? record_head(entry)->key_length : 0;
            *entry = (CacheEntry){.first_row = ROW_STORE_NULL_ROW,
                                  .write_expires_at_ms = write_expires_at_ms};
            probe.missing[probe.missing_count++] = (uint32_t)row;
        }
        entry->expires_at_ms = MIN(entry->write_expires_at_ms, access_expires_at_ms);
        entry->last_use = ++use;
        probe.entries[row] = entry;
    }
    cache->use_count = use;
    return probe;
}

void lookup_cache_discard(LookupCache *cache, CacheEntry *entry) {
    LIST_PUSH(&cache->unkept, entry);
}

static CacheEntry *missing_entry(const CacheProbe *probe, size_t key) {
    return probe->entries[probe->missing[key]];
}

/* A counting sort by key, which keeps the order of each key's rows. */
static void store_rows(LookupCache *cache, Arena *arena, const CacheProbe *probe,
                       const Batch *found) {
    for (size_t row = 0; row < found->row_count; row++) {
        missing_entry(probe, origin_record(&found->origin, row))->row_count++;
    }
    uint32_t *places = ARENA_ARRAY(arena, uint32_t, probe->missing_count);
    uint32_t place = 0;
    for (size_t key = 0; key < probe->missing_count; key++) {
        CacheEntry *entry = missing_entry(probe, key);
        if (entry->row_count > 0) {
            entry->first_row = (uint32_t)cache->store.row_count + place;
        }
        places[key] = place;
        place += entry->row_count;
    }
    uint32_t *sorted = ARENA_ARRAY(arena, uint32_t, found->row_count);
    for (size_t row = 0; row < found->row_count; row++) {
        sorted[places[origin_record(&found->origin, row)]++] = (uint32_t)row;
    }
    row_store_append(&cache->store, arena, found->columns, sorted, found->row_count);
}

void lookup_cache_fill(LookupCache *cache, Arena *arena, const CacheProbe *probe,
                       const Decoded *found) {
    if (found->batch.row_count > 0) {
        store_rows(cache, arena, probe, &found->batch);
    }
    uint8_t *is_bad = arena_zeroed(arena, probe->missing_count);
    for (size_t i = 0; i < found->bad.count; i++) {
        is_bad[found->bad.items[i].record] = true;
    }
    for (size_t key = 0; key < probe->missing_count; key++) {
        CacheEntry *entry = missing_entry(probe, key);
        if (is_bad[key] || (entry->row_count == 0 && !cache->policy.caches_missing_keys)) {
            lookup_cache_discard(cache, entry);
        }
    }
}

static void remove_entry(void *context, void *entry) {
    LookupCache *cache = context;
    cache->key_bytes -= record_head(entry)->key_length;
    /* `victims` may still point here. That is safe: the table reuses the room for entries only. */
    ((CacheEntry *)entry)->last_use = 0;
    hash_table_remove(&cache->entries, entry);
}

/* Every entry is evicted or used again before the next sort, which spreads the cost of this one. */
static void sort_victims(LookupCache *cache) {
    const size_t count = cache->entries.records.count;
    for (size_t i = 0; i < count; i++) {
        CacheEntry *entry = cache->entries.records.items[i];
        LIST_PUSH(&cache->victims, (TimedItem){-(int64_t)entry->last_use, entry});
    }
    TimedItem *spare = MEMORY_NEW(TimedItem, count);
    timed_items_sort(cache->victims.items, spare, count);
    free(spare);
}

static void evict(LookupCache *cache, Arena *arena, size_t most_entries) {
    while (cache->entries.records.count > most_entries) {
        if (cache->victims.count == 0) {
            sort_victims(cache);
        }
        const size_t excess = cache->entries.records.count - most_entries;
        void **chosen = ARENA_ARRAY(arena, void *, excess);
        size_t count = 0;
        while (count < excess && cache->victims.count > 0) {
            const TimedItem victim = cache->victims.items[--cache->victims.count];
            chosen[count] = victim.item;
            count += ((const CacheEntry *)victim.item)->last_use == (uint64_t)-victim.time;
        }
        hash_table_remove_each(&cache->entries, chosen, count, remove_entry, cache);
    }
}

static void remove_expired(LookupCache *cache, int64_t now_ms) {
    for (size_t i = cache->entries.records.count; i-- > 0;) {
        CacheEntry *entry = cache->entries.records.items[i];
        if (entry->expires_at_ms <= now_ms) {
            remove_entry(cache, entry);
        }
    }
}

/* Moves the rows that entries refer to into a new store. */
static void compact(LookupCache *cache) {
    Arena scratch = {0};
    RowStore store = row_store_new(cache->store.row);
    uint32_t *live = ARENA_ARRAY(&scratch, uint32_t, cache->store.row_count);
    uint32_t live_count = 0;
    for (size_t i = 0; i < cache->entries.records.count; i++) {
        CacheEntry *entry = cache->entries.records.items[i];
        for (uint32_t row = 0; row < entry->row_count; row++) {
            live[live_count + row] = entry->first_row + row;
        }
        if (entry->row_count > 0) {
            entry->first_row = (uint32_t)store.row_count + live_count;
        }
        live_count += entry->row_count;
    }
    row_store_append(&store, &scratch, cache->store.columns, live, live_count);
    arena_free(&scratch);
    row_store_free(&cache->store);
    cache->store = store;
}

/* A row counts even if it has no columns, so that row numbers stay small. */
static size_t used_bytes(const LookupCache *cache) {
    return cache->store.used_bytes + cache->store.row_count + cache->key_bytes +
           cache->entries.records.count * ENTRY_BYTES;
}

/* Leaves at least a quarter of the room free, so that sweeps stay rare. */
static void sweep(LookupCache *cache, Arena *arena, int64_t now_ms) {
    remove_expired(cache, now_ms);
    compact(cache);
    while (cache->entries.records.count > 0 && used_bytes(cache) > cache->most_bytes / 4 * 3) {
        const double kept_share = (double)cache->most_bytes / 2 / (double)used_bytes(cache);
        evict(cache, arena, (size_t)(kept_share * (double)cache->entries.records.count));
        compact(cache);
        cache->was_short_of_memory = true;
    }
    cache->sweep_at_bytes = MIN(2 * used_bytes(cache) + FIRST_SWEEP_BYTES, cache->most_bytes);
}

void lookup_cache_trim(LookupCache *cache, Arena *arena, int64_t now_ms) {
    if (cache->policy.cache_max_rows == 0) {
        hash_table_clear(&cache->entries);
        cache->key_bytes = 0;
    } else {
        for (size_t i = 0; i < cache->unkept.count; i++) {
            remove_entry(cache, cache->unkept.items[i]);
        }
        evict(cache, arena, (size_t)cache->policy.cache_max_rows);
    }
    cache->unkept.count = 0;
    /* Sweeping whenever the size has doubled costs a constant per byte stored. */
    if (used_bytes(cache) >= cache->sweep_at_bytes) {
        sweep(cache, arena, now_ms);
    }
}
