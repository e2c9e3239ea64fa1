#include "connectors/kafka/relay.h"

#include "connectors/kafka/committer.h"
#include "runtime/base/clock.h"
#include "runtime/base/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#define ENTRY_TAG 2
#define MARKER_STEM "relay1 "
/* Kafka forgets a marker that is not renewed. An idle job takes a checkpoint once an hour. */
#define MARKER_RENEWAL_MS (MILLIS_PER_HOUR / 2)
/* Records are held while they gather, in the outbox, in its file's buffer, and by the sender. */
#define COPY_COUNT 4
#define GATHERED_MOST_BYTES (64 * MIB)

struct KafkaRelay {
    const SinkContext *context;
    Committer committer; /* Its type is NULL before recovery. */
    KafkaSender *sender;

    pthread_mutex_t mutex; /* Guards the rest. */
    Buffer parcels;
    uint64_t checkpoint; /* Of the last parcel. */
    int64_t cut_count;
    int64_t last_entry_at_ms;
};

KafkaRelay *kafka_relay_create(const SinkContext *context) {
    KafkaRelay *relay = MEMORY_NEW(KafkaRelay, 1);
    *relay = (KafkaRelay){context, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return relay;
}

static void close_committer(KafkaRelay *relay) {
    if (relay->committer.type != NULL) {
        relay->committer.type->close(relay->committer.self);
    }
}

void kafka_relay_destroy(KafkaRelay *relay) {
    if (relay != NULL) {
        close_committer(relay);
        buffer_free(&relay->parcels);
        free(relay);
    }
}

const KafkaSizeLimits *kafka_relay_size_limits(const KafkaRelay *relay) {
    return kafka_sender_size_limits(relay->sender);
}

void kafka_relay_add(KafkaRelay *relay, const KafkaParcel *parcel) {
    pthread_mutex_lock(&relay->mutex);
    relay->checkpoint = parcel->checkpoint;
    kafka_parcel_write(parcel, &relay->parcels);
    pthread_mutex_unlock(&relay->mutex);
}

bool kafka_relay_is_full(KafkaRelay *relay) {
    pthread_mutex_lock(&relay->mutex);
    const size_t bytes = relay->parcels.length;
    pthread_mutex_unlock(&relay->mutex);
    return bytes > MIN(relay->context->queue_bytes / COPY_COUNT, GATHERED_MOST_BYTES);
}

void kafka_relay_cut(KafkaRelay *relay, Buffer *outbox) {
    const int64_t now_ms = clock_steady_ms();
    pthread_mutex_lock(&relay->mutex);
    const bool is_last = ++relay->cut_count % relay->context->settings->worker_count == 0;
    if (is_last &&
        (relay->parcels.length > 0 || now_ms - relay->last_entry_at_ms >= MARKER_RENEWAL_MS)) {
        buffer_append_char(outbox, ENTRY_TAG);
        wire_put_varint(outbox, relay->checkpoint);
        buffer_append_slice(outbox, buffer_slice(&relay->parcels));
        buffer_free(&relay->parcels);
        relay->last_entry_at_ms = now_ms;
    }
    pthread_mutex_unlock(&relay->mutex);
}

typedef struct Entry {
    uint64_t checkpoint;
    Slice parcels;
} Entry;

/* Before an edit the sink may have been at-least-once, and such a one's entries hold nothing. */
static Entry read_entry(Slice bytes) {
    WireReader reader = {bytes};
    if (wire_get_byte(&reader) != ENTRY_TAG) {
        return (Entry){0};
    }
    const uint64_t checkpoint = wire_get_varint(&reader);
    return (Entry){checkpoint, reader.rest};
}

static Entry entry_of(const SinkRecovery *recovery) {
    return recovery->outbox_count == 0 ? (Entry){0} : read_entry(recovery->outbox[0]);
}

bool kafka_relay_has_records(const SinkRecovery *recovery) {
    return !recovery->is_sent && entry_of(recovery).parcels.length > 0;
}

static bool send_and_commit(KafkaRelay *relay, Entry entry, Error *error) {
    for (WireReader parcels = {entry.parcels}; parcels.rest.length > 0;) {
        /* Its checkpoint stays 0, so the sender never holds it for a later transaction. */
        KafkaParcel *parcel = kafka_sender_new_parcel(relay->sender);
        if (!kafka_parcel_read(&parcels, parcel)) {
            kafka_parcel_destroy(parcel);
            return error_set(error, ERROR_STATE, "the output in checkpoint %" PRIu64 " is damaged",
                             entry.checkpoint);
        }
        TRY(kafka_sender_hand_over(relay->sender, parcel, error));
    }
    char marker[MARKER_BYTES];
    snprintf(marker, sizeof(marker), MARKER_STEM "%" PRIu64, entry.checkpoint);
    return relay->committer.type->commit(relay->committer.self, entry.checkpoint, marker, error);
}

bool kafka_relay_publish(KafkaRelay *relay, Slice outbox, Error *error) {
    return send_and_commit(relay, read_entry(outbox), error);
}

/* Sets *sent to the last checkpoint whose records Kafka has. */
static bool find_last_sent(KafkaRelay *relay, const SinkRecovery *recovery, uint64_t *sent,
                           Error *error) {
    *sent = recovery->checkpoint;
    if (!kafka_relay_has_records(recovery)) {
        return true;
    }
    char marker[MARKER_BYTES];
    TRY(relay->committer.type->read_marker(relay->committer.self, marker, error));
    if (slice_starts_with(slice_of(marker), SLICE(MARKER_STEM))) {
        *sent = strtoull(marker + strlen(MARKER_STEM), NULL, 10);
        return true;
    }
    if (recovery->is_left_behind) {
        log_warning("table %s: it is unknown whether the output of checkpoint %" PRIu64
                    " has arrived, so it is sent, and may repeat",
                    relay->context->access->table->name, recovery->checkpoint);
        *sent = entry_of(recovery).checkpoint - 1;
        return true;
    }
    error_set(error, ERROR_STATE,
              "the job did not stop cleanly, and Kafka no longer has this table's commit marker, "
              "so it is unknown whether the output of checkpoint %" PRIu64 " has arrived",
              recovery->checkpoint);
    return error_hint(error, "Take a savepoint of this state and start from it with "
                             "--from-savepoint. That output may then repeat.");
}

/* A script whose last run had finished recovers twice: that run, and then the new one. */
bool kafka_relay_recover(KafkaRelay *relay, const SinkRecovery *recovery, Error *error) {
    close_committer(relay);
    relay->committer =
        kafka_committer_create_own(relay->context, recovery->instance_id, &relay->sender);
    relay->checkpoint = recovery->checkpoint;
    relay->last_entry_at_ms = clock_steady_ms();
    TRY(relay->committer.type->fence(relay->committer.self, error));
    if (recovery->is_left_behind && !kafka_relay_has_records(recovery)) {
        /* The marker is that of a job which may have got further. */
        return true;
    }
    uint64_t sent = 0;
    TRY(find_last_sent(relay, recovery, &sent, error));
    /* Like a job, it begins with a commit that holds no records, and renews the marker. */
    TRY(send_and_commit(relay, (Entry){sent}, error));
    const Entry entry = entry_of(recovery);
    return entry.checkpoint <= sent || send_and_commit(relay, entry, error);
}
