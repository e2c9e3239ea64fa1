/* Records that have been copied out of librdkafka's queue, field by field. */
#pragma once
#include "runtime/data/vector.h"

#include <librdkafka/rdkafka.h>

typedef struct KafkaHeader {
    Slice name;
    Slice value; /* `data` is NULL for a null value. */
} KafkaHeader;

/* What is copied beside each record's offset and value. */
typedef struct KafkaWanted {
    bool keys;
    bool timestamps;
    bool headers;
    bool tombstones; /* Or else a record without a value is passed over. */
} KafkaWanted;

/* All of it lives in `arena`. An array that is not wanted is NULL. A null key or value has NULL for
 * its `data`, and any other is followed by RECORD_PADDING_BYTES. */
typedef struct KafkaRecords {
    Arena *arena;
    const char *topic;
    int32_t partition;
    bool keeps_tombstones;
    bool has_tombstones;
    size_t count;
    size_t capacity;
    size_t byte_count; /* Of the keys and values that were fetched for them. */
    int64_t *offsets;
    Slice *values;
    Slice *keys;
    int64_t *timestamps;
    rd_kafka_timestamp_type_t *timestamp_types;
    ListRange *header_ranges;
    LIST(KafkaHeader) headers;
} KafkaRecords;

KafkaRecords kafka_records_new(Arena *arena, KafkaWanted wanted, size_t capacity);
/* There must be room for one more. */
void kafka_records_add(KafkaRecords *records, const rd_kafka_message_t *message);
