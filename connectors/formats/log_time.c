/* Rewrites a time as yyyy-MM-dd HH:mm:ss.fraction, and leaves the calendar to timestamp_parse(). */
#include "connectors/formats/log_time.h"

#include "runtime/types/digits.h"
#include "runtime/types/time_text.h"

#define DATE_BYTES (sizeof("yyyy-MM-dd") - 1)
#define SECOND_BYTES (sizeof("HH:mm:ss") - 1)
#define MOST_CLOCK_BYTES (sizeof("HH:mm:ss.nnnnnnnnn") - 1)
#define MOST_OFFSET_HOURS 18
/* Covers every zone, and a sender's clock that runs ahead. */
#define MOST_AHEAD_MS (7 * MILLIS_PER_DAY)
#define MOST_YEARS_BETWEEN_LEAP_DAYS 8

typedef struct PlainTime {
    char text[TIME_TEXT_BYTES];
    size_t length;
    bool lacks_year;
} PlainTime;

static bool put_month(PlainTime *plain, const char *name) {
    static const char names[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                    "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    for (size_t month = 1; month <= COUNT_OF(names); month++) {
        if (memcmp(name, names[month - 1], 3) == 0) {
            plain->text[5] = (char)('0' + month / 10);
            plain->text[6] = (char)('0' + month % 10);
            return true;
        }
    }
    return false;
}

/* "2024-01-31T" */
static bool take_numeric_date(Slice *rest, PlainTime *plain) {
    const char *at = rest->data;
    TRY((at[4] == '-' || at[4] == '/') && at[7] == at[4] && (at[10] == 'T' || at[10] == ' '));
    memcpy(plain->text, at, 4);
    memcpy(plain->text + 5, at + 5, 2);
    memcpy(plain->text + 8, at + 8, 2);
    *rest = slice_skip(*rest, DATE_BYTES + 1);
    return true;
}

/* "31/Jan/2024:" */
static bool take_access_date(Slice *rest, PlainTime *plain) {
    const char *at = rest->data;
    TRY(at[2] == '/' && at[6] == '/' && at[11] == ':' && put_month(plain, at + 3));
    memcpy(plain->text, at + 7, 4);
    memcpy(plain->text + 8, at, 2);
    *rest = slice_skip(*rest, strlen("31/Jan/2024:"));
    return true;
}

/* "Jan 31 ", "Jan  1 " or "Jan 1 " */
static bool take_syslog_date(Slice *rest, PlainTime *plain) {
    const char *at = rest->data;
    const size_t last_digit = at[5] == ' ' ? 4 : 5;
    TRY(at[3] == ' ' && at[last_digit + 1] == ' ' && put_month(plain, at));
    if (at[last_digit - 1] != ' ') {
        plain->text[8] = at[last_digit - 1];
    }
    plain->text[9] = at[last_digit];
    plain->lacks_year = true;
    *rest = slice_skip(*rest, last_digit + 2);
    return true;
}

static bool take_clock(Slice *rest, PlainTime *plain) {
    TRY(rest->length >= SECOND_BYTES);
    char *to = plain->text + DATE_BYTES + 1;
    memcpy(to, rest->data, SECOND_BYTES);
    size_t length = SECOND_BYTES;
    if (length < rest->length && (rest->data[length] == '.' || rest->data[length] == ',')) {
        to[length++] = '.';
        for (; length < MIN(rest->length, MOST_CLOCK_BYTES) && digit_is(rest->data[length]);
             length++) {
            to[length] = rest->data[length];
        }
    }
    plain->length = DATE_BYTES + 1 + length;
    *rest = slice_skip(*rest, length);
    return true;
}

static bool read_pair(const char *at, int64_t most, int64_t *value) {
    *value = (at[0] - '0') * 10 + (at[1] - '0');
    return digit_is(at[0]) && digit_is(at[1]) && *value <= most;
}

/* Z, UTC, +01, +0100 or +01:00, perhaps after a space. */
static bool read_offset(Slice text, int64_t *offset_ms) {
    text = slice_skip(text, text.data[0] == ' ');
    if (slice_equal(text, SLICE("Z")) || slice_equal(text, SLICE("UTC"))) {
        return true;
    }
    const bool has_minutes = text.length == 5 || (text.length == 6 && text.data[3] == ':');
    TRY((has_minutes || text.length == 3) && (text.data[0] == '+' || text.data[0] == '-'));
    int64_t hours = 0;
    int64_t minutes = 0;
    TRY(read_pair(text.data + 1, MOST_OFFSET_HOURS, &hours));
    TRY(!has_minutes || read_pair(text.data + text.length - 2, 59, &minutes));
    *offset_ms = (hours * 60 + minutes) * (text.data[0] == '-' ? -1 : 1) * MILLIS_PER_MINUTE;
    return true;
}

static bool parse_plain(const PlainTime *plain, Timestamp *time) {
    return timestamp_parse((Slice){plain->text, plain->length}, ' ', time);
}

static bool parse_in_year(PlainTime *plain, int32_t year, Timestamp *time) {
    char digits[8];
    digits_write(digits, (uint64_t)year, 4);
    memcpy(plain->text, digits, 4);
    return parse_plain(plain, time);
}

static bool parse_without_year(const LogClock *clock, PlainTime *plain, Timestamp *time) {
    if (clock->year != 0) {
        return parse_in_year(plain, clock->year, time);
    }
    const int64_t latest_ms = clock->now_ms + MOST_AHEAD_MS;
    const int32_t latest_year = calendar_date(latest_ms / MILLIS_PER_DAY).year;
    for (int32_t year = latest_year; year >= latest_year - MOST_YEARS_BETWEEN_LEAP_DAYS; year--) {
        if (parse_in_year(plain, year, time) && time->millis <= latest_ms) {
            return true;
        }
    }
    return false;
}

/* Leaves the offset. */
ALWAYS_INLINE bool take_plain(Slice *rest, PlainTime *plain) {
    *plain = (PlainTime){.text = "0000-00-00 "};
    /* The shortest spelling is longer than any date, so those need no further check of length. */
    TRY(rest->length >= strlen("Jan 1 00:00:00"));
    TRY(take_access_date(rest, plain) || take_numeric_date(rest, plain) ||
        take_syslog_date(rest, plain));
    return take_clock(rest, plain);
}

bool log_time_has_offset(Slice text) {
    PlainTime plain;
    return take_plain(&text, &plain) && text.length > 0;
}

bool log_time_parse(const LogClock *clock, Slice text, bool is_instant, Timestamp *time) {
    PlainTime plain;
    TRY(take_plain(&text, &plain));
    int64_t offset_ms = 0;
    const bool has_offset = text.length > 0;
    TRY(!has_offset || read_offset(text, &offset_ms));
    TRY(plain.lacks_year ? parse_without_year(clock, &plain, time) : parse_plain(&plain, time));
    if (is_instant) {
        time->millis =
            has_offset ? time->millis - offset_ms : time_zone_to_epoch(clock->zone, time->millis);
    }
    return true;
}
