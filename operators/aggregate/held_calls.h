/* The calls of a GROUP BY whose values are kept (call_values.h), and summarized when a result is
 * due. Their groups are those of keyed rows, and each slice is one window. */
#pragma once
#include "operators/aggregate/call_values.h"
#include "operators/aggregate/plan.h"

/* All zeroes is one without calls. */
typedef struct HeldCalls {
    CallValues *calls;
    size_t count;
} HeldCalls;

void held_calls_open(HeldCalls *held, Operator *owner, const AggregatePlan *plan);
void held_calls_start(HeldCalls *held);
void held_calls_close(HeldCalls *held);

/* Takes keyed rows from the first input. */
void held_calls_update(HeldCalls *held, Arena *arena, const Batch *batch);
/* Without a window: brings the results up to date in these records of `groups`. */
void held_calls_summarize(HeldCalls *held, Arena *arena, const HashTable *groups,
                          void *const *records, size_t count);
/* Drops their values. */
void held_calls_forget(HeldCalls *held, Arena *arena, const HashTable *groups, void *const *records,
                       size_t count);
/* Both at once, for groups of a window that is firing. Their values leave no trace in memory. */
void held_calls_fire(HeldCalls *held, Arena *arena, const HashTable *groups, void *const *records,
                     size_t count, int64_t window_end);
/* Once all its groups have fired. */
void held_calls_drop_window(HeldCalls *held, int64_t window_end);
