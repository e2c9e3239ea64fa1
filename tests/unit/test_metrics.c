#include "runtime/data/value_text.h"
#include "runtime/metrics/history.h"
#include "runtime/metrics/key_sample.h"
#include "runtime/metrics/stopwatch.h"
#include "runtime/text/utf8.h"
#include "tests/unit/testing.h"

#define WINDOW_MS 60000

static void test_a_stopwatch_sums_its_laps(void **state) {
    uint64_t seed = 1;
    Stopwatch stopwatch = {0};
    int64_t now_us = 1000000;
    int64_t total_us = 0;
    for (size_t lap = 0; lap < 1000; lap++) {
        const int64_t lap_us = (int64_t)random_below(&seed, 5000);
        stopwatch_start_at(&stopwatch, now_us);
        now_us += lap_us;
        total_us += lap_us;
        assert_int_equal(stopwatch_read_us(&stopwatch, now_us), total_us);
        assert_int_equal(stopwatch_lap_us(&stopwatch, now_us), lap_us);
        stopwatch_stop_at(&stopwatch, now_us);
        now_us += (int64_t)random_below(&seed, 5000);
        assert_int_equal(stopwatch_read_us(&stopwatch, now_us), total_us);
        assert_int_equal(stopwatch_lap_us(&stopwatch, now_us), 0);
    }
}

/* Whatever the gaps between changes, a period has all that happened in it, and little more. */
static void test_history_is_short_and_covers_its_window(void **state) {
    static const size_t longest_gaps_ms[] = {50, 50, 50, 6000, 6000, 200000};
    enum {
        CHANGE_COUNT = 3000
    };
    int64_t times_ms[CHANGE_COUNT];
    uint64_t seed = 2;
    OperatorStatus entry = {0};
    JobStatus status = {.window_ms = WINDOW_MS, .operators = {&entry, 1}};
    for (size_t change = 0; change < CHANGE_COUNT; change++) {
        const size_t longest_ms = longest_gaps_ms[random_below(&seed, COUNT_OF(longest_gaps_ms))];
        const int64_t now_ms = status.at_ms + (int64_t)random_below(&seed, longest_ms);
        history_note(&status, now_ms);
        status.at_ms = now_ms;
        times_ms[entry.counters[COUNTER_ROWS_IN]++] = now_ms;

        const int64_t age_ms = 1 + (int64_t)random_below(&seed, WINDOW_MS);
        const size_t first = history_before(&status, age_ms)->operators->counters[COUNTER_ROWS_IN];
        assert_true(first == 0 || now_ms - times_ms[first - 1] >= age_ms);
        assert_true(now_ms - times_ms[first] <= age_ms + WINDOW_MS / 6);
        assert_in_range(status.history.count, 1, 26);
    }
    history_free(&status);
}

static void test_the_top_key_is_the_commonest_of_late(void **state) {
    Arena arena = {0};
    KeySample sample = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < 300; i++) {
        key_sample_add(&sample, SLICE("old"), 1);
    }
    for (int i = 0; i < 200; i++) {
        assert_true(i >= 100 || key_sample_top(&sample, &arena, 2).text == NULL);
        /* Long keys that differ only at their ends are not one key. */
        const char *key = i % 4 == 0 ? "new" : arena_printf(&arena, "%200d", i);
        key_sample_add(&sample, slice_of(key), 2);
    }
    const TopKey overall = key_sample_top(&sample, &arena, 1);
    const TopKey recent = key_sample_top(&sample, &arena, 2);
    assert_string_equal(overall.text, "old");
    assert_true(overall.share == 0.6);
    assert_string_equal(recent.text, "new");
    assert_true(recent.share == 0.25);
    key_sample_free(&sample);
    arena_free(&arena);
}

static void test_an_excerpt_of_any_bytes_is_short_text(void **state) {
    static const char bytes[] = "\0a\x80\xbf\xc3\xa9\xe2\x98\x83\xed\xf0\x9f\xff";
    uint64_t seed = 3;
    Arena arena = {0};
    for (size_t round = 0; round < 20000; round++) {
        char given[16];
        const size_t length = random_below(&seed, sizeof(given));
        for (size_t at = 0; at < length; at++) {
            given[at] = bytes[random_below(&seed, sizeof(bytes) - 1)];
        }
        const size_t most_bytes = random_below(&seed, sizeof(given));
        const Slice excerpt = slice_of(value_excerpt(&arena, (Slice){given, length}, most_bytes));
        assert_int_equal(utf8_valid_length(excerpt), excerpt.length);
        assert_int_equal(slice_ends_with(excerpt, SLICE("...")), length > most_bytes);
        assert_true(utf8_length(excerpt) <= most_bytes + 3);
        arena_reset(&arena);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_stopwatch_sums_its_laps),
        cmocka_unit_test(test_history_is_short_and_covers_its_window),
        cmocka_unit_test(test_the_top_key_is_the_commonest_of_late),
        cmocka_unit_test(test_an_excerpt_of_any_bytes_is_short_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
