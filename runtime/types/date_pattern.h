/* Java's patterns for dates and times, such as yyyy-MM-dd HH:mm:ss. Names are in English, and weeks
 * are counted as in the United States. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/types/calendar.h"
#include "runtime/types/time_zone.h"

typedef struct DateField {
    char letter; /* 0 for literal text. An optional part lies between a '[' and a ']'. */
    int count;   /* How often the letter is repeated. */
    bool is_number;
    Slice literal;
} DateField;

typedef struct DatePattern {
    LIST(DateField) fields;
    bool is_simple;
    /* All times within one such span are written alike. 0 if nanoseconds count. */
    int64_t grain_millis;
} DatePattern;

typedef struct ZonedTime {
    Timestamp local;
    const TimeZone *zone; /* When reading: NULL unless the text names an offset. */
    int64_t offset_millis;
} ZonedTime;

extern const char *const month_names[12];
extern const char *const weekday_names[7]; /* From Monday. */

/* These give a DatePattern, which borrows `text`. The first takes the patterns of
 * DateTimeFormatter, which reads strictly. The second takes those of SimpleDateFormat, which
 * Flink's older functions use, and which reads leniently. */
MUST_CHECK bool date_pattern_compile(Arena *arena, Slice text, void **compiled, Error *error);
MUST_CHECK bool date_pattern_compile_simple(Arena *arena, Slice text, void **compiled,
                                            Error *error);

void date_pattern_write(const DatePattern *pattern, const ZonedTime *time, Buffer *text);
/* Fields that the pattern lacks are those of 1970-01-01 00:00. */
MUST_CHECK bool date_pattern_read(const DatePattern *pattern, Slice text, ZonedTime *time);
