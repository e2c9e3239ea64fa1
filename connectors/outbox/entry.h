/* A checkpoint's items for one store, as an entry of its outbox. This is a stored format, in the
 * terms of wire.h: the byte 2, the checkpoint's id (varint), the layout (slice), and for each item
 * in the order of delivery the byte 1 for a deletion or else 0, its key and its value (slices). */
#pragma once
#include "connectors/outbox/store_type.h"
#include "runtime/base/wire.h"

typedef struct EntryReader {
    uint64_t checkpoint;
    Slice layout;
    WireReader items;
    uint64_t next_number;
} EntryReader;

static inline void entry_write_head(Buffer *entry, uint64_t checkpoint, Slice layout) {
    buffer_append_char(entry, 2);
    wire_put_varint(entry, checkpoint);
    wire_put_slice(entry, layout);
}

static inline void entry_write_item(Buffer *entry, Slice key, Slice value, bool is_deletion) {
    buffer_append_char(entry, is_deletion);
    wire_put_slice(entry, key);
    wire_put_slice(entry, value);
}

static inline EntryReader entry_reader(Slice entry) {
    EntryReader reader = {.items = {slice_skip(entry, 1)}};
    reader.checkpoint = wire_get_varint(&reader.items);
    reader.layout = wire_get_slice(&reader.items);
    return reader;
}

/* False at the end, and then `items.failed` says whether the entry is damaged. */
static inline bool entry_read_item(EntryReader *reader, ShippedItem *item) {
    TRY(reader->items.rest.length > 0);
    *item = (ShippedItem){.is_deletion = wire_get_byte(&reader->items),
                          .number = reader->next_number++};
    item->key = wire_get_slice(&reader->items);
    item->value = wire_get_slice(&reader->items);
    return !reader->items.failed;
}
