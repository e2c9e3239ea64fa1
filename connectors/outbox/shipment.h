/* For a StoreType's deliver(). */
#pragma once
#include "connectors/outbox/store_type.h"

/* Has all items tried again. Unlike ERROR_UNAVAILABLE, this keeps the client, and does not leave it
 * open whether the store has taken them. deliver() must then succeed. */
static inline void shipment_put_off(Shipment *shipment, const char *reason) {
    const char *copy = arena_strdup(shipment->arena, reason);
    for (size_t i = 0; i < shipment->count; i++) {
        shipment->items[i].fate = ITEM_TO_RETRY;
        shipment->items[i].reason = copy;
    }
}
