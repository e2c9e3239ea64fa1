/* Ordered maps and timers, against plain arrays. */
#include "runtime/state/ordered_map.h"
#include "runtime/state/state_set.h"
#include "runtime/state/timer_queue.h"
#include "tests/unit/testing.h"

#define OWNER_COUNT 3
#define KEY_COUNT 200
#define ROUND_COUNT 20000

static int order_bytes(const void *context, Slice a, Slice b) {
    return slice_compare(a, b);
}

/* The nearest record from `key` on in one direction, or NULL. */
static void *nearest(void *const *records, int key, int direction) {
    for (; key >= 0 && key < KEY_COUNT; key += direction) {
        if (records[key] != NULL) {
            return records[key];
        }
    }
    return NULL;
}

static void maps_keep_their_entries_in_order(void **state) {
    StateSet set = state_set_new(0, 1);
    OrderedMaps maps;
    ordered_maps_init(&maps, (StateCodec){.record_size = sizeof(int)}, order_bytes, NULL);
    maps.table = state_set_open(&set, "test", "maps", 0, &maps.codec, NULL);
    ordered_maps_start(&maps);
    const Slice owners[OWNER_COUNT] = {SLICE(""), SLICE("a"), SLICE("ab")};
    void *expected[OWNER_COUNT][KEY_COUNT] = {0};
    Arena arena = {0};
    uint64_t seed = 1;
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        arena_reset(&arena);
        const size_t owner = random_below(&seed, OWNER_COUNT);
        void **records = expected[owner];
        const KeyBatch owner_key = keys_of_slices(&arena, &owners[owner], 1);
        OrderedMap *map = ordered_maps_open(&maps, &arena, &owner_key)[0];
        const uint8_t byte = (uint8_t)random_below(&seed, KEY_COUNT);
        const Slice key = {(const char *)&byte, 1};
        /* The maps fill and drain by turns. */
        if (round / (ROUND_COUNT / 4) % 2 == 0 && random_below(&seed, 3) > 0) {
            void *record = ordered_map_upsert(&maps, map, key);
            assert_true(records[byte] == NULL || records[byte] == record);
            records[byte] = record;
        } else if (records[byte] != NULL) {
            assert_ptr_equal(ordered_map_next(&maps, records[byte]), nearest(records, byte + 1, 1));
            ordered_map_remove(&maps, records[byte]);
            records[byte] = NULL;
        }
        const MapNeighbours around = ordered_map_around(&maps, map, key);
        assert_ptr_equal(around.at_or_before, nearest(records, byte, -1));
        assert_ptr_equal(around.after, nearest(records, byte + 1, 1));
        assert_ptr_equal(ordered_map_first(&maps, map), nearest(records, 0, 1));
        ordered_maps_sweep(&maps);
    }
    size_t filled_count = 0;
    for (size_t owner = 0; owner < OWNER_COUNT; owner++) {
        filled_count += nearest(expected[owner], 0, 1) != NULL;
    }
    assert_int_equal(maps.owners.records.count, filled_count);
    arena_free(&arena);
    state_set_free(&set);
    ordered_maps_free(&maps);
}

static void the_earliest_timer_comes_first(void **state) {
    TimerQueue queue = timer_queue_new();
    Timer timers[KEY_COUNT] = {0};
    int64_t dues[KEY_COUNT] = {0}; /* 0 if it is not set. */
    uint64_t seed = 2;
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        int64_t due = 0;
        const Timer *first = timer_queue_first(&queue, &due);
        const size_t chosen = first != NULL && round % 4 == 0 ? (size_t)(first - timers)
                                                              : random_below(&seed, KEY_COUNT);
        dues[chosen] = random_below(&seed, 3) == 0 ? 0 : 1 + (int64_t)random_below(&seed, 1000);
        if (dues[chosen] == 0) {
            timer_cancel(&timers[chosen]);
        } else {
            timer_queue_set(&queue, &timers[chosen], dues[chosen]);
        }
        int64_t earliest = INT64_MAX;
        for (size_t i = 0; i < KEY_COUNT; i++) {
            earliest = dues[i] == 0 ? earliest : MIN(earliest, dues[i]);
        }
        first = timer_queue_first(&queue, &due);
        assert_int_equal(first == NULL ? INT64_MAX : due, earliest);
        assert_int_equal(first == NULL ? INT64_MAX : dues[first - timers], earliest);
    }
    timer_queue_free(&queue);
}

/* Enough of them for several runs and sweeps. Most are moved on before they are due. */
static void many_timers_come_by_time_and_then_as_they_were_set(void **state) {
    enum {
        TIMER_COUNT = 5000,
        SET_COUNT = 100000
    };
    static const int64_t spans[] = {1, 50, 100000, INT64_C(1) << 60};
    Timer *timers = MEMORY_NEW(Timer, TIMER_COUNT);
    int64_t *dues = MEMORY_NEW(int64_t, TIMER_COUNT);
    size_t *set_in = MEMORY_NEW(size_t, TIMER_COUNT);
    uint64_t seed = 3;
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        TimerQueue queue = timer_queue_new();
        for (size_t round = 0; round < SET_COUNT; round++) {
            const size_t chosen = round < TIMER_COUNT ? round : random_below(&seed, TIMER_COUNT);
            const uint64_t mixed = random_below(&seed, INT32_MAX) * UINT64_C(0x9e3779b97f4a7c15);
            dues[chosen] = (int64_t)mixed % spans[i];
            set_in[chosen] = round;
            timer_queue_set(&queue, &timers[chosen], dues[chosen]);
        }
        int64_t due = 0;
        for (size_t count = 0, previous = 0; count < TIMER_COUNT; count++) {
            const size_t first = (size_t)(timer_queue_first(&queue, &due) - timers);
            assert_int_equal(due, dues[first]);
            assert_true(count == 0 || dues[previous] < due ||
                        (dues[previous] == due && set_in[previous] < set_in[first]));
            timer_cancel(&timers[first]);
            previous = first;
        }
        assert_null(timer_queue_first(&queue, &due));
        timer_queue_free(&queue);
    }
    free(timers);
    free(dues);
    free(set_in);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_keep_their_entries_in_order),
        cmocka_unit_test(the_earliest_timer_comes_first),
        cmocka_unit_test(many_timers_come_by_time_and_then_as_they_were_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
