/* Sorting by time, for what waits until it is due. */
#pragma once
#include "runtime/base/slice.h"

typedef struct TimedItem {
    int64_t time;
    void *item;
} TimedItem;

/* Items of equal time keep their order. `spare` is room for as many. Its cost grows with the digits
 * of the span of time, which is mostly short, and items that are in order cost one pass. */
void timed_items_sort(TimedItem *items, TimedItem *spare, size_t count);
