#include "connectors/kafka/records.h"

#include "runtime/io/format.h"

KafkaRecords kafka_records_new(Arena *arena, KafkaWanted wanted, size_t capacity) {
    KafkaRecords records = {.arena = arena,
                            .keeps_tombstones = wanted.tombstones,
                            .capacity = capacity,
                            .offsets = ARENA_ARRAY(arena, int64_t, capacity),
                            .values = ARENA_ARRAY(arena, Slice, capacity)};
    if (wanted.keys) {
        records.keys = ARENA_ARRAY(arena, Slice, capacity);
    }
    if (wanted.timestamps) {
        records.timestamps = ARENA_ARRAY(arena, int64_t, capacity);
        records.timestamp_types = ARENA_ARRAY(arena, rd_kafka_timestamp_type_t, capacity);
    }
    if (wanted.headers) {
        records.header_ranges = ARENA_ARRAY(arena, ListRange, capacity);
    }
    return records;
}

static Slice copy_padded(Arena *arena, const void *data, size_t length) {
    return data == NULL ? (Slice){0}
                        : arena_slice_padded(arena, (Slice){data, length}, RECORD_PADDING_BYTES);
}

static ListRange copy_headers(KafkaRecords *records, const rd_kafka_message_t *message) {
    ListRange range = {(uint32_t)records->headers.count, 0};
    rd_kafka_headers_t *headers = NULL;
    if (rd_kafka_message_headers(message, &headers) != 0) {
        return range;
    }
    const char *name = NULL;
    const void *value = NULL;
    size_t length = 0;
    while (rd_kafka_header_get_all(headers, range.length, &name, &value, &length) == 0) {
        const KafkaHeader header = {arena_slice(records->arena, slice_of(name)),
                                    copy_padded(records->arena, value, length)};
        ARENA_PUSH(records->arena, &records->headers, header);
        range.length++;
    }
    return range;
}

void kafka_records_add(KafkaRecords *records, const rd_kafka_message_t *message) {
    if (UNLIKELY(message->payload == NULL)) {
        if (!records->keeps_tombstones) {
            return;
        }
        records->has_tombstones = true;
    }
    const size_t index = records->count++;
    records->offsets[index] = message->offset;
    records->values[index] = copy_padded(records->arena, message->payload, message->len);
    if (records->keys != NULL) {
        records->keys[index] = copy_padded(records->arena, message->key, message->key_len);
    }
    if (records->timestamps != NULL) {
        records->timestamps[index] =
            rd_kafka_message_timestamp(message, &records->timestamp_types[index]);
    }
    if (records->header_ranges != NULL) {
        records->header_ranges[index] = copy_headers(records, message);
    }
}
