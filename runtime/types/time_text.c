#include "runtime/types/time_text.h"

#include "runtime/base/error.h"
#include "runtime/types/decimal.h"
#include "runtime/types/digits.h"
#include "runtime/types/number_text.h"

#define DATE_BYTES 10
#define NANO_DIGITS 9

/* Three fields of two digits. */
typedef struct Triple {
    int32_t first;
    int32_t second;
    int32_t third;
} Triple;

/* Reads eight bytes, such as 12:34:56 or 24-01-31, as one word. */
ALWAYS_INLINE bool read_triple(const char *at, const char *zeroes, Triple *triple) {
    const uint64_t separators = UINT64_C(0x0000ff0000ff0000);
    const uint64_t values = load_u64(at) ^ load_u64(zeroes);
    const uint64_t pairs = values * 10 + (values >> 8);
    *triple = (Triple){(uint8_t)pairs, (uint8_t)(pairs >> 24), (uint8_t)(pairs >> 48)};
    return digits_are_valid(values) && (values & separators) == 0;
}

ALWAYS_INLINE bool read_pair(const char *at, int32_t *value) {
    *value = (at[0] - '0') * 10 + (at[1] - '0');
    return digit_is(at[0]) && digit_is(at[1]);
}

ALWAYS_INLINE bool check_date(CivilDate date, int64_t *days) {
    TRY(date.month >= 1 && date.month <= 12 && date.day >= 1);
    TRY(date.day <= 28 || date.day <= calendar_month_length(date.year, date.month));
    *days = calendar_days(date);
    return true;
}

ALWAYS_INLINE bool read_date(const char *at, int64_t *days) {
    int32_t century = 0;
    Triple rest;
    TRY(read_pair(at, &century) && read_triple(at + 2, "00-00-00", &rest));
    return check_date((CivilDate){century * 100 + rest.first, rest.second, rest.third}, days);
}

/* Takes nothing, or a point and up to nine digits. */
ALWAYS_INLINE bool read_fraction(Slice text, uint32_t *nanos) {
    *nanos = 0;
    if (text.length == 0) {
        return true;
    }
    TRY(text.data[0] == '.' && text.length <= 1 + NANO_DIGITS);
    for (size_t at = 1; at < text.length; at++) {
        TRY(digit_is(text.data[at]));
        *nanos = *nanos * 10 + (uint32_t)(text.data[at] - '0');
    }
    *nanos *= (uint32_t)decimal_powers[1 + NANO_DIGITS - text.length];
    return true;
}

ALWAYS_INLINE bool check_time(Triple clock, Slice fraction, Timestamp *time) {
    uint32_t nanos = 0;
    TRY(clock.first < 24 && clock.second < 60 && clock.third < 60);
    TRY(read_fraction(fraction, &nanos));
    const int32_t seconds = (clock.first * 60 + clock.second) * 60 + clock.third;
    *time = (Timestamp){seconds * MILLIS_PER_SECOND + nanos / NANOS_PER_MILLI,
                        (int32_t)(nanos % NANOS_PER_MILLI)};
    return true;
}

ALWAYS_INLINE bool read_time(Slice text, Timestamp *time) {
    Triple clock = {0};
    if (LIKELY(text.length >= 8)) {
        return read_triple(text.data, "00:00:00", &clock) &&
               check_time(clock, slice_skip(text, 8), time);
    }
    return text.length == 5 && read_pair(text.data, &clock.first) && text.data[2] == ':' &&
           read_pair(text.data + 3, &clock.second) && check_time(clock, SLICE(""), time);
}

bool date_parse(Slice text, int64_t *days) {
    return text.length == DATE_BYTES && read_date(text.data, days);
}

bool time_parse(Slice text, int64_t *millis_of_day) {
    Timestamp time = {0};
    TRY(read_time(text, &time));
    *millis_of_day = time.millis;
    return true;
}

bool timestamp_parse(Slice text, char separator, Timestamp *timestamp) {
    int64_t days = 0;
    TRY(text.length > DATE_BYTES && text.data[DATE_BYTES] == separator);
    TRY(read_date(text.data, &days) && read_time(slice_skip(text, DATE_BYTES + 1), timestamp));
    timestamp->millis += days * MILLIS_PER_DAY;
    return true;
}

static bool take_character(Slice *text, char character) {
    TRY(text->length > 0 && text->data[0] == character);
    *text = slice_skip(*text, 1);
    return true;
}

static bool take_field(Slice *text, size_t most_digits, int32_t *value) {
    size_t count = 0;
    *value = 0;
    for (; count < MIN(most_digits, text->length) && digit_is(text->data[count]); count++) {
        *value = *value * 10 + (text->data[count] - '0');
    }
    *text = slice_skip(*text, count);
    return count > 0;
}

static bool read_lenient_time(Slice text, Timestamp *time) {
    Triple clock = {0};
    TRY(take_field(&text, 2, &clock.first) && take_character(&text, ':') &&
        take_field(&text, 2, &clock.second));
    TRY(text.length == 0 || (take_character(&text, ':') && take_field(&text, 2, &clock.third)));
    return check_time(clock, text, time);
}

bool time_parse_lenient(Slice text, int64_t *millis_of_day) {
    Timestamp time;
    TRY(read_lenient_time(text, &time));
    *millis_of_day = time.millis;
    return true;
}

bool timestamp_parse_lenient(Slice text, Timestamp *timestamp) {
    if (timestamp_parse(text, ' ', timestamp)) {
        return true;
    }
    CivilDate date;
    int64_t days = 0;
    TRY(take_field(&text, 4, &date.year) && take_character(&text, '-') &&
        take_field(&text, 2, &date.month) && take_character(&text, '-') &&
        take_field(&text, 2, &date.day) && check_date(date, &days));
    *timestamp = (Timestamp){0};
    if (text.length > 0) {
        TRY(take_character(&text, ' ') || take_character(&text, 'T'));
        TRY(read_lenient_time(text, timestamp));
    }
    timestamp->millis += days * MILLIS_PER_DAY;
    return true;
}

static char *write_pair(char *to, uint32_t value) {
    to[0] = (char)('0' + value / 10);
    to[1] = (char)('0' + value % 10);
    return to + 2;
}

/* As in ISO 8601, a year outside 0000 to 9999 has a sign. */
static char *write_year(char *to, int64_t year) {
    if (UNLIKELY(year < 0 || year > 9999)) {
        *to++ = year < 0 ? '-' : '+';
        year = year < 0 ? -year : year;
    }
    if (UNLIKELY(year > 9999)) {
        return integer_write(to, year);
    }
    return write_pair(write_pair(to, (uint32_t)year / 100), (uint32_t)year % 100);
}

char *date_write(char *to, int64_t days) {
    const CivilDate date = calendar_date(days);
    to = write_year(to, date.year);
    *to++ = '-';
    to = write_pair(to, (uint32_t)date.month);
    *to++ = '-';
    return write_pair(to, (uint32_t)date.day);
}

static char *write_fraction(char *to, uint32_t nanos, int digits) {
    if (digits == 0 || (digits == FRACTION_SHORTEST && nanos == 0)) {
        return to;
    }
    *to++ = '.';
    char *end = digits_write(to, nanos, NANO_DIGITS);
    if (digits != FRACTION_SHORTEST) {
        return to + digits;
    }
    while (end[-1] == '0') {
        end--;
    }
    return end;
}

static char *write_clock(char *to, Timestamp timestamp, int digits) {
    const uint32_t millis = (uint32_t)floor_modulo(timestamp.millis, MILLIS_PER_DAY);
    const uint32_t seconds = millis / 1000;
    to = write_pair(to, seconds / 3600);
    *to++ = ':';
    to = write_pair(to, seconds / 60 % 60);
    *to++ = ':';
    to = write_pair(to, seconds % 60);
    return write_fraction(to, (uint32_t)(millis % 1000 * NANOS_PER_MILLI + timestamp.nanos),
                          digits);
}

char *time_write(char *to, int64_t millis_of_day, int digits) {
    return write_clock(to, (Timestamp){.millis = millis_of_day}, digits);
}

char *timestamp_write(char *to, Timestamp timestamp, char separator, int digits) {
    to = date_write(to, floor_divide(timestamp.millis, MILLIS_PER_DAY));
    *to++ = separator;
    return write_clock(to, timestamp, digits);
}

char *timestamp_write_next(char *to, Timestamp timestamp, char separator, WrittenMinute *minute) {
    const uint64_t millis = (uint64_t)timestamp.millis - (uint64_t)minute->millis;
    if (UNLIKELY(millis >= MILLIS_PER_MINUTE || !minute->is_set)) {
        char *end = timestamp_write(to, timestamp, separator, FRACTION_SHORTEST);
        /* A year with a sign makes the text longer. */
        minute->is_set = digit_is(to[0]);
        if (minute->is_set) {
            minute->millis = timestamp.millis - floor_modulo(timestamp.millis, MILLIS_PER_MINUTE);
            memcpy(minute->text, to, sizeof(minute->text));
        }
        return end;
    }
    memcpy(to, minute->text, sizeof(minute->text));
    to += sizeof(minute->text);
    *to++ = ':';
    to = write_pair(to, (uint32_t)millis / 1000);
    const uint32_t fraction = (uint32_t)millis % 1000;
    if (timestamp.nanos != 0) {
        return write_fraction(to, fraction * NANOS_PER_MILLI + (uint32_t)timestamp.nanos,
                              FRACTION_SHORTEST);
    }
    to[0] = '.';
    to[1] = (char)('0' + fraction / 100);
    write_pair(to + 2, fraction % 100);
    return to + (size_t)(fraction != 0) * 2 + (fraction % 100 != 0) + (fraction % 10 != 0);
}
