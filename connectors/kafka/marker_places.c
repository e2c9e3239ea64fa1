#include "connectors/kafka/marker_places.h"

#include <stdio.h>

#define OFFSETS_TOPIC "__consumer_offsets"

static rd_kafka_topic_partition_list_t *places_of(const KafkaMarker *marker,
                                                  KafkaMarkerChoice choice) {
    rd_kafka_topic_partition_list_t *places = rd_kafka_topic_partition_list_new(1);
    for (size_t i = 0; i < choice.count; i++) {
        rd_kafka_topic_partition_list_add(places, marker->topics.items[choice.first + i], 0);
    }
    return places;
}

rd_kafka_topic_partition_list_t *kafka_marker_offsets(const KafkaMarker *marker, size_t choice) {
    rd_kafka_topic_partition_list_t *offsets = places_of(marker, marker->choices[choice]);
    for (int i = 0; i < offsets->cnt; i++) {
        rd_kafka_topic_partition_t *entry = &offsets->elems[i];
        entry->offset = marker->offset;
        entry->metadata = memory_strdup(marker->text); /* The list frees it. */
        entry->metadata_size = strlen(marker->text);
    }
    return offsets;
}

static bool read_latest(KafkaClient *reader, KafkaMarker *marker, Error *error) {
    rd_kafka_topic_partition_list_t *offsets =
        places_of(marker, (KafkaMarkerChoice){0, marker->topics.count});
    const bool succeeded = kafka_client_committed(reader, marker->group, offsets, error);
    marker->offset = 0;
    marker->text[0] = '\0';
    for (int i = 0; succeeded && i < offsets->cnt; i++) {
        const rd_kafka_topic_partition_t *entry = &offsets->elems[i];
        if (entry->offset >= marker->offset && entry->metadata != NULL) {
            marker->offset = entry->offset;
            snprintf(marker->text, MARKER_BYTES, "%.*s", (int)entry->metadata_size,
                     (const char *)entry->metadata);
        }
    }
    rd_kafka_topic_partition_list_destroy(offsets);
    return succeeded;
}

static bool means_hidden(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || kafka_error_is_denial(code);
}

static bool look_for_offsets_topic(KafkaClient *reader, bool *is_there, Error *error) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(kafka_client_handle(reader), OFFSETS_TOPIC, NULL);
    KafkaAttempts attempts = kafka_attempts(reader);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        size_t partition_count = 0;
        code = kafka_client_count_partitions(reader, topic, attempts.timeout_ms, &partition_count);
    } while (!means_hidden(code) && kafka_attempt_again(&attempts, code));
    rd_kafka_topic_destroy(topic);
    *is_there = code == 0;
    return *is_there || means_hidden(code) || kafka_client_fail(reader, code, error, "connect to");
}

static void add_choice(KafkaMarker *marker, size_t first, size_t count) {
    marker->choices[marker->choice_count++] = (KafkaMarkerChoice){first, count};
}

static bool set_choices(Arena *arena, KafkaClient *reader, KafkaMarker *marker, Error *error) {
    const size_t sink_count = marker->topics.count;
    /* A sink with a pattern can name no topic of its own, so it has no other choice. */
    bool has_offsets_topic = sink_count == 0;
    TRY(has_offsets_topic || look_for_offsets_topic(reader, &has_offsets_topic, error));
    /* A new cluster makes that topic when it is first asked for a group's offsets. */
    TRY(has_offsets_topic || (read_latest(reader, marker, error) &&
                              look_for_offsets_topic(reader, &has_offsets_topic, error)));
    if (has_offsets_topic) {
        ARENA_PUSH(arena, &marker->topics, OFFSETS_TOPIC);
        add_choice(marker, sink_count, 1);
    }
    if (sink_count > 0) {
        add_choice(marker, 0, sink_count);
    }
    if (sink_count > 1 && !marker->needs_each) {
        add_choice(marker, 0, 1);
    }
    return true;
}

bool kafka_marker_read(Arena *arena, KafkaClient *reader, KafkaMarker *marker, Error *error) {
    TRY(marker->choice_count > 0 || set_choices(arena, reader, marker, error));
    return read_latest(reader, marker, error);
}
