#include "connectors/kafka/audit.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"

#include <inttypes.h>

/* A commit waits for the audit, which begins no further topic after the first time, and gives a
 * topic up after the second. */
#define ROUND_MS 100
#define ANSWER_PATIENCE_MS 2000

struct KafkaAuditedTopic {
    KafkaAudit *audit;
    char *name;
    bool has_witness;
    KafkaWitness witness;
    bool was_read; /* Since it was last checked. */
    KafkaWitness last_record;
};

struct KafkaAudit {
    KafkaLane *lane;
    Waker waker;
    size_t next_topic;

    pthread_mutex_t mutex; /* Guards the list, and all of a topic but its name. */
    LIST(KafkaAuditedTopic *) topics;
};

/* Fetches the first record from an offset on. */
typedef struct Probe {
    KafkaWitness found; /* Its check stays 0 unless a record is found. */
    int64_t offset;
    bool is_over;
    bool is_gone; /* No record is at `offset` any more, as after retention or compaction. */
} Probe;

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
    /* A broker sends the witness's batch whatever its size, and no more than that is wanted. */
    const KafkaLaneManner manner = {.response_bytes = MIB,
                                    .fetch_bytes = KIB,
                                    .queue_bytes = KIB,
                                    .wait_ms = 1,
                                    .poll_records = 1,
                                    .has_group = true};
    *audit = MEMORY_NEW(KafkaAudit, 1);
    **audit = (KafkaAudit){.waker = WAKER_INITIALIZER, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return kafka_lane_create(config, manner, &(*audit)->waker, &(*audit)->lane, error);
}

void kafka_audit_destroy(KafkaAudit *audit) {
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

static Probe look_at(KafkaAudit *audit, const char *topic, int32_t partition, int64_t offset) {
    const int64_t deadline_ms = clock_steady_ms() + ANSWER_PATIENCE_MS;
    Probe probe = {{partition}, offset};
    KafkaTap tap;
    kafka_tap_start(&tap, audit->lane, topic, partition, offset);
    while (!probe.is_over && clock_steady_ms() < deadline_ms) {
        if (kafka_tap_poll(&tap, visit_message, &probe) == 0) {
            waker_wait(&audit->waker, deadline_ms);
        }
    }
    kafka_tap_stop(&tap);
    return probe;
}

uint64_t kafka_audit_check_before(KafkaAudit *audit, const KafkaPartition *partition) {
    /* The very last offset may be a commit marker. */
    const int64_t offset = MAX(partition->start - 2, partition->low);
    const Probe probe = look_at(audit, partition->topic, partition->number, offset);
    return probe.found.offset < partition->start ? probe.found.check : 0;
}

/* If the witness is still there, so is the topic that all was read from before it was looked for.
 * The last of that can then take its place. Entered and left with the mutex held. */
static bool check_topic(KafkaAudit *audit, KafkaAuditedTopic *topic, Error *error) {
    const KafkaAuditedTopic before = *topic;
    topic->was_read = false;
    pthread_mutex_unlock(&audit->mutex);
    const Probe probe =
        look_at(audit, before.name, before.witness.partition, before.witness.offset);
    pthread_mutex_lock(&audit->mutex);
    if (probe.is_gone || probe.found.check == before.witness.check) {
        topic->witness = before.last_record;
        return true;
    }
    return probe.found.check == 0 || kafka_witness_fail(before.name, before.witness, error);
}

bool kafka_audit_run(KafkaAudit *audit, Error *error) {
    const int64_t deadline_ms = clock_steady_ms() + ROUND_MS;
    bool succeeded = true;
    pthread_mutex_lock(&audit->mutex);
    for (size_t i = 0; succeeded && i < audit->topics.count && clock_steady_ms() < deadline_ms;
         i++) {
        KafkaAuditedTopic *topic = audit->topics.items[audit->next_topic++ % audit->topics.count];
        succeeded = !topic->was_read || check_topic(audit, topic, error);
    }
    pthread_mutex_unlock(&audit->mutex);
    return succeeded;
}
