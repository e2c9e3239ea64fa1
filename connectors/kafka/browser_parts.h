/* What the browser's files share. */
#pragma once
#include "connectors/kafka/browser.h"
#include "connectors/kafka/lane.h"
#include "connectors/kafka/partitions.h"

/* The read of one partition. */
typedef struct KafkaStrand {
    KafkaBrowser *browser;
    const KafkaPartition *partition;
    KafkaTap tap;
    int64_t position;    /* The next offset to test. */
    int64_t end;         /* Of the backlog. */
    bool goes_on;        /* Past `end`. */
    int64_t earliest_ms; /* The timestamps of the first and of the last record that was tested. */
    int64_t latest_ms;
    KafkaPage found;
    size_t given_count; /* Of `found`. */
} KafkaStrand;

struct KafkaBrowser {
    Arena arena;
    KafkaBrowsing browsing;
    KafkaConfig config;
    Waker waker;
    KafkaLane *lane;
    KafkaPartitions partitions;
    KafkaStrand *strands; /* One for each of them. */
    int64_t scanned_count;
    Error failure; /* Met while polling. */
};

/* The options of a table that would read from the cluster, without a group. */
MUST_CHECK bool kafka_cluster_config(Arena *arena, const KafkaCluster *cluster, KafkaConfig *config,
                                     Error *error);
/* Has the strand read from `start` up to `end`, and no further unless it `goes_on`. */
void kafka_strand_aim(KafkaStrand *strand, int64_t start, int64_t end, bool goes_on);
void kafka_page_add(KafkaPage *page, const KafkaRecord *record);
