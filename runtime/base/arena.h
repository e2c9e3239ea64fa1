/* Memory that is freed by lifetime: a plan's, a batch's, a window slice's. All zeroes is an empty
 * arena. One thread at a time may use it. */
#pragma once
#include "runtime/base/memory.h"
#include "runtime/base/slice.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct Arena {
    char *next;
    size_t free_bytes;
    ArenaBlock *blocks; /* Newest first. */
    size_t held_bytes;
} Arena;

/* Invalidates all that was allocated, and keeps room for as much again. */
void arena_reset(Arena *arena);
/* Releases everything. The arena is empty, and may be used again. */
void arena_free(Arena *arena);

/* Uninitialized and aligned to 16 bytes. Never NULL, even for size 0. */
ALLOCATES void *arena_alloc(Arena *arena, size_t size);
ALLOCATES void *arena_zeroed(Arena *arena, size_t size);
ALLOCATES void *arena_copy(Arena *arena, const void *data, size_t size);
ALLOCATES char *arena_strdup(Arena *arena, const char *text);
/* A copy with its ASCII letters in upper case. */
ALLOCATES char *arena_upper_case(Arena *arena, const char *text);
/* A NUL-terminated copy. */
ALLOCATES char *arena_string(Arena *arena, Slice text);
ALLOCATES PRINTF_LIKE(2, 3) char *arena_printf(Arena *arena, const char *format, ...);

/* For arena_bytes(). Makes room for `size` more bytes. */
void arena_add_block(Arena *arena, size_t size);

/* Unaligned room for text; cheap enough to call per row. */
static inline char *arena_bytes(Arena *arena, size_t size) {
    if (UNLIKELY(size >= arena->free_bytes)) {
        arena_add_block(arena, size);
    }
    char *bytes = arena->next;
    arena->next += size;
    arena->free_bytes -= size;
    return bytes;
}

/* Gives back the unused end of the latest arena_bytes(). */
static inline void arena_unwind(Arena *arena, size_t unused_bytes) {
    arena->next -= unused_bytes;
    arena->free_bytes += unused_bytes;
}

static inline Slice arena_slice(Arena *arena, Slice slice) {
    char *copy = arena_bytes(arena, slice.length);
    bytes_copy(copy, slice.data, slice.length);
    return (Slice){copy, slice.length};
}

/* A copy past whose end so many bytes may be read. The next allocation may lie in them. */
static inline Slice arena_slice_padded(Arena *arena, Slice slice, size_t padding_bytes) {
    char *copy = arena_bytes(arena, slice.length + padding_bytes);
    arena_unwind(arena, padding_bytes);
    bytes_copy(copy, slice.data, slice.length);
    return (Slice){copy, slice.length};
}

/* Zeroed. */
#define ARENA_NEW(arena, CType, count) ((CType *)arena_zeroed(arena, (count) * sizeof(CType)))
/* Uninitialized. */
#define ARENA_ARRAY(arena, CType, count) ((CType *)arena_alloc(arena, (count) * sizeof(CType)))

ALLOCATES void *arena_grow(Arena *arena, const void *data, size_t old_size, size_t new_size);

/* Appends to a LIST whose items live in `arena`. */
#define ARENA_PUSH(arena, list, ...)                                                     \
    do {                                                                                 \
        if ((list)->count == (list)->capacity) {                                         \
            (list)->capacity = (list)->capacity * 2 + 4;                                 \
            (list)->items =                                                              \
                arena_grow(arena, (list)->items, (list)->count * sizeof(*(list)->items), \
                           (list)->capacity * sizeof(*(list)->items));                   \
        }                                                                                \
        (list)->items[(list)->count] = __VA_ARGS__;                                      \
        (list)->count++;                                                                 \
    } while (0)
