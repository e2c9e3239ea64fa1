/* A map is a treap whose nodes are the table's records, and whose priorities are their hashes. */
#include "runtime/state/ordered_map.h"

#include "runtime/base/hash.h"

struct OrderedMap {
    void *root;
    uint32_t prefix_length; /* Of its entries' stored keys. */
    bool is_listed;         /* In `maybe_empty`. */
};

/* Follows the user's part of each record. */
typedef struct Links {
    OrderedMap *map; /* NULL until the record is in the tree. */
    void *children[2];
} Links;

static Links *links_of(const OrderedMaps *maps, const void *record) {
    return (Links *)((char *)record + maps->links_offset);
}

static uint32_t priority_of(const void *record) {
    return record_head(record)->hash;
}

OrderedMap *ordered_map_of(const OrderedMaps *maps, const void *record) {
    return links_of(maps, record)->map;
}

Slice ordered_map_owner(const OrderedMaps *maps, const OrderedMap *map) {
    return hash_table_key(&maps->owners, map);
}

const HashTable *ordered_maps_entries(const OrderedMaps *maps) {
    return state_scope_entries(maps->scope);
}

Slice ordered_map_key(const OrderedMaps *maps, const void *record) {
    return slice_skip(hash_table_key(ordered_maps_entries(maps), record),
                      ordered_map_of(maps, record)->prefix_length);
}

/* Which child of `record` leads to `key`. */
static bool side_of(const OrderedMaps *maps, const void *record, Slice key) {
    return maps->order(maps->order_context, key, ordered_map_key(maps, record)) >= 0;
}

static void link_record(OrderedMaps *maps, OrderedMap *map, void *record) {
    Links *links = links_of(maps, record);
    links->map = map;
    const Slice key = ordered_map_key(maps, record);
    void **place = &map->root;
    while (*place != NULL && priority_of(*place) >= priority_of(record)) {
        place = &links_of(maps, *place)->children[side_of(maps, *place, key)];
    }
    /* The subtree that it displaces is split by its key into its two children. */
    void *rest = *place;
    *place = record;
    void **ends[2] = {&links->children[0], &links->children[1]};
    while (rest != NULL) {
        const bool side = side_of(maps, rest, key);
        *ends[!side] = rest;
        ends[!side] = &links_of(maps, rest)->children[side];
        rest = *ends[!side];
    }
    *ends[0] = NULL;
    *ends[1] = NULL;
}

static void unlink_record(OrderedMaps *maps, void *record) {
    const Links *links = links_of(maps, record);
    const Slice key = ordered_map_key(maps, record);
    void **place = &links->map->root;
    while (*place != record) {
        place = &links_of(maps, *place)->children[side_of(maps, *place, key)];
    }
    /* Its children are zipped together in its place. */
    void *rests[2] = {links->children[0], links->children[1]};
    while (rests[0] != NULL && rests[1] != NULL) {
        const bool side = priority_of(rests[1]) > priority_of(rests[0]);
        *place = rests[side];
        place = &links_of(maps, rests[side])->children[!side];
        rests[side] = *place;
    }
    *place = rests[0] != NULL ? rests[0] : rests[1];
}

static MapWeight *weight_of(const OrderedMaps *maps, const void *record) {
    return (MapWeight *)((char *)record + maps->weight_offset);
}

static Int128 total_weight(const OrderedMaps *maps, const void *record) {
    return record == NULL ? 0 : weight_of(maps, record)->total;
}

/* Linking or unlinking a record changes only those that a search for its key can pass. */
static void add_up_weights(const OrderedMaps *maps, void *record, Slice key) {
    if (record == NULL) {
        return;
    }
    void *const *children = links_of(maps, record)->children;
    const int order = maps->order(maps->order_context, key, ordered_map_key(maps, record));
    add_up_weights(maps, order <= 0 ? children[0] : NULL, key);
    add_up_weights(maps, order >= 0 ? children[1] : NULL, key);
    MapWeight *weight = weight_of(maps, record);
    weight->total = total_weight(maps, children[0]) + weight->own + total_weight(maps, children[1]);
}

void ordered_map_set_weight(OrderedMaps *maps, void *record, Int128 weight) {
    weight_of(maps, record)->own = weight;
    add_up_weights(maps, ordered_map_of(maps, record)->root, ordered_map_key(maps, record));
}

Int128 ordered_map_weight(const OrderedMaps *maps, const OrderedMap *map) {
    return total_weight(maps, map->root);
}

void *ordered_map_at_weight(const OrderedMaps *maps, const OrderedMap *map, Int128 weight) {
    for (void *record = map->root; record != NULL;) {
        void *const *children = links_of(maps, record)->children;
        const Int128 before = total_weight(maps, children[0]);
        const Int128 through = before + weight_of(maps, record)->own;
        if (weight >= before && weight < through) {
            return record;
        }
        record = children[weight >= through];
        weight -= weight >= through ? through : 0;
    }
    return NULL;
}

static void list_if_empty(OrderedMaps *maps, OrderedMap *map) {
    if (map->root == NULL && !map->is_listed) {
        map->is_listed = true;
        LIST_PUSH(&maps->maybe_empty, map);
    }
}

void ordered_maps_init(OrderedMaps *maps, StateCodec codec, EntryKeyOrder order,
                       const void *order_context) {
    *maps = (OrderedMaps){.codec = codec,
                          .links_offset = (codec.record_size + 7) & ~(size_t)7,
                          .order = order,
                          .order_context = order_context,
                          .owners = hash_table_new(sizeof(OrderedMap))};
    maps->codec.record_size = maps->links_offset + sizeof(Links);
}

static Slice owner_in(void *context, Slice stored_key) {
    return wire_get_slice(&(WireReader){.rest = stored_key});
}

static void link_loaded(OrderedMaps *maps, void *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (ordered_map_of(maps, records[i]) != NULL) {
            continue;
        }
        const Slice stored_key = hash_table_key(ordered_maps_entries(maps), records[i]);
        const Slice owner = owner_in(maps, stored_key);
        const uint64_t hash = hash_bytes(owner);
        void *found = NULL;
        hash_table_upsert(&maps->owners,
                          &(KeyBatch){1, &owner, &hash, &record_head(records[i])->key_group},
                          &found);
        OrderedMap *map = found;
        map->prefix_length = (uint32_t)(varint_size(owner.length) + owner.length);
        link_record(maps, map, records[i]);
    }
}

static void adopt_entries(void *context, StateScope *scope, void *const *records, size_t count) {
    OrderedMaps *maps = context;
    StateScope *current = maps->scope;
    maps->scope = scope;
    link_loaded(maps, records, count);
    if (maps->rules.adopt != NULL) {
        maps->rules.adopt(maps->rules.context, scope, records, count);
    }
    maps->scope = current;
}

static int64_t due_time_of_entry(void *context, const void *record) {
    const OrderedMaps *maps = context;
    return maps->rules.due_time(maps->rules.context, record);
}

void ordered_maps_allow_cold(OrderedMaps *maps, ColdRules rules) {
    maps->rules = rules;
    state_table_allow_cold(
        maps->table, (ColdRules){.context = maps,
                                 .adopt = adopt_entries,
                                 .owner_of = owner_in,
                                 .keeps_owners_whole = true,
                                 .due_time = rules.due_time == NULL ? NULL : due_time_of_entry,
                                 .is_due_by_clock = rules.is_due_by_clock});
}

void ordered_maps_start(OrderedMaps *maps) {
    maps->scope = state_table_scope(maps->table, (ScopeId){0});
    const HashTable *entries = ordered_maps_entries(maps);
    link_loaded(maps, entries->records.items, entries->records.count);
}

void ordered_maps_free(OrderedMaps *maps) {
    hash_table_free(&maps->owners);
    free(maps->maybe_empty.items);
    free(maps->cleared.items);
    buffer_free(&maps->stored_key);
}

OrderedMap **ordered_maps_open(OrderedMaps *maps, Arena *arena, const KeyBatch *owners) {
    void **records = ARENA_ARRAY(arena, void *, owners->count);
    state_fetch_owners(maps->scope, owners);
    hash_table_upsert(&maps->owners, owners, records);
    OrderedMap **found = ARENA_ARRAY(arena, OrderedMap *, owners->count);
    for (size_t i = 0; i < owners->count; i++) {
        found[i] = records[i];
        if (found[i]->root != NULL) {
            __builtin_prefetch(record_head(found[i]->root));
            __builtin_prefetch(links_of(maps, found[i]->root) + 1);
        }
        list_if_empty(maps, found[i]);
    }
    return found;
}

void ordered_maps_sweep(OrderedMaps *maps) {
    ordered_maps_sweep_from(maps, 0);
}

void ordered_maps_sweep_from(OrderedMaps *maps, size_t first) {
    for (size_t i = first; i < maps->maybe_empty.count; i++) {
        const size_t ahead = MIN(i + PREFETCH_DISTANCE, maps->maybe_empty.count - 1);
        __builtin_prefetch(record_head(maps->maybe_empty.items[ahead]));
        OrderedMap *map = maps->maybe_empty.items[i];
        map->is_listed = false;
        if (map->root == NULL) {
            hash_table_remove(&maps->owners, map);
        }
    }
    maps->maybe_empty.count = first;
}

/* It is valid until the next call. */
static Slice stored_key_of(OrderedMaps *maps, OrderedMap *map, Slice key) {
    maps->stored_key.length = 0;
    wire_put_slice(&maps->stored_key, ordered_map_owner(maps, map));
    map->prefix_length = (uint32_t)maps->stored_key.length;
    buffer_append_slice(&maps->stored_key, key);
    return buffer_slice(&maps->stored_key);
}

void **ordered_maps_upsert(OrderedMaps *maps, Arena *arena, OrderedMap *const *row_maps,
                           const Slice *keys, size_t count) {
    Slice *stored_keys = ARENA_ARRAY(arena, Slice, count);
    uint16_t *groups = ARENA_ARRAY(arena, uint16_t, count);
    for (size_t row = 0; row < count; row++) {
        stored_keys[row] = arena_slice(arena, stored_key_of(maps, row_maps[row], keys[row]));
        groups[row] = record_head(row_maps[row])->key_group;
    }
    KeyBatch batch = keys_of_slices(arena, stored_keys, count);
    batch.groups = groups;
    void **records = ARENA_ARRAY(arena, void *, count);
    state_upsert(maps->scope, &batch, records);
    for (size_t row = 0; row < count; row++) {
        if (ordered_map_of(maps, records[row]) == NULL) {
            link_record(maps, row_maps[row], records[row]);
        }
    }
    return records;
}

void *ordered_map_upsert(OrderedMaps *maps, OrderedMap *map, Slice key) {
    const Slice stored_key = stored_key_of(maps, map, key);
    const uint64_t hash = hash_bytes(stored_key);
    void *record = NULL;
    state_upsert(maps->scope, &(KeyBatch){1, &stored_key, &hash, &record_head(map)->key_group},
                 &record);
    if (ordered_map_of(maps, record) == NULL) {
        link_record(maps, map, record);
    }
    return record;
}

/* An open map is in memory whole, so the disk is not asked. */
void *ordered_map_find(OrderedMaps *maps, OrderedMap *map, Slice key) {
    const Slice stored_key = stored_key_of(maps, map, key);
    const uint64_t hash = hash_bytes(stored_key);
    void *record = NULL;
    hash_table_find(ordered_maps_entries(maps), &(KeyBatch){1, &stored_key, &hash}, &record);
    return record;
}

void ordered_map_touch(OrderedMaps *maps, void *record) {
    state_touch(maps->scope, record);
}

static void leave_map(OrderedMaps *maps, void *record) {
    unlink_record(maps, record);
    if (maps->weight_offset != 0) {
        add_up_weights(maps, ordered_map_of(maps, record)->root, ordered_map_key(maps, record));
    }
    list_if_empty(maps, ordered_map_of(maps, record));
}

void ordered_map_remove(OrderedMaps *maps, void *record) {
    leave_map(maps, record);
    state_remove(maps->scope, record);
}

void ordered_maps_remove_all(OrderedMaps *maps, void *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t ahead = MIN(i + PREFETCH_DISTANCE, count - 1);
        __builtin_prefetch(ordered_map_of(maps, records[ahead]));
        leave_map(maps, records[i]);
    }
    state_remove_all(maps->scope, records, count);
}

void ordered_map_clear(OrderedMaps *maps, OrderedMap *map) {
    maps->cleared.count = 0;
    if (map->root != NULL) {
        LIST_PUSH(&maps->cleared, map->root);
    }
    for (size_t i = 0; i < maps->cleared.count; i++) {
        void *const *children = links_of(maps, maps->cleared.items[i])->children;
        for (size_t side = 0; side < 2; side++) {
            if (children[side] != NULL) {
                LIST_PUSH(&maps->cleared, children[side]);
            }
        }
    }
    map->root = NULL;
    list_if_empty(maps, map);
    state_remove_all(maps->scope, maps->cleared.items, maps->cleared.count);
}

static void *first_below(const OrderedMaps *maps, void *root) {
    void *first = NULL;
    for (void *record = root; record != NULL; record = links_of(maps, record)->children[0]) {
        first = record;
    }
    return first;
}

void *ordered_map_first(const OrderedMaps *maps, const OrderedMap *map) {
    return first_below(maps, map->root);
}

MapNeighbours ordered_map_around(const OrderedMaps *maps, const OrderedMap *map, Slice key) {
    MapNeighbours neighbours = {0};
    for (void *record = map->root; record != NULL;) {
        const bool side = side_of(maps, record, key);
        *(side ? &neighbours.at_or_before : &neighbours.after) = record;
        record = links_of(maps, record)->children[side];
    }
    return neighbours;
}

void *ordered_map_next(const OrderedMaps *maps, const void *record) {
    void *later = links_of(maps, record)->children[1];
    if (later != NULL) {
        return first_below(maps, later);
    }
    return ordered_map_around(maps, ordered_map_of(maps, record), ordered_map_key(maps, record))
        .after;
}
