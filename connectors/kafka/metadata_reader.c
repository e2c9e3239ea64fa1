#include "connectors/kafka/metadata_reader.h"

#include "runtime/text/utf8_mend.h"

static size_t find_name(const Slice *names, size_t start, size_t end, Slice name) {
    while (start < end && !slice_equal(names[start], name)) {
        start++;
    }
    return start;
}

/* `pair` gets the names and the values. With `is_map`, a repeated name replaces the value. */
static void read_headers(const KafkaRecords *records, bool is_map, ListRange *lists, Vector *pair) {
    Arena *arena = records->arena;
    pair[0] = vector_new(arena, &type_string, records->headers.count);
    pair[1] = vector_all_null(arena, &type_bytes, records->headers.count);
    size_t end = 0;
    for (size_t record = 0; record < records->count; record++) {
        const ListRange range = records->header_ranges[record];
        const size_t start = end;
        for (size_t i = 0; i < range.length; i++) {
            const KafkaHeader *header = &records->headers.items[range.start + i];
            const Slice name = utf8_mend(arena, header->name);
            const size_t place = is_map ? find_name(pair[0].strings, start, end, name) : end;
            pair[0].strings[place] = name;
            pair[1].strings[place] = header->value;
            pair[1].nulls[place] = header->value.data == NULL;
            end += place == end;
        }
        lists[record] = (ListRange){(uint32_t)start, (uint32_t)(end - start)};
    }
}

static Slice timestamp_type_name(rd_kafka_timestamp_type_t type) {
    switch (type) {
    case RD_KAFKA_TIMESTAMP_CREATE_TIME:
        return SLICE("CreateTime");
    case RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME:
        return SLICE("LogAppendTime");
    default:
        return SLICE("NoTimestampType");
    }
}

static Vector read_timestamp_types(const KafkaRecords *records) {
    const Vector column = vector_new(records->arena, &type_string, records->count);
    for (size_t i = 0; i < records->count; i++) {
        column.strings[i] = timestamp_type_name(records->timestamp_types[i]);
    }
    return column;
}

Vector kafka_metadata_read(const KafkaRecords *records, KafkaMetadata field) {
    Arena *arena = records->arena;
    const Type *type = kafka_metadata_fields[field].type;
    Slice topic = slice_of(records->topic);
    int64_t partition = records->partition;
    Vector lists;
    switch (field) {
    case KAFKA_METADATA_TOPIC:
        return vector_repeat(arena, &(Vector){type, .strings = &topic}, 0, records->count);
    case KAFKA_METADATA_PARTITION:
        return vector_repeat(arena, &(Vector){type, .ints = &partition}, 0, records->count);
    case KAFKA_METADATA_HEADERS:
        lists = vector_new(arena, type, records->count);
        read_headers(records, true, lists.lists, lists.children);
        return lists;
    case KAFKA_METADATA_HEADER_LIST:
        lists = vector_new(arena, type, records->count);
        read_headers(records, false, lists.lists, lists.children[0].children);
        return lists;
    case KAFKA_METADATA_OFFSET:
        return (Vector){type, .ints = records->offsets};
    case KAFKA_METADATA_TIMESTAMP:
        return (Vector){type, .ints = records->timestamps};
    case KAFKA_METADATA_TIMESTAMP_TYPE:
        return read_timestamp_types(records);
    case KAFKA_METADATA_LEADER_EPOCH:
        break;
    }
    return vector_all_null(arena, type, records->count);
}
