#include "connectors/outbox/gathering.h"

#include "connectors/outbox/entry.h"
#include "runtime/data/hash_table.h"

#include <pthread.h>

typedef struct Held {
    Slice key;
    char *value;
    uint32_t length;
    uint32_t room; /* A later value that fits takes the place of the earlier. */
    bool is_deletion;
} Held;

struct Gathering {
    bool is_keyed;
    bool sorts_by_key;
    pthread_mutex_t mutex; /* Guards the rest. */
    uint64_t checkpoint;
    LIST(Held) items; /* In the order in which their keys first came. */
    HashTable places; /* From a key to its place in `items`, counted from 1. */
    Arena bytes;
};

Gathering *gathering_create(bool is_keyed, bool sorts_by_key) {
    Gathering *gathering = MEMORY_NEW(Gathering, 1);
    *gathering = (Gathering){is_keyed, sorts_by_key, PTHREAD_MUTEX_INITIALIZER,
                             .places = hash_table_new(sizeof(size_t))};
    return gathering;
}

/* Its memory goes too, since it counts as full by what it holds. */
static void empty(Gathering *gathering) {
    free(gathering->items.items);
    memset(&gathering->items, 0, sizeof(gathering->items));
    hash_table_free(&gathering->places);
    gathering->places = hash_table_new(sizeof(size_t));
    arena_free(&gathering->bytes);
}

void gathering_destroy(Gathering *gathering) {
    empty(gathering);
    free(gathering);
}

static void set_value(Gathering *gathering, Held *held, const StoreItem *item) {
    if (held->value == NULL || item->value.length > held->room) {
        held->value = arena_bytes(&gathering->bytes, item->value.length);
        held->room = (uint32_t)item->value.length;
    }
    bytes_copy(held->value, item->value.data, item->value.length);
    held->length = (uint32_t)item->value.length;
    held->is_deletion = item->is_deletion;
}

static void add_keyed(Gathering *gathering, Arena *scratch, const KeyBatch *keys,
                      const StoreItem *items) {
    void **records = ARENA_ARRAY(scratch, void *, keys->count);
    hash_table_upsert(&gathering->places, keys, records);
    for (size_t i = 0; i < keys->count; i++) {
        size_t *place = records[i];
        if (*place == 0) {
            LIST_PUSH(&gathering->items, (Held){hash_table_key(&gathering->places, place)});
            *place = gathering->items.count;
        }
        set_value(gathering, &gathering->items.items[*place - 1], &items[i]);
    }
}

static void add_appended(Gathering *gathering, const StoreItem *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Held held = {arena_slice(&gathering->bytes, items[i].key)};
        set_value(gathering, &held, &items[i]);
        LIST_PUSH(&gathering->items, held);
    }
}

static KeyBatch keys_of_items(Arena *scratch, const StoreItem *items, size_t count) {
    Slice *keys = ARENA_ARRAY(scratch, Slice, count);
    for (size_t i = 0; i < count; i++) {
        keys[i] = items[i].key;
    }
    return keys_of_slices(scratch, keys, count);
}

void gathering_add(Gathering *gathering, Arena *scratch, const StoreItem *items, size_t count,
                   uint64_t checkpoint) {
    const KeyBatch keys = keys_of_items(scratch, items, gathering->is_keyed ? count : 0);
    pthread_mutex_lock(&gathering->mutex);
    gathering->checkpoint = checkpoint;
    if (gathering->is_keyed) {
        add_keyed(gathering, scratch, &keys, items);
    } else {
        add_appended(gathering, items, count);
    }
    pthread_mutex_unlock(&gathering->mutex);
}

size_t gathering_bytes(Gathering *gathering) {
    pthread_mutex_lock(&gathering->mutex);
    const size_t bytes = gathering->bytes.held_bytes + gathering->items.capacity * sizeof(Held) +
                         hash_table_bytes(&gathering->places);
    pthread_mutex_unlock(&gathering->mutex);
    return bytes;
}

/* They point into one array, so equal keys stay in the order in which they came. */
static int compare_keys(const void *a, const void *b) {
    const Held *first = *(const Held *const *)a;
    const Held *second = *(const Held *const *)b;
    const int order = slice_compare(first->key, second->key);
    return order != 0 ? order : ORDER_OF(first, second);
}

/* Deletions go first. A store may take two keys for the same, as one that ignores case does, and
 * then the row that is left must be the live one. */
static void write_items(const Gathering *gathering, Buffer *entry) {
    const size_t count = gathering->items.count;
    const Held **order = MEMORY_NEW(const Held *, count);
    for (size_t i = 0; i < count; i++) {
        order[i] = &gathering->items.items[i];
    }
    if (gathering->sorts_by_key) {
        qsort(order, count, sizeof(*order), compare_keys);
    }
    for (int is_deletion = 1; is_deletion >= 0; is_deletion--) {
        for (size_t i = 0; i < count; i++) {
            const Held *held = order[i];
            if (held->is_deletion == is_deletion) {
                entry_write_item(entry, held->key, (Slice){held->value, held->length}, is_deletion);
            }
        }
    }
    free(order);
}

void gathering_write_entry(Gathering *gathering, Slice layout, Buffer *entry) {
    pthread_mutex_lock(&gathering->mutex);
    if (gathering->items.count > 0) {
        entry_write_head(entry, gathering->checkpoint, layout);
        write_items(gathering, entry);
        empty(gathering);
    }
    pthread_mutex_unlock(&gathering->mutex);
}
