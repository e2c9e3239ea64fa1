/* Takes committed items to their store: cuts them into shipments, retries, and finds the ones that
 * the store will never take. The checkpoint thread uses it. */
#pragma once
#include "connectors/outbox/store_type.h"

typedef struct Courier Courier;

/* Opens the first client. It leaves what it has made in *courier even if it fails. */
MUST_CHECK bool courier_open(const SinkContext *context, const StoreType *type, Courier **courier,
                             Error *error);
void courier_close(Courier *courier);

/* Returns once each item of the entry (entry.h) is taken, or among the context's refused rows. If
 * the store takes none for long, it fails with ERROR_UNAVAILABLE, and the job's restart strategy
 * decides. */
MUST_CHECK bool courier_deliver(Courier *courier, Slice entry, uint64_t instance_id,
                                bool may_repeat, Error *error);
