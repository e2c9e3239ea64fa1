/* Timers, earliest first. A timer is a member of a state table's record. The queue itself is not
 * stored: the record says when it is due, and its operator sets it again on adopting the
 * record (cold_state.h).
 *
 * Timers that were set one after the other are sorted together into a "run", and only the runs are
 * in a heap. So the records that come due next are known, and are fetched into the cache early. */
#pragma once
#include "runtime/data/hash_table.h"
#include "runtime/data/timed_items.h"

/* All zeroes is a timer that is not set. It may not move while it is. */
typedef struct Timer {
    TimedItem *entry; /* Its item is this timer. That of a cancelled one is NULL. */
} Timer;

typedef struct TimerRun TimerRun;

typedef struct TimerRunPlace {
    int64_t due;     /* Of the run's first entry that is left. */
    uint64_t number; /* Greater for a later run. */
    TimerRun *run;
} TimerRunPlace;

typedef struct TimerQueue {
    TimedItem *fresh; /* The entries that are in no run yet. */
    size_t fresh_count;
    int64_t fresh_first_due;
    LIST(TimerRunPlace) heap;
    uint64_t run_count;
    size_t entries_until_sweep;
} TimerQueue;

TimerQueue timer_queue_new(void);
/* Does not touch the timers. */
void timer_queue_free(TimerQueue *queue);
/* Moves the timer if it is set already. */
void timer_queue_set(TimerQueue *queue, Timer *timer, int64_t due);
/* The earliest, which stays set, or NULL. Those that are due together come as they were set. */
Timer *timer_queue_first(TimerQueue *queue, int64_t *due);

static inline bool timer_is_set(const Timer *timer) {
    return timer->entry != NULL;
}

/* Accepts a timer that is not set. */
static inline void timer_cancel(Timer *timer) {
    if (timer_is_set(timer)) {
        timer->entry->item = NULL;
        timer->entry = NULL;
    }
}
