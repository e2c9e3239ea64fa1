/* Holds the process's resident memory against `memory.limit`. It measures and does not count, so
 * that libraries and the allocator's waste are covered too. Any thread may ask at any time: it
 * reads from the system only as often as memory could have filled up. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/config/settings.h"

#include <stdatomic.h>

/* All zeroes is never full. */
typedef struct MemoryGauge {
    size_t limit_bytes;
    size_t full_bytes;      /* From here on the job should evict. */
    size_t fatal_bytes;     /* From here on it had better stop than be killed. */
    size_t step_full_bytes; /* From here on the current step reads no more. */
    size_t step_growth_bytes;
    size_t growth_per_ms;
    size_t most_delta_bytes;
    bool is_always_full; /* For `debug.evict-always`. */
    atomic_size_t resident_bytes;
    atomic_int_fast64_t next_reading_ms;
    atomic_bool has_failed;
} MemoryGauge;

void memory_gauge_open(MemoryGauge *gauge, const Settings *settings, bool has_store);
/* While no other thread asks, and when all is freed that can be: sets how far memory may grow from
 * here. Returns what is resident. */
size_t memory_gauge_settle(MemoryGauge *gauge);
/* While no other thread asks. */
void memory_gauge_begin_step(MemoryGauge *gauge);
bool memory_gauge_ends_reading(MemoryGauge *gauge);
bool memory_gauge_is_short(MemoryGauge *gauge);
MUST_CHECK bool memory_gauge_check(MemoryGauge *gauge, Error *error);
