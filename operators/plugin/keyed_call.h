/* What one call of an operator's plug-in can reach besides its structs. */
#pragma once
#include "include/weir/plugin.h"
#include "runtime/state/ordered_map.h"

#define CLOCK_COUNT (WEIR_PROCESSING_TIME + 1)

typedef struct TimerChange {
    size_t row;
    int64_t id;
    int64_t due; /* TIME_NEVER to cancel it. */
} TimerChange;

typedef LIST(TimerChange) TimerChanges;

typedef struct KeyedCall {
    Arena *arena;
    KeyBatch keys;
    const int64_t *row_times; /* The event time of what each row emits. NULL if there is none. */
    struct Slots *slots;
    OrderedMap **maps; /* Per row. NULL until the first is asked for. */
    /* They are made together after the call, so that cold timers are fetched by the batch. */
    TimerChanges timer_changes[CLOCK_COUNT];
} KeyedCall;
