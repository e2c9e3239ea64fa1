#include "connectors/kafka/audit.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"

#include <inttypes.h>

/* A commit waits for the audit, which gives up on the topics that have not answered by then. */
#define ANSWER_PATIENCE_MS 2000
/* One response has the witnesses' batches that are no larger than this, and a larger one only if it
 * comes first. What follows a smaller batch is fetched in vain. */
#define FETCH_BYTES (64 * KIB)
#define RESPONSE_BYTES (8 * MIB)

struct KafkaAuditedTopic {
    KafkaAudit *audit;
    char *name;
    bool has_witness;
    KafkaWitness witness; /* Readers set the first, and only rounds use or replace it. */
    bool was_read;        /* Since it was last checked. */
    KafkaWitness last_record;
};

/* Fetches the first record from an offset on. */
typedef struct Probe {
    KafkaTap tap; /* Stopped once it is over. */
    int64_t offset;
    KafkaWitness found; /* Its check stays 0 unless a record is found. */
    bool is_over;
    bool is_gone; /* No record is at `offset` any more, as after retention or compaction. */

    /* In a round: */
    KafkaAuditedTopic *topic;
    KafkaWitness last_record; /* The topic's, when the probe was started. */
} Probe;

struct KafkaAudit {
    KafkaLane *lane;
    Waker waker;
    LIST(Probe) round;
    int64_t round_deadline_ms;

    pthread_mutex_t mutex; /* Guards the list, and of each topic what readers change. */
    LIST(KafkaAuditedTopic *) topics;
};

uint64_t kafka_record_check(int64_t offset, Slice value) {
    return (hash_bytes(value) & ~KAFKA_CHECK_OFFSET_MASK) |
           ((uint64_t)offset & KAFKA_CHECK_OFFSET_MASK);
}

bool kafka_witness_fail(const char *topic, KafkaWitness witness, Error *error) {
    error_set(error, ERROR_DATA,
              "offset %" PRId64 " of %s-%" PRId32 " holds another record than the job has read "
              "there: the topic may have been recreated or truncated",
              witness.offset, topic, witness.partition);
    return error_hint(error, KAFKA_GAP_HINT);
}

bool kafka_audit_create(const KafkaConfig *config, KafkaAudit **audit, Error *error) {
    const KafkaLaneManner manner = {.response_bytes = RESPONSE_BYTES,
                                    .fetch_bytes = FETCH_BYTES,
                                    .queue_bytes = KIB,
                                    .wait_ms = 1,
                                    .poll_records = 1,
                                    .has_group = true};
    *audit = MEMORY_NEW(KafkaAudit, 1);
    **audit = (KafkaAudit){.waker = WAKER_INITIALIZER, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return kafka_lane_create(config, manner, &(*audit)->waker, &(*audit)->lane, error);
}

void kafka_audit_destroy(KafkaAudit *audit) {
    for (size_t i = 0; i < audit->round.count; i++) {
        kafka_tap_stop(&audit->round.items[i].tap);
    }
    free(audit->round.items);
    kafka_lane_destroy(audit->lane);
    for (size_t i = 0; i < audit->topics.count; i++) {
        free(audit->topics.items[i]->name);
        free(audit->topics.items[i]);
    }
    free(audit->topics.items);
    free(audit);
}

KafkaClient *kafka_audit_client(const KafkaAudit *audit) {
    return kafka_lane_client(audit->lane);
}

KafkaAuditedTopic *kafka_audit_topic(KafkaAudit *audit, const char *name) {
    KafkaAuditedTopic *topic = NULL;
    pthread_mutex_lock(&audit->mutex);
    for (size_t i = 0; topic == NULL && i < audit->topics.count; i++) {
        topic = strcmp(audit->topics.items[i]->name, name) == 0 ? audit->topics.items[i] : NULL;
    }
    if (topic == NULL) {
        topic = MEMORY_NEW(KafkaAuditedTopic, 1);
        *topic = (KafkaAuditedTopic){audit, memory_strdup(name)};
        LIST_PUSH(&audit->topics, topic);
    }
    pthread_mutex_unlock(&audit->mutex);
    return topic;
}

void kafka_audit_note_read(KafkaAuditedTopic *topic, KafkaWitness last_record) {
    pthread_mutex_lock(&topic->audit->mutex);
    if (!topic->has_witness) {
        topic->has_witness = true;
        topic->witness = last_record;
    }
    topic->was_read = true;
    topic->last_record = last_record;
    pthread_mutex_unlock(&topic->audit->mutex);
}

static void visit_message(rd_kafka_message_t *message, void *context) {
    Probe *probe = context;
    const rd_kafka_resp_err_t code = message->err;
    if (code == 0 && message->offset < probe->offset) {
        return;
    }
    if (code == 0) {
        probe->found.offset = message->offset;
        probe->found.check =
            kafka_record_check(message->offset, (Slice){message->payload, message->len});
    }
    /* A topic that has become too short is left for its readers to notice. */
    probe->is_gone = code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
                     ((code == 0 || code == RD_KAFKA_RESP_ERR__PARTITION_EOF) &&
                      message->offset > probe->offset);
    probe->is_over = true;
}

static void start_probe(KafkaAudit *audit, Probe *probe, const char *topic, int32_t partition) {
    kafka_tap_start(&probe->tap, audit->lane, topic, partition, probe->offset);
}

/* Returns whether it is over. */
static bool poll_probe(Probe *probe) {
    while (!probe->is_over) {
        TRY(kafka_tap_poll(&probe->tap, visit_message, probe) > 0);
    }
    kafka_tap_stop(&probe->tap);
    return true;
}

static void await_probes(KafkaAudit *audit, Probe *probes, size_t count, int64_t deadline_ms) {
    for (;;) {
        size_t over_count = 0;
        for (size_t i = 0; i < count; i++) {
            over_count += poll_probe(&probes[i]);
        }
        if (over_count == count || clock_steady_ms() >= deadline_ms) {
            break;
        }
        waker_wait(&audit->waker, deadline_ms);
    }
    for (size_t i = 0; i < count; i++) {
        kafka_tap_stop(&probes[i].tap);
    }
}

uint64_t kafka_audit_check_before(KafkaAudit *audit, const KafkaPartition *partition) {
    /* The very last offset may be a commit marker. */
    Probe probe = {.offset = MAX(partition->start - 2, partition->low)};
    start_probe(audit, &probe, partition->topic, partition->number);
    await_probes(audit, &probe, 1, clock_steady_ms() + ANSWER_PATIENCE_MS);
    return probe.found.offset < partition->start ? probe.found.check : 0;
}

void kafka_audit_begin_round(KafkaAudit *audit) {
    pthread_mutex_lock(&audit->mutex);
    audit->round.count = 0;
    for (size_t i = 0; i < audit->topics.count; i++) {
        KafkaAuditedTopic *topic = audit->topics.items[i];
        if (topic->was_read) {
            topic->was_read = false;
            const Probe probe = {
                .offset = topic->witness.offset, .topic = topic, .last_record = topic->last_record};
            LIST_PUSH(&audit->round, probe);
        }
    }
    pthread_mutex_unlock(&audit->mutex);
    for (size_t i = 0; i < audit->round.count; i++) {
        Probe *probe = &audit->round.items[i];
        start_probe(audit, probe, probe->topic->name, probe->topic->witness.partition);
    }
    audit->round_deadline_ms = clock_steady_ms() + ANSWER_PATIENCE_MS;
}

/* If the witness is still there, so is the topic that all was read from before it was looked for.
 * The last of that can then take its place. */
static bool judge_probe(const Probe *probe, Error *error) {
    KafkaAuditedTopic *topic = probe->topic;
    if (probe->is_gone || probe->found.check == topic->witness.check) {
        topic->witness = probe->last_record;
        return true;
    }
    return probe->found.check == 0 || kafka_witness_fail(topic->name, topic->witness, error);
}

bool kafka_audit_end_round(KafkaAudit *audit, Error *error) {
    await_probes(audit, audit->round.items, audit->round.count, audit->round_deadline_ms);
    for (size_t i = 0; i < audit->round.count; i++) {
        TRY(judge_probe(&audit->round.items[i], error));
    }
    return true;
}
