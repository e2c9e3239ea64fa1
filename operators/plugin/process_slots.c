#include "operators/plugin/process_slots.h"

#include "operators/plugin/stored_form.h"

#include <endian.h>

typedef enum Shelf {
    SHELF_MAP,
    SHELF_LIST,
} Shelf;

/* The slot and the shelf. */
#define PREFIX_BYTES 2

typedef struct Entry {
    char *bytes;
    size_t length;
    uint32_t version; /* It is migrated on being adopted, since that takes its key. */
} Entry;

/* `value` may be the entry's own. */
static void entry_set(const Slots *slots, Entry *entry, Slice value) {
    entry->version = slots->instance->plugin->function->state_version;
    if (entry->bytes != NULL && entry->length == value.length) {
        memmove(entry->bytes, value.data, value.length);
        return;
    }
    char *bytes = aligned_copy(value);
    free(entry->bytes);
    entry->bytes = bytes;
    entry->length = value.length;
}

static Slice entry_value(const Entry *entry) {
    return entry == NULL ? (Slice){0} : (Slice){entry->bytes, entry->length};
}

static void encode_entry(void *context, const void *record, Buffer *value) {
    const Entry *entry = record;
    stored_piece_write((StoredPiece){entry->version, entry_value(entry)}, value);
}

static void decode_entry(void *context, WireReader *value, void *record) {
    const Slots *slots = context;
    Entry *entry = record;
    const StoredPiece piece = stored_piece_read(slots->instance, value);
    entry_set(slots, entry, piece.bytes);
    entry->version = piece.version;
}

static void release_entry(void *context, void *record) {
    free(((Entry *)record)->bytes);
}

static void migrate_entries(void *context, StateScope *scope, void *const *records, size_t count) {
    Slots *slots = context;
    for (size_t i = 0; i < count; i++) {
        Entry *entry = records[i];
        const Slice key = ordered_map_key(&slots->maps, entry);
        if (entry->version == slots->instance->plugin->function->state_version ||
            key.length < PREFIX_BYTES) {
            continue;
        }
        const Slice map_key = key.data[1] == SHELF_MAP ? slice_skip(key, PREFIX_BYTES) : SLICE("");
        Buffer migrated = {0};
        const StoredPiece old = {entry->version, entry_value(entry)};
        entry_set(
            slots, entry,
            stored_piece_migrate(slots->instance, old, (uint8_t)key.data[0], map_key, &migrated));
        buffer_free(&migrated);
    }
}

/* By their bytes. Most keys are too short for slice_compare() to do without a library call. */
static int order_entries(const void *context, Slice a, Slice b) {
    const size_t shared = MIN(a.length, b.length);
    if (shared >= sizeof(uint64_t)) {
        return slice_compare(a, b);
    }
    for (size_t at = 0; at < shared; at++) {
        if (a.data[at] != b.data[at]) {
            return (uint8_t)a.data[at] - (uint8_t)b.data[at];
        }
    }
    return ORDER_OF(a.length, b.length);
}

void slots_open(Slots *slots, Operator *owner, const PluginInstance *instance) {
    slots->instance = instance;
    ordered_maps_init(&slots->maps,
                      (StateCodec){sizeof(Entry), encode_entry, decode_entry, release_entry},
                      order_entries, NULL);
    slots->maps.table = operator_open_table(owner, SLOTS_TABLE, &slots->maps.codec, slots);
    ordered_maps_allow_cold(&slots->maps, (ColdRules){slots, migrate_entries});
}

void slots_close(Slots *slots) {
    ordered_maps_free(&slots->maps);
    buffer_free(&slots->key);
}

SlotPlace slots_place(KeyedCall *call, size_t row, uint8_t slot) {
    if (call->maps == NULL) {
        call->maps = ordered_maps_open(&call->slots->maps, call->arena, &call->keys);
    }
    return (SlotPlace){call->slots, call->maps[row], slot};
}

/* Valid until the next is made. */
static Slice entry_key(SlotPlace place, Shelf shelf, Slice rest) {
    Buffer *key = &place.slots->key;
    key->length = 0;
    buffer_append_char(key, (char)place.slot);
    buffer_append_char(key, (char)shelf);
    buffer_append_slice(key, rest);
    return buffer_slice(key);
}

static Slice key_of(SlotPlace place, const Entry *entry) {
    return ordered_map_key(&place.slots->maps, entry);
}

static MapNeighbours around(SlotPlace place, Slice key) {
    return ordered_map_around(&place.slots->maps, place.map, key);
}

static Entry *find_entry(SlotPlace place, Slice key) {
    return ordered_map_find(&place.slots->maps, place.map, key);
}

/* The entry, if there is one and it lies on this shelf. */
static Entry *on_shelf(SlotPlace place, Shelf shelf, Entry *entry) {
    const char prefix[PREFIX_BYTES] = {(char)place.slot, (char)shelf};
    return entry != NULL && slice_starts_with(key_of(place, entry), (Slice){prefix, PREFIX_BYTES})
               ? entry
               : NULL;
}

static Entry *first_on_shelf(SlotPlace place, Shelf shelf) {
    const MapNeighbours found = around(place, entry_key(place, shelf, SLICE("")));
    Entry *keyless = on_shelf(place, shelf, found.at_or_before);
    return keyless != NULL ? keyless : on_shelf(place, shelf, found.after);
}

Slice slot_map_get(SlotPlace place, Slice key) {
    return entry_value(find_entry(place, entry_key(place, SHELF_MAP, key)));
}

void slot_map_put(SlotPlace place, Slice key, Slice value) {
    entry_set(place.slots,
              ordered_map_upsert(&place.slots->maps, place.map, entry_key(place, SHELF_MAP, key)),
              value);
}

void slot_map_remove(SlotPlace place, Slice key) {
    Entry *entry = find_entry(place, entry_key(place, SHELF_MAP, key));
    if (entry != NULL) {
        ordered_map_remove(&place.slots->maps, entry);
    }
}

bool slot_map_next(SlotPlace place, Slice *key, Slice *value) {
    const Entry *entry =
        key->data == NULL
            ? first_on_shelf(place, SHELF_MAP)
            : on_shelf(place, SHELF_MAP, around(place, entry_key(place, SHELF_MAP, *key)).after);
    TRY(entry != NULL);
    *key = slice_skip(key_of(place, entry), PREFIX_BYTES);
    *value = entry_value(entry);
    return true;
}

/* A list loses only its oldest items, under a TTL too, so its places have no gaps. */
static Slice list_key(SlotPlace place, uint64_t number) {
    const uint64_t big_endian = htobe64(number);
    return entry_key(place, SHELF_LIST, (Slice){(const char *)&big_endian, sizeof(big_endian)});
}

static uint64_t number_of(SlotPlace place, const Entry *item) {
    return be64toh(load_u64(key_of(place, item).data + PREFIX_BYTES));
}

static uint64_t list_end(SlotPlace place) {
    const Entry *last =
        on_shelf(place, SHELF_LIST, around(place, list_key(place, UINT64_MAX)).at_or_before);
    return last == NULL ? 0 : number_of(place, last) + 1;
}

static uint64_t list_start(SlotPlace place) {
    const Entry *first = first_on_shelf(place, SHELF_LIST);
    return first == NULL ? 0 : number_of(place, first);
}

void slot_list_add(SlotPlace place, Slice value) {
    const Slice key = list_key(place, list_end(place));
    entry_set(place.slots, ordered_map_upsert(&place.slots->maps, place.map, key), value);
}

size_t slot_list_size(SlotPlace place) {
    return list_end(place) - list_start(place);
}

Slice slot_list_get(SlotPlace place, size_t index) {
    return entry_value(find_entry(place, list_key(place, list_start(place) + index)));
}

static void drop_first(SlotPlace place, Shelf shelf, size_t count) {
    for (Entry *entry = NULL; count > 0 && (entry = first_on_shelf(place, shelf)) != NULL;
         count--) {
        ordered_map_remove(&place.slots->maps, entry);
    }
}

void slot_list_drop(SlotPlace place, size_t count) {
    drop_first(place, SHELF_LIST, count);
}

void slot_clear(SlotPlace place) {
    drop_first(place, SHELF_MAP, SIZE_MAX);
    drop_first(place, SHELF_LIST, SIZE_MAX);
}
