/* The spellings in which records give a point in time. */
#pragma once
#include "runtime/base/slice.h"

/* Bits, so that a set of them is a number. */
typedef enum MomentZone {
    MOMENT_LOCAL = 1 << 0,
    MOMENT_UTC = 1 << 1,    /* Ends in Z. */
    MOMENT_OFFSET = 1 << 2, /* Ends in +02:00, +0200 or +02. */
} MomentZone;

typedef struct Moment {
    int64_t millis; /* Since 1970, with a local time taken for UTC. */
    char separator; /* Between date and time: a space or T. */
    MomentZone zone;
    int fraction_digits;
} Moment;

MUST_CHECK bool moment_parse(Slice text, Moment *moment);
/* 1, 1000, 10^6 or 10^9, if in that unit since 1970 the number is a time of this century. Else 0.
 */
int64_t epoch_units_per_second(double number);
