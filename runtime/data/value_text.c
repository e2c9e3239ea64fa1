#include "runtime/data/value_text.h"

#include "runtime/text/utf8.h"
#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"

#include <inttypes.h>
#include <utf8proc.h>

#define REPLACEMENT SLICE("\uFFFD")

typedef struct ValueStyle {
    const TimeZone *zone;
    bool shows_hex;
} ValueStyle;

static void append_value(const Vector *vector, size_t row, const void *untyped_style, Buffer *text);

static void append_hex(Slice bytes, Buffer *text) {
    buffer_append_text(text, "x'");
    for (size_t at = 0; at < bytes.length; at++) {
        buffer_append_char(text, "0123456789abcdef"[(uint8_t)bytes.data[at] >> 4]);
        buffer_append_char(text, "0123456789abcdef"[(uint8_t)bytes.data[at] & 15]);
    }
    buffer_append_char(text, '\'');
}

static ssize_t character_length(const void *bytes, size_t length) {
    int32_t code_point = 0;
    return utf8proc_iterate(bytes, (ssize_t)length, &code_point);
}

/* How many of the leading bytes could have begun a character; at least one. */
static size_t broken_length(Slice bytes) {
    size_t length = MIN(bytes.length, 3);
    for (; length > 1; length--) {
        uint8_t completed[] = {0x80, 0x80, 0x80, 0x80};
        memcpy(completed, bytes.data, length);
        if (character_length(completed, sizeof(completed)) > (ssize_t)length) {
            break;
        }
    }
    return length;
}

/* Needs room for REPLACEMENT in place of each byte. */
static char *write_as_text(char *to, Slice bytes) {
    while (bytes.length > 0) {
        const ssize_t length = character_length(bytes.data, bytes.length);
        to = length > 0 ? bytes_copy(to, bytes.data, (size_t)length)
                        : bytes_copy(to, REPLACEMENT.data, REPLACEMENT.length);
        bytes = slice_skip(bytes, length > 0 ? (size_t)length : broken_length(bytes));
    }
    return to;
}

static void append_as_text(Slice bytes, Buffer *text) {
    buffer_commit(text,
                  write_as_text(buffer_reserve(text, bytes.length * REPLACEMENT.length), bytes));
}

Slice value_bytes_as_text(Arena *arena, Slice bytes) {
    if (utf8_valid_length(bytes) == bytes.length) {
        return arena_slice(arena, bytes);
    }
    const size_t room = bytes.length * REPLACEMENT.length;
    char *text = arena_bytes(arena, room);
    const size_t length = (size_t)(write_as_text(text, bytes) - text);
    arena_unwind(arena, room - length);
    return (Slice){text, length};
}

const char *value_excerpt(Arena *arena, Slice bytes, size_t most_bytes) {
    size_t length = MIN(bytes.length, most_bytes);
    /* A character has at most three bytes after its first. */
    while (length < bytes.length && length > 0 && most_bytes - length < 3 &&
           utf8_is_continuation(bytes.data[length])) {
        length--;
    }
    char *head = arena_string(arena, (Slice){bytes.data, length});
    for (size_t at = 0; at < length; at++) {
        if (head[at] == '\0') {
            head[at] = '\xff';
        }
    }
    const Slice text = value_bytes_as_text(arena, (Slice){head, length});
    return arena_printf(arena, "%.*s%s", (int)text.length, text.data,
                        length < bytes.length ? "..." : "");
}

/* +1-02, or +1 02:03:04.000 */
static void append_interval(TypeKind kind, int64_t value, Buffer *text) {
    const uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    buffer_append_char(text, value < 0 ? '-' : '+');
    if (kind == TYPE_INTERVAL_MONTHS) {
        buffer_printf(text, "%" PRIu64 "-%02" PRIu64, magnitude / 12, magnitude % 12);
        return;
    }
    buffer_printf(text, "%" PRIu64 " ", magnitude / MILLIS_PER_DAY);
    char *room = buffer_reserve(text, TIME_TEXT_BYTES);
    buffer_commit(text, time_write(room, (int64_t)(magnitude % MILLIS_PER_DAY), 3));
}

/* Unlike a timestamp's, a time's fraction loses its last zeroes, but for the first digit. */
static char *write_time(char *to, int64_t millis_of_day, int precision) {
    int digits = MIN(precision, 3);
    if (digits > 1 && millis_of_day % 10 == 0) {
        digits = millis_of_day % 100 == 0 ? 1 : 2;
    }
    return time_write(to, millis_of_day, digits);
}

static char *write_timestamp(char *to, const Vector *vector, size_t row, const TimeZone *zone) {
    Timestamp timestamp = vector_timestamp(vector, row);
    if (vector->type->kind == TYPE_TIMESTAMP_LTZ) {
        timestamp.millis = time_zone_to_local(zone, timestamp.millis);
    }
    return timestamp_write(to, timestamp, ' ', vector->type->precision);
}

static char *write_number_or_time(char *to, const Vector *vector, size_t row,
                                  const TimeZone *zone) {
    switch (vector->type->kind) {
    case TYPE_DECIMAL:
        return decimal_write(to, vector->wides[row], vector->type->scale);
    case TYPE_FLOAT:
        return float_write(to, (float)vector->doubles[row]);
    case TYPE_DOUBLE:
        return double_write(to, vector->doubles[row]);
    case TYPE_DATE:
        return date_write(to, vector->ints[row]);
    case TYPE_TIME:
        return write_time(to, vector->ints[row], vector->type->precision);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_LTZ:
        return write_timestamp(to, vector, row, zone);
    default:
        return integer_write(to, vector->ints[row]);
    }
}

void value_format_list(const Vector *vector, size_t row, ValueFormatter format_item,
                       const void *style, Buffer *text) {
    const bool has_keys = vector->type->kind != TYPE_ARRAY;
    const ListRange range = vector->lists[row];
    buffer_append_char(text, has_keys ? '{' : '[');
    for (size_t index = 0; index < range.length; index++) {
        buffer_append_text(text, index == 0 ? "" : ", ");
        format_item(&vector->children[0], range.start + index, style, text);
        if (has_keys) {
            buffer_append_char(text, '=');
            format_item(&vector->children[1], range.start + index, style, text);
        }
    }
    buffer_append_char(text, has_keys ? '}' : ']');
}

static void append_row(const Vector *vector, size_t row, const ValueStyle *style, Buffer *text) {
    buffer_append_char(text, '(');
    for (size_t field = 0; field < vector->type->field_count; field++) {
        buffer_append_text(text, field == 0 ? "" : ", ");
        append_value(&vector->children[field], row, style, text);
    }
    buffer_append_char(text, ')');
}

static void append_value(const Vector *vector, size_t row, const void *untyped_style,
                         Buffer *text) {
    const ValueStyle *style = untyped_style;
    const Type *type = vector->type;
    if (vector_is_null(vector, row) || type->kind == TYPE_NULL) {
        buffer_append_text(text, "NULL");
    } else if (type_is_text(type)) {
        buffer_append_slice(text, vector->strings[row]);
    } else if (type->kind == TYPE_BOOLEAN) {
        buffer_append_text(text, vector->bools[row] ? "TRUE" : "FALSE");
    } else if (type_is_binary(type)) {
        (style->shows_hex ? append_hex : append_as_text)(vector->strings[row], text);
    } else if (type->kind == TYPE_INTERVAL_MONTHS || type->kind == TYPE_INTERVAL_MILLIS) {
        append_interval(type->kind, vector->ints[row], text);
    } else if (type->kind == TYPE_ROW) {
        append_row(vector, row, style, text);
    } else if (type_is_nested(type)) {
        value_format_list(vector, row, append_value, style, text);
    } else {
        char *room = buffer_reserve(text, MAX(NUMBER_TEXT_BYTES, TIME_TEXT_BYTES));
        buffer_commit(text, write_number_or_time(room, vector, row, style->zone));
    }
}

void value_format(const Vector *vector, size_t row, const TimeZone *zone, Buffer *text) {
    append_value(vector, row, &(ValueStyle){.zone = zone}, text);
}

void value_display(const Vector *vector, size_t row, const TimeZone *zone, Buffer *text) {
    append_value(vector, row, &(ValueStyle){.zone = zone, .shows_hex = true}, text);
}
