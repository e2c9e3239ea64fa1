/* Heap allocation that does not return on failure. A job survives being ended at any moment, so
 * exiting is as safe as unwinding, and it keeps error paths out of every loop. Release with free().
 */
#pragma once
#include "runtime/base/macros.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* For memory from elsewhere: ends the process if it is NULL. */
ALLOCATES void *memory_checked(void *memory);
ALLOCATES void *memory_alloc(size_t size);
ALLOCATES void *memory_zeroed(size_t count, size_t size);
ALLOCATES void *memory_resize(void *memory, size_t size);
ALLOCATES char *memory_strdup(const char *text);
ALLOCATES PRINTF_LIKE(1, 2) char *memory_printf(const char *format, ...);

#define MEMORY_NEW(CType, count) ((CType *)memory_zeroed(count, sizeof(CType)))

/* A growable array. All zeroes is empty. Grow it with LIST_PUSH and release `items` with free(), or
 * grow it with ARENA_PUSH. Growing moves the items. */
#define LIST(CType)      \
    struct {             \
        CType *items;    \
        size_t count;    \
        size_t capacity; \
    }

#define LIST_PUSH(list, ...)                                                             \
    do {                                                                                 \
        if ((list)->count == (list)->capacity) {                                         \
            (list)->capacity = (list)->capacity * 2 + 4;                                 \
            (list)->items =                                                              \
                memory_resize((list)->items, (list)->capacity * sizeof(*(list)->items)); \
        }                                                                                \
        (list)->items[(list)->count] = __VA_ARGS__;                                      \
        (list)->count++;                                                                 \
    } while (0)

/* These two evaluate `place` more than once. */
#define LIST_INSERT(list, place, item)                                   \
    do {                                                                 \
        LIST_PUSH(list, item);                                           \
        memmove((list)->items + (place) + 1, (list)->items + (place),    \
                ((list)->count - 1 - (place)) * sizeof(*(list)->items)); \
        (list)->items[place] = (item);                                   \
    } while (0)

#define LIST_REMOVE(list, place)                                      \
    do {                                                              \
        (list)->count--;                                              \
        memmove((list)->items + (place), (list)->items + (place) + 1, \
                ((list)->count - (place)) * sizeof(*(list)->items));  \
    } while (0)

#define LIST_SORT(list, compare)                                                  \
    do {                                                                          \
        if ((list)->count > 1) {                                                  \
            qsort((list)->items, (list)->count, sizeof(*(list)->items), compare); \
        }                                                                         \
    } while (0)
