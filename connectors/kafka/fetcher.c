#include "connectors/kafka/fetcher.h"

#include "runtime/base/clock.h"
#include "runtime/base/thread.h"

#include <stdatomic.h>

/* The source's share of memory in which the counts and totals below hold. With less they shrink. */
#define AMPLE_BYTES (128 * MIB)
#define EAGER_PLACES 64
#define LEAST_EAGER_PLACES 2
/* What one request of each of a lane's partitions may bring in all, and the range of one's share.
 * A queue may hold as much again. */
#define EAGER_TOTAL_BYTES (32 * MIB)
#define EAGER_MOST_BYTES (2 * MIB)
#define PATIENT_TOTAL_BYTES (16 * MIB)
#define PATIENT_MOST_BYTES MIB
#define LEAST_BYTES (4 * KIB)
/* librdkafka goes through a response record by record once all of it has come, which costs a cache
 * miss for each unless it still lies in the core's cache. */
#define EAGER_RESPONSE_BYTES MIB
/* Queued records keep the whole response that they came in alive. */
#define PATIENT_RESPONSE_BYTES (4 * MIB)
/* A sweep comes whenever the patient lane has received one part in so many of the share. What is
 * queued there came with the last two such parts. */
#define SWEEPS_PER_SHARE 8

#define EAGER_WAIT_MS 5
#define PATIENT_WAIT_MS 200
/* A partition leaves the eager lane after this long at a rate that the patient one can serve. */
#define CALM_MS 1000
/* While others wait, a turn ends after this much, or when the job has stopped reading it. */
#define TURN_BYTES (8 * MIB)
#define TURN_NEGLECT_MS 50

/* A lane's sizes are fixed, so a source that outgrows them gets a new pair. */
typedef struct Lanes {
    size_t partition_count;
    int64_t eager_bytes;
    int64_t patient_bytes;
    KafkaLane *eager;
    KafkaLane *patient;
    struct Lanes *earlier;
} Lanes;

struct KafkaFetcher {
    const SourceContext *context;
    Lanes *_Atomic lanes;
    _Atomic size_t waiting_count;
    pthread_mutex_t mutex;     /* Guards `holders`. Its holder may only try for a feed's mutex. */
    LIST(KafkaFeed *) holders; /* Those with a place in the eager lane. */
    size_t place_count;

    KafkaMeter patient_meter;
    Thread sweeper;
    atomic_bool is_closing;
    pthread_mutex_t feeds_mutex; /* Its holder, too, may only try for a feed's mutex. */
    LIST(KafkaFeed *) feeds;
};

struct KafkaFeed {
    KafkaFetcher *fetcher;
    const KafkaPartition *partition;
    _Atomic int64_t used_at_ms;

    pthread_mutex_t mutex; /* A feed that waits for a place may take this one's. */
    KafkaTap tap;
    bool is_eager;
    bool has_place;
    bool was_emptied;
    bool has_leftovers;       /* Its queue has not been empty since the last sweep. */
    int64_t waiting_since_ms; /* 0 unless it waits for a place. */
    size_t turn_bytes;
    size_t bytes_since_refill;
    int64_t period_start_ms;
    size_t period_bytes;
};

/* `ample` is the amount for a source with memory to spare. */
static size_t scaled(const SourceContext *context, size_t ample) {
    return ample * MIN(context->queue_bytes, AMPLE_BYTES) / AMPLE_BYTES;
}

static void empty_feed(KafkaFeed *feed) {
    kafka_tap_stop(&feed->tap);
    feed->was_emptied = true;
}

static void sweep_feed(KafkaFeed *feed) {
    /* A single entry is mostly the notice of the partition's end. */
    const bool has_queue =
        !feed->is_eager && feed->tap.lane != NULL && kafka_tap_queued(&feed->tap) > 1;
    if (has_queue && feed->has_leftovers) {
        empty_feed(feed);
        feed->is_eager = true;
        waker_wake(feed->fetcher->context->waker);
    }
    feed->has_leftovers = has_queue && !feed->is_eager;
}

/* On a thread of its own, since it is needed most while the workers are held up. */
static void run_sweeper(void *argument) {
    KafkaFetcher *fetcher = argument;
    KafkaMeter *meter = &fetcher->patient_meter;
    while (!fetcher->is_closing) {
        if (meter->bytes < meter->alarm_bytes) {
            waker_wait(&meter->waker, TIME_NEVER);
            continue;
        }
        meter->bytes = 0;
        pthread_mutex_lock(&fetcher->feeds_mutex);
        for (size_t i = 0; i < fetcher->feeds.count; i++) {
            KafkaFeed *feed = fetcher->feeds.items[i];
            if (pthread_mutex_trylock(&feed->mutex) == 0) {
                sweep_feed(feed);
                pthread_mutex_unlock(&feed->mutex);
            }
        }
        pthread_mutex_unlock(&fetcher->feeds_mutex);
    }
}

KafkaFetcher *kafka_fetcher_create(const SourceContext *context) {
    KafkaFetcher *fetcher = MEMORY_NEW(KafkaFetcher, 1);
    fetcher->context = context;
    fetcher->place_count = MAX(scaled(context, EAGER_PLACES), LEAST_EAGER_PLACES);
    fetcher->patient_meter.alarm_bytes = MAX(context->queue_bytes / SWEEPS_PER_SHARE, MIB);
    fetcher->patient_meter.waker = WAKER_INITIALIZER;
    pthread_mutex_init(&fetcher->mutex, NULL);
    pthread_mutex_init(&fetcher->feeds_mutex, NULL);
    thread_start(&fetcher->sweeper, "weir-sweeper", run_sweeper, fetcher);
    return fetcher;
}

static void destroy_lanes(Lanes *lanes) {
    kafka_lane_destroy(lanes->eager);
    kafka_lane_destroy(lanes->patient);
    free(lanes);
}

static int64_t share_of(size_t total_bytes, size_t partition_count, size_t most_bytes) {
    const size_t share = total_bytes / MAX(partition_count, 1);
    return (int64_t)MAX(MIN(share, most_bytes), LEAST_BYTES);
}

static bool create_lanes(KafkaFetcher *fetcher, size_t partition_count, Lanes *lanes,
                         Error *error) {
    const SourceContext *context = fetcher->context;
    const KafkaConfig *config = context->access->table->config;
    const int64_t records = context->settings->batch_rows;
    const int64_t wait_ms =
        kafka_property_number(&config->consumer_properties, "fetch.wait.max.ms", PATIENT_WAIT_MS);
    const int64_t eager = share_of(scaled(context, EAGER_TOTAL_BYTES),
                                   MIN(partition_count, fetcher->place_count), EAGER_MOST_BYTES);
    const int64_t patient =
        share_of(scaled(context, PATIENT_TOTAL_BYTES), partition_count, PATIENT_MOST_BYTES);
    const int64_t response =
        (int64_t)MAX(scaled(context, PATIENT_RESPONSE_BYTES), EAGER_RESPONSE_BYTES);
    *lanes = (Lanes){partition_count, eager, patient};
    const KafkaLaneManner eagerly = {EAGER_RESPONSE_BYTES, eager, eager, EAGER_WAIT_MS, records};
    const KafkaLaneManner patiently = {response, patient, patient,
                                       wait_ms,  records, &fetcher->patient_meter};
    return kafka_lane_create(config, eagerly, context->waker, &lanes->eager, error) &&
           kafka_lane_create(config, patiently, context->waker, &lanes->patient, error);
}

static bool learn_topics(const Lanes *lanes, const KafkaPartitions *partitions, Error *error) {
    KafkaNames topics = {0};
    for (size_t i = 0; i < partitions->count; i++) {
        if (partitions->items[i].number == 0) {
            LIST_PUSH(&topics, partitions->items[i].topic);
        }
    }
    const bool succeeded = kafka_lane_learn(lanes->eager, &topics, error) &&
                           kafka_lane_learn(lanes->patient, &topics, error);
    free(topics.items);
    return succeeded;
}

bool kafka_fetcher_prepare(KafkaFetcher *fetcher, const KafkaPartitions *partitions, Error *error) {
    Lanes *current = fetcher->lanes;
    const size_t count_at_most_bytes =
        scaled(fetcher->context, EAGER_TOTAL_BYTES) / EAGER_MOST_BYTES;
    if (current != NULL &&
        partitions->count <= 2 * MAX(current->partition_count, count_at_most_bytes)) {
        return learn_topics(current, partitions, error);
    }
    Lanes *lanes = MEMORY_NEW(Lanes, 1);
    if (!create_lanes(fetcher, partitions->count, lanes, error) ||
        !learn_topics(lanes, partitions, error)) {
        destroy_lanes(lanes);
        return false;
    }
    lanes->earlier = current;
    fetcher->lanes = lanes;
    return true;
}

void kafka_fetcher_destroy(KafkaFetcher *fetcher) {
    fetcher->is_closing = true;
    waker_wake(&fetcher->patient_meter.waker);
    thread_join(&fetcher->sweeper);
    for (Lanes *lanes = fetcher->lanes, *earlier = NULL; lanes != NULL; lanes = earlier) {
        earlier = lanes->earlier;
        destroy_lanes(lanes);
    }
    pthread_mutex_destroy(&fetcher->mutex);
    pthread_mutex_destroy(&fetcher->feeds_mutex);
    free(fetcher->holders.items);
    free(fetcher->feeds.items);
    free(fetcher);
}

static void begin_period(KafkaFeed *feed, int64_t now_ms) {
    feed->period_start_ms = now_ms;
    feed->period_bytes = 0;
}

static void set_waiting(KafkaFeed *feed, bool is_waiting) {
    if (is_waiting && feed->waiting_since_ms == 0) {
        feed->waiting_since_ms = feed->used_at_ms;
        feed->fetcher->waiting_count++;
    } else if (!is_waiting && feed->waiting_since_ms != 0) {
        feed->waiting_since_ms = 0;
        feed->fetcher->waiting_count--;
    }
}

/* The job holds back a partition that is ahead in event time until the others have caught up, so
 * such a one must give way. Returns it locked, with its place now the waiting feed's. */
static KafkaFeed *displace_neglected(KafkaFetcher *fetcher, KafkaFeed *waiting) {
    if (waiting->waiting_since_ms == 0 ||
        waiting->used_at_ms < waiting->waiting_since_ms + TURN_NEGLECT_MS) {
        return NULL;
    }
    for (size_t i = 0; i < fetcher->holders.count; i++) {
        KafkaFeed *holder = fetcher->holders.items[i];
        if (holder->used_at_ms < waiting->waiting_since_ms &&
            pthread_mutex_trylock(&holder->mutex) == 0) {
            fetcher->holders.items[i] = waiting;
            return holder;
        }
    }
    /* All have been read since, so only neglect from now on counts. */
    waiting->waiting_since_ms = waiting->used_at_ms;
    return NULL;
}

static bool take_place(KafkaFeed *feed) {
    KafkaFetcher *fetcher = feed->fetcher;
    KafkaFeed *displaced = NULL;
    pthread_mutex_lock(&fetcher->mutex);
    const bool has_room = fetcher->holders.count < fetcher->place_count;
    if (has_room) {
        LIST_PUSH(&fetcher->holders, feed);
    } else {
        displaced = displace_neglected(fetcher, feed);
    }
    pthread_mutex_unlock(&fetcher->mutex);
    if (displaced != NULL) {
        empty_feed(displaced);
        displaced->has_place = false;
        pthread_mutex_unlock(&displaced->mutex);
    }
    feed->has_place = has_room || displaced != NULL;
    feed->turn_bytes = 0;
    begin_period(feed, feed->used_at_ms);
    set_waiting(feed, !feed->has_place);
    return feed->has_place;
}

static void stop_and_leave_place(KafkaFeed *feed) {
    KafkaFetcher *fetcher = feed->fetcher;
    kafka_tap_stop(&feed->tap);
    if (!feed->has_place) {
        return;
    }
    feed->has_place = false;
    pthread_mutex_lock(&fetcher->mutex);
    size_t place = 0;
    while (fetcher->holders.items[place] != feed) {
        place++;
    }
    LIST_REMOVE(&fetcher->holders, place);
    pthread_mutex_unlock(&fetcher->mutex);
    if (fetcher->waiting_count > 0) {
        waker_wake(fetcher->context->waker);
    }
}

KafkaFeed *kafka_feed_open(KafkaFetcher *fetcher, const KafkaPartition *partition,
                           bool has_backlog) {
    KafkaFeed *feed = MEMORY_NEW(KafkaFeed, 1);
    feed->fetcher = fetcher;
    feed->partition = partition;
    feed->is_eager = has_backlog;
    pthread_mutex_init(&feed->mutex, NULL);
    pthread_mutex_lock(&fetcher->feeds_mutex);
    LIST_PUSH(&fetcher->feeds, feed);
    pthread_mutex_unlock(&fetcher->feeds_mutex);
    return feed;
}

void kafka_feed_close(KafkaFeed *feed) {
    KafkaFetcher *fetcher = feed->fetcher;
    pthread_mutex_lock(&fetcher->feeds_mutex);
    size_t place = 0;
    while (fetcher->feeds.items[place] != feed) {
        place++;
    }
    LIST_REMOVE(&fetcher->feeds, place);
    pthread_mutex_unlock(&fetcher->feeds_mutex);

    pthread_mutex_lock(&feed->mutex);
    set_waiting(feed, false);
    stop_and_leave_place(feed);
    pthread_mutex_unlock(&feed->mutex);
    pthread_mutex_destroy(&feed->mutex);
    free(feed);
}

KafkaTap *kafka_feed_borrow(KafkaFeed *feed, int64_t offset, bool *was_emptied) {
    pthread_mutex_lock(&feed->mutex);
    *was_emptied = feed->was_emptied;
    feed->was_emptied = false;
    feed->used_at_ms = clock_steady_ms();
    if (feed->is_eager && !feed->has_place && !take_place(feed)) {
        return NULL;
    }
    const Lanes *lanes = feed->fetcher->lanes;
    KafkaLane *lane = feed->is_eager ? lanes->eager : lanes->patient;
    if (feed->tap.lane != lane) {
        kafka_tap_stop(&feed->tap);
        kafka_tap_start(&feed->tap, lane, feed->partition->topic, feed->partition->number, offset);
    }
    return &feed->tap;
}

/* Waking the broker threads after every batch would be a waste while the queue is still full. */
static void refill_if_drained(KafkaFeed *feed, int64_t queue_bytes, const KafkaYield *yield) {
    feed->bytes_since_refill += yield->bytes;
    if (feed->bytes_since_refill > 0 && (kafka_tap_queued(&feed->tap) == 0 ||
                                         (int64_t)feed->bytes_since_refill >= queue_bytes / 2)) {
        feed->bytes_since_refill = 0;
        kafka_tap_refill(&feed->tap);
    }
}

static void review_patient(KafkaFeed *feed, const Lanes *lanes, const KafkaYield *yield) {
    if (yield->entry_count == 0 || kafka_tap_queued(&feed->tap) > 0) {
        return;
    }
    feed->has_leftovers = false;
    const int64_t record_bytes = (int64_t)(yield->bytes / yield->entry_count) + 1;
    if (yield->lag > lanes->patient_bytes / record_bytes) {
        feed->is_eager = true;
        kafka_tap_stop(&feed->tap);
    }
}

static void review_eager(KafkaFeed *feed, const Lanes *lanes, const KafkaYield *yield) {
    const bool others_wait = feed->fetcher->waiting_count > 0;
    const bool period_is_over = feed->used_at_ms >= feed->period_start_ms + CALM_MS;
    feed->turn_bytes += yield->bytes;
    feed->period_bytes += yield->bytes;
    const bool is_calm = period_is_over && (int64_t)feed->period_bytes < lanes->patient_bytes;
    if (period_is_over) {
        begin_period(feed, feed->used_at_ms);
    }
    if (yield->is_at_end && (is_calm || others_wait)) {
        feed->is_eager = false;
        stop_and_leave_place(feed);
    } else if (others_wait && feed->turn_bytes >= TURN_BYTES) {
        stop_and_leave_place(feed);
    }
}

static int64_t next_use_ms(const KafkaFeed *feed) {
    if (feed->waiting_since_ms != 0) {
        return feed->waiting_since_ms + TURN_NEGLECT_MS;
    }
    if (feed->tap.lane == NULL) {
        return feed->used_at_ms;
    }
    return feed->is_eager ? feed->period_start_ms + CALM_MS : 0;
}

int64_t kafka_feed_return(KafkaFeed *feed, const KafkaYield *yield) {
    const Lanes *lanes = feed->fetcher->lanes;
    if (yield->spoils_tap) {
        kafka_tap_stop(&feed->tap);
    } else if (feed->has_place) {
        refill_if_drained(feed, lanes->eager_bytes, yield);
        review_eager(feed, lanes, yield);
    } else if (!feed->is_eager) {
        refill_if_drained(feed, lanes->patient_bytes, yield);
        review_patient(feed, lanes, yield);
    }
    const int64_t use_at_ms = next_use_ms(feed);
    pthread_mutex_unlock(&feed->mutex);
    return use_at_ms;
}
