#include "connectors/formats/thrift/protocol.h"

#include "runtime/base/wire.h"

#define MOST_ID_STEP 15

const uint8_t thrift_codes[THRIFT_PROTOCOL_COUNT][THRIFT_KIND_COUNT] = {
    [THRIFT_PROTOCOL_BINARY] = {[THRIFT_BOOL] = 2,
                                [THRIFT_I8] = 3,
                                [THRIFT_DOUBLE] = 4,
                                [THRIFT_I16] = 6,
                                [THRIFT_I32] = 8,
                                [THRIFT_ENUM] = 8,
                                [THRIFT_I64] = 10,
                                [THRIFT_STRING] = 11,
                                [THRIFT_BINARY] = 11,
                                [THRIFT_STRUCT] = 12,
                                [THRIFT_MAP] = 13,
                                [THRIFT_SET] = 14,
                                [THRIFT_LIST] = 15,
                                [THRIFT_UUID] = 16},
    [THRIFT_PROTOCOL_COMPACT] = {[THRIFT_BOOL] = 1,
                                 [THRIFT_I8] = 3,
                                 [THRIFT_I16] = 4,
                                 [THRIFT_I32] = 5,
                                 [THRIFT_ENUM] = 5,
                                 [THRIFT_I64] = 6,
                                 [THRIFT_DOUBLE] = 7,
                                 [THRIFT_STRING] = 8,
                                 [THRIFT_BINARY] = 8,
                                 [THRIFT_LIST] = 9,
                                 [THRIFT_SET] = 10,
                                 [THRIFT_MAP] = 11,
                                 [THRIFT_STRUCT] = 12,
                                 [THRIFT_UUID] = 13},
};

const uint8_t thrift_kinds[THRIFT_PROTOCOL_COUNT][UINT8_MAX + 1] = {
    [THRIFT_PROTOCOL_BINARY] = {[2] = THRIFT_BOOL,
                                [3] = THRIFT_I8,
                                [4] = THRIFT_DOUBLE,
                                [6] = THRIFT_I16,
                                [8] = THRIFT_I32,
                                [10] = THRIFT_I64,
                                [11] = THRIFT_STRING,
                                [12] = THRIFT_STRUCT,
                                [13] = THRIFT_MAP,
                                [14] = THRIFT_SET,
                                [15] = THRIFT_LIST,
                                [16] = THRIFT_UUID},
    [THRIFT_PROTOCOL_COMPACT] = {[1] = THRIFT_BOOL,
                                 [2] = THRIFT_BOOL,
                                 [3] = THRIFT_I8,
                                 [4] = THRIFT_I16,
                                 [5] = THRIFT_I32,
                                 [6] = THRIFT_I64,
                                 [7] = THRIFT_DOUBLE,
                                 [8] = THRIFT_STRING,
                                 [9] = THRIFT_LIST,
                                 [10] = THRIFT_SET,
                                 [11] = THRIFT_MAP,
                                 [12] = THRIFT_STRUCT,
                                 [13] = THRIFT_UUID},
};

static bool is_compact(ThriftWriter writer) {
    return writer.protocol == THRIFT_PROTOCOL_COMPACT;
}

static void put_big_endian(ThriftWriter writer, uint64_t value, size_t size) {
    const uint64_t swapped = __builtin_bswap64(value << (64 - 8 * size));
    memcpy(buffer_reserve(writer.output, sizeof(swapped)), &swapped, sizeof(swapped));
    writer.output->length += size;
}

static void put_byte(ThriftWriter writer, size_t byte) {
    buffer_append_char(writer.output, (char)byte);
}

static void put_length(ThriftWriter writer, size_t length) {
    if (is_compact(writer)) {
        wire_put_varint(writer.output, length);
    } else {
        put_big_endian(writer, length, sizeof(int32_t));
    }
}

void thrift_put_bool(ThriftWriter writer, bool value) {
    put_byte(writer, !value && is_compact(writer) ? THRIFT_COMPACT_FALSE : value);
}

void thrift_put_integer(ThriftWriter writer, ThriftKind kind, int64_t value) {
    static const uint8_t sizes[THRIFT_KIND_COUNT] = {
        [THRIFT_I8] = 1, [THRIFT_I16] = 2, [THRIFT_I32] = 4, [THRIFT_ENUM] = 4, [THRIFT_I64] = 8,
    };
    if (is_compact(writer) && kind != THRIFT_I8) {
        wire_put_signed(writer.output, value);
    } else {
        put_big_endian(writer, (uint64_t)value, sizes[kind]);
    }
}

void thrift_put_double(ThriftWriter writer, double value) {
    const uint64_t bits = load_u64(&value);
    wire_put_u64(writer.output, is_compact(writer) ? bits : __builtin_bswap64(bits));
}

void thrift_put_bytes(ThriftWriter writer, Slice bytes) {
    put_length(writer, bytes.length);
    buffer_append_slice(writer.output, bytes);
}

void thrift_put_container(ThriftWriter writer, const ThriftType *type, size_t count) {
    const uint8_t *codes = thrift_codes[writer.protocol];
    const size_t first_code = codes[type->parts[0]->kind];
    if (!is_compact(writer)) {
        for (size_t i = 0; i < thrift_part_count(type->kind); i++) {
            put_byte(writer, codes[type->parts[i]->kind]);
        }
        put_length(writer, count);
    } else if (type->kind == THRIFT_MAP) {
        put_length(writer, count);
        if (count > 0) {
            put_byte(writer, first_code << 4 | codes[type->parts[1]->kind]);
        }
    } else {
        put_byte(writer, MIN(count, THRIFT_COMPACT_LONG_LIST) << 4 | first_code);
        if (count >= THRIFT_COMPACT_LONG_LIST) {
            put_length(writer, count);
        }
    }
}

uint32_t thrift_short_head(ThriftProtocol protocol, const ThriftField *field, int32_t last_id) {
    const uint32_t code = thrift_codes[protocol][field->type.kind];
    const int32_t step = field->id - last_id;
    if (protocol == THRIFT_PROTOCOL_BINARY) {
        return (uint32_t)__builtin_bswap16((uint16_t)field->id) << 8 | code;
    }
    return step > 0 && step <= MOST_ID_STEP ? (uint32_t)step << 4 | code : UINT8_MAX + 1;
}

size_t thrift_begin_field(ThriftWriter writer, const ThriftField *field, int32_t *last_id) {
    const size_t head = writer.output->length;
    const uint32_t short_head = thrift_short_head(writer.protocol, field, *last_id);
    *last_id = field->id;
    if (is_compact(writer) && short_head <= UINT8_MAX) {
        put_byte(writer, short_head);
    } else {
        put_byte(writer, thrift_codes[writer.protocol][field->type.kind]);
        thrift_put_integer(writer, THRIFT_I16, field->id);
    }
    return head;
}

void thrift_end_field(ThriftWriter writer, const ThriftField *field, size_t head) {
    if (is_compact(writer) && field->type.kind == THRIFT_BOOL) {
        char *bytes = writer.output->data;
        const char value = bytes[--writer.output->length];
        bytes[head] = (char)((bytes[head] & 0xf0) | value);
    }
}
