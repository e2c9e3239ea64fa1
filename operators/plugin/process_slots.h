/* The values, lists and maps of an operator's plug-in. All those of a key are one ordered map, so a
 * change costs a checkpoint one entry. An entry's key is its slot (a byte), and then either the
 * byte 0 and the map's key, or the byte 1 and a place in the list (8 bytes, big-endian). Its value
 * is as stored_form.h says. */
#pragma once
#include "operators/plugin/instance.h"
#include "operators/plugin/keyed_call.h"
#include "runtime/exec/operator.h"

#define SLOTS_TABLE "slots"

/* It may not move once it is open. */
typedef struct Slots {
    const PluginInstance *instance;
    OrderedMaps maps;
    Buffer key;
} Slots;

/* The caller sees to the table's TTL. */
void slots_open(Slots *slots, Operator *owner, const PluginInstance *instance);
/* Accepts all zeroes. */
void slots_close(Slots *slots);

typedef struct SlotPlace {
    Slots *slots;
    OrderedMap *map;
    uint8_t slot;
} SlotPlace;

SlotPlace slots_place(KeyedCall *call, size_t row, uint8_t slot);

/* These do what include/weir/plugin.h says. What they give is borrowed until the entry changes. */
Slice slot_map_get(SlotPlace place, Slice key);
void slot_map_put(SlotPlace place, Slice key, Slice value);
void slot_map_remove(SlotPlace place, Slice key);
bool slot_map_next(SlotPlace place, Slice *key, Slice *value);
void slot_list_add(SlotPlace place, Slice value);
size_t slot_list_size(SlotPlace place);
Slice slot_list_get(SlotPlace place, size_t index);
void slot_list_drop(SlotPlace place, size_t count);
void slot_clear(SlotPlace place);
