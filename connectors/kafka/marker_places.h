/* Where a job's commit marker is kept: as the metadata of its group's offset for partition 0 of
 * some topics. Deleting a topic deletes such offsets, so the topic of choice is the one in which
 * Kafka keeps them. Access rules may deny that, and then the marker goes with each sink topic, or
 * else with the first. The offset counts the markers, which tells the latest wherever it went. */
#pragma once
#include "connectors/kafka/client.h"
#include "connectors/kafka/config.h"
#include "runtime/io/sink.h"

/* A range of a marker's topics. */
typedef struct KafkaMarkerChoice {
    size_t first;
    size_t count;
} KafkaMarkerChoice;

typedef struct KafkaMarker {
    const char *group;
    KafkaNames topics;            /* The caller gives the sink topics. */
    bool needs_each;              /* Any of them may be missing from the job's next run. */
    size_t choice_count;          /* 0 until it has first been read. */
    KafkaMarkerChoice choices[3]; /* The best comes first. */
    int64_t offset;
    uint64_t checkpoint;
    char text[MARKER_BYTES];
} KafkaMarker;

/* Sets `offset` and `text` to those of the latest marker, or to 0 and "". The reader has the
 * marker's group. The first call adds to `topics` in `arena`, and sets the choices. */
MUST_CHECK bool kafka_marker_read(Arena *arena, KafkaClient *reader, KafkaMarker *marker,
                                  Error *error);
/* The offsets to commit for it, in a list that the caller destroys. */
rd_kafka_topic_partition_list_t *kafka_marker_offsets(const KafkaMarker *marker, size_t choice);
