#include "connectors/formats/map_keys.h"

#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"

/* Sets `origins` for the entries of one map, and returns how many remain.
 * `slots` is an open-addressed table of places
 * plus one, in which those of other maps count as free. */
static uint32_t merge_keys(const Slice *keys, ListRange map, uint32_t *origins, uint32_t *slots,
                           size_t slot_mask) {
    uint32_t end = map.start;
    for (uint32_t entry = map.start; entry < map.start + map.length; entry++) {
        size_t slot = hash_bytes(keys[entry]) & slot_mask;
        while (slots[slot] > map.start && slots[slot] <= end &&
               !slice_equal(keys[origins[slots[slot] - 1]], keys[entry])) {
            slot = (slot + 1) & slot_mask;
        }
        if (slots[slot] <= map.start || slots[slot] > end) {
            slots[slot] = ++end;
        }
        origins[slots[slot] - 1] = entry;
    }
    return end - map.start;
}

void map_keys_merge(Arena *arena, Vector *maps, size_t row_count, size_t entry_count) {
    size_t slot_count = 256;
    for (size_t row = 0; row < row_count; row++) {
        while (slot_count < (size_t)maps->lists[row].length * 2) {
            slot_count *= 2;
        }
    }
    const Slice *keys = type_layout(maps->children[0].type) == LAYOUT_STRING
                            ? maps->children[0].strings
                            : rows_encode(arena, maps->children, 1, entry_count);
    uint32_t *slots = ARENA_NEW(arena, uint32_t, slot_count);
    uint32_t *origins = ARENA_NEW(arena, uint32_t, entry_count);
    bool has_repeats = false;
    for (size_t row = 0; row < row_count; row++) {
        const ListRange map = maps->lists[row];
        maps->lists[row].length = merge_keys(keys, map, origins, slots, slot_count - 1);
        has_repeats |= maps->lists[row].length < map.length;
    }
    for (size_t i = 0; has_repeats && i < maps->type->field_count; i++) {
        maps->children[i] = vector_gather(arena, &maps->children[i], origins, entry_count);
    }
}
