#include "connectors/kafka/partitions.h"

#include "connectors/kafka/topic_filter.h"
#include "runtime/base/log.h"
#include "runtime/io/source.h"

#include <inttypes.h>

/* Negative, as librdkafka's own are. */
#define NO_OFFSET RD_KAFKA_OFFSET_INVALID
#define GLANCE_TIMEOUT_MS 1000

const char *kafka_split_name(Arena *arena, const KafkaPartition *partition) {
    return arena_printf(arena, "%s-%" PRId32, partition->topic, partition->number);
}

KafkaPartition kafka_partition_of_split(Arena *arena, const char *split_name) {
    const char *hyphen = strrchr(split_name, '-');
    return (KafkaPartition){arena_string(arena, (Slice){split_name, (size_t)(hyphen - split_name)}),
                            (int32_t)strtol(hyphen + 1, NULL, 10)};
}

static bool request_topics(KafkaClient *client, const KafkaConfig *config,
                           const rd_kafka_metadata_t **metadata, Error *error) {
    rd_kafka_topic_t **topics = MEMORY_NEW(rd_kafka_topic_t *, config->topics.count + 1);
    for (size_t i = 0; i < config->topics.count; i++) {
        topics[i] = rd_kafka_topic_new(kafka_client_handle(client), config->topics.items[i], NULL);
    }
    const bool succeeded =
        kafka_client_metadata(client, config->topic_pattern != NULL, metadata, error);
    for (size_t i = 0; i < config->topics.count; i++) {
        rd_kafka_topic_destroy(topics[i]);
    }
    free(topics);
    return succeeded;
}

static bool add_topic(Arena *arena, KafkaClient *client, const KafkaConfig *config,
                      const rd_kafka_metadata_topic_t *topic, KafkaPartitions *partitions,
                      Error *error) {
    if (topic->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        error_set(error, ERROR_REFUSED, "the topic \"%s\" does not exist in Kafka at %s",
                  topic->topic, config->servers);
        return error_hint(error, "Create it, or correct the option 'topic'.");
    }
    if (topic->err != 0) {
        return kafka_client_fail(client, topic->err, error, "read the topic \"%s\" from",
                                 topic->topic);
    }
    const char *name = arena_strdup(arena, topic->topic);
    for (int32_t number = 0; number < topic->partition_cnt; number++) {
        ARENA_PUSH(arena, partitions, (KafkaPartition){name, number});
    }
    return true;
}

static int compare_partitions(const void *a, const void *b) {
    const KafkaPartition *first = a;
    const KafkaPartition *second = b;
    const int order = strcmp(first->topic, second->topic);
    return order != 0 ? order : ORDER_OF(first->number, second->number);
}

bool kafka_partitions_list(Arena *arena, KafkaClient *client, const KafkaConfig *config,
                           KafkaPartitions *partitions, Error *error) {
    bool succeeded = false;
    KafkaTopicFilter *filter = NULL;
    const rd_kafka_metadata_t *metadata = NULL;

    *partitions = (KafkaPartitions){0};
    TRY_CLEANUP(kafka_topic_filter_create(config, &filter, error));
    TRY_CLEANUP(request_topics(client, config, &metadata, error));
    for (int i = 0; i < metadata->topic_cnt; i++) {
        if (kafka_topic_filter_accepts(filter, slice_of(metadata->topics[i].topic))) {
            TRY_CLEANUP(add_topic(arena, client, config, &metadata->topics[i], partitions, error));
        }
    }
    LIST_SORT(partitions, compare_partitions);
    succeeded = true;
cleanup:
    if (metadata != NULL) {
        rd_kafka_metadata_destroy(metadata);
    }
    kafka_topic_filter_destroy(filter);
    return succeeded;
}

const KafkaPartition *kafka_partitions_find(const KafkaPartitions *partitions,
                                            const KafkaPartition *wanted) {
    return partitions->count == 0 ? NULL
                                  : bsearch(wanted, partitions->items, partitions->count,
                                            sizeof(*wanted), compare_partitions);
}

static rd_kafka_topic_partition_list_t *request_for(const KafkaPartitions *partitions,
                                                    int64_t offset) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    for (size_t i = 0; i < partitions->count; i++) {
        const KafkaPartition *partition = &partitions->items[i];
        rd_kafka_topic_partition_list_add(list, partition->topic, partition->number)->offset =
            offset;
    }
    return list;
}

/* Destroys the list. `offsets` has one entry per partition, here and below. */
static void take_offsets(rd_kafka_topic_partition_list_t *list, int64_t *offsets) {
    for (int i = 0; i < list->cnt; i++) {
        offsets[i] = list->elems[i].offset;
    }
    rd_kafka_topic_partition_list_destroy(list);
}

/* The first offset of `time` or later. Kafka takes RD_KAFKA_OFFSET_BEGINNING and _END for times as
 * well, which saves a request per partition. */
static rd_kafka_resp_err_t ask_for_offsets(KafkaClient *client, const KafkaPartitions *partitions,
                                           int64_t time, int timeout_ms, int64_t *offsets) {
    rd_kafka_topic_partition_list_t *list = request_for(partitions, time);
    const rd_kafka_resp_err_t code = kafka_first_error(
        rd_kafka_offsets_for_times(kafka_client_handle(client), list, timeout_ms), list);
    take_offsets(list, offsets);
    return code;
}

bool kafka_partitions_glance_at_ends(KafkaClient *client, const KafkaPartitions *partitions,
                                     int64_t *ends) {
    return ask_for_offsets(client, partitions, RD_KAFKA_OFFSET_END, GLANCE_TIMEOUT_MS, ends) == 0;
}

static bool offsets_at_time(KafkaClient *client, const KafkaPartitions *partitions, int64_t time,
                            int64_t *offsets, Error *error) {
    KafkaAttempts attempts = kafka_attempts(client);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = ask_for_offsets(client, partitions, time, attempts.timeout_ms, offsets);
    } while (kafka_attempt_again(&attempts, code));
    return code == 0 || kafka_client_fail(client, code, error, "get the offsets of \"%s\" from",
                                          partitions->items[0].topic);
}

bool kafka_partitions_measure(KafkaClient *client, KafkaPartitions *partitions, Error *error) {
    if (partitions->count == 0) {
        return true;
    }
    int64_t *lows = MEMORY_NEW(int64_t, 2 * partitions->count);
    int64_t *highs = lows + partitions->count;
    const bool succeeded =
        offsets_at_time(client, partitions, RD_KAFKA_OFFSET_BEGINNING, lows, error) &&
        offsets_at_time(client, partitions, RD_KAFKA_OFFSET_END, highs, error);
    for (size_t i = 0; i < partitions->count; i++) {
        partitions->items[i].low = lows[i];
        partitions->items[i].high = highs[i];
    }
    free(lows);
    return succeeded;
}

typedef struct Bounding {
    KafkaClient *client;
    const KafkaConfig *config;
    const KafkaPartitions *partitions;
} Bounding;

static bool group_offsets(const Bounding *bounding, int64_t *offsets, Error *error) {
    const char *group = bounding->config->group_id;
    rd_kafka_topic_partition_list_t *list = request_for(bounding->partitions, NO_OFFSET);
    const bool succeeded =
        group == NULL || kafka_client_committed(bounding->client, group, list, error);
    take_offsets(list, offsets);
    return succeeded;
}

static void lay_specific_offsets(const KafkaPartitions *partitions, const KafkaBound *bound,
                                 int64_t *offsets) {
    for (size_t i = 0; i < partitions->count; i++) {
        for (size_t k = 0; k < bound->offsets.count; k++) {
            if (bound->offsets.items[k].partition == partitions->items[i].number) {
                offsets[i] = bound->offsets.items[k].offset;
            }
        }
    }
}

/* What the broker or the options say of each partition, which may be nothing. */
static bool named_offsets(const Bounding *bounding, const KafkaBound *bound, int64_t *offsets,
                          Error *error) {
    const KafkaPartitions *partitions = bounding->partitions;
    for (size_t i = 0; i < partitions->count; i++) {
        offsets[i] = NO_OFFSET;
    }
    switch (bound->mode) {
    case KAFKA_BOUND_TIMESTAMP:
        return offsets_at_time(bounding->client, partitions, bound->timestamp_ms, offsets, error);
    case KAFKA_BOUND_GROUP:
        return group_offsets(bounding, offsets, error);
    case KAFKA_BOUND_SPECIFIC:
        TRY(bound != &bounding->config->start || group_offsets(bounding, offsets, error));
        lay_specific_offsets(partitions, bound, offsets);
        return true;
    default:
        return true;
    }
}

static bool lacks_group_offset(const KafkaConfig *config, const KafkaPartition *partition,
                               Error *error) {
    return error_set(error, ERROR_REFUSED,
                     "the group \"%s\" has no committed offset for %s-%" PRId32, config->group_id,
                     partition->topic, partition->number);
}

static bool start_at_group_offset(const KafkaConfig *config, KafkaPartition *partition,
                                  int64_t offset, Error *error) {
    if (offset < 0 && config->reset == KAFKA_RESET_NONE) {
        lacks_group_offset(config, partition, error);
        return error_hint(error, "Set 'properties.auto.offset.reset' to 'earliest' or 'latest', or "
                                 "choose another 'scan.startup.mode'.");
    }
    partition->start = offset;
    if (offset < partition->low && config->reset != KAFKA_RESET_NONE) {
        partition->start = config->reset == KAFKA_RESET_EARLIEST ? partition->low : partition->high;
    }
    if (offset >= 0 && partition->start != offset) {
        log_warning("the offset %" PRId64 " of group \"%s\" has been deleted from %s-%" PRId32
                    ", so the read starts at %" PRId64,
                    offset, config->group_id, partition->topic, partition->number,
                    partition->start);
    }
    return true;
}

static bool set_start(const KafkaConfig *config, KafkaPartition *partition, int64_t named,
                      Error *error) {
    switch (config->start.mode) {
    case KAFKA_BOUND_GROUP:
        return start_at_group_offset(config, partition, named, error);
    case KAFKA_BOUND_LATEST:
    case KAFKA_BOUND_TIMESTAMP:
        partition->start = named < 0 ? partition->high : named;
        return true;
    default:
        partition->start = named < 0 ? partition->low : named;
        return true;
    }
}

static bool set_end(const KafkaConfig *config, KafkaPartition *partition, int64_t named,
                    Error *error) {
    switch (config->end.mode) {
    case KAFKA_BOUND_OUTERMOST:
        partition->end = SPLIT_NO_END;
        return true;
    case KAFKA_BOUND_LATEST:
    case KAFKA_BOUND_TIMESTAMP:
        partition->end = MAX(partition->start, named < 0 ? partition->high : named);
        return true;
    default:
        partition->end = MAX(partition->start, named);
        return named >= 0 || config->end.mode == KAFKA_BOUND_SPECIFIC ||
               lacks_group_offset(config, partition, error);
    }
}

/* Specific offsets are for a single topic, so its partitions are all that there are. */
static bool check_partitions_exist(const KafkaBound *bound, const KafkaPartitions *partitions,
                                   Error *error) {
    for (size_t i = 0; i < bound->offsets.count; i++) {
        if ((size_t)bound->offsets.items[i].partition >= partitions->count) {
            return error_set(
                error, ERROR_REFUSED,
                "an offset is given for partition %" PRId32 ", but the topic \"%s\" has only %zu",
                bound->offsets.items[i].partition, partitions->items[0].topic, partitions->count);
        }
    }
    return true;
}

static bool set_bounds(const Bounding *bounding, bool is_first, int64_t *named, Error *error) {
    const KafkaConfig *config = bounding->config;
    const KafkaPartitions *partitions = bounding->partitions;
    if (is_first) {
        TRY(check_partitions_exist(&config->start, partitions, error));
        TRY(check_partitions_exist(&config->end, partitions, error));
        TRY(named_offsets(bounding, &config->start, named, error));
    }
    for (size_t i = 0; i < partitions->count; i++) {
        partitions->items[i].start = partitions->items[i].low;
        TRY(!is_first || set_start(config, &partitions->items[i], named[i], error));
    }
    TRY(named_offsets(bounding, &config->end, named, error));
    for (size_t i = 0; i < partitions->count; i++) {
        TRY(set_end(config, &partitions->items[i], named[i], error));
    }
    return true;
}

bool kafka_partitions_bound(KafkaClient *client, const KafkaConfig *config, bool is_first,
                            KafkaPartitions *partitions, Error *error) {
    if (partitions->count == 0) {
        return true;
    }
    int64_t *named = MEMORY_NEW(int64_t, partitions->count);
    const bool succeeded =
        set_bounds(&(Bounding){client, config, partitions}, is_first, named, error);
    free(named);
    return succeeded;
}
