#include "runtime/exec/cold_care.h"

#include "runtime/base/clock.h"

/* Of each step, while there is cold state to warm up or to survey. */
#define SURVEY_MS 15
/* The filters of all workers take one part in so many of a small memory limit, up to the size
 * below, and one in so many more of a large one. */
#define SMALL_FILTER_SHARE 8
#define MOST_SMALL_FILTER_BYTES (64 * MIB)
#define LARGE_FILTER_SHARE 32

ColdSizes cold_care_sizes(const Settings *settings) {
    if (settings->evicts_always) {
        return (ColdSizes){
            .filter_bytes = 32, .small_owner_bytes = 48, .chunk_records = 2, .wake_pages = 1};
    }
    const size_t limit = (size_t)settings->memory_limit_bytes;
    const size_t filter_bytes =
        MAX(MIN(limit / SMALL_FILTER_SHARE, MOST_SMALL_FILTER_BYTES), limit / LARGE_FILTER_SHARE);
    const size_t worker_count = (size_t)settings->worker_count;
    /* A batch of small owners on every worker stays within a fraction of the limit. */
    const size_t owner_bytes = limit / 16 / worker_count / (size_t)settings->batch_rows;
    return (ColdSizes){.filter_bytes = filter_bytes / worker_count,
                       .small_owner_bytes = MIN(owner_bytes, 64 * KIB),
                       .chunk_records = 1024,
                       .wake_pages = MIN(limit / MIB / 2, 256)};
}

void cold_care_begin_step(Worker *worker) {
    Workplace *workplace = worker->workplace;
    StateSet *state = &worker->state;
    if (state_set_survey(state, workplace->warm_below_bytes, clock_steady_ms() + SURVEY_MS)) {
        workplace->has_more_survey = true;
    }
    /* Even with nothing cold, a table notes how far the clocks have come, for its index on disk. */
    for (size_t i = 0; i < state->tables.count; i++) {
        state_table_wake_by_clock(state->tables.items[i], workplace->step.timers_ms,
                                  workplace->expired_until_ms);
    }
}

void cold_care_follow_watermark(Operator *self) {
    for (size_t i = 0; i < self->tables.count; i++) {
        state_table_wake_by_watermark(self->tables.items[i], self->watermark);
    }
}

void cold_care_end_step(Worker *worker) {
    StateSet *state = &worker->state;
    if (state->reader.disk == NULL) {
        return;
    }
    for (size_t i = 0; i < state->tables.count; i++) {
        const StateTable *table = state->tables.items[i];
        Operator *owner = worker->operators[state_table_owner(table)];
        owner->wake_at_ms = MIN(owner->wake_at_ms, state_table_next_cold_due_ms(table));
    }
    disk_reader_rest(&state->reader);
}
