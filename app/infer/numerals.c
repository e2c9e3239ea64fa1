#include "app/infer/numerals.h"

#include "runtime/base/error.h"
#include "runtime/types/digits.h"
#include "runtime/types/number_text.h"

#include <float.h>
#include <stdio.h>

/* Any integer of so many digits is a BIGINT. */
#define BIGINT_DIGITS 18
#define MOST_EXPONENT 9999

typedef struct Spelling {
    Slice whole;
    Slice fraction;
    bool has_exponent;
    int64_t exponent;
} Spelling;

static Slice take_digits(Slice *text) {
    Slice digits = {text->data, 0};
    while (digits.length < text->length && digit_is(text->data[digits.length])) {
        digits.length++;
    }
    *text = slice_skip(*text, digits.length);
    return digits;
}

static bool take(Slice *text, char character) {
    TRY(text->length > 0 && text->data[0] == character);
    *text = slice_skip(*text, 1);
    return true;
}

static bool read_spelling(Slice text, Spelling *spelling) {
    take(&text, '-');
    *spelling = (Spelling){take_digits(&text)};
    TRY(spelling->whole.length == 1 ||
        (spelling->whole.length > 1 && spelling->whole.data[0] != '0'));
    if (take(&text, '.')) {
        spelling->fraction = take_digits(&text);
        TRY(spelling->fraction.length > 0);
    }
    spelling->has_exponent = take(&text, 'e') || take(&text, 'E');
    if (spelling->has_exponent) {
        return integer_parse(text, &spelling->exponent) && spelling->exponent <= MOST_EXPONENT &&
               spelling->exponent >= -MOST_EXPONENT;
    }
    return text.length == 0;
}

/* The digits without the zeroes at either end. False if there are more than a double has. */
static bool significant_digits(const Spelling *spelling, char digits[DBL_DECIMAL_DIG + 1]) {
    const Slice whole = spelling->whole;
    size_t count = 0;
    size_t kept_count = 0;
    for (size_t at = 0; at < whole.length + spelling->fraction.length; at++) {
        const char digit =
            *(at < whole.length ? whole.data + at : spelling->fraction.data + at - whole.length);
        if (count < DBL_DECIMAL_DIG) {
            digits[count] = digit;
        }
        count += count > 0 || digit != '0';
        kept_count = digit != '0' ? count : kept_count;
    }
    TRY(kept_count <= DBL_DECIMAL_DIG);
    digits[kept_count] = '\0';
    return true;
}

static bool has_digits(Slice text, const char *digits) {
    Spelling spelling;
    char own[DBL_DECIMAL_DIG + 1];
    return read_spelling(text, &spelling) && significant_digits(&spelling, own) &&
           strcmp(own, digits) == 0;
}

/* Whether the text is how some program would print the nearest double. */
static bool fits_double(Slice text, const Spelling *spelling) {
    if (!spelling->has_exponent && spelling->whole.length + spelling->fraction.length <= DBL_DIG) {
        return true;
    }
    char digits[DBL_DECIMAL_DIG + 1];
    char printed[NUMBER_TEXT_BYTES];
    double value = 0;
    TRY(significant_digits(spelling, digits) && double_parse(text, &value));
    if (has_digits((Slice){printed, (size_t)(double_write(printed, value) - printed)}, digits)) {
        return true;
    }
    snprintf(printed, sizeof(printed), "%.*e", (int)strlen(digits) - 1, value);
    return has_digits(slice_of(printed), digits);
}

bool numerals_add(Numerals *numerals, Slice text) {
    Spelling spelling;
    TRY(read_spelling(text, &spelling));
    const Slice fraction = spelling.fraction;
    const bool is_whole = fraction.length == 0 && !spelling.has_exponent;
    int64_t integer = 0;
    const Numerals one = {
        .whole_digits = (int64_t)spelling.whole.length + spelling.exponent,
        .scale = MAX((int64_t)fraction.length - spelling.exponent, 0),
        .has_any = true,
        .has_fractions = !is_whole,
        .has_several_scales = spelling.has_exponent,
        .has_padded_fraction = fraction.length > 1 && fraction.data[fraction.length - 1] == '0',
        .exceeds_bigint =
            is_whole && spelling.whole.length > BIGINT_DIGITS && !integer_parse(text, &integer),
        .exceeds_double = numerals->exceeds_double || !fits_double(text, &spelling),
    };
    numerals_merge(numerals, &one);
    return true;
}

void numerals_merge(Numerals *numerals, const Numerals *more) {
    numerals->has_several_scales |=
        more->has_several_scales ||
        (numerals->has_any && more->has_any && numerals->scale != more->scale);
    numerals->whole_digits = MAX(numerals->whole_digits, more->whole_digits);
    numerals->scale = MAX(numerals->scale, more->scale);
    numerals->has_any |= more->has_any;
    numerals->has_fractions |= more->has_fractions;
    numerals->has_padded_fraction |= more->has_padded_fraction;
    numerals->is_declared_decimal |= more->is_declared_decimal;
    numerals->exceeds_bigint |= more->exceeds_bigint;
    numerals->exceeds_double |= more->exceeds_double;
}

const Type *numerals_type(Arena *arena, const Numerals *numerals) {
    const bool is_whole = !numerals->has_fractions && !numerals->is_declared_decimal;
    if (is_whole && !numerals->exceeds_bigint) {
        return &type_bigint;
    }
    /* A DECIMAL silently rounds a later number that is longer, so it takes a sign that the scale is
     * fixed, or digits that a DOUBLE would lose. */
    const bool has_fixed_scale = numerals->is_declared_decimal ||
                                 (numerals->has_padded_fraction && !numerals->has_several_scales);
    const bool fits_decimal = numerals->whole_digits + numerals->scale <= DECIMAL_MAX_PRECISION;
    if (fits_decimal && (is_whole || has_fixed_scale || numerals->exceeds_double)) {
        return type_new(arena, TYPE_DECIMAL, DECIMAL_MAX_PRECISION, (int32_t)numerals->scale);
    }
    return is_whole || numerals->exceeds_double ? &type_string : &type_double;
}
