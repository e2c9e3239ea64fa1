#include "connectors/kafka/size_limits.h"

#include "connectors/kafka/client.h"

#define DEFAULT_BATCH_BYTES 1000000
#define ANSWER_PATIENCE_MS 5000
/* The head of a batch, and the most that frames its only record. */
#define FRAMING_BYTES (61 + 16)

static void add_limit(Arena *arena, const rd_kafka_ConfigResource_t *topic,
                      KafkaSizeLimits *limits) {
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(topic, &count);
    for (size_t i = 0; i < count; i++) {
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), "max.message.bytes") == 0 &&
            value != NULL) {
            const char *name = arena_strdup(arena, rd_kafka_ConfigResource_name(topic));
            ARENA_PUSH(arena, &limits->topics, (KafkaTopicLimit){name, strtoll(value, NULL, 10)});
        }
    }
}

/* NULL if no answer came in time. */
static rd_kafka_event_t *describe_topics(rd_kafka_t *handle, const KafkaNames *topics) {
    rd_kafka_ConfigResource_t **resources = MEMORY_NEW(rd_kafka_ConfigResource_t *, topics->count);
    for (size_t i = 0; i < topics->count; i++) {
        resources[i] = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topics->items[i]);
    }
    rd_kafka_queue_t *answers = rd_kafka_queue_new(handle);
    rd_kafka_DescribeConfigs(handle, resources, topics->count, NULL, answers);
    rd_kafka_event_t *answer = rd_kafka_queue_poll(answers, ANSWER_PATIENCE_MS);
    rd_kafka_queue_destroy(answers);
    rd_kafka_ConfigResource_destroy_array(resources, topics->count);
    free(resources);
    return answer;
}

static void add_limits(Arena *arena, rd_kafka_t *handle, const KafkaNames *topics,
                       KafkaSizeLimits *limits) {
    rd_kafka_event_t *answer = describe_topics(handle, topics);
    if (answer != NULL && rd_kafka_event_error(answer) == 0) {
        size_t count = 0;
        const rd_kafka_ConfigResource_t **described = rd_kafka_DescribeConfigs_result_resources(
            rd_kafka_event_DescribeConfigs_result(answer), &count);
        for (size_t i = 0; i < count; i++) {
            add_limit(arena, described[i], limits);
        }
    }
    rd_kafka_event_destroy(answer);
}

static int64_t batch_bytes_within(const KafkaSizeLimits *limits) {
    int64_t least = DEFAULT_BATCH_BYTES;
    for (size_t i = 0; i < limits->topics.count; i++) {
        least = MIN(least, limits->topics.items[i].bytes);
    }
    return MAX(least, 1);
}

bool kafka_size_limits_find(Arena *arena, const char *servers, const KafkaNames *topics,
                            PropertyList *properties, KafkaSizeLimits *limits, Error *error) {
    *limits = (KafkaSizeLimits){
        kafka_property_number(properties, "message.max.bytes", KAFKA_DEFAULT_REQUEST_BYTES),
        strcmp(kafka_property_text(properties, "compression.type", "none"), "none") != 0};
    if (topics->count == 0) {
        return true;
    }
    KafkaClient *client = NULL;
    TRY(kafka_client_create(KAFKA_CONSUMER, servers, properties, &client, error));
    const bool is_connected = kafka_client_connect(client, error);
    if (is_connected) {
        add_limits(arena, kafka_client_handle(client), topics, limits);
    }
    kafka_client_destroy(client);
    if (property_find(properties, "batch.size") == NULL) {
        kafka_properties_add_number(arena, properties, "batch.size", batch_bytes_within(limits));
    }
    return is_connected;
}

static int64_t limit_of(const KafkaSizeLimits *limits, const char *topic) {
    for (size_t i = 0; i < limits->topics.count; i++) {
        if (strcmp(limits->topics.items[i].topic, topic) == 0) {
            return limits->topics.items[i].bytes;
        }
    }
    return INT64_MAX;
}

size_t kafka_size_limits_record(const KafkaSizeLimits *limits, const KafkaNames *topics,
                                bool must_fit) {
    const bool heeds_topics = topics->count > 0 && (must_fit || !limits->compresses);
    int64_t bytes = heeds_topics ? 0 : INT64_MAX;
    for (size_t i = 0; i < topics->count; i++) {
        const int64_t limit = limit_of(limits, topics->items[i]);
        bytes = MAX(bytes, limit);
    }
    return (size_t)MAX(MIN(bytes, limits->request_bytes) - FRAMING_BYTES, 0);
}
