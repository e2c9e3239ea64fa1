/* The timers of one clock of an operator's plug-in. A timer is stored under its key and its id
 * (8 bytes, big-endian), in that key's group. Its value is its time, and the event time of what set
 * it (signed varints). */
#pragma once
#include "operators/plugin/keyed_call.h"
#include "runtime/base/clock.h"
#include "runtime/exec/operator.h"
#include "runtime/state/timer_queue.h"

#define EVENT_TIMERS_TABLE "event-time timers"
#define PROCESSING_TIMERS_TABLE "processing-time timers"

/* It may not move once it is open. */
typedef struct KeyTimers {
    StateTable *table;
    StateScope *scope;
    TimerQueue queue;
    bool takes_no_more; /* Those that it has can still be moved and cancelled. */
} KeyTimers;

void key_timers_open(KeyTimers *timers, Operator *owner, WeirClock clock);
void key_timers_start(KeyTimers *timers);
/* Accepts all zeroes. */
void key_timers_close(KeyTimers *timers);
void key_timers_change(KeyTimers *timers, const KeyedCall *call, TimerChanges *changes);
/* Of those in memory, or TIME_NEVER. */
int64_t key_timers_first_due(KeyTimers *timers);

/* Finds a key among some rows by its hash. Keys that share a mark are taken for one. */
typedef struct KeyMarks {
    uint64_t *numbers; /* Of the rows, which are counted on from one use to the next. */
    uint64_t first_number;
    uint64_t next_number;
} KeyMarks;

/* Forgets all keys. Accepts all zeroes; free `numbers` in the end. */
void key_marks_reset(KeyMarks *marks);
/* Gives the key the next row. False if it has one already. */
bool key_marks_add(KeyMarks *marks, uint64_t hash);

/* Rows of distinct keys that are about to be processed. */
typedef struct ComingRows {
    const KeyMarks *marks;
    const int64_t *times;
} ComingRows;

typedef struct DueTimers {
    KeyBatch keys; /* No two are equal. */
    const int64_t *ids;
    const int64_t *times;
    const int64_t *set_at_times;
} DueTimers;

typedef struct DueRequest {
    int64_t until;
    size_t most_count;
    KeyMarks *scratch;
    /* If set, a timer is left alone if its key has one of these rows no later than it. */
    const ComingRows *coming;
} DueRequest;

/* Removes the earliest timers that are due. There are none left if it gives none. */
DueTimers key_timers_take(KeyTimers *timers, Arena *arena, const DueRequest *request);

/* The ends of the range stand for no watermark and for never. */
static inline int64_t timer_time_in_range(int64_t time) {
    return MAX(MIN(time, TIME_NEVER - 1), WATERMARK_NONE + 1);
}
