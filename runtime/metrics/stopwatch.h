/* Time that one thread at a time spends on something. Any thread may read it, even while it runs,
 * so a wait that never ends shows too. All zeroes is a stopped one. */
#pragma once
#include "runtime/base/clock.h"

#include <stdatomic.h>

typedef struct Stopwatch {
    /* One word, so that a reader needs no lock: twice the total while it stands, and while it runs
     * twice the total less the time of starting, plus one. */
    _Atomic int64_t word;
    _Atomic int64_t started_at_us;
} Stopwatch;

static inline int64_t stopwatch_now_us(void) {
    return clock_read_us(CLOCK_MONOTONIC);
}

static inline int64_t stopwatch_read_us(const Stopwatch *stopwatch, int64_t now_us) {
    const int64_t word = atomic_load_explicit(&stopwatch->word, memory_order_relaxed);
    return (word >> 1) + (word & 1 ? now_us : 0);
}

/* For how long it has run without a stop. */
static inline int64_t stopwatch_lap_us(const Stopwatch *stopwatch, int64_t now_us) {
    const int64_t word = atomic_load_explicit(&stopwatch->word, memory_order_acquire);
    return word & 1 ? now_us - atomic_load_explicit(&stopwatch->started_at_us, memory_order_relaxed)
                    : 0;
}

static inline void stopwatch_start_at(Stopwatch *stopwatch, int64_t now_us) {
    const int64_t total_us = stopwatch_read_us(stopwatch, now_us);
    atomic_store_explicit(&stopwatch->started_at_us, now_us, memory_order_relaxed);
    atomic_store_explicit(&stopwatch->word, (total_us - now_us) * 2 + 1, memory_order_release);
}

static inline void stopwatch_stop_at(Stopwatch *stopwatch, int64_t now_us) {
    atomic_store_explicit(&stopwatch->word, stopwatch_read_us(stopwatch, now_us) * 2,
                          memory_order_relaxed);
}

static inline void stopwatch_start(Stopwatch *stopwatch) {
    stopwatch_start_at(stopwatch, stopwatch_now_us());
}

static inline void stopwatch_stop(Stopwatch *stopwatch) {
    stopwatch_stop_at(stopwatch, stopwatch_now_us());
}
