/* Notices that a topic has been recreated. librdkafka 2.0 shows no topic ids, and reads on in a new
 * topic that has already grown past its position. So a record that the job has read stands witness
 * for its topic: it is fetched again before what was read after it is committed. */
#pragma once
#include "connectors/kafka/lane.h"
#include "connectors/kafka/partitions.h"

#define KAFKA_GAP_HINT \
    "--fresh starts the job over, at what 'scan.startup.mode' says, and its output may repeat."

/* These bits of a record's check are its offset's. The others are a hash of its value. */
#define KAFKA_CHECK_OFFSET_MASK UINT64_C(0xffffff)

typedef struct KafkaWitness {
    int32_t partition;
    int64_t offset;
    uint64_t check;
} KafkaWitness;

uint64_t kafka_record_check(int64_t offset, Slice value);
/* Sets the ERROR_DATA for a witness that is not what it was, and returns false. */
bool kafka_witness_fail(const char *topic, KafkaWitness witness, Error *error);

typedef struct KafkaAudit KafkaAudit;
typedef struct KafkaAuditedTopic KafkaAuditedTopic;

/* Sets *audit even if it fails. Connects to nothing yet. */
MUST_CHECK bool kafka_audit_create(const KafkaConfig *config, KafkaAudit **audit, Error *error);
void kafka_audit_destroy(KafkaAudit *audit);
/* It has the table's group and is hardly ever busy, so the source makes its requests there. */
KafkaClient *kafka_audit_client(const KafkaAudit *audit);

/* The check of a record just before the partition's start, or 0 if none is found. It stands witness
 * until the job has read one. Only for before the first round. */
uint64_t kafka_audit_check_before(KafkaAudit *audit, const KafkaPartition *partition);

/* Any thread may call these two. The audit owns the topic. */
KafkaAuditedTopic *kafka_audit_topic(KafkaAudit *audit, const char *name);
void kafka_audit_note_read(KafkaAuditedTopic *topic, KafkaWitness last_record);

/* A round checks all at once the topics that have been read since the last. One whose broker does
 * not answer is left until it is read again. One thread at a time may call these. */
void kafka_audit_begin_round(KafkaAudit *audit);
MUST_CHECK bool kafka_audit_end_round(KafkaAudit *audit, Error *error);
