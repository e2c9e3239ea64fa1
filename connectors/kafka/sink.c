/* A sink writes in one of three ways: in the transactions of the job's committer; through a relay,
 * if it is to be exactly-once but cannot join those; or with a producer of its own. That one is
 * flushed before each checkpoint is written, so its records may repeat but are never lost. */
#include "connectors/kafka/sink.h"

#include "connectors/kafka/committer.h"
#include "connectors/kafka/encoder.h"
#include "connectors/kafka/relay.h"
#include "runtime/base/log.h"

#define PARCEL_BYTES (256 * KIB)

typedef struct KafkaSink {
    const SinkContext *context;
    const KafkaConfig *config;
    KafkaRelay *relay;
    KafkaSender *sender; /* NULL with a relay. */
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
    return config->guarantee == KAFKA_EXACTLY_ONCE ? "exactly-once"
                                                   : "at-least-once, visible before the commit";
}

static const char *guarantee_after(const Table *table, const Table *earlier) {
    const KafkaConfig *first = earlier->config;
    const KafkaConfig *config = table->config;
    if (first->guarantee != KAFKA_EXACTLY_ONCE || config->guarantee != KAFKA_EXACTLY_ONCE) {
        return NULL;
    }
    return kafka_committer_conflict(first, config) == NULL
               ? guarantee(table)
               : "exactly-once, in a transaction of its own after the job's";
}

static bool connect_own_sender(KafkaSink *sink, Error *error) {
    const KafkaConfig *config = sink->config;
    sink->sender = kafka_sender_create();
    sink->owns_sender = true;
    const KafkaSenderSetup setup = {config->servers, &config->producer_properties,
                                    .topics = &config->topics,
                                    .queue_bytes = sink->context->queue_bytes};
    return kafka_sender_connect(sink->sender, &setup, error);
}

static bool open_sink(const SinkContext *context, void **opened, Error *error) {
    const KafkaConfig *config = context->access->table->config;
    KafkaSink *sink = MEMORY_NEW(KafkaSink, 1);
    *sink = (KafkaSink){context, config};
    *opened = sink;
    TRY(kafka_encoder_check(context->access, error));
    if (config->guarantee != KAFKA_EXACTLY_ONCE || context->is_side) {
        return connect_own_sender(sink, error);
    }
    if (context->committer == NULL) {
        log_warning("table %s is written at least once, so its records may repeat after a crash: "
                    "this job keeps no state to resume from",
                    context->access->table->name);
        return connect_own_sender(sink, error);
    }
    TRY(kafka_committer_join(context, &sink->sender, error));
    if (sink->sender == NULL) {
        sink->relay = kafka_relay_create(context);
    }
    return true;
}

static bool recover(void *opened, const SinkRecovery *recovery, Error *error) {
    const KafkaSink *sink = opened;
    if (sink->relay != NULL) {
        return kafka_relay_recover(sink->relay, recovery, error);
    }
    if (kafka_relay_has_records(recovery)) {
        error_set(
            error, ERROR_STATE,
            "the last checkpoint holds output for a transaction of this table's own, which it "
            "no longer has");
        return error_hint(error, "Run the job as it was, and stop it with SIGTERM before you "
                                 "change it. Or give that output up with --fresh.");
    }
    return !sink->owns_sender || kafka_sender_start(sink->sender, &sink->config->topics, error);
}

static void *open_writer(void *opened, size_t worker_index) {
    const KafkaSink *sink = opened;
    const KafkaSizeLimits *limits = sink->relay != NULL ? kafka_relay_size_limits(sink->relay)
                                                        : kafka_sender_size_limits(sink->sender);
    /* A relayed record that Kafka refused would come again at each recovery, whatever the job. */
    const bool must_fit = sink->context->takes_rejects || sink->relay != NULL;
    const size_t most_bytes = kafka_size_limits_record(limits, &sink->config->topics, must_fit);
    KafkaWriter *writer = MEMORY_NEW(KafkaWriter, 1);
    *writer =
        (KafkaWriter){sink, worker_index, kafka_encoder_open(sink->context->access, most_bytes)};
    return writer;
}

static bool hand_over(void *opened, Error *error) {
    KafkaWriter *writer = opened;
    const KafkaSink *sink = writer->sink;
    KafkaParcel *parcel = writer->parcel;
    writer->parcel = NULL;
    const bool has_records = parcel != NULL && parcel->records.count > 0;
    Meter *meter = &sink->context->meters[writer->worker_index];
    meter->written_bytes += has_records ? parcel->keys.length + parcel->values.length : 0;
    if (has_records && sink->relay == NULL) {
        stopwatch_start(&meter->blocked);
        const bool succeeded = kafka_sender_hand_over(sink->sender, parcel, error);
        stopwatch_stop(&meter->blocked);
        return succeeded;
    }
    if (has_records) {
        kafka_relay_add(sink->relay, parcel);
    }
    kafka_parcel_destroy(parcel);
    return true;
}

static bool write_batch(void *opened, const Batch *batch, uint64_t checkpoint, Error *error) {
    KafkaWriter *writer = opened;
    if (writer->parcel == NULL) {
        KafkaSender *sender = writer->sink->sender;
        writer->parcel =
            sender == NULL ? MEMORY_NEW(KafkaParcel, 1) : kafka_sender_new_parcel(sender);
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

static const Refusals *refusals(void *opened) {
    const KafkaWriter *writer = opened;
    return kafka_encoder_refusals(writer->encoder);
}

static bool is_full(void *opened) {
    const KafkaSink *sink = opened;
    return sink->relay != NULL && kafka_relay_is_full(sink->relay);
}

static bool cut(void *opened, bool is_last, Buffer *outbox, Error *error) {
    KafkaWriter *writer = opened;
    if (writer->sink->owns_sender && writer->has_written) {
        /* Only an outbox that is not empty is prepared. */
        buffer_append_char(outbox, 1);
    }
    writer->has_written = false;
    TRY(hand_over(writer, error));
    if (writer->sink->relay != NULL) {
        kafka_relay_cut(writer->sink->relay, outbox);
    }
    return true;
}

static bool prepare(void *opened, Slice outbox, Error *error) {
    const KafkaSink *sink = opened;
    return !sink->owns_sender || kafka_sender_flush(sink->sender, error);
}

static bool publish(void *opened, Slice outbox, Error *error) {
    const KafkaSink *sink = opened;
    return sink->relay == NULL || kafka_relay_publish(sink->relay, outbox, error);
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
    kafka_relay_destroy(sink->relay);
    free(sink);
}

const SinkType kafka_sink_type = {
    .guarantee = guarantee,
    .guarantee_after = guarantee_after,
    .open = open_sink,
    .recover = recover,
    .open_writer = open_writer,
    .write = write_batch,
    .refusals = refusals,
    .end_step = hand_over,
    .is_full = is_full,
    .cut = cut,
    .prepare = prepare,
    .publish = publish,
    .close_writer = close_writer,
    .close = close_sink,
};
