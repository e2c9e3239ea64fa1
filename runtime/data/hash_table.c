#include "runtime/data/hash_table.h"

#define ADDRESS_BITS 48
#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
#define FEWEST_SLOTS 8
/* Below this the table is in the CPU's cache, and prefetching only costs. */
#define PREFETCH_FROM_SLOTS 4096
#define SLOT_PREFETCH_DISTANCE 12
#define PREFETCH_GROUP ((size_t)32)
/* Nearly every key is within so many slots of its own. */
#define LIKELY_SLOTS 3

/* Mixed, so that keys whose hashes agree in the bits that pick the slot still differ here. */
static uint64_t tag_of(uint32_t hash) {
    return (uint64_t)((hash * UINT32_C(0x9e3779b1)) >> 16) << ADDRESS_BITS;
}

static void *slot_record(uint64_t slot) {
    return (void *)(uintptr_t)(slot & ADDRESS_MASK); // NOLINT(performance-no-int-to-ptr)
}

HashTable hash_table_new(size_t record_size) {
    return (HashTable){.record_size = (record_size + 7) & ~(size_t)7};
}

void hash_table_free(HashTable *table) {
    free(table->records.items);
    free(table->slots);
    pool_free(&table->entries);
    *table = hash_table_new(table->record_size);
}

void hash_table_clear(HashTable *table) {
    /* Wiping a table that once was large must not cost more than filling it did. */
    if (table->slots == NULL || table->slot_mask > table->records.count * 64 + KIB) {
        hash_table_free(table);
        return;
    }
    memset(table->slots, 0, (table->slot_mask + 1) * sizeof(uint64_t));
    table->records.count = 0;
    pool_reset(&table->entries);
}

static void rehash(HashTable *table, size_t slot_count) {
    free(table->slots);
    uint64_t *slots = MEMORY_NEW(uint64_t, slot_count);
    const size_t mask = slot_count - 1;
    void *const *records = table->records.items;
    for (size_t i = 0; i < table->records.count; i++) {
        if (i + (size_t)3 * SLOT_PREFETCH_DISTANCE < table->records.count) {
            __builtin_prefetch(record_head(records[i + (size_t)3 * SLOT_PREFETCH_DISTANCE]));
            __builtin_prefetch(
                &slots[record_head(records[i + SLOT_PREFETCH_DISTANCE])->hash & mask]);
        }
        const uint32_t hash = record_head(records[i])->hash;
        size_t at = hash & mask;
        while (slots[at] != 0) {
            at = (at + 1) & mask;
        }
        slots[at] = tag_of(hash) | (uintptr_t)records[i];
    }
    table->slots = slots;
    table->slot_mask = mask;
}

static void grow(HashTable *table) {
    const size_t old_count = table->slots == NULL ? 0 : table->slot_mask + 1;
    /* Small tables grow faster, since there rehashing costs more than room does. */
    rehash(table, MAX(FEWEST_SLOTS, old_count * (old_count < 64 * KIB ? 4 : 2)));
}

void hash_table_reserve(HashTable *table, size_t entry_count) {
    size_t slot_count = FEWEST_SLOTS;
    while (slot_count <= entry_count * 2) {
        slot_count *= 2;
    }
    if (slot_count > table->slot_mask + 1) {
        rehash(table, slot_count);
    }
}

static size_t entry_size(const HashTable *table, size_t key_length) {
    return sizeof(EntryHead) + table->record_size + key_length;
}

ALWAYS_INLINE void *add_entry(HashTable *table, const KeyBatch *keys, size_t row) {
    const Slice key = keys->keys[row];
    EntryHead *head = pool_take(&table->entries, entry_size(table, key.length));
    *head = (EntryHead){.hash = (uint32_t)keys->hashes[row],
                        .index = (uint32_t)table->records.count,
                        .key_length = (uint32_t)key.length,
                        .key_group = keys_group(keys, row)};
    char *record = (char *)(head + 1);
    if (table->record_size == 8) {
        memset(record, 0, 8);
    } else if (table->record_size > 0) {
        memset(record, 0, table->record_size);
    }
    bytes_copy(record + table->record_size, key.data, key.length);
    LIST_PUSH(&table->records, record);
    return record;
}

/* The slot that holds the key, or else the free one where it belongs. */
ALWAYS_INLINE uint64_t *probe(const HashTable *table, Slice key, uint32_t hash) {
    const uint64_t tag = tag_of(hash);
    for (size_t at = hash & table->slot_mask;; at = (at + 1) & table->slot_mask) {
        const uint64_t slot = table->slots[at];
        if (slot == 0 || ((slot & ~ADDRESS_MASK) == tag &&
                          slice_equal(hash_table_key(table, slot_record(slot)), key))) {
            return &table->slots[at];
        }
    }
}

ALWAYS_INLINE void prefetch_slots(const HashTable *table, const KeyBatch *keys, size_t first) {
    for (size_t row = first; row < MIN(first + PREFETCH_GROUP, keys->count); row++) {
        __builtin_prefetch(&table->slots[keys->hashes[row] & table->slot_mask]);
        __builtin_prefetch(
            &table->slots[(keys->hashes[row] + LIKELY_SLOTS - 1) & table->slot_mask]);
    }
}

/* Without a branch, since whether a key is there cannot be foreseen. */
ALWAYS_INLINE void prefetch_entries(const HashTable *table, const KeyBatch *keys, size_t first) {
    for (size_t row = first; row < MIN(first + PREFETCH_GROUP, keys->count); row++) {
        const uint32_t hash = (uint32_t)keys->hashes[row];
        const uint64_t tag = tag_of(hash);
        uint64_t found = (uintptr_t)table->slots;
        for (size_t step = LIKELY_SLOTS; step-- > 0;) {
            const uint64_t slot = table->slots[(hash + step) & table->slot_mask];
            found ^= (found ^ slot) & -(uint64_t)(((slot & ~ADDRESS_MASK) == tag) & (slot != 0));
        }
        const char *key = (const char *)slot_record(found) + table->record_size;
        __builtin_prefetch(record_head(slot_record(found)));
        __builtin_prefetch(key);
        __builtin_prefetch(key + keys->keys[row].length);
    }
}

/* Fetches the slots of the next group of rows but one, and the entries of the next. */
ALWAYS_INLINE void prefetch(const HashTable *table, const KeyBatch *keys, size_t row) {
    if (row % PREFETCH_GROUP != 0 || table->slot_mask < PREFETCH_FROM_SLOTS) {
        return;
    }
    if (row == 0) {
        prefetch_slots(table, keys, 0);
        prefetch_slots(table, keys, PREFETCH_GROUP);
        prefetch_entries(table, keys, 0);
    }
    prefetch_slots(table, keys, row + 2 * PREFETCH_GROUP);
    prefetch_entries(table, keys, row + PREFETCH_GROUP);
}

void hash_table_upsert(HashTable *table, const KeyBatch *keys, void **records) {
    for (size_t row = 0; row < keys->count; row++) {
        if (UNLIKELY(table->records.count * 2 >= table->slot_mask)) {
            grow(table);
        }
        prefetch(table, keys, row);
        const uint32_t hash = (uint32_t)keys->hashes[row];
        uint64_t *slot = probe(table, keys->keys[row], hash);
        if (*slot == 0) {
            *slot = tag_of(hash) | (uintptr_t)add_entry(table, keys, row);
        }
        records[row] = slot_record(*slot);
    }
}

void hash_table_find(const HashTable *table, const KeyBatch *keys, void **records) {
    for (size_t row = 0; row < keys->count; row++) {
        prefetch(table, keys, row);
        records[row] =
            table->slots == NULL
                ? NULL
                : slot_record(*probe(table, keys->keys[row], (uint32_t)keys->hashes[row]));
    }
}

void hash_table_swap(HashTable *table, size_t a, size_t b) {
    void *record_a = table->records.items[a];
    void *record_b = table->records.items[b];
    table->records.items[a] = record_b;
    table->records.items[b] = record_a;
    record_head(record_a)->index = (uint32_t)b;
    record_head(record_b)->index = (uint32_t)a;
}

/* Moves later entries of the run back, so that probing needs no tombstones. */
static void close_gap(HashTable *table, size_t gap) {
    const size_t mask = table->slot_mask;
    for (size_t at = (gap + 1) & mask; table->slots[at] != 0; at = (at + 1) & mask) {
        const size_t home = record_head(slot_record(table->slots[at]))->hash & mask;
        if (((at - home) & mask) >= ((at - gap) & mask)) {
            table->slots[gap] = table->slots[at];
            gap = at;
        }
    }
    table->slots[gap] = 0;
}

void hash_table_remove(HashTable *table, void *record) {
    EntryHead *head = record_head(record);
    size_t at = head->hash & table->slot_mask;
    while (slot_record(table->slots[at]) != record) {
        at = (at + 1) & table->slot_mask;
    }
    close_gap(table, at);
    hash_table_swap(table, head->index, table->records.count - 1);
    table->records.count--;
    pool_give_back(&table->entries, head, entry_size(table, head->key_length));
}

void hash_table_truncate(HashTable *table, size_t count) {
    if (count == 0) {
        hash_table_clear(table);
    }
    while (table->records.count > count) {
        hash_table_remove(table, table->records.items[table->records.count - 1]);
    }
}

/* In three stages: the entry's head, what that leads to, and the entry that may close the gap. */
ALWAYS_INLINE void prefetch_removals(const HashTable *table, void *const *records, size_t count) {
    const size_t distance = SLOT_PREFETCH_DISTANCE / 2;
    if (count > 3 * distance) {
        __builtin_prefetch(record_head(records[3 * distance]));
    }
    if (count > 2 * distance) {
        const EntryHead *head = record_head(records[2 * distance]);
        __builtin_prefetch(&table->slots[head->hash & table->slot_mask]);
        __builtin_prefetch(&table->records.items[head->index]);
        __builtin_prefetch(record_head(table->records.items[table->records.count - 2 * distance]));
    }
    for (size_t step = 1; count > distance && step <= 2; step++) {
        const size_t at = (record_head(records[distance])->hash + step) & table->slot_mask;
        if (table->slots[at] == 0) {
            break;
        }
        __builtin_prefetch(record_head(slot_record(table->slots[at])));
    }
}

void hash_table_remove_each(HashTable *table, void *const *records, size_t count,
                            RecordRemoval remove, void *context) {
    for (size_t i = 0; i < count; i++) {
        if (table->slot_mask >= PREFETCH_FROM_SLOTS) {
            prefetch_removals(table, records + i, count - i);
        }
        remove(context, records[i]);
    }
}
