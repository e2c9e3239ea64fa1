/* What the numbers of one field need of a type. */
#pragma once
#include "runtime/types/type.h"

/* All zeroes has seen none. */
typedef struct Numerals {
    int64_t whole_digits; /* The most before the point, and after it. */
    int64_t scale;
    bool has_any;
    bool has_fractions; /* Or exponents. */
    bool has_several_scales;
    bool has_padded_fraction; /* As 12.50 has, which no writer of doubles prints. */
    bool is_declared_decimal;
    bool exceeds_bigint;
    bool exceeds_double; /* In range or in digits. */
} Numerals;

/* False, and nothing changes, unless the text is a number as JSON spells one. So 007 and +49 are
 * not, whose first characters would be lost. */
MUST_CHECK bool numerals_add(Numerals *numerals, Slice text);
void numerals_merge(Numerals *numerals, const Numerals *more);
/* A type that holds each of them exactly, and has room to spare. It is STRING if no other does. */
const Type *numerals_type(Arena *arena, const Numerals *numerals);
