/* Writes values by their specifiers. C's printf() cannot do it: Java rounds the shortest decimal
 * digits of a number half up, and has flags of its own. */
#include "operators/expr/call.h"
#include "operators/expr/text/code_points.h"
#include "operators/expr/text/format_string.h"
#include "operators/expr/text/letter_case.h"
#include "runtime/data/value_text.h"
#include "runtime/types/decimal.h"
#include "runtime/types/float_digits.h"
#include "runtime/types/number_text.h"

#include <inttypes.h>
#include <math.h>

#define USUAL_PRECISION 6
#define LEAST_PLAIN_EXPONENT (-4)

/* One value on its way to the end of the output, where it begins at `start`. */
typedef struct Conversion {
    const FormatPiece *piece;
    const Vector *vector;
    size_t row;
    Buffer *output;
    size_t start;
} Conversion;

static Slice written(const Conversion *conversion) {
    return slice_skip(buffer_slice(conversion->output), conversion->start);
}

/* Inserts as many fillers at an offset as the width lacks. */
static void fill_to_width(const Conversion *conversion, size_t offset, char filler) {
    Buffer *output = conversion->output;
    const int64_t missing = conversion->piece->width - (int64_t)utf16_length(written(conversion));
    if (missing > 0) {
        buffer_reserve(output, (size_t)missing);
        memmove(output->data + offset + missing, output->data + offset, output->length - offset);
        memset(output->data + offset, filler, (size_t)missing);
        output->length += (size_t)missing;
    }
}

static void cut_to_precision(const Conversion *conversion) {
    if (conversion->piece->precision >= 0) {
        const Slice kept = utf8_head(written(conversion), (size_t)conversion->piece->precision);
        conversion->output->length = conversion->start + kept.length;
    }
}

/* A magnitude: 0.DIGITS times 10^point. */
typedef struct Digits {
    char text[NUMBER_TEXT_BYTES];
    int64_t count;
    int64_t point;
} Digits;

static Digits digits_of(Int128 magnitude, int64_t exponent) {
    Digits digits = {0};
    digits.count = decimal_write(digits.text, magnitude, 0) - digits.text;
    digits.point = magnitude == 0 ? 1 : digits.count + exponent;
    return digits;
}

static char digit_at(const Digits *digits, int64_t index) {
    return (char)(index >= 0 && index < digits->count ? digits->text[index] : '0');
}

static void round_to(Digits *digits, int64_t count) {
    const bool goes_up = digit_at(digits, count) >= '5';
    digits->count = MAX(MIN(digits->count, count), 0);
    if (!goes_up) {
        return;
    }
    while (digits->count > 0 && digits->text[digits->count - 1] == '9') {
        digits->count--;
    }
    if (digits->count == 0) {
        digits->text[digits->count++] = '0';
        digits->point++;
    }
    digits->text[digits->count - 1]++;
}

static void append_plain(const Conversion *conversion, Digits digits, int64_t places) {
    const FormatFlag flags = conversion->piece->flags;
    round_to(&digits, digits.point + places);
    for (int64_t index = MIN(digits.point - 1, 0); index < digits.point; index++) {
        buffer_append_char(conversion->output, digit_at(&digits, index));
        const int64_t left = digits.point - 1 - index;
        if ((flags & FLAG_GROUPS) && left > 0 && left % 3 == 0) {
            buffer_append_char(conversion->output, ',');
        }
    }
    if (places > 0 || (flags & FLAG_ALTERNATE)) {
        buffer_append_char(conversion->output, '.');
    }
    for (int64_t index = digits.point; index < digits.point + places; index++) {
        buffer_append_char(conversion->output, digit_at(&digits, index));
    }
}

static void append_scientific(const Conversion *conversion, Digits digits, int64_t places) {
    round_to(&digits, 1 + places);
    const int64_t exponent = digits.point - 1;
    digits.point = 1;
    append_plain(conversion, digits, places);
    buffer_printf(conversion->output, "e%+03" PRId64, exponent);
}

static void append_magnitude(const Conversion *conversion, Digits digits) {
    const FormatPiece *piece = conversion->piece;
    const int64_t precision = piece->precision < 0 ? USUAL_PRECISION : piece->precision;
    if (piece->conversion == 'e') {
        append_scientific(conversion, digits, precision);
    } else if (piece->conversion != 'g') {
        append_plain(conversion, digits, piece->conversion == 'f' ? precision : 0);
    } else {
        const int64_t count = MAX(precision, 1);
        round_to(&digits, count);
        if (digits.point > LEAST_PLAIN_EXPONENT && digits.point <= count) {
            append_plain(conversion, digits, count - digits.point);
        } else {
            append_scientific(conversion, digits, count - 1);
        }
    }
}

/* `magnitude` is NULL for an infinity. */
static void append_signed(const Conversion *conversion, bool is_negative, const Digits *magnitude) {
    const FormatFlag flags = conversion->piece->flags;
    Buffer *output = conversion->output;
    const bool is_enclosed = is_negative && (flags & FLAG_PARENTHESES);
    if (is_negative) {
        buffer_append_char(output, is_enclosed ? '(' : '-');
    } else if (flags & (FLAG_PLUS | FLAG_SPACE)) {
        buffer_append_char(output, flags & FLAG_PLUS ? '+' : ' ');
    }
    const size_t digits_start = output->length;
    if (magnitude != NULL) {
        append_magnitude(conversion, *magnitude);
    } else {
        buffer_append_text(output, "Infinity");
    }
    buffer_append_text(output, is_enclosed ? ")" : "");
    if (magnitude != NULL && (flags & FLAG_ZEROES)) {
        fill_to_width(conversion, digits_start, '0');
    }
}

static void append_exact(const Conversion *conversion, Int128 value, int scale) {
    const Digits digits = digits_of((Int128)decimal_magnitude(value), -scale);
    append_signed(conversion, value < 0, &digits);
}

static void append_floating(const Conversion *conversion, double value) {
    if (isnan(value)) {
        buffer_append_text(conversion->output, "NaN");
        return;
    }
    const FloatDigits shortest =
        isinf(value) || value == 0 ? (FloatDigits){0} : double_to_digits(value);
    const Digits digits = digits_of(shortest.digits, shortest.exponent);
    append_signed(conversion, signbit(value), isinf(value) ? NULL : &digits);
}

/* A negative number has all the bits of its type. */
static void append_unsigned(const Conversion *conversion, int64_t value) {
    const FormatPiece *piece = conversion->piece;
    const uint64_t mask = 2 * (uint64_t)type_integer_max(conversion->vector->type->kind) + 1;
    const bool is_hex = piece->conversion == 'x';
    if (piece->flags & FLAG_ALTERNATE) {
        buffer_append_text(conversion->output, is_hex ? "0x" : "0");
    }
    const size_t digits_start = conversion->output->length;
    buffer_printf(conversion->output, is_hex ? "%" PRIx64 : "%" PRIo64, (uint64_t)value & mask);
    if (piece->flags & FLAG_ZEROES) {
        fill_to_width(conversion, digits_start, '0');
    }
}

static bool append_integer(const Conversion *conversion, int64_t value) {
    switch (conversion->piece->conversion) {
    case 'd':
        append_exact(conversion, value, 0);
        return true;
    case 'c':
        TRY(conversion->vector->type->kind != TYPE_BIGINT &&
            utf8proc_codepoint_valid((int32_t)value));
        buffer_commit(conversion->output,
                      utf8_write(buffer_reserve(conversion->output, 4), (uint32_t)value));
        return true;
    default:
        append_unsigned(conversion, value);
        return true;
    }
}

static bool append_number(const Conversion *conversion) {
    const Vector *vector = conversion->vector;
    if (strchr("efg", conversion->piece->conversion) == NULL) {
        return type_is_integer(vector->type) &&
               append_integer(conversion, vector->ints[conversion->row]);
    }
    if (type_is_floating(vector->type)) {
        append_floating(conversion, vector->doubles[conversion->row]);
        return true;
    }
    TRY(vector->type->kind == TYPE_DECIMAL);
    append_exact(conversion, vector->wides[conversion->row], vector->type->scale);
    return true;
}

static bool append_value(const Conversion *conversion, const TimeZone *zone) {
    const Vector *vector = conversion->vector;
    const char letter = conversion->piece->conversion;
    const bool is_null = vector_is_null(vector, conversion->row);
    const bool is_boolean = vector->type->kind == TYPE_BOOLEAN;
    if (letter == 'b' || (letter == 's' && is_boolean && !is_null)) {
        const bool is_true = !is_null && (!is_boolean || vector->bools[conversion->row]);
        buffer_append_text(conversion->output, is_true ? "true" : "false");
    } else if (is_null) {
        buffer_append_text(conversion->output, "null");
    } else if (letter == 's') {
        value_format(vector, conversion->row, zone, conversion->output);
    } else {
        return append_number(conversion);
    }
    cut_to_precision(conversion);
    return true;
}

static void change_to_upper(const Conversion *conversion) {
    Buffer upper = {0};
    text_append_upper(written(conversion), &upper);
    conversion->output->length = conversion->start;
    buffer_append_slice(conversion->output, buffer_slice(&upper));
    buffer_free(&upper);
}

bool format_string_write(const FormatString *format, const Vector *args, size_t arg_count,
                         size_t row, const TimeZone *zone, Buffer *output) {
    TRY(!format->is_malformed);
    for (const FormatPiece *piece = format->pieces.items;; piece++) {
        buffer_append_slice(output, piece->text);
        Conversion conversion = {piece, .row = row, .output = output, .start = output->length};
        if (piece->conversion == '\0' || !value_has_room(output)) {
            return true;
        }
        if (piece->conversion == '%' || piece->conversion == 'n') {
            buffer_append_char(output, piece->conversion == 'n' ? '\n' : '%');
        } else {
            TRY(piece->argument < arg_count);
            conversion.vector = &args[piece->argument];
            TRY(append_value(&conversion, zone));
        }
        if (piece->is_upper) {
            change_to_upper(&conversion);
        }
        if (piece->width > 0) {
            fill_to_width(&conversion, piece->flags & FLAG_LEFT ? output->length : conversion.start,
                          ' ');
        }
    }
}
