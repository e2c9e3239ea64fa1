#include "runtime/data/sort_key.h"

#include "runtime/base/buffer.h"

#include <math.h>

#define SIGN_BIT (UINT64_C(1) << 63)

/* What leads each value. An array ends with END. */
enum {
    MARK_END,
    MARK_NULL_FIRST,
    MARK_VALUE,
    MARK_NULL_LAST
};

static void put_word(Buffer *output, uint64_t word) {
    const uint64_t big_endian = __builtin_bswap64(word);
    buffer_append(output, &big_endian, sizeof(big_endian));
}

static uint64_t word_of_double(double value) {
    if (isnan(value)) {
        return UINT64_MAX;
    }
    const double unsigned_zero = value == 0 ? 0 : value;
    const uint64_t bits = load_u64(&unsigned_zero);
    return (bits & SIGN_BIT) != 0 ? ~bits : bits | SIGN_BIT;
}

static void put_string(Buffer *output, Slice text) {
    char *to = buffer_reserve(output, text.length * 2 + 2);
    for (size_t at = 0; at < text.length; at++) {
        *to++ = text.data[at];
        if (UNLIKELY(text.data[at] == 0)) {
            *to++ = 1;
        }
    }
    *to++ = 0;
    *to++ = 0;
    buffer_commit(output, to);
}

static void put_parts(Buffer *output, const Vector *vector, size_t row);

ALWAYS_INLINE void put_value(Buffer *output, const Vector *vector, Layout layout, size_t row) {
    switch (layout) {
    case LAYOUT_BOOL:
        return buffer_append_char(output, (char)vector->bools[row]);
    case LAYOUT_INT64:
        return put_word(output, (uint64_t)vector->ints[row] ^ SIGN_BIT);
    case LAYOUT_DOUBLE:
        return put_word(output, word_of_double(vector->doubles[row]));
    case LAYOUT_INT128:
        put_word(output, (uint64_t)(vector->wides[row] >> 64) ^ SIGN_BIT);
        return put_word(output, (uint64_t)vector->wides[row]);
    case LAYOUT_STRING:
        return put_string(output, vector->strings[row]);
    default:
        return put_parts(output, vector, row);
    }
}

static void put_children(Buffer *output, const Vector *parent, size_t row) {
    for (size_t i = 0; i < parent->type->field_count; i++) {
        const Vector *child = &parent->children[i];
        buffer_append_char(output, vector_is_null(child, row) ? MARK_NULL_FIRST : MARK_VALUE);
        if (!vector_is_null(child, row)) {
            put_value(output, child, type_layout(child->type), row);
        }
    }
}

static void put_parts(Buffer *output, const Vector *vector, size_t row) {
    if (vector->type->kind == TYPE_ROW) {
        return put_children(output, vector, row);
    }
    const ListRange list = vector->lists[row];
    for (size_t element = list.start; element < list.start + list.length; element++) {
        put_children(output, vector, element);
    }
    buffer_append_char(output, MARK_END);
}

ALWAYS_INLINE void put_key(Buffer *output, const Vector *vector, Layout layout, SortKey key,
                           size_t row) {
    if (vector_is_null(vector, row)) {
        return buffer_append_char(output, key.nulls_first ? MARK_NULL_FIRST : MARK_NULL_LAST);
    }
    buffer_append_char(output, MARK_VALUE);
    if (layout == LAYOUT_INT64) {
        const uint64_t word = (uint64_t)vector->ints[row] ^ SIGN_BIT;
        return put_word(output, key.is_descending ? ~word : word);
    }
    const size_t start = output->length;
    put_value(output, vector, layout, row);
    char *bytes = output->data;
    for (size_t at = start, end = output->length; key.is_descending && at < end; at++) {
        bytes[at] = (char)~bytes[at];
    }
}

Slice *sort_keys_encode(Arena *arena, const Batch *batch, const SortKey *keys, size_t key_count) {
    Layout *layouts = ARENA_ARRAY(arena, Layout, key_count);
    for (size_t i = 0; i < key_count; i++) {
        layouts[i] = type_layout(batch->columns[keys[i].column].type);
    }
    Buffer output = {0};
    buffer_reserve(&output, batch->row_count * key_count * (1 + sizeof(uint64_t)));
    Slice *orders = ARENA_ARRAY(arena, Slice, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        const size_t start = output.length;
        for (size_t i = 0; i < key_count; i++) {
            put_key(&output, &batch->columns[keys[i].column], layouts[i], keys[i], row);
        }
        orders[row].length = output.length - start;
    }
    const char *bytes = arena_slice(arena, buffer_slice(&output)).data;
    buffer_free(&output);
    for (size_t row = 0; row < batch->row_count; row++) {
        orders[row].data = bytes;
        bytes += orders[row].length;
    }
    return orders;
}
