/* A lane is a librdkafka consumer that fetches in one manner, and a tap is one partition being
 * fetched through it into a queue of its own. */
#pragma once
#include "connectors/kafka/client.h"
#include "connectors/kafka/config.h"
#include "runtime/base/waker.h"

#include <stdatomic.h>

typedef struct KafkaLane KafkaLane;

/* Counts the bytes that lanes receive, and wakes its waker while they are `alarm_bytes` or more. */
typedef struct KafkaMeter {
    _Atomic size_t bytes;
    size_t alarm_bytes;
    Waker waker;
} KafkaMeter;

/* The table's own properties override the sizes. */
typedef struct KafkaLaneManner {
    int64_t response_bytes; /* Per request. A broker sends a batch that is larger all the same. */
    int64_t fetch_bytes;    /* Per partition and request. */
    int64_t queue_bytes;    /* A partition that has this much queued is left out of requests. */
    int64_t wait_ms;        /* How long a broker may hold a request that it has no records for. */
    int64_t poll_records;
    KafkaMeter *meter; /* May be NULL. */
    bool has_group;    /* Its client can read and commit the offsets of the table's group. */
} KafkaLaneManner;

/* `waker` is woken whenever a tap's queue stops being empty. */
MUST_CHECK bool kafka_lane_create(const KafkaConfig *config, KafkaLaneManner manner, Waker *waker,
                                  KafkaLane **lane, Error *error);
/* Finds the leaders of these topics' partitions, so that taps start at once. One thread at a time
 * may call it, beside those that use taps. */
MUST_CHECK bool kafka_lane_learn(KafkaLane *lane, const KafkaNames *topics, Error *error);
KafkaClient *kafka_lane_client(const KafkaLane *lane);
/* Accepts NULL. Every tap must be stopped. */
void kafka_lane_destroy(KafkaLane *lane);

/* All zeroes is a stopped tap. One thread at a time may use it. */
typedef struct KafkaTap {
    KafkaLane *lane;
    rd_kafka_topic_t *topic;
    int32_t partition;
    rd_kafka_queue_t *queue;
    int64_t heard_at_ms; /* When it started, or last gave an entry. */
} KafkaTap;

void kafka_tap_start(KafkaTap *tap, KafkaLane *lane, const char *topic, int32_t partition,
                     int64_t offset);
/* Discards what has been fetched. Does nothing to a stopped tap. */
void kafka_tap_stop(KafkaTap *tap);
/* Shows `visit` the records and errors at the head of the queue, which are then freed, and returns
 * how many entries it took. Commit markers and the like are taken but not shown. */
size_t kafka_tap_poll(KafkaTap *tap, void (*visit)(rd_kafka_message_t *message, void *context),
                      void *context);
/* From within `visit`: ends the poll after this entry. */
void kafka_tap_interrupt(const KafkaTap *tap);
/* Gets fetching going again, in case the queue has been full. */
void kafka_tap_refill(const KafkaTap *tap);
size_t kafka_tap_queued(const KafkaTap *tap);
/* Whether the lane has been out of touch with a broker since the tap was last heard from. An empty
 * queue then says nothing about the partition. */
bool kafka_tap_was_cut_off(const KafkaTap *tap);
/* The offset after the last record or marker that was taken, or a negative number. */
int64_t kafka_tap_position(const KafkaTap *tap);
/* The partition's end as of the latest fetch, open transactions included, or a negative number. */
int64_t kafka_tap_high_watermark(const KafkaTap *tap);
