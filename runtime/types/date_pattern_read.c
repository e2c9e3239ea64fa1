#include "runtime/types/date_pattern.h"
#include "runtime/types/decimal.h"

#include <ctype.h>
#include <strings.h>

#define MOST_DIGITS 9
/* SimpleDateFormat puts a two-digit year within the 80 years before and 20 after today. A result
 * must not depend on the clock, so the century changes at this year instead. */
#define FIRST_SHORT_YEAR 1950

typedef struct Reading {
    Slice rest;
    bool is_simple;
    int64_t year, month, day, day_of_year, hour, minute, second, nanos;
    bool is_half_day_hour;
    bool is_afternoon;
    bool has_offset;
    int64_t offset_millis;
} Reading;

static bool take_text(Reading *reading, Slice text) {
    TRY(slice_starts_with(reading->rest, text));
    reading->rest = slice_skip(reading->rest, text.length);
    return true;
}

static bool take_word(Reading *reading, const char *word, size_t length) {
    TRY(reading->rest.length >= length && strncasecmp(reading->rest.data, word, length) == 0);
    reading->rest = slice_skip(reading->rest, length);
    return true;
}

/* Takes a name or its first three letters, and gives its number from 1. */
static bool take_name(Reading *reading, const char *const *names, size_t count, int64_t *number) {
    for (size_t i = 0; i < count; i++) {
        if (take_word(reading, names[i], strlen(names[i])) || take_word(reading, names[i], 3)) {
            *number = (int64_t)i + 1;
            return true;
        }
    }
    return false;
}

static bool take_digits(Reading *reading, size_t least, size_t most, int64_t *value) {
    const Slice text = reading->rest;
    size_t count = 0;
    int64_t number = 0;
    for (; count < MIN(most, text.length) && (unsigned)(text.data[count] - '0') < 10; count++) {
        number = number * 10 + (text.data[count] - '0');
    }
    *value = number;
    reading->rest = slice_skip(text, count);
    return count >= least;
}

static bool take_offset(Reading *reading) {
    const bool is_named = take_word(reading, "GMT", 3) || take_word(reading, "UTC", 3) ||
                          take_text(reading, SLICE("Z"));
    const bool is_west = take_text(reading, SLICE("-"));
    reading->has_offset = true;
    if (!is_west && !take_text(reading, SLICE("+"))) {
        return is_named;
    }
    int64_t hours = 0;
    int64_t minutes = 0;
    TRY(take_digits(reading, 1, 2, &hours));
    TRY(take_digits(reading, take_text(reading, SLICE(":")) ? 2 : 0, 2, &minutes));
    reading->offset_millis = (is_west ? -1 : 1) * (hours * 60 + minutes) * MILLIS_PER_MINUTE;
    return hours < 24 && minutes < 60;
}

static bool read_words(Reading *reading, const DateField *field) {
    int64_t ignored = 0;
    switch (field->letter) {
    case 'M':
    case 'L':
        return take_name(reading, month_names, 12, &reading->month);
    case 'E':
    case 'e':
    case 'c':
        return take_name(reading, weekday_names, 7, &ignored);
    case 'a':
        reading->is_afternoon = take_word(reading, "PM", 2);
        return reading->is_afternoon || take_word(reading, "AM", 2);
    case 'G':
        return take_word(reading, "AD", 2);
    case 'Q':
    case 'q':
        return take_text(reading, SLICE("Q")) && take_digits(reading, 1, 1, &ignored);
    default:
        return take_offset(reading);
    }
}

static void set_year(Reading *reading, int64_t value, bool is_short) {
    const bool is_last_century = reading->is_simple && 1900 + value >= FIRST_SHORT_YEAR;
    const int64_t century = is_last_century ? 1900 : 2000;
    reading->year = is_short ? century + value : value;
}

/* A field that another number follows at once can be told from it by its width alone. */
static bool read_number(Reading *reading, const DateField *field, bool is_abutted) {
    const size_t width = (size_t)field->count;
    const bool is_fixed =
        is_abutted || (!reading->is_simple && (width > 1 || field->letter == 'S'));
    const size_t length_before = reading->rest.length;
    int64_t value = 0;
    TRY(take_digits(reading, is_fixed ? width : 1, is_fixed ? MIN(width, MOST_DIGITS) : MOST_DIGITS,
                    &value));
    const bool has_two_digits = length_before - reading->rest.length == 2;
    switch (field->letter) {
    case 'y':
    case 'Y':
    case 'u':
        if (field->letter != 'u' || !reading->is_simple) {
            set_year(reading, value, width == 2 && has_two_digits);
        }
        break;
    case 'M':
    case 'L':
        reading->month = value;
        break;
    case 'd':
        reading->day = value;
        break;
    case 'D':
        reading->day_of_year = value;
        break;
    case 'h':
    case 'K':
        reading->is_half_day_hour = true;
        reading->hour = value == 12 ? 0 : value;
        return reading->is_simple || value <= 12;
    case 'H':
    case 'k':
        reading->hour = field->letter == 'k' && value == 24 ? 0 : value;
        break;
    case 'm':
        reading->minute = value;
        break;
    case 's':
        reading->second = value;
        break;
    case 'S':
        reading->nanos =
            value * (reading->is_simple ? NANOS_PER_MILLI : (int64_t)decimal_powers[9 - width]);
        break;
    case 'A':
        reading->nanos = value * NANOS_PER_MILLI;
        break;
    case 'n':
    case 'N':
        reading->nanos = value;
        break;
    default: /* Weeks and quarters follow from the date. */
        break;
    }
    return true;
}

/* Reads up to the ']' that closes the part which starts at *at, and leaves *at there. */
static bool read_part(Reading *reading, const DatePattern *pattern, size_t *at) {
    const DateField *fields = pattern->fields.items;
    bool fits = true;
    for (; *at < pattern->fields.count && fields[*at].letter != ']'; ++*at) {
        const DateField *field = &fields[*at];
        if (field->letter == '[') {
            Reading attempt = *reading;
            ++*at;
            *reading = read_part(&attempt, pattern, at) ? attempt : *reading;
        } else if (field->letter == 0) {
            fits = fits && take_text(reading, field->literal);
        } else if (field->is_number) {
            const bool is_abutted = *at + 1 < pattern->fields.count && field[1].is_number;
            fits = fits && read_number(reading, field, is_abutted);
        } else {
            fits = fits && read_words(reading, field);
        }
    }
    return fits;
}

/* As in Java, a day up to the 31st that the month lacks becomes its last. */
static bool check_strictly(Reading *reading) {
    const bool is_midnight = reading->hour == 24 && reading->minute == 0 && reading->second == 0;
    TRY(reading->rest.length == 0 && reading->month >= 1 && reading->month <= 12);
    TRY(reading->day >= 1 && reading->day <= 31 && reading->day_of_year <= 366);
    const int32_t last_day = calendar_month_length((int32_t)reading->year, (int32_t)reading->month);
    reading->day = MIN(reading->day, last_day);
    return (reading->hour < 24 || is_midnight) && reading->minute < 60 && reading->second < 60;
}

bool date_pattern_read(const DatePattern *pattern, Slice text, ZonedTime *time) {
    Reading reading = {
        .rest = text, .is_simple = pattern->is_simple, .year = 1970, .month = 1, .day = 1};
    size_t at = 0;
    TRY(read_part(&reading, pattern, &at) && reading.year <= 9999 && reading.month <= 9999);
    TRY(pattern->is_simple || check_strictly(&reading));
    /* What a lenient field has too much of carries into the next. */
    const bool counts_days = reading.day_of_year > 0;
    const int64_t months = reading.year * 12 + (counts_days ? 0 : reading.month - 1);
    const CivilDate month_start = {(int32_t)floor_divide(months, 12),
                                   (int32_t)floor_modulo(months, 12) + 1, 1};
    const int64_t days =
        calendar_days(month_start) + (counts_days ? reading.day_of_year : reading.day) - 1;
    const int64_t hours =
        days * 24 + reading.hour + (reading.is_half_day_hour && reading.is_afternoon ? 12 : 0);
    const int64_t seconds = (hours * 60 + reading.minute) * 60 + reading.second;
    *time = (ZonedTime){.local = {seconds * MILLIS_PER_SECOND + reading.nanos / NANOS_PER_MILLI,
                                  (int32_t)(reading.nanos % NANOS_PER_MILLI)},
                        .zone = reading.has_offset ? time_zone_utc() : NULL,
                        .offset_millis = reading.offset_millis};
    return true;
}
