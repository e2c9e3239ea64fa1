/* The building blocks of every stored format: little-endian words, LEB128 varints, zigzag signed
 * varints, and byte strings led by their length. No stored format depends on a struct's layout. */
#pragma once
#include "runtime/base/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are copied as they are in memory");

#define VARINT_MAX_BYTES 10

static inline size_t varint_size(uint64_t value) {
    return value < 0x80 ? 1 : (size_t)(63 - __builtin_clzll(value)) / 7 + 1;
}

static inline char *varint_write(char *to, uint64_t value) {
    while (value >= 0x80) {
        *to++ = (char)(value | 0x80);
        value >>= 7;
    }
    *to++ = (char)value;
    return to;
}

static inline void wire_put_varint(Buffer *buffer, uint64_t value) {
    buffer_commit(buffer, varint_write(buffer_reserve(buffer, VARINT_MAX_BYTES), value));
}

static inline uint64_t zigzag_of(int64_t value) {
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t zigzag_value(uint64_t zigzag) {
    return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

static inline void wire_put_signed(Buffer *buffer, int64_t value) {
    wire_put_varint(buffer, zigzag_of(value));
}

static inline void wire_put_u64(Buffer *buffer, uint64_t value) {
    buffer_append(buffer, &value, sizeof(value));
}

static inline void wire_put_slice(Buffer *buffer, Slice slice) {
    wire_put_varint(buffer, slice.length);
    buffer_append_slice(buffer, slice);
}

/* Reading past the end gives zeroes and sets `failed`, so a caller checks once, afterwards. */
typedef struct WireReader {
    Slice rest;
    bool failed;
} WireReader;

static inline Slice wire_get_bytes(WireReader *reader, size_t length) {
    if (UNLIKELY(length > reader->rest.length)) {
        *reader = (WireReader){.rest = SLICE(""), .failed = true};
        return SLICE("");
    }
    const Slice bytes = {reader->rest.data, length};
    reader->rest = slice_skip(reader->rest, length);
    return bytes;
}

static inline uint8_t wire_get_byte(WireReader *reader) {
    const Slice bytes = wire_get_bytes(reader, 1);
    return bytes.length == 0 ? 0 : (uint8_t)bytes.data[0];
}

static inline uint64_t wire_get_u64(WireReader *reader) {
    const Slice bytes = wire_get_bytes(reader, sizeof(uint64_t));
    return bytes.length == 0 ? 0 : load_u64(bytes.data);
}

static inline uint64_t wire_get_varint(WireReader *reader) {
    if (LIKELY(reader->rest.length > 0 && (uint8_t)reader->rest.data[0] < 0x80)) {
        reader->rest.length--;
        return (uint8_t)*reader->rest.data++;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = wire_get_byte(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    *reader = (WireReader){.rest = SLICE(""), .failed = true};
    return 0;
}

static inline int64_t wire_get_signed(WireReader *reader) {
    return zigzag_value(wire_get_varint(reader));
}

static inline Slice wire_get_slice(WireReader *reader) {
    return wire_get_bytes(reader, wire_get_varint(reader));
}
