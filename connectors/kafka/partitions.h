/* A source's partitions: which there are, what their splits are called, and where each is to be
 * read from and to. */
#pragma once
#include "connectors/kafka/client.h"
#include "connectors/kafka/config.h"

typedef struct KafkaPartition {
    const char *topic;
    int32_t number;
    int64_t low;  /* The first offset that the broker still has. */
    int64_t high; /* The offset after the last that can be read. */
    int64_t start;
    int64_t end;
} KafkaPartition;

typedef LIST(KafkaPartition) KafkaPartitions;

const char *kafka_split_name(Arena *arena, const KafkaPartition *partition);
KafkaPartition kafka_partition_of_split(Arena *arena, const char *split_name);

/* Lists the table's partitions, by topic. A topic that is named but missing is an error. */
MUST_CHECK bool kafka_partitions_list(Arena *arena, KafkaClient *client, const KafkaConfig *config,
                                      KafkaPartitions *partitions, Error *error);
/* The entry for this topic and number in such a list, or NULL. */
const KafkaPartition *kafka_partitions_find(const KafkaPartitions *partitions,
                                            const KafkaPartition *wanted);
/* Sets `low` and `high`. */
MUST_CHECK bool kafka_partitions_measure(KafkaClient *client, KafkaPartitions *partitions,
                                         Error *error);
/* One brief try at what `high` would be, which reports no error. */
bool kafka_partitions_glance_at_ends(KafkaClient *client, const KafkaPartitions *partitions,
                                     int64_t *ends);
/* Sets `start` and `end` of measured partitions. `is_first` if they are all that a new job has. */
MUST_CHECK bool kafka_partitions_bound(KafkaClient *client, const KafkaConfig *config,
                                       bool is_first, KafkaPartitions *partitions, Error *error);
