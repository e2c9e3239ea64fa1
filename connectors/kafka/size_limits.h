/* How large the batches and the records of a producer may be. A topic's max.message.bytes limits
 * whole batches. Java's client splits one that is refused, but librdkafka gives its records up, so
 * a producer must be told the limit beforehand. */
#pragma once
#include "connectors/kafka/config.h"

/* For a producer whose table does not set 'properties.max.request.size'. */
#define KAFKA_DEFAULT_REQUEST_BYTES 1048576

typedef struct KafkaTopicLimit {
    const char *topic;
    int64_t bytes;
} KafkaTopicLimit;

typedef struct KafkaSizeLimits {
    int64_t request_bytes; /* The producer's own, which goes by sizes before compression. */
    bool compresses;
    LIST(KafkaTopicLimit) topics; /* Not those that do not exist yet, or may not be described. */
} KafkaSizeLimits;

/* Also adds batch.size to the producer's properties, unless they have it. It fails only if the
 * brokers cannot be reached. */
MUST_CHECK bool kafka_size_limits_find(Arena *arena, const char *servers, const KafkaNames *topics,
                                       PropertyList *properties, KafkaSizeLimits *limits,
                                       Error *error);

/* The most bytes of key, value and headers that a record for one of these topics can have. Unless
 * it `must_fit`, one that compression may bring within its topic's limit is given the chance. */
size_t kafka_size_limits_record(const KafkaSizeLimits *limits, const KafkaNames *topics,
                                bool must_fit);
