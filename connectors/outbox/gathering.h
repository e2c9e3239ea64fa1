/* The items that the workers have made since the last checkpoint. Any of them may call these. */
#pragma once
#include "connectors/outbox/store_type.h"

typedef struct Gathering Gathering;

/* If it is keyed, an item replaces the one before with its key. */
Gathering *gathering_create(bool is_keyed, bool sorts_by_key);
void gathering_destroy(Gathering *gathering);

/* Copies the items, none of which is refused or omitted. */
void gathering_add(Gathering *gathering, Arena *scratch, const StoreItem *items, size_t count,
                   uint64_t checkpoint);
size_t gathering_bytes(Gathering *gathering);
/* Writes nothing if there are no items, and leaves none. */
void gathering_write_entry(Gathering *gathering, Slice layout, Buffer *entry);
