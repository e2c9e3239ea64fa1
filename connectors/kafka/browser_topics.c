/* What a cluster tells of itself. */
#include "connectors/kafka/browser_parts.h"
#include "connectors/kafka/topic_filter.h"

bool kafka_cluster_config(Arena *arena, const KafkaCluster *cluster, KafkaConfig *config,
                          Error *error) {
    *config = (KafkaConfig){.servers = arena_strdup(arena, cluster->servers)};
    if (config->servers[strspn(config->servers, " ,")] == '\0') {
        return error_set(error, ERROR_SQL, "the list of Kafka's bootstrap servers is empty");
    }
    for (size_t i = 0; i < cluster->properties.count; i++) {
        const Property *property = &cluster->properties.items[i];
        if (strcmp(property->key, "group.id") != 0 &&
            strcmp(property->key, "auto.offset.reset") != 0) {
            kafka_properties_add(arena, &config->java_properties, property->key, property->value);
        }
    }
    return kafka_properties_translate(arena, &config->java_properties, KAFKA_CONSUMER,
                                      &config->consumer_properties, error);
}

static int compare_topics(const void *a, const void *b) {
    return strcmp(((const KafkaTopic *)a)->name, ((const KafkaTopic *)b)->name);
}

static void add_topics(Arena *arena, const rd_kafka_metadata_t *metadata, KafkaTopics *topics) {
    for (int i = 0; i < metadata->topic_cnt; i++) {
        const rd_kafka_metadata_topic_t *topic = &metadata->topics[i];
        const Slice name = slice_of(topic->topic);
        if (kafka_topic_name_is_legal(name) && !kafka_topic_is_internal(name)) {
            ARENA_PUSH(arena, topics,
                       (KafkaTopic){arena_string(arena, name), (size_t)topic->partition_cnt});
        }
    }
    LIST_SORT(topics, compare_topics);
}

bool kafka_browse_topics(Arena *arena, const KafkaCluster *cluster, KafkaTopics *topics,
                         Error *error) {
    KafkaConfig config;
    KafkaClient *client = NULL;
    TRY(kafka_cluster_config(arena, cluster, &config, error));
    TRY(kafka_client_create(KAFKA_CONSUMER, config.servers, &config.consumer_properties, &client,
                            error));
    if (cluster->is_hurried) {
        kafka_client_hurry(client);
    }
    const rd_kafka_metadata_t *metadata = NULL;
    const bool succeeded = kafka_client_metadata(client, true, &metadata, error);
    if (succeeded) {
        add_topics(arena, metadata, topics);
        rd_kafka_metadata_destroy(metadata);
    }
    kafka_client_destroy(client);
    return succeeded;
}
