#include "runtime/exec/discovery.h"
#include "runtime/exec/source_run.h"
#include "tests/unit/testing.h"

#define SPLIT_COUNT 4
#define STEP_COUNT 200

/* Each worker makes so many reads a step, always of its split that is furthest behind. A read moves
 * a watermark by one. Returns the greatest distance between two splits at the end. */
static int64_t drift_with(const uint64_t reads_by_worker[2], size_t *move_count) {
    const Node node = {0};
    const WatermarkSpec spec = {.max_drift_ms = 1000000};
    SourceRun run = {.node = &node, .watermark_spec = &spec, .discovery = discovery_create()};
    SplitRun splits[SPLIT_COUNT];
    for (size_t i = 0; i < SPLIT_COUNT; i++) {
        splits[i] = (SplitRun){.source = &run, .worker = i % 2};
        LIST_PUSH(&run.live, &splits[i]);
    }
    for (size_t step = 0; step < STEP_COUNT; step++) {
        size_t workers[SPLIT_COUNT];
        for (size_t i = 0; i < SPLIT_COUNT; i++) {
            workers[i] = splits[i].worker;
        }
        source_run_begin_step(&run, 2);
        for (size_t i = 0; i < SPLIT_COUNT; i++) {
            *move_count += splits[i].worker != workers[i];
            splits[i].read_count = 0;
        }
        for (uint64_t read = 0; read < reads_by_worker[0] + reads_by_worker[1]; read++) {
            const size_t worker = read >= reads_by_worker[0];
            size_t last = SPLIT_COUNT;
            for (size_t i = 0; i < SPLIT_COUNT; i++) {
                const bool is_behind =
                    last == SPLIT_COUNT || splits[i].watermark < splits[last].watermark;
                last = splits[i].worker == worker && is_behind ? i : last;
            }
            assert_in_range(last, 0, SPLIT_COUNT - 1);
            splits[last].watermark++;
            splits[last].read_count++;
            splits[last].was_read = true;
        }
    }
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
    for (size_t i = 0; i < SPLIT_COUNT; i++) {
        lowest = MIN(lowest, splits[i].watermark);
        highest = MAX(highest, splits[i].watermark);
    }
    source_run_close(&run);
    return highest - lowest;
}

static void the_splits_of_a_slow_worker_stay_within_a_step(void **state) {
    size_t move_count = 0;
    assert_in_range(drift_with((uint64_t[]){10, 100}, &move_count), 0, 110);
    assert_in_range(drift_with((uint64_t[]){100, 60}, &move_count), 0, 160);
}

static void splits_stay_with_workers_that_keep_pace(void **state) {
    size_t move_count = 0;
    drift_with((uint64_t[]){100, 96}, &move_count);
    assert_int_equal(move_count, 0);
}

/* Two splits of one worker are left, and the first has been read. */
static void a_split_that_feeds_a_sink_moves_only_until_it_is_read(void **state) {
    const Node node = {0};
    SourceRun run = {.node = &node, .reaches_sink_directly = true, .discovery = discovery_create()};
    SplitRun begun = {.source = &run, .read_count = 1};
    SplitRun unread = {.source = &run};
    LIST_PUSH(&run.live, &begun);
    LIST_PUSH(&run.live, &unread);
    source_run_begin_step(&run, 2);
    assert_int_equal(begun.worker, 0);
    assert_int_equal(unread.worker, 1);
    source_run_close(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_splits_of_a_slow_worker_stay_within_a_step),
        cmocka_unit_test(splits_stay_with_workers_that_keep_pace),
        cmocka_unit_test(a_split_that_feeds_a_sink_moves_only_until_it_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
