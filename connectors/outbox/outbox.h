/* The sink of every connector that has a StoreType. Such a connector sets `has_queues`, and its
 * check() sets the table's changelog to CHANGELOG_UPSERTS if rows replace each other by a key. */
#pragma once
#include "connectors/outbox/store_type.h"

/* For a Connector's `sink`. `guarantee_of` is as in SinkType. */
#define OUTBOX_SINK(store_type, guarantee_of)               \
    (&(const SinkType){.store = (store_type),               \
                       .guarantee = (guarantee_of),         \
                       .open = outbox_open,                 \
                       .recover = outbox_recover,           \
                       .open_writer = outbox_open_writer,   \
                       .write = outbox_write,               \
                       .refusals = outbox_refusals,         \
                       .is_full = outbox_is_full,           \
                       .cut = outbox_cut,                   \
                       .publish = outbox_publish,           \
                       .close_writer = outbox_close_writer, \
                       .close = outbox_close})

MUST_CHECK bool outbox_open(const SinkContext *context, void **sink, Error *error);
MUST_CHECK bool outbox_recover(void *sink, const SinkRecovery *recovery, Error *error);
void *outbox_open_writer(void *sink, size_t worker_index);
MUST_CHECK bool outbox_write(void *writer, const Batch *batch, uint64_t checkpoint, Error *error);
const Refusals *outbox_refusals(void *writer);
bool outbox_is_full(void *sink);
MUST_CHECK bool outbox_cut(void *writer, bool is_last, Buffer *entry, Error *error);
MUST_CHECK bool outbox_publish(void *sink, Slice entry, Error *error);
void outbox_close_writer(void *writer);
void outbox_close(void *sink);
