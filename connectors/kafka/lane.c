#include "connectors/kafka/lane.h"

#include "runtime/base/clock.h"

/* Roughly what librdkafka allocates per queued record, beside its bytes. */
#define RECORD_OVERHEAD_BYTES 256
/* A broker that is this much later with its answer than it may be counts as out of touch. */
#define OVERDUE_MS 500

struct KafkaLane {
    KafkaClient *client;
    Waker *waker;
    LIST(rd_kafka_topic_t *) topics; /* Held so that librdkafka keeps track of their leaders. */
    /* A response that is under way when its tap stops is queued all the same, and would stay. */
    rd_kafka_queue_t *discards;
    KafkaLaneManner manner;
    _Atomic int64_t answered_at_ms;
    _Atomic int64_t troubled_at_ms;
};

static PropertyList lane_properties(Arena *arena, const KafkaConfig *config,
                                    KafkaLaneManner manner) {
    PropertyList list = {0};
    /* A response must have room for what the table's properties allow a partition or a message. */
    const PropertyList *given = &config->consumer_properties;
    const int64_t partition_bytes = kafka_property_number(given, "max.partition.fetch.bytes", 0);
    const int64_t message_bytes = kafka_property_number(given, "message.max.bytes", 0);
    kafka_properties_add_number(arena, &list, "fetch.max.bytes",
                                MAX(manner.response_bytes, MAX(partition_bytes, message_bytes)));
    kafka_properties_add_number(arena, &list, "max.partition.fetch.bytes", manner.fetch_bytes);
    kafka_properties_add_number(arena, &list, "queued.max.messages.kbytes",
                                manner.queue_bytes / (int64_t)KIB);
    kafka_properties_add_number(arena, &list, "queued.min.messages",
                                manner.queue_bytes / RECORD_OVERHEAD_BYTES);
    kafka_properties_add(arena, &list, "fetch.error.backoff.ms", "100");
    kafka_properties_add(arena, &list, "topic.metadata.propagation.max.ms", "10000");
    kafka_properties_add_all(arena, &list, given);

    kafka_properties_add_number(arena, &list, "fetch.wait.max.ms", manner.wait_ms);
    kafka_properties_add_number(arena, &list, "consume.callback.max.messages", manner.poll_records);
    /* Or else librdkafka would jump over deleted records with no more than a log line. */
    kafka_properties_add(arena, &list, "auto.offset.reset", "error");
    kafka_properties_add(arena, &list, "enable.partition.eof", "true");
    kafka_properties_add(arena, &list, "enable.auto.commit", "false");
    kafka_properties_add(arena, &list, "auto.commit.enable", "false");
    kafka_properties_add(arena, &list, "enable.auto.offset.store", "false");
    if (manner.has_group && config->group_id != NULL) {
        kafka_properties_add(arena, &list, "group.id", config->group_id);
    }
    return list;
}

static bool is_overdue(const KafkaLane *lane, int64_t since_ms, int64_t now_ms) {
    return now_ms - since_ms > lane->manner.wait_ms + OVERDUE_MS;
}

static void on_trouble(void *context) {
    KafkaLane *lane = context;
    lane->troubled_at_ms = clock_steady_ms();
}

static void on_response(void *context, size_t bytes) {
    KafkaLane *lane = context;
    const int64_t now_ms = clock_steady_ms();
    if (is_overdue(lane, lane->answered_at_ms, now_ms)) {
        lane->troubled_at_ms = now_ms;
    }
    lane->answered_at_ms = now_ms;
    KafkaMeter *meter = lane->manner.meter;
    if (meter != NULL && atomic_fetch_add(&meter->bytes, bytes) + bytes >= meter->alarm_bytes) {
        waker_wake(&meter->waker);
    }
}

bool kafka_lane_create(const KafkaConfig *config, KafkaLaneManner manner, Waker *waker,
                       KafkaLane **lane, Error *error) {
    Arena arena = {0};
    const PropertyList properties = lane_properties(&arena, config, manner);
    KafkaClient *client = NULL;
    const bool succeeded =
        kafka_client_create(KAFKA_CONSUMER, config->servers, &properties, &client, error);
    arena_free(&arena);
    TRY(succeeded);
    *lane = MEMORY_NEW(KafkaLane, 1);
    **lane = (KafkaLane){client, waker, .discards = rd_kafka_queue_new(kafka_client_handle(client)),
                         .manner = manner};
    kafka_client_listen(client, (KafkaListener){on_response, on_trouble, *lane});
    return true;
}

KafkaClient *kafka_lane_client(const KafkaLane *lane) {
    return lane->client;
}

static void release_topics(rd_kafka_topic_t **topics, size_t count) {
    for (size_t i = 0; i < count; i++) {
        rd_kafka_topic_destroy(topics[i]);
    }
    free(topics);
}

bool kafka_lane_learn(KafkaLane *lane, const KafkaNames *topics, Error *error) {
    rd_kafka_topic_t **earlier = lane->topics.items;
    const size_t earlier_count = lane->topics.count;
    memset(&lane->topics, 0, sizeof(lane->topics));
    for (size_t i = 0; i < topics->count; i++) {
        LIST_PUSH(&lane->topics,
                  rd_kafka_topic_new(kafka_client_handle(lane->client), topics->items[i], NULL));
    }
    release_topics(earlier, earlier_count);
    return kafka_client_connect(lane->client, error);
}

void kafka_lane_destroy(KafkaLane *lane) {
    if (lane != NULL) {
        rd_kafka_queue_destroy(lane->discards);
        release_topics(lane->topics.items, lane->topics.count);
        kafka_client_destroy(lane->client);
        free(lane);
    }
}

static rd_kafka_t *handle_of(const KafkaTap *tap) {
    return kafka_client_handle(tap->lane->client);
}

static void on_queue_filled(rd_kafka_t *handle, void *waker) {
    waker_wake(waker);
}

void kafka_tap_start(KafkaTap *tap, KafkaLane *lane, const char *topic, int32_t partition,
                     int64_t offset) {
    rd_kafka_t *handle = kafka_client_handle(lane->client);
    *tap = (KafkaTap){lane, rd_kafka_topic_new(handle, topic, NULL), partition,
                      .heard_at_ms = clock_steady_ms()};
    /* This comes first since it makes the partition known, even if the broker has not named it. */
    tap->queue = rd_kafka_queue_get_partition(handle, topic, partition);
    rd_kafka_queue_forward(tap->queue, NULL);
    rd_kafka_queue_cb_event_enable(tap->queue, on_queue_filled, lane->waker);
    /* It refuses only a negative partition or offset. */
    rd_kafka_consume_start(tap->topic, partition, offset);
}

static void ignore_message(rd_kafka_message_t *message, void *context) {
}

void kafka_tap_stop(KafkaTap *tap) {
    if (tap->lane == NULL) {
        return;
    }
    rd_kafka_queue_cb_event_enable(tap->queue, NULL, NULL);
    rd_kafka_consume_stop(tap->topic, tap->partition);
    rd_kafka_queue_forward(tap->queue, tap->lane->discards);
    rd_kafka_consume_callback_queue(tap->lane->discards, 0, ignore_message, NULL);
    rd_kafka_queue_destroy(tap->queue);
    rd_kafka_topic_destroy(tap->topic);
    *tap = (KafkaTap){0};
}

/* Of librdkafka's ways to consume, this one alone locks the queue once per call. */
size_t kafka_tap_poll(KafkaTap *tap, void (*visit)(rd_kafka_message_t *message, void *context),
                      void *context) {
    const int count = rd_kafka_consume_callback(tap->topic, tap->partition, 0, visit, context);
    if (count > 0) {
        tap->heard_at_ms = clock_steady_ms();
    }
    return (size_t)MAX(count, 0);
}

void kafka_tap_interrupt(const KafkaTap *tap) {
    rd_kafka_yield(handle_of(tap));
}

/* A broker thread that finds all its queues full sleeps for a second, however soon they drain. */
void kafka_tap_refill(const KafkaTap *tap) {
    kafka_client_wake_brokers(tap->lane->client);
}

size_t kafka_tap_queued(const KafkaTap *tap) {
    return rd_kafka_queue_length(tap->queue);
}

bool kafka_tap_was_cut_off(const KafkaTap *tap) {
    const int64_t answered_at_ms = tap->lane->answered_at_ms;
    return tap->lane->troubled_at_ms > tap->heard_at_ms ||
           is_overdue(tap->lane, MAX(answered_at_ms, tap->heard_at_ms), clock_steady_ms());
}

int64_t kafka_tap_position(const KafkaTap *tap) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, rd_kafka_topic_name(tap->topic), tap->partition);
    rd_kafka_position(handle_of(tap), list);
    const int64_t position = list->elems[0].offset;
    rd_kafka_topic_partition_list_destroy(list);
    return position;
}

int64_t kafka_tap_high_watermark(const KafkaTap *tap) {
    int64_t low = 0;
    int64_t high = RD_KAFKA_OFFSET_INVALID;
    rd_kafka_get_watermark_offsets(handle_of(tap), rd_kafka_topic_name(tap->topic), tap->partition,
                                   &low, &high);
    return high;
}
