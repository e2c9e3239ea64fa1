#include "connectors/formats/cell_scalars.h"

#include "connectors/formats/cell_misfit.h"
#include "runtime/text/base64.h"
#include "runtime/text/byte_bits.h"
#include "runtime/text/trim.h"
#include "runtime/types/decimal.h"
#include "runtime/types/digits.h"
#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"

#include <strings.h>

typedef bool CellParser(const Conversion *conversion, Cell cell, Vector *vector, size_t row);

static bool is_word(Cell cell, const char *word) {
    return cell.length == strlen(word) && (memcmp(cell.data, word, strlen(word)) == 0 ||
                                           strncasecmp(cell.data, word, strlen(word)) == 0);
}

ALWAYS_INLINE bool parse_boolean(const Conversion *conversion, Cell cell, Vector *vector,
                                 size_t row) {
    vector->bools[row] = cell.length == strlen("true");
    return is_word(cell, "true") || is_word(cell, "false");
}

/* For JSON numbers such as 1.0 and 1e3. The double tells a tiny number from zero. */
static bool parse_whole_number(Slice text, int64_t *value) {
    const int scale = 19;
    Int128 scaled = 0;
    TRY(decimal_parse(text, DECIMAL_MAX_PRECISION, scale, &scaled));
    *value = (int64_t)(scaled / decimal_powers[scale]);
    double rounded = 0;
    return *value * decimal_powers[scale] == scaled && double_parse(text, &rounded) &&
           rounded == (double)*value;
}

/* The values of `count` digits, from 1 to 8, with zeroes before them to make eight. */
ALWAYS_INLINE uint64_t load_digits(const char *at, size_t count) {
    return (load_u64(at) ^ EACH_BYTE('0')) << (64 - 8 * count);
}

/* For up to 16 digits and no sign. Thanks to a cell's padding this needs no loop, whose end the
 * processor would mispredict. */
ALWAYS_INLINE bool parse_digits(Cell cell, int64_t *value) {
    if (LIKELY(cell.length - 1 < 8)) {
        const uint64_t digits = load_digits(cell.data, cell.length);
        *value = digits_join(digits);
        return digits_are_valid(digits);
    }
    TRY(cell.length - 1 < 16);
    const uint64_t high = load_digits(cell.data, cell.length - 8);
    const uint64_t low = load_digits(cell.data + cell.length - 8, 8);
    *value = digits_join(high) * INT64_C(100000000) + digits_join(low);
    return digits_are_valid(high) && digits_are_valid(low);
}

ALWAYS_INLINE bool parse_bigint(const Conversion *conversion, Cell cell, Vector *vector,
                                size_t row) {
    int64_t *value = &vector->ints[row];
    return LIKELY(parse_digits(cell, value)) || integer_parse(cell_text(cell), value) ||
           (cell.kind == CELL_TOKEN && parse_whole_number(cell_text(cell), value));
}

ALWAYS_INLINE bool parse_integer(const Conversion *conversion, Cell cell, Vector *vector,
                                 size_t row) {
    const TypeKind kind = vector->type->kind;
    const int64_t most = kind == TYPE_INTERVAL_MONTHS ? INT32_MAX : type_integer_max(kind);
    return parse_bigint(conversion, cell, vector, row) && vector->ints[row] <= most &&
           vector->ints[row] >= -most - 1;
}

/* A number as most are written: up to 16 bytes, with at most eight digits on each side of a point
 * and no exponent. */
typedef struct PlainNumber {
    int64_t digits;
    int64_t sign; /* 1 or -1. */
    size_t scale;
} PlainNumber;

/* Like parse_digits(), it has no loop. */
ALWAYS_INLINE bool parse_plain_number(Cell cell, PlainNumber *number) {
    TRY(cell.length - 1 < sizeof(TextLanes));
    const size_t is_negative = cell.data[0] == '-';
    const uint32_t points = lanes_high_bits((TextLanes)(text_load(cell.data) == '.'));
    const size_t point = (unsigned)__builtin_ctz(points | 1U << cell.length);
    const size_t scale = cell.length - point - (point < cell.length);
    TRY(point - is_negative - 1 < 8 && scale <= 8);
    const uint64_t whole = load_digits(cell.data + is_negative, point - is_negative);
    const uint64_t fraction =
        load_digits(cell.data + point + 1, MAX(scale, 1)) & -(uint64_t)(scale > 0);
    *number = (PlainNumber){
        .digits = digits_join(whole) * (int64_t)decimal_powers[scale] + digits_join(fraction),
        .sign = 1 - 2 * (int64_t)is_negative,
        .scale = scale,
    };
    return digits_are_valid(whole) && digits_are_valid(fraction);
}

ALWAYS_INLINE bool parse_decimal(const Conversion *conversion, Cell cell, Vector *vector,
                                 size_t row) {
    const size_t most_zeroes = 18;
    const Type *type = vector->type;
    PlainNumber number;
    if (LIKELY(parse_plain_number(cell, &number) &&
               (size_t)type->scale - number.scale <= most_zeroes)) {
        const int64_t factor = (int64_t)decimal_powers[(size_t)type->scale - number.scale];
        vector->wides[row] = (Int128)(number.digits * number.sign) * factor;
        return (Int128)number.digits * factor < decimal_powers[type->precision];
    }
    return decimal_parse(cell_text(cell), type->precision, type->scale, &vector->wides[row]);
}

ALWAYS_INLINE bool parse_float(const Conversion *conversion, Cell cell, Vector *vector,
                               size_t row) {
    float value = 0;
    TRY(float_parse(cell_text(cell), &value));
    vector->doubles[row] = value;
    return true;
}

ALWAYS_INLINE bool parse_double(const Conversion *conversion, Cell cell, Vector *vector,
                                size_t row) {
    PlainNumber number;
    if (LIKELY(parse_plain_number(cell, &number))) {
        /* At most 15 digits and a power of ten are both exact, so the quotient is rounded once. */
        const int64_t divisor = (int64_t)decimal_powers[number.scale] * number.sign;
        vector->doubles[row] = (double)number.digits / (double)divisor;
        return true;
    }
    return double_parse(cell_text(cell), &vector->doubles[row]);
}

ALWAYS_INLINE bool parse_text(const Conversion *conversion, Cell cell, Vector *vector, size_t row) {
    vector->strings[row] = cell_text(cell);
    return true;
}

static bool parse_bytes(const Conversion *conversion, Cell cell, Vector *vector, size_t row) {
    if (conversion->rules->has_raw_bytes) {
        return parse_text(conversion, cell, vector, row);
    }
    return cell.kind == CELL_TEXT &&
           base64_parse(conversion->arena, cell_text(cell), &vector->strings[row]);
}

ALWAYS_INLINE bool parse_date(const Conversion *conversion, Cell cell, Vector *vector, size_t row) {
    if (LIKELY(date_parse(cell_text(cell), &vector->ints[row]))) {
        return true;
    }
    Timestamp midnight;
    TRY(conversion->rules->has_lenient_dates && cell.length < strlen("yyyy-MM-dd") &&
        timestamp_parse_lenient(cell_text(cell), &midnight));
    vector->ints[row] = floor_divide(midnight.millis, MILLIS_PER_DAY);
    return true;
}

static bool parse_time(const Conversion *conversion, Cell cell, Vector *vector, size_t row) {
    Timestamp time = {0};
    TRY(time_parse(cell_text(cell), &time.millis));
    vector->ints[row] = timestamp_truncate(time, vector->type->precision).millis;
    return true;
}

/* For a timestamp in the known minute that ends in :ss or :ss.SSS. */
ALWAYS_INLINE bool parse_in_minute(const KnownMinute *minute, Cell cell, int64_t *millis) {
    const size_t rest = cell.length - sizeof(minute->text);
    TRY((rest == strlen(":ss.SSS") || rest == strlen(":ss")) && minute->is_set &&
        memcmp(cell.data, minute->text, sizeof(minute->text)) == 0);
    const uint64_t separators = UINT64_C(0xff0000ff);
    const uint64_t values =
        (load_u64(cell.data + sizeof(minute->text)) ^ load_u64(":00.000")) & low_bits(8 * rest);
    /* Without the point, and read as eight digits, they are 000ssSSS. */
    const uint32_t of_minute = digits_join((values & 0xffff00) << 16 | (values >> 32) << 40);
    *millis = minute->millis + of_minute;
    return digits_are_valid(values) && (values & separators) == 0 && of_minute < MILLIS_PER_MINUTE;
}

ALWAYS_INLINE bool parse_timestamp(const Conversion *conversion, Cell cell, Vector *vector,
                                   size_t row) {
    KnownMinute *minute = conversion->minute;
    int64_t millis = 0;
    if (LIKELY(parse_in_minute(minute, cell, &millis))) {
        vector_set_timestamp(vector, row, (Timestamp){.millis = millis});
        return true;
    }
    Timestamp timestamp;
    TRY(timestamp_parse(cell_text(cell), conversion->rules->timestamp_separator, &timestamp) ||
        (conversion->rules->takes_iso_separator &&
         timestamp_parse(cell_text(cell), 'T', &timestamp)));
    memcpy(minute->text, cell.data, sizeof(minute->text));
    minute->millis = timestamp.millis - floor_modulo(timestamp.millis, MILLIS_PER_MINUTE);
    minute->is_set = true;
    vector_set_timestamp(vector, row, timestamp);
    return true;
}

ALWAYS_INLINE bool parse_instant(const Conversion *conversion, Cell cell, Vector *vector,
                                 size_t row) {
    TRY(cell.length > 0 && cell.data[cell.length - 1] == 'Z');
    cell.length--;
    return parse_timestamp(conversion, cell, vector, row);
}

ALWAYS_INLINE bool parse_log_time(const Conversion *conversion, Cell cell, Vector *vector,
                                  size_t row) {
    Timestamp timestamp;
    TRY(log_time_parse(conversion->rules->log_clock, cell_text(cell),
                       vector->type->kind == TYPE_TIMESTAMP_LTZ, &timestamp));
    vector_set_timestamp(vector, row, timestamp);
    return true;
}

static Cell trimmed(Cell cell) {
    return cell_of(cell.kind, text_trim(cell_text(cell)));
}

static void add_fault(const Conversion *conversion, const CellColumn *column, size_t row) {
    const char *reason = conversion->faults->are_ignored
                             ? ""
                             : cell_misfit_reason(conversion->arena, column->cells[row],
                                                  column->type, conversion->rules);
    faults_add(conversion->faults, conversion->records[row], column->path, reason);
}

void cell_set_null(const Conversion *conversion, const CellColumn *column, Vector *vector,
                   size_t row) {
    const CellKind kind = column->cells[row].kind;
    if (UNLIKELY(vector->nulls == NULL)) {
        vector_ensure_nulls(conversion->arena, vector, conversion->row_count);
    }
    vector->nulls[row] = 1;
    const bool is_missed =
        conversion->rules->fails_on_absent && kind == CELL_ABSENT && conversion->is_in_row;
    if (UNLIKELY(kind >= CELL_TEXT || is_missed)) {
        add_fault(conversion, column, row);
    }
}

/* For a cell that `parse` refused as it stands. Kept out of the loops, which then hold one copy of
 * their parser. */
static __attribute__((noinline)) void parse_trimmed(const Conversion *conversion,
                                                    const CellColumn *column, Vector *vector,
                                                    size_t row, CellParser *parse) {
    if (!parse(conversion, trimmed(column->cells[row]), vector, row)) {
        const size_t width = layout_width(type_layout(vector->type));
        memset(vector->bools + row * width, 0, width);
        cell_set_null(conversion, column, vector, row);
    }
}

/* From the listed row `first` on, makes those NULL whose cells have no text, and lists the others.
 * There is no branch on that, since NULLs tend to come at random. */
static const uint32_t *list_values(const Conversion *conversion, const CellColumn *column,
                                   Vector *vector, size_t first, size_t *count) {
    const Cell *cells = column->cells;
    const uint32_t *rows = conversion->rows;
    const size_t listed_count = conversion->listed_count;
    uint8_t *nulls = vector_ensure_nulls(conversion->arena, vector, conversion->row_count);
    uint32_t *values = ARENA_ARRAY(conversion->arena, uint32_t, listed_count);
    const size_t width = layout_width(type_layout(vector->type));
    memset(vector->bools + rows[first] * width, 0, (conversion->row_count - rows[first]) * width);
    size_t value_count = 0;
    for (size_t i = first; i < listed_count; i++) {
        const uint32_t row = rows[i];
        const bool is_null = cells[row].kind < CELL_TEXT;
        nulls[row] = is_null;
        values[value_count] = row;
        value_count += !is_null;
    }
    for (size_t i = first; conversion->rules->fails_on_absent && i < listed_count; i++) {
        if (nulls[rows[i]]) {
            cell_set_null(conversion, column, vector, rows[i]);
        }
    }
    *count = value_count;
    return values;
}

/* The copies cannot be changed by the stores, and so stay in registers. */
ALWAYS_INLINE void parse_each(const Conversion *conversion, const CellColumn *column,
                              Vector *vector, CellParser *parse) {
    const Cell *cells = column->cells;
    const Conversion local = *conversion;
    const Type type = *vector->type;
    Vector values = {.type = &type, .values = vector->values};
    const uint32_t *row = local.rows;
    const uint32_t *end = row + local.listed_count;
    while (row < end) {
        const Cell cell = cells[*row];
        if (UNLIKELY(cell.kind < CELL_TEXT)) {
            size_t count = 0;
            row = list_values(conversion, column, vector, (size_t)(row - local.rows), &count);
            end = row + count;
            continue;
        }
        if (UNLIKELY(!parse(&local, cell, &values, *row))) {
            parse_trimmed(conversion, column, vector, *row, parse);
        }
        row++;
    }
}

typedef void ColumnParser(const Conversion *conversion, const CellColumn *column, Vector *vector);

/* A function each, so that each loop has all the registers. */
#define DEFINE_COLUMN_PARSER(name)                                                    \
    static void name##_column(const Conversion *conversion, const CellColumn *column, \
                              Vector *vector) {                                       \
        parse_each(conversion, column, vector, parse_##name);                         \
    }

DEFINE_COLUMN_PARSER(boolean)
DEFINE_COLUMN_PARSER(integer)
DEFINE_COLUMN_PARSER(bigint)
DEFINE_COLUMN_PARSER(decimal)
DEFINE_COLUMN_PARSER(float)
DEFINE_COLUMN_PARSER(double)
DEFINE_COLUMN_PARSER(text)
DEFINE_COLUMN_PARSER(bytes)
DEFINE_COLUMN_PARSER(date)
DEFINE_COLUMN_PARSER(time)
DEFINE_COLUMN_PARSER(timestamp)
DEFINE_COLUMN_PARSER(instant)
DEFINE_COLUMN_PARSER(log_time)

static void null_column(const Conversion *conversion, const CellColumn *column, Vector *vector) {
    *vector = vector_all_null(conversion->arena, column->type, conversion->row_count);
}

static ColumnParser *const column_parsers[] = {
    [TYPE_NULL] = null_column,
    [TYPE_BOOLEAN] = boolean_column,
    [TYPE_TINYINT] = integer_column,
    [TYPE_SMALLINT] = integer_column,
    [TYPE_INT] = integer_column,
    [TYPE_BIGINT] = bigint_column,
    [TYPE_DECIMAL] = decimal_column,
    [TYPE_FLOAT] = float_column,
    [TYPE_DOUBLE] = double_column,
    [TYPE_CHAR] = text_column,
    [TYPE_VARCHAR] = text_column,
    [TYPE_BINARY] = bytes_column,
    [TYPE_VARBINARY] = bytes_column,
    [TYPE_DATE] = date_column,
    [TYPE_TIME] = time_column,
    [TYPE_TIMESTAMP] = timestamp_column,
    [TYPE_TIMESTAMP_LTZ] = instant_column,
    [TYPE_INTERVAL_MONTHS] = integer_column,
    [TYPE_INTERVAL_MILLIS] = integer_column,
};

void cell_scalars_convert(const Conversion *conversion, const CellColumn *column, Vector *vector) {
    const TypeKind kind = column->type->kind;
    const bool is_log_time = conversion->rules->log_clock != NULL &&
                             (kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMP_LTZ);
    (is_log_time ? log_time_column : column_parsers[kind])(conversion, column, vector);
}
