/* Dates and times as text. Formats, casts and literals share these. */
#pragma once
#include "runtime/base/slice.h"
#include "runtime/types/calendar.h"

/* Room that any of the writers needs. */
#define TIME_TEXT_BYTES 48
/* For `digits`: as many as the fraction needs, and no point if it is zero. */
#define FRACTION_SHORTEST (-1)

/* Each parser takes the whole text, and returns false for a date or time that does not exist. */
/* yyyy-MM-dd */
MUST_CHECK bool date_parse(Slice text, int64_t *days);
/* HH:mm[:ss[.fraction]] */
MUST_CHECK bool time_parse(Slice text, int64_t *millis_of_day);
/* A date, `separator` (' ' or 'T') and a time. */
MUST_CHECK bool timestamp_parse(Slice text, char separator, Timestamp *timestamp);
/* What CAST and literals take: one-digit fields, either separator, or a date alone. */
MUST_CHECK bool timestamp_parse_lenient(Slice text, Timestamp *timestamp);
MUST_CHECK bool time_parse_lenient(Slice text, int64_t *millis_of_day);

/* Each writer returns the end of its text, and adds no NUL. `digits` is the fraction's length. */
char *date_write(char *to, int64_t days);
char *time_write(char *to, int64_t millis_of_day, int digits);
char *timestamp_write(char *to, Timestamp timestamp, char separator, int digits);

/* The text of the last minute that was written, which the next timestamps tend to share. */
typedef struct WrittenMinute {
    int64_t millis;
    char text[sizeof("yyyy-MM-dd HH:mm") - 1];
    bool is_set;
} WrittenMinute;

/* timestamp_write() with FRACTION_SHORTEST. `minute` starts as zeroes, and serves one separator. */
char *timestamp_write_next(char *to, Timestamp timestamp, char separator, WrittenMinute *minute);
