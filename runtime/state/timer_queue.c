#include "runtime/state/timer_queue.h"

#include <assert.h>

#define MOST_FRESH ((size_t)1024)
#define FEWEST_BETWEEN_SWEEPS (16 * MOST_FRESH)
#define CACHE_LINE_BYTES 64

struct TimerRun {
    size_t first; /* The entries before it are cancelled. */
    size_t count;
    TimedItem entries[];
};

TimerQueue timer_queue_new(void) {
    return (TimerQueue){.entries_until_sweep = FEWEST_BETWEEN_SWEEPS};
}

void timer_queue_free(TimerQueue *queue) {
    for (size_t i = 0; i < queue->heap.count; i++) {
        free(queue->heap.items[i].run);
    }
    free(queue->heap.items);
    free(queue->fresh);
    *queue = timer_queue_new();
}

static bool place_precedes(const TimerRunPlace *a, const TimerRunPlace *b) {
    return a->due < b->due || (a->due == b->due && a->number < b->number);
}

static void push_run(TimerQueue *queue, TimerRunPlace place) {
    LIST_PUSH(&queue->heap, place);
    TimerRunPlace *heap = queue->heap.items;
    size_t hole = queue->heap.count - 1;
    for (; hole > 0 && place_precedes(&place, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2) {
        heap[hole] = heap[(hole - 1) / 2];
    }
    heap[hole] = place;
}

static void sink_first_run(TimerQueue *queue) {
    TimerRunPlace *heap = queue->heap.items;
    const TimerRunPlace place = heap[0];
    const size_t count = queue->heap.count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = child * 2 + 1) {
        child += child + 1 < count && place_precedes(&heap[child + 1], &heap[child]);
        if (!place_precedes(&heap[child], &place)) {
            break;
        }
        heap[hole] = heap[child];
    }
    heap[hole] = place;
}

static size_t count_set(const TimedItem *entries, size_t count) {
    size_t set_count = 0;
    for (size_t i = 0; i < count; i++) {
        set_count += entries[i].item != NULL;
    }
    return set_count;
}

/* Makes a run of those sorted entries that are not cancelled, if there are any. */
static void add_run(TimerQueue *queue, const TimedItem *entries, size_t count, uint64_t number) {
    const size_t set_count = count_set(entries, count);
    if (set_count == 0) {
        return;
    }
    TimerRun *run = memory_alloc(sizeof(TimerRun) + set_count * sizeof(TimedItem));
    *run = (TimerRun){0};
    for (size_t i = 0; i < count; i++) {
        Timer *timer = entries[i].item;
        if (timer != NULL) {
            timer->entry = &run->entries[run->count++];
            *timer->entry = entries[i];
        }
    }
    push_run(queue, (TimerRunPlace){run->entries[0].time, number, run});
}

/* Frees the room of timers that were cancelled long before they were due. */
static void sweep(TimerQueue *queue) {
    TimerRunPlace *places = queue->heap.items;
    const size_t run_count = queue->heap.count;
    queue->heap.items = MEMORY_NEW(TimerRunPlace, queue->heap.capacity);
    queue->heap.count = 0;
    queue->entries_until_sweep = FEWEST_BETWEEN_SWEEPS;
    for (size_t i = 0; i < run_count; i++) {
        const TimerRunPlace place = places[i];
        TimerRun *run = place.run;
        const size_t set_count = count_set(run->entries + run->first, run->count - run->first);
        queue->entries_until_sweep += 2 * set_count;
        if (set_count > run->count / 4) {
            push_run(queue, place);
        } else {
            add_run(queue, run->entries + run->first, run->count - run->first, place.number);
            free(run);
        }
    }
    free(places);
}

static void sort_fresh(TimerQueue *queue) {
    const size_t count = queue->fresh_count;
    timed_items_sort(queue->fresh, queue->fresh + MOST_FRESH, count);
    add_run(queue, queue->fresh, count, queue->run_count++);
    queue->fresh_count = 0;
    queue->entries_until_sweep -= MIN(count, queue->entries_until_sweep);
    if (queue->entries_until_sweep == 0) {
        sweep(queue);
    }
}

void timer_queue_set(TimerQueue *queue, Timer *timer, int64_t due) {
    timer_cancel(timer);
    if (queue->fresh == NULL) {
        queue->fresh = MEMORY_NEW(TimedItem, 2 * MOST_FRESH); /* With room to sort them. */
    } else if (queue->fresh_count == MOST_FRESH) {
        sort_fresh(queue);
    }
    queue->fresh_first_due = queue->fresh_count == 0 ? due : MIN(queue->fresh_first_due, due);
    timer->entry = &queue->fresh[queue->fresh_count++];
    *timer->entry = (TimedItem){due, timer};
}

/* A timer is mostly the first member of its record. */
ALWAYS_INLINE void prefetch_record(const TimedItem *entry) {
    if (entry->item != NULL) {
        const char *head = (const char *)record_head(entry->item);
        __builtin_prefetch(head);
        __builtin_prefetch(head + CACHE_LINE_BYTES);
        __builtin_prefetch(head + (size_t)2 * CACHE_LINE_BYTES);
    }
}

static void pass_cancelled(TimerQueue *queue) {
    TimerRunPlace *heap = queue->heap.items;
    TimerRun *run = heap[0].run;
    for (; run->first < run->count && run->entries[run->first].item == NULL; run->first++) {
        prefetch_record(&run->entries[MIN(run->first + PREFETCH_DISTANCE, run->count - 1)]);
    }
    if (run->first < run->count) {
        heap[0].due = run->entries[run->first].time;
    } else {
        heap[0] = heap[--queue->heap.count];
        assert(queue->heap.count == 0 || heap[0].run != run);
        free(run);
    }
    sink_first_run(queue);
}

Timer *timer_queue_first(TimerQueue *queue, int64_t *due) {
    while (queue->heap.count > 0 || queue->fresh_count > 0) {
        if (queue->fresh_count > 0 &&
            (queue->heap.count == 0 || queue->fresh_first_due < queue->heap.items[0].due)) {
            sort_fresh(queue);
            continue;
        }
        const TimerRun *run = queue->heap.items[0].run;
        const TimedItem *first = &run->entries[run->first];
        if (first->item != NULL) {
            *due = first->time;
            return first->item;
        }
        pass_cancelled(queue);
    }
    return NULL;
}
