#include "runtime/types/number_text.h"

#include "runtime/base/buffer.h"
#include "runtime/base/error.h"
#include "runtime/types/decimal.h"
#include "runtime/types/digits.h"
#include "runtime/types/float_digits.h"

#include <math.h>
#include <stdlib.h>

/* Any number with this many digits fits 64 bits. */
#define WORD_DIGITS 19
/* Beyond the length of any text, so that clamping an exponent to it changes no result. */
#define MOST_EXPONENT (INT64_C(1) << 40)

/* A number's text, taken apart. */
typedef struct Numeral {
    bool is_negative;
    Slice mantissa;     /* Digits, with at most one point among them. */
    size_t digit_count; /* Leading zeroes included. */
    uint64_t digits;    /* Wraps if there are more than WORD_DIGITS. */
    int64_t exponent;   /* Of the last digit. */
} Numeral;

/* For text that is not empty. */
ALWAYS_INLINE const char *read_sign(const char *at, bool *is_negative) {
    *is_negative = *at == '-';
    return at + (*at == '-' || *at == '+');
}

static size_t count_significant_digits(Slice mantissa) {
    size_t count = 0;
    for (size_t at = 0; at < mantissa.length; at++) {
        count += mantissa.data[at] != '.' && (count > 0 || mantissa.data[at] != '0');
    }
    return count;
}

ALWAYS_INLINE bool fits_word(Slice mantissa, size_t digit_count) {
    return LIKELY(digit_count <= WORD_DIGITS) || count_significant_digits(mantissa) <= WORD_DIGITS;
}

bool integer_parse(Slice text, int64_t *value) {
    TRY(text.length > 0);
    const char *end = text.data + text.length;
    bool is_negative = false;
    const char *first = read_sign(text.data, &is_negative);
    const Slice digits = {first, (size_t)(end - first)};
    uint64_t magnitude = 0;
    TRY(first < end && digits_read(first, end, &magnitude) == end);
    TRY(fits_word(digits, digits.length) && magnitude <= (uint64_t)INT64_MAX + is_negative);
    *value = (int64_t)(is_negative ? -magnitude : magnitude);
    return true;
}

/* Reads all that follows the mantissa. */
static bool read_exponent(const char *at, const char *end, int64_t *exponent) {
    TRY((*at == 'e' || *at == 'E') && end - at > 1);
    bool is_negative = false;
    at = read_sign(at + 1, &is_negative);
    TRY(at < end);
    int64_t magnitude = 0;
    for (; at < end; at++) {
        TRY(digit_is(*at));
        magnitude = MIN(magnitude * 10 + (*at - '0'), MOST_EXPONENT);
    }
    *exponent = is_negative ? -magnitude : magnitude;
    return true;
}

ALWAYS_INLINE bool read_numeral(Slice text, Numeral *numeral) {
    TRY(text.length > 0);
    const char *end = text.data + text.length;
    const char *first = read_sign(text.data, &numeral->is_negative);
    const char *at = digits_read(first, end, &numeral->digits);
    numeral->digit_count = (size_t)(at - first);
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = digits_read(fraction, end, &numeral->digits);
        numeral->digit_count += (size_t)(at - fraction);
        numeral->exponent = fraction - at;
    }
    numeral->mantissa = (Slice){first, (size_t)(at - first)};
    if (UNLIKELY(at < end)) {
        int64_t exponent = 0;
        TRY(read_exponent(at, end, &exponent));
        numeral->exponent += exponent;
    }
    return numeral->digit_count > 0;
}

ALWAYS_INLINE bool numeral_to_digits(const Numeral *numeral, FloatDigits *number) {
    *number = (FloatDigits){numeral->digits, (int)numeral->exponent};
    return fits_word(numeral->mantissa, numeral->digit_count) &&
           numeral->exponent == (int16_t)numeral->exponent;
}

static bool parse_non_finite(Slice text, double *value) {
    TRY(text.length > 0);
    bool is_negative = false;
    const Slice word = slice_skip(text, (size_t)(read_sign(text.data, &is_negative) - text.data));
    if (slice_equal(word, SLICE("NaN"))) {
        *value = NAN;
        return true;
    }
    TRY(slice_equal(word, SLICE("Infinity")));
    *value = is_negative ? -INFINITY : INFINITY;
    return true;
}

/* For a well-formed numeral. weir never leaves the C locale, so the point is a point. */
static bool parse_with_libc(Slice text, bool is_single, double *value) {
    Buffer copy = {0};
    buffer_append_slice(&copy, text);
    const char *string = buffer_string(&copy);
    *value = is_single ? strtof(string, NULL) : strtod(string, NULL);
    buffer_free(&copy);
    return isfinite(*value);
}

bool double_parse(Slice text, double *value) {
    Numeral numeral = {0};
    if (UNLIKELY(!read_numeral(text, &numeral))) {
        return parse_non_finite(text, value);
    }
    FloatDigits number;
    if (UNLIKELY(!numeral_to_digits(&numeral, &number) || !double_from_digits(number, value))) {
        return parse_with_libc(text, false, value);
    }
    *value = numeral.is_negative ? -*value : *value;
    return true;
}

bool float_parse(Slice text, float *value) {
    Numeral numeral = {0};
    const bool is_numeral = read_numeral(text, &numeral);
    FloatDigits number;
    if (LIKELY(is_numeral && numeral_to_digits(&numeral, &number) &&
               float_from_digits(number, value))) {
        *value = numeral.is_negative ? -*value : *value;
        return true;
    }
    double wide = 0;
    TRY(is_numeral ? parse_with_libc(text, true, &wide) : parse_non_finite(text, &wide));
    *value = (float)wide;
    return true;
}

/* The mantissa times 10^shift, digit by digit. */
static bool shift_mantissa(const Numeral *numeral, int64_t shift, Int128 *magnitude) {
    int64_t kept_count = (int64_t)numeral->digit_count + shift;
    Int128 sum = 0;
    for (size_t at = 0; at < numeral->mantissa.length && kept_count >= 0; at++) {
        const char character = numeral->mantissa.data[at];
        if (character == '.') {
            continue;
        }
        if (kept_count == 0) {
            sum += character >= '5';
        } else {
            TRY(decimal_fits(sum, 37));
            sum = sum * 10 + (character - '0');
        }
        kept_count--;
    }
    return decimal_rescale(sum, 0, (int)MIN(MAX(shift, 0), INT32_MAX), magnitude);
}

bool decimal_parse(Slice text, int precision, int scale, Int128 *value) {
    Numeral numeral = {0};
    TRY(read_numeral(text, &numeral));
    const int64_t shift = numeral.exponent + scale;
    Int128 magnitude = 0;
    if (LIKELY(numeral.digit_count <= WORD_DIGITS && shift >= 0 && shift < WORD_DIGITS)) {
        magnitude = (Int128)((UInt128)numeral.digits * (uint64_t)decimal_powers[shift]);
    } else {
        TRY(shift_mantissa(&numeral, shift, &magnitude));
    }
    *value = numeral.is_negative ? -magnitude : magnitude;
    return magnitude < decimal_powers[precision];
}

static inline int count_digits(uint64_t number) {
    /* 1233 / 4096 is log10(2), near enough. */
    const int estimate = (64 - __builtin_clzll(number | 1)) * 1233 >> 12;
    return estimate + ((number | 1) >= (uint64_t)decimal_powers[estimate]);
}

static inline char *write_sign(char *to, bool is_negative) {
    *to = '-';
    return to + is_negative;
}

static inline char *write_unsigned(char *to, uint64_t number) {
    return digits_write(to, number, count_digits(number));
}

char *integer_write(char *to, int64_t value) {
    const uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    return write_unsigned(write_sign(to, value < 0), magnitude);
}

/* `scale` is from 1 to WORD_DIGITS. */
static char *write_with_point(char *to, uint64_t digits, int scale) {
    const uint64_t unit = (uint64_t)decimal_powers[scale];
    to = write_unsigned(to, digits / unit);
    *to++ = '.';
    return digits_write(to, digits % unit, scale);
}

static char *write_float_digits(char *to, FloatDigits number) {
    const int count = count_digits(number.digits);
    const int leading_exponent = number.exponent + count - 1;
    if (leading_exponent < -3 || leading_exponent >= 7) {
        to = count == 1 ? write_with_point(to, number.digits * 10, 1)
                        : write_with_point(to, number.digits, count - 1);
        *to++ = 'E';
        return integer_write(to, leading_exponent);
    }
    if (number.exponent < 0) {
        return write_with_point(to, number.digits, -number.exponent);
    }
    to = write_unsigned(to, number.digits * (uint64_t)decimal_powers[number.exponent]);
    return bytes_copy(to, ".0", 2);
}

static char *write_floating(char *to, double value, bool is_single) {
    if (UNLIKELY(isnan(value))) {
        return bytes_copy(to, "NaN", 3);
    }
    to = write_sign(to, signbit(value) != 0);
    if (UNLIKELY(isinf(value))) {
        return bytes_copy(to, "Infinity", 8);
    }
    if (value == 0) {
        return bytes_copy(to, "0.0", 3);
    }
    return write_float_digits(to,
                              is_single ? float_to_digits((float)value) : double_to_digits(value));
}

char *double_write(char *to, double value) {
    return write_floating(to, value, false);
}

char *float_write(char *to, float value) {
    return write_floating(to, value, true);
}

/* With leading zeroes up to `least_count` digits. */
static char *write_wide(char *to, UInt128 number, int least_count) {
    if (number <= UINT64_MAX) {
        const int count = count_digits((uint64_t)number);
        return digits_write(to, (uint64_t)number, MAX(count, least_count));
    }
    const UInt128 unit = (UInt128)decimal_powers[WORD_DIGITS];
    to = write_wide(to, number / unit, least_count - WORD_DIGITS);
    return digits_write(to, (uint64_t)(number % unit), WORD_DIGITS);
}

char *decimal_write(char *to, Int128 value, int scale) {
    const UInt128 magnitude = decimal_magnitude(value);
    to = write_sign(to, value < 0);
    if (scale == 0) {
        return write_wide(to, magnitude, 1);
    }
    if (LIKELY(magnitude <= UINT64_MAX && scale <= WORD_DIGITS)) {
        return write_with_point(to, (uint64_t)magnitude, scale);
    }
    const UInt128 unit = (UInt128)decimal_powers[scale];
    to = write_wide(to, magnitude / unit, 1);
    *to++ = '.';
    return write_wide(to, magnitude % unit, scale);
}
