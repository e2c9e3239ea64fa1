/* The job's one transactional producer, which its exactly-once Kafka sinks share. */
#pragma once
#include "connectors/kafka/sender.h"

/* The property that keeps a table out of the transactions that are set up for `first`, or NULL. */
const char *kafka_committer_conflict(const KafkaConfig *first, const KafkaConfig *config);

/* Neither of these connects to anything, and *sender is borrowed from the committer. */

/* Sets up the job's committer or joins it. If the table does not fit it, *sender is NULL. */
MUST_CHECK bool kafka_committer_join(const SinkContext *context, KafkaSender **sender,
                                     Error *error);
/* A committer for this table alone, which the caller closes. It has no say in checkpoints. */
Committer kafka_committer_create_own(const SinkContext *context, uint64_t instance_id,
                                     KafkaSender **sender);
