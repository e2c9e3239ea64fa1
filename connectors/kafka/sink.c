/* A sink either writes in the transactions of the job's committer, or has a producer of its own.
 * That one is flushed before each checkpoint is written, so its records may repeat but are never
 * lost. */
#include "connectors/kafka/sink.h"

#include "connectors/kafka/batch_limit.h"
#include "connectors/kafka/committer.h"
#include "connectors/kafka/encoder.h"
#include "runtime/base/log.h"

#define PARCEL_BYTES (256 * KIB)

typedef struct KafkaSink {
    const SinkContext *context;
    const KafkaConfig *config;
    KafkaSender *sender;
    bool owns_sender;
} KafkaSink;

typedef struct KafkaWriter {
    const KafkaSink *sink;
    size_t worker_index;
    KafkaEncoder *encoder;
    KafkaParcel *parcel; /* NULL between steps. */
    bool has_written;    /* Since the last cut. */
} KafkaWriter;

static const char *guarantee(const Table *table) {
    const KafkaConfig *config = table->config;
    return config->guarantee == KAFKA_EXACTLY_ONCE ? "exactly-once" : "at-least-once";
}

static const char *guarantee_after(const Table *table, const Table *earlier) {
    const KafkaConfig *first = earlier->config;
    if (first->guarantee != KAFKA_EXACTLY_ONCE) {
        return NULL;
    }
    return kafka_committer_conflict(first, table->config) == NULL ? guarantee(table)
                                                                  : "at-least-once";
}

static bool join_committer(KafkaSink *sink, Error *error) {
    Arena arena = {0};
    const char *obstacle = NULL;
    const bool succeeded =
        kafka_committer_join(&arena, sink->context, &sink->sender, &obstacle, error);
    if (obstacle != NULL) {
        log_warning(
            "table %s is written at least once, so its records may repeat after a crash: %s",
            sink->context->access->table->name, obstacle);
    }
    arena_free(&arena);
    return succeeded;
}

static bool connect_own_sender(KafkaSink *sink, Error *error) {
    const KafkaConfig *config = sink->config;
    sink->sender = kafka_sender_create();
    sink->owns_sender = true;
    Arena arena = {0};
    PropertyList properties = {0};
    kafka_properties_add_all(&arena, &properties, &config->producer_properties);
    const bool succeeded =
        kafka_limit_batches(&arena, config->servers, &config->topics, &properties, error) &&
        kafka_sender_connect(sink->sender, config->servers, &properties, 0, error);
    arena_free(&arena);
    return succeeded;
}

static bool open_sink(const SinkContext *context, void **opened, Error *error) {
    const KafkaConfig *config = context->access->table->config;
    KafkaSink *sink = MEMORY_NEW(KafkaSink, 1);
    *sink = (KafkaSink){context, config};
    *opened = sink;
    TRY(kafka_encoder_check(context->access, error));
    TRY(config->guarantee != KAFKA_EXACTLY_ONCE || join_committer(sink, error));
    return sink->sender != NULL || connect_own_sender(sink, error);
}

static bool recover(void *opened, const SinkRecovery *recovery, Error *error) {
    const KafkaSink *sink = opened;
    return !sink->owns_sender || kafka_sender_start(sink->sender, &sink->config->topics, error);
}

static void *open_writer(void *opened, size_t worker_index) {
    const KafkaSink *sink = opened;
    KafkaWriter *writer = MEMORY_NEW(KafkaWriter, 1);
    *writer = (KafkaWriter){sink, worker_index, kafka_encoder_open(sink->context->access)};
    return writer;
}

static bool hand_over(void *opened, Error *error) {
    KafkaWriter *writer = opened;
    KafkaParcel *parcel = writer->parcel;
    writer->parcel = NULL;
    return parcel == NULL || kafka_sender_hand_over(writer->sink->sender, parcel, error);
}

static bool write_batch(void *opened, const Batch *batch, uint64_t checkpoint, Error *error) {
    KafkaWriter *writer = opened;
    if (writer->parcel == NULL) {
        writer->parcel = kafka_sender_new_parcel(writer->sink->sender);
        writer->parcel->checkpoint = checkpoint;
        writer->parcel->worker_index = writer->worker_index;
    }
    KafkaParcel *parcel = writer->parcel;
    writer->has_written = true;
    TRY(kafka_encoder_encode(writer->encoder, batch, parcel, error));
    const size_t bytes = parcel->keys.length + parcel->values.length + parcel->envelopes.length +
                         parcel->records.count * sizeof(KafkaParcelRecord);
    return bytes < PARCEL_BYTES || hand_over(writer, error);
}

static bool cut(void *opened, bool is_last, Buffer *outbox, Error *error) {
    KafkaWriter *writer = opened;
    if (writer->sink->owns_sender && writer->has_written) {
        /* Only an outbox that is not empty is prepared. */
        buffer_append_char(outbox, 1);
    }
    writer->has_written = false;
    return hand_over(writer, error);
}

static bool prepare(void *opened, Slice outbox, Error *error) {
    const KafkaSink *sink = opened;
    return kafka_sender_flush(sink->sender, error);
}

static void close_writer(void *opened) {
    KafkaWriter *writer = opened;
    kafka_parcel_destroy(writer->parcel);
    kafka_encoder_close(writer->encoder);
    free(writer);
}

static void close_sink(void *opened) {
    KafkaSink *sink = opened;
    if (sink->owns_sender) {
        kafka_sender_destroy(sink->sender);
    }
    free(sink);
}

const SinkType kafka_sink_type = {
    .guarantee = guarantee,
    .guarantee_after = guarantee_after,
    .open = open_sink,
    .recover = recover,
    .open_writer = open_writer,
    .write = write_batch,
    .end_step = hand_over,
    .cut = cut,
    .prepare = prepare,
    .close_writer = close_writer,
    .close = close_sink,
};
