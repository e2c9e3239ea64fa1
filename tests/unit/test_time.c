/* The calendar, time zones and their text, against libc. */
#include "runtime/types/time_text.h"
#include "runtime/types/time_zone.h"
#include "tests/unit/testing.h"

#include <stdio.h>
#include <time.h>

#define YEAR_SECONDS INT64_C(31556952)

static int64_t millis_of(const char *text) {
    Timestamp timestamp;
    assert_true(timestamp_parse_lenient(slice_of(text), &timestamp));
    return timestamp.millis;
}

static void timestamps_match_libc(void **state) {
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        const time_t seconds =
            (time_t)random_below(&seed, 9998 * YEAR_SECONDS) - 1969 * YEAR_SECONDS;
        const int nanos = (int)random_below(&seed, 1000000000);
        struct tm fields;
        gmtime_r(&seconds, &fields);
        char expected[128];
        snprintf(expected, sizeof(expected), "%04d-%02d-%02dT%02d:%02d:%02d.%09d",
                 fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday, fields.tm_hour,
                 fields.tm_min, fields.tm_sec, nanos);
        const Int128 exact = (Int128)timegm(&fields) * 1000000000 + nanos;
        Timestamp parsed;
        assert_true(timestamp_parse(slice_of(expected), 'T', &parsed));
        assert_true(timestamp_to_nanos(parsed) == exact);
        assert_int_equal(millis_of(expected), parsed.millis);
        assert_int_equal(calendar_weekday(floor_divide(seconds, 86400)) % 7, fields.tm_wday);

        const int precision = round % 10;
        const Timestamp cut = timestamp_truncate(timestamp_from_nanos(exact), precision);
        char text[TIME_TEXT_BYTES];
        *timestamp_write(text, cut, 'T', 9) = '\0';
        memset(expected + 20 + precision, '0', 9 - precision);
        assert_string_equal(text, expected);
    }
}

static void impossible_times_are_refused(void **state) {
    const char *const bad[] = {"",
                               "2023-02-29 00:00:00",
                               "1900-02-29 00:00:00",
                               "2024-13-01 00:00:00",
                               "2024-04-31 00:00:00",
                               "2024-01-00 00:00:00",
                               "2024-01-01 24:00:00",
                               "2024-01-01 00:60:00",
                               "2024-01-01 00:00:60",
                               "2024-01-01 00:00:00Z",
                               "2024/01/01 00:00:00",
                               "2024-01-01 00;00:00",
                               "2024-01-01 00:00:00.1234567890",
                               "2024-01-01 ",
                               "2024-01-01 00:00:"};
    for (size_t index = 0; index < COUNT_OF(bad); index++) {
        Timestamp timestamp;
        assert_false(timestamp_parse(slice_of(bad[index]), ' ', &timestamp));
        assert_false(timestamp_parse_lenient(slice_of(bad[index]), &timestamp));
    }
}

static void short_and_odd_forms(void **state) {
    assert_int_equal(millis_of("2024-2-9 3:4:5.6"), millis_of("2024-02-09 03:04:05.600"));
    assert_int_equal(calendar_add_months(millis_of("2025-03-31") / MILLIS_PER_DAY, -13),
                     millis_of("2024-02-29") / MILLIS_PER_DAY);
    char text[TIME_TEXT_BYTES];
    *time_write(text, 3723450, FRACTION_SHORTEST) = '\0';
    assert_string_equal(text, "01:02:03.45");
    *timestamp_write(text, (Timestamp){INT64_MIN, 0}, ' ', 9) = '\0';
    assert_string_equal(text, "-292275055-05-16 16:47:04.192000000");
}

static void check_zone(const TimeZone *zone, int first_year) {
    uint64_t seed = 2;
    tzset();
    for (int round = 0; round < 20000; round++) {
        const size_t years = round % 4 == 0 ? 2000 : 150;
        /* Clocks change on the quarter hour, so try that and the second before. */
        const time_t seconds = ((time_t)random_below(&seed, years * YEAR_SECONDS) +
                                (first_year - 1970) * YEAR_SECONDS) /
                                   900 * 900 -
                               round % 2;
        struct tm fields;
        localtime_r(&seconds, &fields);
        const int64_t local_ms = time_zone_to_local(zone, seconds * 1000);
        assert_int_equal(local_ms, (seconds + fields.tm_gmtoff) * 1000);
        const int64_t epoch_ms = time_zone_to_epoch(zone, local_ms);
        assert_true(epoch_ms <= seconds * 1000);
        assert_int_equal(time_zone_to_local(zone, epoch_ms), local_ms);
    }
}

static void zones_match_libc(void **state) {
    const char *const names[] = {"America/New_York", "Asia/Shanghai",     "Australia/Lord_Howe",
                                 "Europe/Dublin",    "Africa/Casablanca", "America/Nuuk",
                                 "Pacific/Apia",     "Asia/Jerusalem",    "Etc/GMT+5"};
    const char *const rules[] = {"CET-1CEST,M3.5.0,M10.5.0/3", "AAA3BBB,J60/1:30,300", "UTC+8"};
    Arena arena = {0};
    Error error;
    const TimeZone *zone = NULL;
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        setenv("TZ", names[index], 1);
        ASSERT_OK(time_zone_load(&arena, names[index], &zone, &error));
        check_zone(zone, 1880);
    }
    for (size_t index = 0; index < COUNT_OF(rules); index++) {
        setenv("TZ", rules[index], 1);
        ASSERT_OK(time_zone_load(&arena, NULL, &zone, &error));
        check_zone(zone, 1971);
    }
    arena_free(&arena);
}

static void gaps_overlaps_and_names(void **state) {
    Arena arena = {0};
    Error error;
    const TimeZone *zone = NULL;
    ASSERT_OK(time_zone_load(&arena, "America/New_York", &zone, &error));
    assert_int_equal(time_zone_to_epoch(zone, millis_of("2024-03-10 02:30")),
                     millis_of("2024-03-10 07:30"));
    assert_int_equal(time_zone_to_epoch(zone, millis_of("2024-11-03 01:30")),
                     millis_of("2024-11-03 05:30"));
    assert_int_equal(time_zone_to_local(zone, INT64_MIN), INT64_MIN);
    assert_int_equal(time_zone_to_epoch(zone, INT64_MAX), INT64_MAX);
    ASSERT_OK(time_zone_load(&arena, "GMT-03:30", &zone, &error));
    assert_true(time_zone_is_fixed(zone));
    assert_int_equal(time_zone_to_local(zone, 0), -210 * MILLIS_PER_MINUTE);

    const char *const bad[] = {"",
                               "Asia",
                               "Mars/Olympus",
                               "GMT+19",
                               "Asia/../UTC",
                               "localtime",
                               "/usr/share/zoneinfo/UTC"};
    for (size_t index = 0; index < COUNT_OF(bad); index++) {
        assert_false(time_zone_load(&arena, bad[index], &zone, &error));
        assert_int_equal(error.code, ERROR_SQL);
    }
    arena_free(&arena);
}

static void a_known_minute_changes_no_text(void **state) {
    static const int64_t steps_ms[] = {1, 10, 100, 1000, 59999, -60000, YEAR_SECONDS * 1000 * 300};
    uint64_t seed = 2;
    WrittenMinute minute = {0};
    int64_t millis = 0;
    for (int round = 0; round < 50000; round++) {
        millis += steps_ms[random_below(&seed, COUNT_OF(steps_ms))] *
                  ((int64_t)random_below(&seed, 3) - 1);
        millis -= round % 50 == 0 ? millis % 1000 : 0;
        const Timestamp timestamp = {
            millis, round % 4 == 1 ? (int32_t)random_below(&seed, 1000) * 1000 : 0};
        char expected[TIME_TEXT_BYTES];
        char text[TIME_TEXT_BYTES];
        *timestamp_write(expected, timestamp, ' ', FRACTION_SHORTEST) = '\0';
        *timestamp_write_next(text, timestamp, ' ', &minute) = '\0';
        assert_string_equal(text, expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timestamps_match_libc),   cmocka_unit_test(impossible_times_are_refused),
        cmocka_unit_test(short_and_odd_forms),     cmocka_unit_test(zones_match_libc),
        cmocka_unit_test(gaps_overlaps_and_names), cmocka_unit_test(a_known_minute_changes_no_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
