/* What a sink for an outside store implements: a database, an index, an HTTP service. All else is
 * the outbox's (outbox.h).
 *
 * Workers encode rows into *items*. The outbox keeps a checkpoint's items, of a table with
 * CHANGELOG_UPSERTS only the last for each key, and stores them with the checkpoint. Once that
 * counts, they are delivered in *shipments*, and again after a crash. All deletions are delivered
 * before any other item, and a checkpoint's items before the next one's. */
#pragma once
#include "runtime/io/sink.h"

/* The connector decides what the bytes mean. They are a stored format, which it describes. */
typedef struct StoreItem {
    /* In a table of upserts: equal for two rows just if they go to the same place in the store. */
    Slice key;
    Slice value;
    bool is_deletion; /* Only in a table of upserts. */
    /* From encode(): why the store would never take this row, which is then a dead letter. */
    const char *refusal;
    bool is_too_large; /* That is the reason. */
    bool is_omitted;   /* From encode(): the row leaves nothing to deliver. */
} StoreItem;

typedef enum ItemFate {
    ITEM_TAKEN,
    ITEM_TO_RETRY, /* The store was busy. */
    ITEM_REFUSED,  /* For good. It becomes a dead letter. */
} ItemFate;

typedef struct ShippedItem {
    Slice key;
    Slice value;
    bool is_deletion;
    uint64_t number; /* Among its checkpoint's, in the order of delivery, from 0. */
    /* deliver() sets these two for an item that is not simply taken. */
    ItemFate fate;
    const char *reason; /* It must last until deliver() is next called. The arena does. */
} ShippedItem;

/* The instance, the checkpoint and an item's number name it for good, through any crash. The same
 * items are shipped together again, unless options have changed or some were to be retried. */
typedef struct Shipment {
    ShippedItem *items; /* At least one. In the order of their numbers. */
    size_t count;
    Slice layout; /* From write_layout(), of the run that encoded them. */
    uint64_t instance_id;
    uint64_t checkpoint;
    bool may_repeat; /* A crash or an error has left it open whether the store has them already. */
    Arena *arena;    /* Reset before each call. */
    int64_t retry_after_ms; /* deliver() may set it, if the store has said how long to wait. */
} Shipment;

typedef struct ShipmentLimits {
    size_t most_items;
    size_t most_bytes; /* Of keys and values. A larger item goes alone. */
    /* How many shipments may be under way at once, each on a client and a thread of its own. With 1
     * they go in order, and none before all that precedes it is taken or refused. */
    size_t lane_count;
} ShipmentLimits;

typedef struct StoreType {
    ShipmentLimits (*limits)(const Table *table);
    bool sorts_by_key; /* Items are delivered in the order of their keys' bytes, appends too. */
    /* Whether a row of this table of upserts may leave values of its key's earlier row in place.
     * Then no row of an append-only query is left out for a later one. May be NULL. */
    bool (*keeps_earlier_values)(const Table *table);
    /* What deliver() must know to make sense of items, and an edit of the job may change before
     * they are delivered: the list of columns, for one. May be NULL. */
    void (*write_layout)(const SinkContext *context, Buffer *layout);

    /* An encoder belongs to one worker. */
    void *(*open_encoder)(const SinkContext *context);
    /* Fills in an item per row. They start zeroed but for `is_deletion`, and a deletion's row may
     * have only the key. The bytes are in `arena`, the encoder or the batch, and are copied. */
    MUST_CHECK bool (*encode)(void *encoder, Arena *arena, const Batch *batch, StoreItem *items,
                              Error *error);
    void (*close_encoder)(void *encoder);

    /* One thread at a time uses a client. The first is opened when the job starts, so it should
     * connect and check what it can, but change nothing. It leaves what it has made in *client even
     * if it fails, for close_client(). It waits for no answer once context->patience has ended. */
    MUST_CHECK bool (*open_client)(const SinkContext *context, void **client, Error *error);
    /* One attempt. If it fails, the items' fates are not looked at, and by the error's code:
     *   ERROR_UNAVAILABLE  the same shipment is tried again, after a pause and with a new client
     *   ERROR_DATA         some item is bad or all are too much. The halves are tried, down to
     * single items, for which the message is then the reason of the refusal. any other          the
     * job fails: a wrong login, a missing table An item that it has once refused it must refuse
     * again after a crash, or its dead letter may be lost. It has a time-out of its own, since a
     * job that is stopping waits for it. */
    MUST_CHECK bool (*deliver)(void *client, Shipment *shipment, Error *error);
    /* The item for a dead letter's `record`. Without it, that is the key, a space and the value. */
    void (*describe)(const ShippedItem *item, Buffer *text);
    void (*close_client)(void *client);
} StoreType;
