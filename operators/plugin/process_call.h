/* Calls an operator's plug-in with rows or with timers, and does what it asks. */
#pragma once
#include "operators/plugin/process.h"
#include "operators/plugin/process_slots.h"
#include "operators/plugin/process_timers.h"

typedef struct Process {
    Operator base;
    const ProcessSpec *spec;
    const WeirFunction *function;
    StateCodec codec;
    StateTable *structs; /* NULL if the plug-in has none. */
    Slots slots;
    KeyTimers timers[CLOCK_COUNT];
    OrderedBuffer buffer; /* Open only for rows in order of time. */
    KeyMarks row_marks;
    KeyMarks timer_marks;
    /* What consumers judge rows by until this step ends for them too. */
    int64_t passed_watermark;
    /* The constants, repeated, and NULLs for the input's columns. They have `fixed_count` rows. */
    Arena fixed_arena;
    Vector *constants;
    Vector *no_input;
    size_t fixed_count;
    Arena call_arena;
} Process;

/* `times` is NULL without a time. */
MUST_CHECK bool process_call_with_rows(Process *self, const Batch *rows, const KeyBatch *keys,
                                       const int64_t *times, Error *error);
/* Makes one call, if any timer is due, and says how many it had. */
MUST_CHECK bool process_call_with_timers(Process *self, WeirClock clock, int64_t until,
                                         const ComingRows *coming, DueTimers *fired, Error *error);
