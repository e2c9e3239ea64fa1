/* Decides how each partition of a source is fetched.
 *
 * librdkafka has one request at a time under way to a broker, which holds it while none of its
 * partitions has records. So a quiet partition would make a busy one wait whenever that one's queue
 * has been full, and a short hold would cost CPU in an idle job. Hence there are two lanes: a
 * patient one for partitions that have caught up, and an eager one for those with a backlog.
 *
 * A fetch brings at least one whole batch of its producer's per partition, however small a size it
 * asks for. To bound memory, the eager lane has a fixed number of places, and if more partitions
 * than that have a backlog they take turns. The patient lane has room for all, so a sweeper watches
 * how much it receives, and sends the partitions whose records the job does not take to wait for
 * the eager one. */
#pragma once
#include "connectors/kafka/lane.h"
#include "connectors/kafka/partitions.h"
#include "runtime/io/source.h"

typedef struct KafkaFetcher KafkaFetcher;
/* One partition's use of the fetcher. */
typedef struct KafkaFeed KafkaFeed;

KafkaFetcher *kafka_fetcher_create(const SourceContext *context);
/* Gets ready for these partitions, which are all that the source has, by topic. One thread at a
 * time may call it: once before any feed opens, and later beside those that use feeds. */
MUST_CHECK bool kafka_fetcher_prepare(KafkaFetcher *fetcher, const KafkaPartitions *partitions,
                                      Error *error);
/* Every feed must be closed. */
void kafka_fetcher_destroy(KafkaFetcher *fetcher);

/* Borrows the partition. */
KafkaFeed *kafka_feed_open(KafkaFetcher *fetcher, const KafkaPartition *partition,
                           bool has_backlog);
void kafka_feed_close(KafkaFeed *feed);

/* What one use of a tap brought. */
typedef struct KafkaYield {
    size_t entry_count; /* Records, markers and notices that were taken from the queue. */
    size_t bytes;       /* Their sizes, with something added for each. */
    int64_t lag;        /* The offsets that are known to remain. */
    bool is_at_end;     /* The broker has said that there is nothing more for now. */
    bool spoils_tap;    /* The next use needs a new one. */
} KafkaYield;

/* The partition's tap, which is started at `offset` if it is not running, or NULL while it waits
 * for its turn. Either way kafka_feed_return() must follow. Sets *was_emptied if what had been
 * fetched has been thrown away since the last use. */
KafkaTap *kafka_feed_borrow(KafkaFeed *feed, int64_t offset, bool *was_emptied);
/* Returns when the feed should be used again even if nothing wakes the job, or 0. */
int64_t kafka_feed_return(KafkaFeed *feed, const KafkaYield *yield);
