/* One value of a type that is not nested, apart from its vector. It is never NULL. */
#pragma once
#include "runtime/base/wire.h"
#include "runtime/data/vector.h"

#include <math.h>

typedef union Scalar {
    int64_t integer; /* Also a BOOLEAN. */
    double real;
    PackedInt128 wide;
    Slice string;
} Scalar;

ALWAYS_INLINE Scalar scalar_of(const Vector *vector, Layout layout, size_t row) {
    switch (layout) {
    case LAYOUT_BOOL:
        return (Scalar){.integer = vector->bools[row]};
    case LAYOUT_DOUBLE:
        return (Scalar){.real = vector->doubles[row]};
    case LAYOUT_INT128:
        return (Scalar){.wide = vector->wides[row]};
    case LAYOUT_STRING:
        return (Scalar){.string = vector->strings[row]};
    default:
        return (Scalar){.integer = vector->ints[row]};
    }
}

/* The vector has a null mask. */
static inline void scalar_store(Scalar value, Vector *vector, Layout layout, size_t row) {
    if (layout == LAYOUT_BOOL) {
        vector->bools[row] = (uint8_t)value.integer;
    } else if (layout == LAYOUT_STRING) {
        vector->strings[row] = value.string;
    } else if (layout == LAYOUT_INT128) {
        vector->wides[row] = value.wide;
    } else {
        memcpy(&vector->ints[row], &value, sizeof(int64_t));
    }
    vector->nulls[row] = 0;
}

/* A total order, so that an extreme does not depend on the order of rows: -0.0 is less than 0.0,
 * and NaN is greatest. */
static inline int64_t scalar_rank_of_real(double value) {
    const int64_t bits = (int64_t)load_u64(&value);
    if (isnan(value)) {
        return INT64_MAX;
    }
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

ALWAYS_INLINE int scalar_compare(Scalar a, Scalar b, Layout layout) {
    if (layout == LAYOUT_STRING) {
        return slice_compare(a.string, b.string);
    }
    if (layout == LAYOUT_INT128) {
        return (a.wide > b.wide) - (a.wide < b.wide);
    }
    const int64_t a_rank = layout == LAYOUT_DOUBLE ? scalar_rank_of_real(a.real) : a.integer;
    const int64_t b_rank = layout == LAYOUT_DOUBLE ? scalar_rank_of_real(b.real) : b.integer;
    return (a_rank > b_rank) - (a_rank < b_rank);
}

/* The stored form: a string's bytes, or the number in little-endian order. Borrows `value`. */
static inline Slice scalar_bytes(const Scalar *value, Layout layout) {
    return layout == LAYOUT_STRING ? value->string
                                   : (Slice){(const char *)value, layout_width(layout)};
}

/* Borrows `bytes`. */
static inline Scalar scalar_of_bytes(Slice bytes, Layout layout) {
    if (layout == LAYOUT_STRING) {
        return (Scalar){.string = bytes};
    }
    Scalar value = {.wide = 0};
    bytes_copy((char *)&value, bytes.data, MIN(bytes.length, sizeof(value)));
    return value;
}

/* Reads a value of a row that is not packed (row_codec.h), and borrows from it. False for NULL. */
static inline bool scalar_read(WireReader *reader, Layout layout, Scalar *value) {
    const uint64_t head = wire_get_varint(reader);
    if (head == 0 || layout == LAYOUT_BOOL) {
        *value = (Scalar){.integer = head == 2};
        return head != 0;
    }
    if (layout == LAYOUT_STRING) {
        *value = (Scalar){.string = wire_get_bytes(reader, head - 1)};
    } else {
        const uint64_t low = wire_get_u64(reader);
        const uint64_t high = layout == LAYOUT_INT128 ? wire_get_u64(reader) : 0;
        *value = (Scalar){.wide = (Int128)((UInt128)high << 64 | low)};
    }
    return true;
}

/* Writes an integer, or the bits of a double, as row_codec.h has it. */
static inline void scalar_write_word(Buffer *encoded, uint64_t word) {
    wire_put_varint(encoded, 1);
    wire_put_u64(encoded, word);
}
