#include "connectors/kafka/source.h"

#include "connectors/kafka/cursor.h"
#include "connectors/kafka/decoder.h"
#include "connectors/kafka/group_offsets.h"
#include "runtime/base/log.h"

#include <inttypes.h>

typedef struct KafkaSource {
    const SourceContext *context;
    const KafkaConfig *config;
    KafkaAudit *audit;
    /* The audit's, since with the fetcher's a request would wait behind a fetch that is held. */
    KafkaClient *client;
    KafkaFetcher *fetcher;
    KafkaGroupOffsets *group_offsets; /* NULL if none are sent. */

    bool has_started;
    Arena arena;
    KafkaPartitions
        at_start; /* Measured, so that a resumed split has a lag before its first fetch. */
    bool discovery_is_failing;
} KafkaSource;

typedef struct KafkaReader {
    KafkaSource *source;
    KafkaDecoder *decoder;
    KafkaWanted wanted;
} KafkaReader;

static bool is_bounded(const Table *table) {
    const KafkaConfig *config = table->config;
    return config->end.mode != KAFKA_BOUND_OUTERMOST;
}

static int64_t discovery_interval_ms(const Table *table) {
    const KafkaConfig *config = table->config;
    return is_bounded(table) ? 0 : config->discovery_interval_ms;
}

static bool open_source(const SourceContext *context, void **opened, Error *error) {
    const KafkaConfig *config = context->access->table->config;
    KafkaSource *source = MEMORY_NEW(KafkaSource, 1);
    *source = (KafkaSource){context, config, .fetcher = kafka_fetcher_create(context)};
    *opened = source;

    TRY(kafka_audit_create(config, &source->audit, error));
    source->client = kafka_audit_client(source->audit);
    if (config->group_id != NULL && !context->is_query) {
        source->group_offsets = kafka_group_offsets_create(source->client, config->group_id);
    }
    /* Here and not at discovery, so that a job with a missing input fences no other copy. */
    return kafka_partitions_list(&source->arena, source->client, config, &source->at_start, error);
}

static KafkaPartitions unknown_among(Arena *arena, const Discovery *discovery,
                                     const KafkaPartitions *all) {
    KafkaPartitions unknown = {0};
    for (size_t i = 0; i < all->count; i++) {
        if (!discovery_knows(discovery, kafka_split_name(arena, &all->items[i]))) {
            ARENA_PUSH(arena, &unknown, all->items[i]);
        }
    }
    return unknown;
}

/* A partition that a topic has gained is wanted from offset 0, so that its first read finds any
 * gap. A topic that has come to match a pattern may be an old one, which was hidden from the job.
 */
static void start_late_partition(Arena *arena, const Discovery *discovery,
                                 KafkaPartition *partition) {
    if (discovery_knows(discovery, kafka_split_name(arena, &(KafkaPartition){partition->topic}))) {
        partition->start = 0;
    } else if (partition->start > 0) {
        log_warning("the offsets 0 to %" PRId64
                    " of %s were deleted before the job found the topic",
                    partition->start - 1, kafka_split_name(arena, partition));
    }
}

/* One is enough for a topic. `witnessed` is the last topic that was given its chance. */
static uint64_t first_check(KafkaSource *source, const KafkaPartition *partition,
                            const char **witnessed) {
    if (partition->topic == *witnessed || partition->start <= partition->low ||
        partition->start > partition->high || partition->end != SPLIT_NO_END) {
        return 0;
    }
    *witnessed = partition->topic;
    return kafka_audit_check_before(source->audit, partition);
}

static bool add_splits(KafkaSource *source, Arena *arena, KafkaPartitions *partitions,
                       Discovery *discovery, Error *error) {
    TRY(kafka_partitions_bound(source->client, source->config, discovery_is_first(discovery),
                               partitions, error));
    for (size_t i = 0; !discovery_is_first(discovery) && i < partitions->count; i++) {
        start_late_partition(arena, discovery, &partitions->items[i]);
    }
    const char *witnessed = NULL;
    for (size_t i = 0; i < partitions->count; i++) {
        const KafkaPartition *partition = &partitions->items[i];
        const int64_t reach = MIN(partition->high, partition->end);
        discovery_add(discovery, &(Split){.name = kafka_split_name(arena, partition),
                                          .start = partition->start,
                                          .position = partition->start,
                                          .end = partition->end,
                                          .check = first_check(source, partition, &witnessed),
                                          .available = MAX(reach, partition->start)});
    }
    return true;
}

static bool allow_no_topic(const KafkaSource *source, Error *error) {
    const KafkaConfig *config = source->config;
    if (discovery_interval_ms(source->context->access->table) == 0) {
        return error_set(error, ERROR_REFUSED, "no topic in Kafka at %s matches \"%s\"",
                         config->servers, config->topic_pattern);
    }
    log_warning("no topic in Kafka at %s matches \"%s\" yet", config->servers,
                config->topic_pattern);
    return true;
}

/* Kafka never takes partitions from a topic, and librdkafka would wait for such a one for ever. */
static bool check_none_lost(Arena *arena, const Discovery *discovery, const KafkaPartitions *all,
                            Error *error) {
    for (size_t i = 0; i < all->count; i++) {
        const KafkaPartition next = {all->items[i].topic, all->items[i].number + 1};
        const char *name = kafka_split_name(arena, &next);
        if (kafka_partitions_find(all, &next) == NULL && discovery_knows(discovery, name)) {
            error_set(error, ERROR_DATA,
                      "the partition %s no longer exists: the topic may have been recreated", name);
            return error_hint(error, KAFKA_GAP_HINT);
        }
    }
    return true;
}

static bool discover_at_start(KafkaSource *source, Arena *arena, Discovery *discovery,
                              Error *error) {
    TRY(source->at_start.count > 0 || allow_no_topic(source, error));
    TRY(check_none_lost(arena, discovery, &source->at_start, error));
    TRY(kafka_partitions_measure(source->client, &source->at_start, error));
    TRY(kafka_fetcher_prepare(source->fetcher, &source->at_start, error));
    KafkaPartitions unknown = unknown_among(arena, discovery, &source->at_start);
    return add_splits(source, arena, &unknown, discovery, error);
}

static bool discover_more(KafkaSource *source, Arena *arena, Discovery *discovery, Error *error) {
    KafkaPartitions all;
    TRY(kafka_partitions_list(arena, source->client, source->config, &all, error));
    KafkaPartitions unknown = unknown_among(arena, discovery, &all);
    return unknown.count == 0 || (kafka_partitions_measure(source->client, &unknown, error) &&
                                  kafka_fetcher_prepare(source->fetcher, &all, error) &&
                                  add_splits(source, arena, &unknown, discovery, error));
}

/* A running job outlives an outage, and a partition that it finds later loses nothing. */
static void discover_while_running(KafkaSource *source, Arena *arena, Discovery *discovery) {
    Error error = {0};
    const bool succeeded = discover_more(source, arena, discovery, &error);
    if (!succeeded && !source->discovery_is_failing && !kafka_client_is_down(source->client)) {
        log_warning("table %s: new partitions cannot be looked for: %s",
                    source->context->access->table->name, error.message);
    }
    source->discovery_is_failing = !succeeded;
}

static bool discover(void *opened, Discovery *discovery, Error *error) {
    KafkaSource *source = opened;
    Arena arena = {0};
    bool succeeded = true;
    if (source->has_started) {
        discover_while_running(source, &arena, discovery);
    } else {
        succeeded = discover_at_start(source, &arena, discovery, error);
        source->has_started = true;
    }
    arena_free(&arena);
    return succeeded;
}

static void *open_reader(void *opened) {
    KafkaSource *source = opened;
    KafkaDecoder *decoder = kafka_decoder_open(source->context->access);
    KafkaReader *reader = MEMORY_NEW(KafkaReader, 1);
    *reader = (KafkaReader){source, decoder, kafka_decoder_wants(decoder)};
    return reader;
}

static void open_cursor(const KafkaSource *source, Arena *arena, Split *split) {
    const KafkaPartition partition = kafka_partition_of_split(arena, split->name);
    const KafkaPartition *measured = kafka_partitions_find(&source->at_start, &partition);
    if (measured != NULL) {
        split->available = MIN(measured->high, split->end);
    }
    split->available = MAX(split->available, split->position);
    split->cursor = kafka_cursor_open(source->context, source->audit, source->fetcher, split);
}

/* A split keeps the end that it was found with. Under the other mode, a bounded job would never
 * finish, and an unbounded one would run on without reading. */
static bool check_same_mode(const KafkaSource *source, const Split *split, Error *error) {
    const bool was_bounded = split->end != SPLIT_NO_END;
    if (was_bounded == is_bounded(source->context->access->table)) {
        return true;
    }
    error_set(error, ERROR_STATE, "the job began to read %s %s an end, and cannot change that",
              split->name, was_bounded ? "with" : "without");
    return error_hint(error, "Put 'scan.bounded.mode' back as it was. Or start over with --fresh, "
                             "after which output may repeat.");
}

static bool read_split(void *opened, Split *split, const ReadRequest *request, ReadResult *result,
                       Error *error) {
    KafkaReader *reader = opened;
    TRY(check_same_mode(reader->source, split, error));
    if (split->position >= split->end) {
        split->is_finished = true;
        return true;
    }
    if (split->cursor == NULL) {
        open_cursor(reader->source, request->arena, split);
    }
    KafkaRecords records = kafka_records_new(request->arena, reader->wanted, request->most_records);
    TRY(kafka_cursor_read(split->cursor, split, &records, error));
    result->record_count = records.count;
    result->byte_count = records.byte_count;
    if (records.count > 0) {
        TRY(kafka_decoder_prepare(reader->decoder, &records, error));
        kafka_decoder_decode(reader->decoder, &records, &result->decoded);
    }
    return true;
}

static void begin_verifying(void *opened) {
    const KafkaSource *source = opened;
    kafka_audit_begin_round(source->audit);
}

static bool verify(void *opened, Error *error) {
    const KafkaSource *source = opened;
    return kafka_audit_end_round(source->audit, error);
}

static void committed(void *opened, const SplitPosition *positions, size_t count) {
    const KafkaSource *source = opened;
    if (source->group_offsets != NULL) {
        kafka_group_offsets_post(source->group_offsets, positions, count);
    }
}

static void measure(void *opened, SplitPosition *splits, size_t count) {
    const KafkaSource *source = opened;
    Arena arena = {0};
    KafkaPartitions partitions = {0};
    for (size_t i = 0; i < count; i++) {
        ARENA_PUSH(&arena, &partitions, kafka_partition_of_split(&arena, splits[i].name));
    }
    int64_t *ends = ARENA_ARRAY(&arena, int64_t, count);
    if (kafka_partitions_glance_at_ends(source->client, &partitions, ends)) {
        for (size_t i = 0; i < count; i++) {
            splits[i].position = MAX(splits[i].position, ends[i]);
        }
    }
    arena_free(&arena);
}

static void close_split(void *opened, Split *split) {
    kafka_cursor_close(split->cursor);
}

static void close_reader(void *opened) {
    KafkaReader *reader = opened;
    kafka_decoder_close(reader->decoder);
    free(reader);
}

static void close_source(void *opened) {
    KafkaSource *source = opened;
    kafka_fetcher_destroy(source->fetcher);
    kafka_group_offsets_destroy(source->group_offsets);
    kafka_audit_destroy(source->audit);
    arena_free(&source->arena);
    free(source);
}

const SourceType kafka_source_type = {
    .is_bounded = is_bounded,
    .discovery_interval_ms = discovery_interval_ms,
    .position_unit = "offset",
    .open = open_source,
    .discover = discover,
    .open_reader = open_reader,
    .read = read_split,
    .begin_verifying = begin_verifying,
    .verify = verify,
    .committed = committed,
    .measure = measure,
    .close_split = close_split,
    .close_reader = close_reader,
    .close = close_source,
};
