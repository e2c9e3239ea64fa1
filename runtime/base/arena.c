#include "runtime/base/arena.h"

#include "runtime/base/huge_pages.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#define ALIGNMENT 16
#define SMALLEST_BLOCK_BYTES 256
/* A block of this size is a huge page. */
#define LARGEST_GROWTH_BYTES (HUGE_PAGE_BYTES - sizeof(ArenaBlock))
/* One huge batch must not pin its memory for the rest of the job. */
#define LARGEST_KEPT_BYTES (16 * MIB)

struct ArenaBlock {
    ArenaBlock *older;
    size_t size;
    _Alignas(ALIGNMENT) char bytes[];
};

void arena_add_block(Arena *arena, size_t size) {
    const size_t growth = MIN(MAX(arena->held_bytes, SMALLEST_BLOCK_BYTES), LARGEST_GROWTH_BYTES);
    const size_t block_size = MAX(size + 1, growth);
    ArenaBlock *block = block_size == LARGEST_GROWTH_BYTES
                            ? huge_page_take()
                            : memory_alloc(sizeof(ArenaBlock) + block_size);
    block->older = arena->blocks;
    block->size = block_size;
    arena->blocks = block;
    arena->held_bytes += block_size;
    arena->next = block->bytes;
    arena->free_bytes = block_size;
}

void arena_free(Arena *arena) {
    for (ArenaBlock *block = arena->blocks; block != NULL;) {
        ArenaBlock *older = block->older;
        if (block->size == LARGEST_GROWTH_BYTES) {
            huge_page_give_back(block);
        } else {
            free(block);
        }
        block = older;
    }
    *arena = (Arena){0};
}

void arena_reset(Arena *arena) {
    ArenaBlock *block = arena->blocks;
    if (block == NULL) {
        return;
    }
    const size_t held_bytes = arena->held_bytes;
    if (block->older == NULL && held_bytes <= LARGEST_KEPT_BYTES) {
        arena->next = block->bytes;
        arena->free_bytes = block->size;
        return;
    }
    arena_free(arena);
    arena_add_block(arena, MIN(held_bytes, LARGEST_KEPT_BYTES - 1));
}

void *arena_alloc(Arena *arena, size_t size) {
    char *bytes = arena_bytes(arena, size + ALIGNMENT - 1);
    const size_t padding = -(uintptr_t)bytes & (ALIGNMENT - 1);
    arena_unwind(arena, ALIGNMENT - 1 - padding);
    return bytes + padding;
}

void *arena_zeroed(Arena *arena, size_t size) {
    return memset(arena_alloc(arena, size), 0, size);
}

void *arena_grow(Arena *arena, const void *data, size_t old_size, size_t new_size) {
    void *grown = arena_alloc(arena, new_size);
    if (old_size > 0) {
        memcpy(grown, data, old_size);
    }
    return grown;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    return arena_grow(arena, data, size, size);
}

char *arena_string(Arena *arena, Slice text) {
    char *copy = arena_bytes(arena, text.length + 1);
    *bytes_copy(copy, text.data, text.length) = '\0';
    return copy;
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_string(arena, slice_of(text));
}

char *arena_upper_case(Arena *arena, const char *text) {
    char *copy = arena_strdup(arena, text);
    for (char *letter = copy; *letter != '\0'; letter++) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_bytes(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}
