/* Keyed state: an owner's key to a map whose entries are in order. Each entry is a record of one
 * state table, so a change costs a checkpoint one entry, and the CPU a logarithm of the map's size.
 * The order is kept in memory only, and rebuilt as entries are loaded. In a cold table, a map is
 * in memory either whole or not at all.
 *
 * The stored key is the length of the owner's key as a varint, that key, and then the entry's. It
 * lies in the owner's key group. */
#pragma once
#include "runtime/state/cold_state.h"

typedef int (*EntryKeyOrder)(const void *context, Slice a, Slice b);

/* One owner's map. It stays valid until ordered_maps_sweep() finds it empty. */
typedef struct OrderedMap OrderedMap;

/* Part of each record in maps whose entries can be found by weight. It is not stored. */
typedef struct MapWeight {
    PackedInt128 own;
    PackedInt128 total; /* With the entries below it in the tree. */
} MapWeight;

/* All maps of one table. It may not move once the table is open. */
typedef struct OrderedMaps {
    StateCodec codec;
    StateTable *table;
    StateScope *scope;
    size_t links_offset;
    size_t weight_offset; /* Of a record's MapWeight, or 0. Set it after ordered_maps_init(). */
    EntryKeyOrder order;
    const void *order_context;
    HashTable owners;
    LIST(OrderedMap *) maybe_empty;
    LIST(void *) cleared;
    Buffer stored_key;
    ColdRules rules; /* The user's. */
} OrderedMaps;

/* `codec` is that of an entry. `order` gives 0 for equal bytes only. Then open a table with
 * `&maps->codec`, and put it in `maps->table`. */
void ordered_maps_init(OrderedMaps *maps, StateCodec codec, EntryKeyOrder order,
                       const void *order_context);
/* In place of state_table_allow_cold(), once `maps->table` is set. Of the rules, those for owners
 * are the maps' own. Entries are in their maps by the time that `adopt` gets them. */
void ordered_maps_allow_cold(OrderedMaps *maps, ColdRules rules);
/* Once the table has been loaded. */
void ordered_maps_start(OrderedMaps *maps);
/* Accepts all zeroes. Does not touch the table. */
void ordered_maps_free(OrderedMaps *maps);

/* Gives each owner's map, which may be empty. It fetches those that are cold. */
OrderedMap **ordered_maps_open(OrderedMaps *maps, Arena *arena, const KeyBatch *owners);
/* Forgets the empty maps. Call it once per step. */
void ordered_maps_sweep(OrderedMaps *maps);
/* The same for those that were first found empty since `maybe_empty` had so many. */
void ordered_maps_sweep_from(OrderedMaps *maps, size_t first);
/* The entries of all maps in memory, in no order, for reading only. */
const HashTable *ordered_maps_entries(const OrderedMaps *maps);

/* Gives the entry's record, which is zeroed if it is new, and counts it as changed. A record stays
 * where it is until it is removed. */
void *ordered_map_upsert(OrderedMaps *maps, OrderedMap *map, Slice key);
/* NULL if there is none. It costs no logarithm. */
void *ordered_map_find(OrderedMaps *maps, OrderedMap *map, Slice key);
/* ordered_map_upsert() for a batch, with a map and a key for each row. */
void **ordered_maps_upsert(OrderedMaps *maps, Arena *arena, OrderedMap *const *row_maps,
                           const Slice *keys, size_t count);
void ordered_map_touch(OrderedMaps *maps, void *record);
void ordered_map_remove(OrderedMaps *maps, void *record);
/* The same for many distinct records, at less cost for each. */
void ordered_maps_remove_all(OrderedMaps *maps, void *const *records, size_t count);
/* Removes all entries, at less cost for each. */
void ordered_map_clear(OrderedMaps *maps, OrderedMap *map);

typedef struct MapNeighbours {
    void *at_or_before; /* NULL if there is none. */
    void *after;
} MapNeighbours;

/* NULL if the map is empty. */
void *ordered_map_first(const OrderedMaps *maps, const OrderedMap *map);
MapNeighbours ordered_map_around(const OrderedMaps *maps, const OrderedMap *map, Slice key);
/* NULL after the last. */
void *ordered_map_next(const OrderedMaps *maps, const void *record);

/* With a MapWeight. Set that of every entry that is new or has been loaded; none is negative. */
void ordered_map_set_weight(OrderedMaps *maps, void *record, Int128 weight);
Int128 ordered_map_weight(const OrderedMaps *maps, const OrderedMap *map);
/* The first entry with which the weights add up to more than `weight`, or NULL. */
void *ordered_map_at_weight(const OrderedMaps *maps, const OrderedMap *map, Int128 weight);

OrderedMap *ordered_map_of(const OrderedMaps *maps, const void *record);
Slice ordered_map_owner(const OrderedMaps *maps, const OrderedMap *map);
Slice ordered_map_key(const OrderedMaps *maps, const void *record);
