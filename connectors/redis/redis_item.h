/* Rows as the outbox stores them. An item's key is the Redis key. Its value is empty for a
 * deletion, and otherwise one of these, in the terms of wire.h:
 *
 *   's', then the bytes of a string
 *   'h', then per column its name as a slice, a byte that is 0 for NULL, and else its text as a
 * slice
 */
#pragma once
#include "connectors/outbox/store_type.h"
#include "runtime/base/wire.h"

#define REDIS_ITEM_STRING 's'
#define REDIS_ITEM_HASH 'h'

typedef struct HashField {
    Slice name;
    bool is_null;
    Slice text;
} HashField;

/* Takes the next field off what follows an 'h'. False at the end. */
bool redis_item_next_field(WireReader *fields, HashField *field);

/* As in StoreType. */
void *redis_item_open_encoder(const SinkContext *context);
MUST_CHECK bool redis_item_encode(void *opened, Arena *arena, const Batch *batch, StoreItem *items,
                                  Error *error);
void redis_item_close_encoder(void *opened);
void redis_item_describe(const ShippedItem *item, Buffer *text);
