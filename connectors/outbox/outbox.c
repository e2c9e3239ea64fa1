#include "connectors/outbox/outbox.h"

#include "connectors/outbox/courier.h"
#include "connectors/outbox/gathering.h"

/* Items are held while they gather, in their entry, and in the entry that is being delivered. */
#define COPY_COUNT 4
#define GATHERED_MOST_BYTES (64 * MIB)
/* So that a small limit does not make a checkpoint of every step. */
#define GATHERED_LEAST_BYTES (2 * MIB)

typedef struct Outbox {
    const SinkContext *context;
    const StoreType *type;
    bool is_keyed;
    Buffer layout;
    Gathering *gathering;
    Courier *courier;
    uint64_t instance_id;
    atomic_size_t cut_count;
} Outbox;

typedef struct OutboxWriter {
    Outbox *outbox;
    void *encoder;
    Meter *meter;
    Arena arena;
    Refusals refusals;
} OutboxWriter;

bool outbox_open(const SinkContext *context, void **sink, Error *error) {
    const Table *table = context->access->table;
    const StoreType *type = table->connector->sink->store;
    Outbox *outbox = *sink = MEMORY_NEW(Outbox, 1);
    outbox->context = context;
    outbox->type = type;
    const bool needs_every_row = !context->is_updating && type->keeps_earlier_values != NULL &&
                                 type->keeps_earlier_values(table);
    outbox->is_keyed = table->changelog == CHANGELOG_UPSERTS && !needs_every_row;
    outbox->gathering = gathering_create(outbox->is_keyed, type->sorts_by_key);
    TRY(courier_open(context, type, &outbox->courier, error));
    if (type->write_layout != NULL) {
        type->write_layout(context, &outbox->layout);
    }
    return true;
}

void outbox_close(void *sink) {
    Outbox *outbox = sink;
    courier_close(outbox->courier);
    gathering_destroy(outbox->gathering);
    buffer_free(&outbox->layout);
    free(outbox);
}

/* What the store refused of an entry that was sent is known only by sending it again. */
bool outbox_recover(void *sink, const SinkRecovery *recovery, Error *error) {
    Outbox *outbox = sink;
    RefusedRows *refused = outbox->context->refused;
    const bool is_due = !recovery->is_sent || refused->has_table;
    outbox->instance_id = recovery->instance_id;
    for (size_t i = 0; i < recovery->outbox_count; i++) {
        const Slice entry = recovery->outbox[i];
        TRY(refused_rows_is_carried(entry)
                ? refused_rows_load(refused, entry, error)
                : !is_due ||
                      courier_deliver(outbox->courier, entry, outbox->instance_id, true, error));
    }
    return true;
}

bool outbox_publish(void *sink, Slice entry, Error *error) {
    Outbox *outbox = sink;
    return refused_rows_is_carried(entry) ||
           courier_deliver(outbox->courier, entry, outbox->instance_id, false, error);
}

bool outbox_is_full(void *sink) {
    const Outbox *outbox = sink;
    const size_t share = MAX(outbox->context->queue_bytes / COPY_COUNT, GATHERED_LEAST_BYTES);
    return gathering_bytes(outbox->gathering) > MIN(share, GATHERED_MOST_BYTES);
}

void *outbox_open_writer(void *sink, size_t worker_index) {
    Outbox *outbox = sink;
    OutboxWriter *writer = MEMORY_NEW(OutboxWriter, 1);
    *writer = (OutboxWriter){outbox, outbox->type->open_encoder(outbox->context),
                             &outbox->context->meters[worker_index]};
    return writer;
}

void outbox_close_writer(void *untyped_writer) {
    OutboxWriter *writer = untyped_writer;
    writer->outbox->type->close_encoder(writer->encoder);
    arena_free(&writer->arena);
    free(writer);
}

bool outbox_write(void *untyped_writer, const Batch *batch, uint64_t checkpoint, Error *error) {
    OutboxWriter *writer = untyped_writer;
    Arena *arena = &writer->arena;
    arena_reset(arena);
    writer->refusals = (Refusals){0};
    StoreItem *items = ARENA_NEW(arena, StoreItem, batch->row_count);
    for (size_t row = 0;
         writer->outbox->is_keyed && batch->changes != NULL && row < batch->row_count; row++) {
        items[row].is_deletion = !change_adds(batch->changes[row]);
    }
    TRY(writer->outbox->type->encode(writer->encoder, arena, batch, items, error));
    size_t kept_count = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        const StoreItem item = items[row];
        if (item.refusal != NULL) {
            ARENA_PUSH(arena, &writer->refusals, (Refusal){row, item.refusal, item.is_too_large});
        } else if (!item.is_omitted) {
            writer->meter->written_bytes += item.key.length + item.value.length;
            items[kept_count++] = item;
        }
    }
    gathering_add(writer->outbox->gathering, arena, items, kept_count, checkpoint);
    return true;
}

const Refusals *outbox_refusals(void *writer) {
    return &((const OutboxWriter *)writer)->refusals;
}

/* Each worker calls it once per checkpoint, and the last to do so gets the entry. */
bool outbox_cut(void *writer, bool is_last, Buffer *entry, Error *error) {
    Outbox *outbox = ((OutboxWriter *)writer)->outbox;
    if (++outbox->cut_count % (size_t)outbox->context->settings->worker_count == 0) {
        gathering_write_entry(outbox->gathering, buffer_slice(&outbox->layout), entry);
    }
    return true;
}
