/* The pieces of Avro's binary encoding, and passing over values. */
#pragma once
#include "connectors/formats/avro/schema.h"
#include "runtime/base/wire.h"

/* Items may take no bytes, so a record's size alone does not bound its lists. They may hold this
 * many more items than it has bytes. */
#define AVRO_SPARE_ITEMS 1024

/* A reader takes the place of its value, which is not past `end`, and returns the place after it,
 * or NULL with `fault` set. It may load the padding after `end`. */
typedef struct AvroInput {
    const char *end;
    size_t items_left;
    const char *fault;
} AvroInput;

extern const char avro_cut_off[];
extern const char avro_unknown_index[];

static inline const char *avro_fail(AvroInput *input, const char *fault) {
    input->fault = fault;
    return NULL;
}

/* For a value of a fixed size, which has been loaded already. */
ALWAYS_INLINE const char *avro_reach(AvroInput *input, const char *after) {
    return LIKELY(after <= input->end) ? after : avro_fail(input, avro_cut_off);
}

/* For avro_read_long(): a number of nine bytes or more. */
const char *avro_read_longest(AvroInput *input, const char *at, int64_t *value);

ALWAYS_INLINE const char *avro_read_long(AvroInput *input, const char *at, int64_t *value) {
    const uint64_t word = load_u64(at);
    const uint64_t last_bits = ~word & UINT64_C(0x8080808080808080);
    if (UNLIKELY(last_bits == 0)) {
        int64_t longest = 0;
        at = avro_read_longest(input, at, &longest);
        *value = longest;
        return at;
    }
    /* The groups of seven bits close up in three rounds, since a loop's end is hard to predict. */
    uint64_t bits = word & (last_bits ^ (last_bits - 1));
    bits = (bits & UINT64_C(0x007f007f007f007f)) | (bits & UINT64_C(0x7f007f007f007f00)) >> 1;
    bits = (bits & UINT64_C(0x00003fff00003fff)) | (bits & UINT64_C(0x3fff00003fff0000)) >> 2;
    bits = (bits & UINT64_C(0x000000000fffffff)) | (bits & UINT64_C(0x0fffffff00000000)) >> 4;
    *value = zigzag_value(bits);
    return avro_reach(input, at + (unsigned)__builtin_ctzll(last_bits) / 8 + 1);
}

ALWAYS_INLINE const char *avro_read_fixed(AvroInput *input, const char *at, size_t size,
                                          Slice *bytes) {
    if (UNLIKELY(at > input->end || size > (size_t)(input->end - at))) {
        return avro_fail(input, avro_cut_off);
    }
    *bytes = (Slice){at, size};
    return at + size;
}

/* A string or bytes. */
ALWAYS_INLINE const char *avro_read_sized(AvroInput *input, const char *at, Slice *bytes) {
    const uint8_t first = (uint8_t)*at;
    if (LIKELY((first & 0x81) == 0)) {
        return avro_read_fixed(input, at + 1, first >> 1, bytes);
    }
    int64_t length = 0;
    at = avro_read_long(input, at, &length);
    if (UNLIKELY(at != NULL && length < 0)) {
        return avro_fail(input, "a length is negative");
    }
    return at == NULL ? NULL : avro_read_fixed(input, at, (size_t)length, bytes);
}

/* Of a union's branch or an enum's symbol, of which there are `count`. */
ALWAYS_INLINE const char *avro_read_index(AvroInput *input, const char *at, size_t count,
                                          size_t *index) {
    int64_t value = 0;
    at = avro_read_long(input, at, &value);
    if (UNLIKELY(at != NULL && (uint64_t)value >= count)) {
        return avro_fail(input, avro_unknown_index);
    }
    *index = (size_t)value;
    return at;
}

/* The head of a block of an array or a map. A count of 0 ends them. */
const char *avro_read_block(AvroInput *input, const char *at, size_t *count);
const char *avro_skip(AvroInput *input, const char *at, const AvroSchema *schema);

static inline void avro_put_sized(Buffer *output, Slice bytes) {
    wire_put_signed(output, (int64_t)bytes.length);
    buffer_append_slice(output, bytes);
}
