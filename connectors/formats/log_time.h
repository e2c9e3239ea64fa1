/* Times as logs spell them:
 *
 *   2024-01-31T23:59:59.123+01:00   with T or a space, and a point or a comma
 *   2024/01/31 23:59:59             nginx's error log, and Go
 *   31/Jan/2024:23:59:59 +0100      access logs
 *   Jan 31 23:59:59                 syslog, by RFC 3164
 *
 * Each may have a fraction, and may end in Z, UTC or an offset. */
#pragma once
#include "runtime/types/calendar.h"
#include "runtime/types/time_zone.h"

/* What a log leaves out. */
typedef struct LogClock {
    const TimeZone *zone;
    int32_t year;   /* With 0, the latest in which the date is at most a week after `now_ms`. */
    int64_t now_ms; /* Since 1970. */
} LogClock;

/* Gives the instant, or else the clock's reading as it is written, whatever its offset. */
MUST_CHECK bool log_time_parse(const LogClock *clock, Slice text, bool is_instant, Timestamp *time);
/* Of a text that parses. */
bool log_time_has_offset(Slice text);
