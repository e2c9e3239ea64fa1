#include "runtime/types/date_pattern.h"
#include "runtime/types/decimal.h"
#include "runtime/types/number_text.h"

typedef struct Moment {
    const ZonedTime *time;
    bool is_simple;
    int64_t days;
    CivilDate date;
    int64_t millis_of_day;
} Moment;

static void write_number(int64_t value, int least_digits, Buffer *text) {
    char *to = buffer_reserve(text, NUMBER_TEXT_BYTES);
    if (least_digits == 2 && value >= 0 && value < 100) {
        to[0] = (char)('0' + value / 10);
        to[1] = (char)('0' + value % 10);
        text->length += 2;
        return;
    }
    if (value < 0) {
        *to++ = '-';
        value = -value;
    }
    for (int digits = least_digits - 1; digits > 0 && value < decimal_powers[digits]; digits--) {
        *to++ = '0';
    }
    buffer_commit(text, integer_write(to, value));
}

static int64_t days_since_sunday(int64_t days) {
    return calendar_weekday(days) % 7;
}

/* A week belongs to the year of its Saturday. */
static int32_t week_year(int64_t days) {
    return calendar_date(days + 6 - days_since_sunday(days)).year;
}

/* Counts from the week that holds `first_day`. */
static int64_t week_number(int64_t days, int64_t first_day) {
    return (days - first_day + days_since_sunday(first_day)) / 7 + 1;
}

static int64_t number_of(const Moment *moment, DateField field) {
    const CivilDate date = moment->date;
    const int64_t millis = moment->millis_of_day;
    const int64_t hour = millis / MILLIS_PER_HOUR;
    const int64_t nanos = millis % 1000 * NANOS_PER_MILLI + moment->time->local.nanos;
    switch (field.letter) {
    case 'y':
        return date.year > 0 ? date.year : 1 - date.year;
    case 'u':
        return moment->is_simple ? calendar_weekday(moment->days) : date.year;
    case 'Y':
        return week_year(moment->days);
    case 'Q':
    case 'q':
        return (date.month + 2) / 3;
    case 'M':
    case 'L':
        return date.month;
    case 'w':
        return week_number(moment->days, calendar_days((CivilDate){week_year(moment->days), 1, 1}));
    case 'W':
        return week_number(moment->days, moment->days - date.day + 1);
    case 'D':
        return moment->days - calendar_days((CivilDate){date.year, 1, 1}) + 1;
    case 'd':
        return date.day;
    case 'F':
        return (date.day + 6) / 7;
    case 'e':
    case 'c':
        return days_since_sunday(moment->days) + 1;
    case 'H':
        return hour;
    case 'k':
        return hour == 0 ? 24 : hour;
    case 'K':
        return hour % 12;
    case 'h':
        return (hour + 11) % 12 + 1;
    case 'm':
        return millis / MILLIS_PER_MINUTE % 60;
    case 's':
        return millis / MILLIS_PER_SECOND % 60;
    case 'S':
        return moment->is_simple ? millis % 1000 : nanos / (int64_t)decimal_powers[9 - field.count];
    case 'A':
        return millis;
    case 'n':
        return nanos;
    default:
        return millis * NANOS_PER_MILLI + moment->time->local.nanos;
    }
}

static void write_name(const Moment *moment, const char *name, int count, Buffer *text) {
    const size_t full = count == 5 && !moment->is_simple ? 1 : strlen(name);
    buffer_append(text, name, count < 4 ? 3 : full);
}

static void write_offset(const Moment *moment, DateField field, Buffer *text) {
    const int64_t minutes = moment->time->offset_millis / MILLIS_PER_MINUTE;
    const bool is_z = field.letter == 'Z';
    const int count = is_z && moment->is_simple ? 1 : field.count;
    const bool names_gmt = field.letter == 'O' || field.letter == 'z' || (is_z && count == 4);
    const bool is_short = count == 1 && !is_z && field.letter != 'z';
    buffer_append_text(text, names_gmt ? "GMT" : "");
    if (minutes == 0 && (names_gmt || field.letter == 'X' || (is_z && count == 5))) {
        buffer_append_text(text, names_gmt ? "" : "Z");
        return;
    }
    buffer_append_char(text, minutes < 0 ? '-' : '+');
    write_number(llabs(minutes) / 60, names_gmt && is_short ? 1 : 2, text);
    if (!is_short || (minutes % 60 != 0 && !moment->is_simple)) {
        buffer_append_text(text, names_gmt || count == 5 || (count == 3 && !is_z) ? ":" : "");
        write_number(llabs(minutes) % 60, 2, text);
    }
}

static void write_words(const Moment *moment, DateField field, Buffer *text) {
    static const char *const quarters[] = {"1st", "2nd", "3rd", "4th"};
    static const char *const eras[][2] = {{"BC", "Before Christ"}, {"AD", "Anno Domini"}};
    const int quarter = (moment->date.month - 1) / 3;
    const char *zone = time_zone_name(moment->time->zone);
    switch (field.letter) {
    case 'G':
        buffer_append_text(text,
                           eras[moment->date.year > 0][field.count == 4 && !moment->is_simple]);
        break;
    case 'Q':
    case 'q':
        if (field.count == 4) {
            buffer_printf(text, "%s quarter", quarters[quarter]);
        } else {
            buffer_printf(text, "%s%d", field.count == 3 ? "Q" : "", quarter + 1);
        }
        break;
    case 'M':
    case 'L':
        write_name(moment, month_names[moment->date.month - 1], field.count, text);
        break;
    case 'E':
    case 'e':
    case 'c':
        write_name(moment, weekday_names[calendar_weekday(moment->days) - 1], field.count, text);
        break;
    case 'a':
        buffer_append_text(text, moment->millis_of_day < MILLIS_PER_DAY / 2 ? "AM" : "PM");
        break;
    case '[':
    case ']':
        break;
    default:
        if (field.letter == 'V' || (field.letter == 'z' && strcmp(zone, "UTC") == 0)) {
            buffer_append_text(text, zone);
        } else {
            write_offset(moment, field, text);
        }
    }
}

void date_pattern_write(const DatePattern *pattern, const ZonedTime *time, Buffer *text) {
    const int64_t days = floor_divide(time->local.millis, MILLIS_PER_DAY);
    const Moment moment = {time, pattern->is_simple, days, calendar_date(days),
                           time->local.millis - days * MILLIS_PER_DAY};
    for (size_t i = 0; i < pattern->fields.count; i++) {
        const DateField field = pattern->fields.items[i];
        if (field.letter == 0) {
            buffer_append_slice(text, field.literal);
        } else if (field.is_number) {
            const bool is_year = field.letter == 'y' || field.letter == 'Y' || field.letter == 'u';
            const int64_t number = number_of(&moment, field);
            write_number(is_year && field.count == 2 ? number % 100 : number, field.count, text);
        } else {
            write_words(&moment, field, text);
        }
    }
}
