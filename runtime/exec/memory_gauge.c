#include "runtime/exec/memory_gauge.h"

#include "runtime/base/clock.h"
#include "runtime/base/huge_pages.h"
#include "runtime/base/process_memory.h"

/* No worker fills memory faster. */
#define WORKER_GROWTH_PER_MS (4 * MIB)
/* An eviction needs room for a delta of all that is not in a checkpoint yet. That is at most as
 * large as the state, and a worker adds no more than this to it. */
#define WORKER_DELTA_PER_MS (MIB / 2)
/* For what comes and goes whatever the limit is: batches, buffers, and the rest of huge pages. */
#define RESERVE_BYTES (12 * MIB)
/* However much is taken, state may grow by one part in so many of the limit between evictions. */
#define LEAST_GROWTH_SHARE 8
/* A step stops reading when it has taken one part in so many of the growth between evictions. Rows
 * that wait for its end can become several times as much state then. */
#define STEP_GROWTH_SHARE 6

void memory_gauge_open(MemoryGauge *gauge, const Settings *settings, bool has_store) {
    const size_t limit = (size_t)settings->memory_limit_bytes;
    const size_t nearly_all = process_memory_allowed() / 10 * 9;
    *gauge = (MemoryGauge){.limit_bytes = limit,
                           .fatal_bytes = MIN(2 * limit, MAX(limit + limit / 4, nearly_all)),
                           .growth_per_ms = WORKER_GROWTH_PER_MS * (size_t)settings->worker_count};
    const size_t delta_per_ms = WORKER_DELTA_PER_MS * (size_t)settings->worker_count;
    const size_t interval_ms = (size_t)settings->checkpoint_interval_ms;
    gauge->most_delta_bytes =
        has_store && interval_ms < limit / delta_per_ms ? interval_ms * delta_per_ms : limit;
}

size_t memory_gauge_settle(MemoryGauge *gauge) {
    const size_t resident = process_memory_resident();
    const size_t room = gauge->limit_bytes - MIN(resident + RESERVE_BYTES, gauge->limit_bytes);
    const size_t growth = room - MIN(room / 2, gauge->most_delta_bytes);
    gauge->full_bytes = resident + MAX(growth, gauge->limit_bytes / LEAST_GROWTH_SHARE);
    gauge->step_growth_bytes = (gauge->full_bytes - resident) / STEP_GROWTH_SHARE;
    gauge->step_full_bytes = resident + gauge->step_growth_bytes;
    gauge->resident_bytes = resident;
    gauge->next_reading_ms = 0;
    return resident;
}

static size_t read_gauge(MemoryGauge *gauge) {
    const int64_t now_ms = clock_steady_ms();
    if (gauge->limit_bytes == 0 || now_ms < gauge->next_reading_ms) {
        return gauge->resident_bytes;
    }
    size_t resident = process_memory_resident();
    if (resident >= gauge->full_bytes) {
        huge_pages_trim();
        resident = process_memory_resident();
    }
    const size_t room = gauge->step_full_bytes - MIN(resident, gauge->step_full_bytes);
    gauge->resident_bytes = resident;
    gauge->next_reading_ms = now_ms + 1 + (int64_t)(room / gauge->growth_per_ms);
    return resident;
}

void memory_gauge_begin_step(MemoryGauge *gauge) {
    gauge->step_full_bytes = MIN(read_gauge(gauge) + gauge->step_growth_bytes, gauge->full_bytes);
}

bool memory_gauge_ends_reading(MemoryGauge *gauge) {
    return gauge->is_always_full ||
           (gauge->limit_bytes > 0 && read_gauge(gauge) >= gauge->step_full_bytes);
}

bool memory_gauge_is_short(MemoryGauge *gauge) {
    return gauge->limit_bytes > 0 && read_gauge(gauge) >= gauge->full_bytes;
}

bool memory_gauge_check(MemoryGauge *gauge, Error *error) {
    const size_t resident = read_gauge(gauge);
    if (resident <= gauge->fatal_bytes) {
        return true;
    }
    gauge->has_failed = true;
    error_set(error, ERROR_MEMORY, "the job takes %zu MB of memory, and 'memory.limit' is %zu MB",
              resident / MIB, gauge->limit_bytes / MIB);
    return error_hint(error, "Raise 'memory.limit'. What one step changes, and the values that are "
                             "kept in order for one key, have to fit in memory.");
}
