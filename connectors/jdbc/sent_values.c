#include "connectors/jdbc/sent_values.h"

#include "connectors/jdbc/literals.h"
#include "runtime/text/json_text.h"
#include "runtime/text/utf8.h"
#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"

typedef enum ValueKind {
    VALUE_NULL = '0',
    VALUE_NUMBER = 'n',
    VALUE_FLOAT = 'f',
    VALUE_TEXT = 's',
    VALUE_BYTES = 'b',
    VALUE_DATE = 'd',
    VALUE_TIME = 't',
    VALUE_WALL_CLOCK = 'w',
    VALUE_INSTANT = 'i',
} ValueKind;

typedef struct Value {
    ValueKind kind;
    Slice text;
    Timestamp time;
} Value;

static char *write_number(char *to, const Vector *vector, size_t row) {
    switch (vector->type->kind) {
    case TYPE_BOOLEAN:
        return integer_write(to, vector->bools[row]);
    case TYPE_DECIMAL:
        return decimal_write(to, vector->wides[row], vector->type->scale);
    case TYPE_FLOAT:
        return float_write(to, (float)vector->doubles[row]);
    case TYPE_DOUBLE:
        return double_write(to, vector->doubles[row]);
    default:
        return integer_write(to, vector->ints[row]);
    }
}

void sent_value_pack(Buffer *packed, const Vector *vector, size_t row) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row)) {
        buffer_append_char(packed, VALUE_NULL);
    } else if (type_layout(type) == LAYOUT_STRING) {
        buffer_append_char(packed, type_is_text(type) ? VALUE_TEXT : VALUE_BYTES);
        wire_put_slice(packed, vector->strings[row]);
    } else if (type_is_timestamp(type)) {
        const Timestamp time = vector_timestamp(vector, row);
        buffer_append_char(packed, type->kind == TYPE_TIMESTAMP ? VALUE_WALL_CLOCK : VALUE_INSTANT);
        wire_put_signed(packed, time.millis);
        wire_put_varint(packed, (uint64_t)time.nanos);
    } else if (type->kind == TYPE_DATE) {
        buffer_append_char(packed, VALUE_DATE);
        wire_put_signed(packed, vector->ints[row] * MILLIS_PER_DAY);
    } else if (type->kind == TYPE_TIME) {
        buffer_append_char(packed, VALUE_TIME);
        wire_put_signed(packed, vector->ints[row]);
    } else {
        char text[NUMBER_TEXT_BYTES];
        buffer_append_char(packed, type->kind == TYPE_FLOAT ? VALUE_FLOAT : VALUE_NUMBER);
        wire_put_slice(packed, (Slice){text, (size_t)(write_number(text, vector, row) - text)});
    }
}

static Value unpack(WireReader *packed) {
    Value value = {.kind = wire_get_byte(packed)};
    switch (value.kind) {
    case VALUE_NUMBER:
    case VALUE_FLOAT:
    case VALUE_TEXT:
    case VALUE_BYTES:
        value.text = wire_get_slice(packed);
        return value;
    case VALUE_DATE:
    case VALUE_TIME:
        value.time.millis = wire_get_signed(packed);
        return value;
    case VALUE_WALL_CLOCK:
    case VALUE_INSTANT:
        value.time.millis = wire_get_signed(packed);
        value.time.nanos = (int32_t)wire_get_varint(packed);
        return value;
    default:
        return (Value){.kind = VALUE_NULL};
    }
}

static Slice time_text(char room[TIME_TEXT_BYTES], const Value *value) {
    char *end = NULL;
    if (value->kind == VALUE_DATE) {
        end = date_write(room, value->time.millis / MILLIS_PER_DAY);
    } else if (value->kind == VALUE_TIME) {
        end = time_write(room, value->time.millis, FRACTION_SHORTEST);
    } else {
        end = timestamp_write(room, value->time, ' ', FRACTION_SHORTEST);
    }
    if (value->kind == VALUE_INSTANT) {
        *end++ = 'Z';
    }
    return (Slice){room, (size_t)(end - room)};
}

/* How many digits after the point it takes to hold a number such as 1.250E-7, or a time. */
static int64_t needed_fraction_digits(Slice text) {
    const char *point = text.length == 0 ? NULL : memchr(text.data, '.', text.length);
    if (point == NULL) {
        return 0;
    }
    Slice fraction = slice_skip(text, (size_t)(point + 1 - text.data));
    int64_t exponent = 0;
    const char *mark = memchr(fraction.data, 'E', fraction.length);
    const size_t digit_count = mark == NULL ? fraction.length : (size_t)(mark - fraction.data);
    if (mark != NULL && integer_parse(slice_skip(fraction, digit_count + 1), &exponent)) {
        fraction.length = digit_count;
    }
    while (slice_ends_with(fraction, SLICE("0"))) {
        fraction.length--;
    }
    return (int64_t)fraction.length - exponent;
}

static const char *misfit(Arena *arena, const StoredColumn *column, Slice text, const char *fault) {
    return arena_printf(arena, "column \"%s\" is %s, which %s %.*s", column->name, column->type,
                        fault, SLICE_SHOWN(text));
}

static const char *append_number(Buffer *statement, const Value *value, const StoredColumn *column,
                                 Arena *arena) {
    const Slice text = value->text;
    const bool gets_century =
        column->kind == STORED_YEAR && text.length <= 2 && !slice_equal(text, SLICE("0"));
    if (slice_equal(text, SLICE("NaN")) || slice_ends_with(text, SLICE("Infinity")) ||
        gets_century) {
        return misfit(arena, column, text, "cannot hold");
    }
    if (needed_fraction_digits(text) > column->fraction_digits) {
        return misfit(arena, column, text, "would round");
    }
    float single = 0;
    /* The server reads a literal as a DOUBLE, by which a FLOAT's shortest digits are not that
     * FLOAT. */
    if (value->kind == VALUE_FLOAT && (column->traits & TRAIT_SINGLE_FLOAT) &&
        float_parse(text, &single)) {
        buffer_commit(statement,
                      double_write(buffer_reserve(statement, NUMBER_TEXT_BYTES), single));
    } else if (column->kind == STORED_STRING) {
        literal_append_text(statement, text); /* Or else an ENUM would take it for a position. */
    } else {
        buffer_append_slice(statement, text);
    }
    return NULL;
}

static const char *append_time(Buffer *statement, Value value, const StoredColumn *column,
                               const TimeZone *zone, Arena *arena) {
    if (value.kind != VALUE_TIME && column->kind != STORED_STRING &&
        literal_has_date(value.time.millis)) {
        const bool to_instant = column->kind == STORED_INSTANT;
        value.time.millis =
            stored_time_shift(zone, value.time.millis, value.kind == VALUE_INSTANT, to_instant);
        value.kind = value.kind == VALUE_DATE && !to_instant ? VALUE_DATE : VALUE_WALL_CLOCK;
    }
    char room[TIME_TEXT_BYTES];
    Slice text = time_text(room, &value);
    if (!literal_has_date(value.time.millis)) {
        return misfit(arena, column, text, "cannot hold");
    }
    const bool has_time_of_day = value.time.millis % MILLIS_PER_DAY != 0;
    if (needed_fraction_digits(text) > column->fraction_digits ||
        (column->kind == STORED_DATE && has_time_of_day) ||
        (column->kind == STORED_TIME && value.kind != VALUE_TIME)) {
        return misfit(arena, column, text, "would cut");
    }
    if (column->kind == STORED_YEAR && slice_ends_with(text, SLICE("-01-01"))) {
        text.length -= strlen("-01-01");
    }
    literal_append_text(statement, text);
    return NULL;
}

/* Strict mode refuses text that is too long, unless all that is too much is white space. */
static bool loses_white_space(Slice text, const StoredColumn *column) {
    if (text.length == 0 || (uint8_t)text.data[text.length - 1] > ' ') {
        return false;
    }
    return (column->most_characters != 0 && utf8_length(text) > column->most_characters) ||
           (column->most_bytes != 0 && text.length > column->most_bytes);
}

static const char *append_text(Buffer *statement, Slice text, const StoredColumn *column,
                               Arena *arena) {
    while ((column->traits & TRAIT_TRIMMED) && slice_ends_with(text, SLICE(" "))) {
        text.length--;
    }
    if (loses_white_space(text, column)) {
        return misfit(arena, column, SLICE("the text"), "is too short for");
    }
    /* The server converts text as silently as it does a number or a time. */
    if (column->kind != STORED_STRING && needed_fraction_digits(text) > column->fraction_digits) {
        return misfit(arena, column, utf8_head(text, NUMBER_TEXT_BYTES / 2), "cannot hold");
    }
    literal_append_text(statement, text);
    return NULL;
}

/* The server would cut a time of day from a DATE, and take a TIMESTAMP's text for UTC. A year of
 * two digits is left to it. */
static bool spells_time_for(const StoredColumn *column, Slice text, Timestamp *time) {
    return (column->kind == STORED_DATE || column->kind == STORED_INSTANT) &&
           text.length > strlen("yyyy") && text.data[strlen("yyyy")] == '-' &&
           timestamp_parse_lenient(text, time);
}

/* The stored value would be another, which a deletion by this one does not find. */
static bool would_be_padded(const Value *value, const StoredColumn *column) {
    return (column->traits & TRAIT_PADDED) &&
           (value->kind == VALUE_TEXT || value->kind == VALUE_BYTES) &&
           value->text.length < column->most_bytes;
}

const char *sent_value_append(Buffer *statement, WireReader *packed, const StoredColumn *column,
                              const TimeZone *zone, Arena *arena) {
    Value value = unpack(packed);
    if (would_be_padded(&value, column)) {
        return misfit(arena, column, SLICE("a shorter value"), "would add zero bytes to");
    }
    if (value.kind == VALUE_TEXT && spells_time_for(column, value.text, &value.time)) {
        value.kind = VALUE_WALL_CLOCK;
    }
    switch (value.kind) {
    case VALUE_NULL:
        buffer_append_text(statement, "NULL");
        return NULL;
    case VALUE_NUMBER:
    case VALUE_FLOAT:
        return append_number(statement, &value, column, arena);
    case VALUE_TEXT:
        return append_text(statement, value.text, column, arena);
    case VALUE_BYTES:
        literal_append_bytes(statement, value.text);
        return NULL;
    default:
        return append_time(statement, value, column, zone, arena);
    }
}

static void describe_value(Buffer *text, const Value *value) {
    char room[TIME_TEXT_BYTES];
    switch (value->kind) {
    case VALUE_NULL:
        buffer_append_text(text, "null");
        break;
    case VALUE_NUMBER:
    case VALUE_FLOAT:
    case VALUE_TEXT:
        json_write_text(text, value->text);
        break;
    case VALUE_BYTES:
        json_write_bytes(text, value->text);
        break;
    default:
        json_write_text(text, time_text(room, value));
    }
}

void sent_values_describe(Buffer *text, Slice packed) {
    WireReader reader = {packed};
    buffer_append_char(text, '[');
    while (reader.rest.length > 0) {
        const Value value = unpack(&reader);
        describe_value(text, &value);
        buffer_append_text(text, reader.rest.length > 0 ? "," : "");
    }
    buffer_append_char(text, ']');
}
