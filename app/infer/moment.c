#include "app/infer/moment.h"

#include "runtime/base/error.h"
#include "runtime/types/digits.h"
#include "runtime/types/time_text.h"

#define DATE_BYTES (sizeof("yyyy-MM-dd") - 1)
#define WHOLE_SECOND_BYTES (sizeof("yyyy-MM-dd HH:mm:ss") - 1)
#define MOST_OFFSET_MS (18 * MILLIS_PER_HOUR)
/* In 2001 and in 2099. */
#define FIRST_EPOCH_SECOND 1e9
#define LAST_EPOCH_SECOND 4.1e9

/* Takes what follows the sign: 02:00, 0200 or 02. */
static bool parse_offset(Slice text, int64_t *offset_ms) {
    char clock[] = "00:00";
    TRY(text.length == 2 || text.length == 4 || (text.length == 5 && text.data[2] == ':'));
    memcpy(clock, text.data, 2);
    if (text.length > 2) {
        memcpy(clock + 3, text.data + text.length - 2, 2);
    }
    return time_parse(slice_of(clock), offset_ms) && *offset_ms <= MOST_OFFSET_MS;
}

static bool parse_zone(Slice text, Moment *moment) {
    if (text.length == 0 || slice_equal(text, SLICE("Z"))) {
        moment->zone = text.length == 0 ? MOMENT_LOCAL : MOMENT_UTC;
        return true;
    }
    text = slice_skip(text, text.data[0] == ' ');
    int64_t offset_ms = 0;
    TRY(text.length > 0 && (text.data[0] == '+' || text.data[0] == '-'));
    TRY(parse_offset(slice_skip(text, 1), &offset_ms));
    moment->zone = MOMENT_OFFSET;
    moment->millis -= text.data[0] == '+' ? offset_ms : -offset_ms;
    return true;
}

bool moment_parse(Slice text, Moment *moment) {
    TRY(text.length > DATE_BYTES && text.data[4] == '-');
    const char separator = text.data[DATE_BYTES];
    size_t end = DATE_BYTES + 1;
    while (end < text.length &&
           (digit_is(text.data[end]) || text.data[end] == ':' || text.data[end] == '.')) {
        end++;
    }
    Timestamp local;
    TRY((separator == ' ' || separator == 'T') && text.data[end - 1] != '.');
    TRY(timestamp_parse((Slice){text.data, end}, separator, &local));
    *moment = (Moment){local.millis, separator};
    moment->fraction_digits = end > WHOLE_SECOND_BYTES ? (int)(end - WHOLE_SECOND_BYTES - 1) : 0;
    return parse_zone(slice_skip(text, end), moment);
}

int64_t epoch_units_per_second(double number) {
    for (int64_t units = 1; units <= MILLIS_PER_SECOND * NANOS_PER_MILLI; units *= 1000) {
        if (number >= FIRST_EPOCH_SECOND * (double)units &&
            number <= LAST_EPOCH_SECOND * (double)units) {
            return units;
        }
    }
    return 0;
}
