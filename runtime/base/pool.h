/* An arena whose pieces can also be given back one by one, to be used again for pieces of about the
 * same size. Unlike malloc() it gets huge pages as it grows, and is freed whole at no cost per
 * piece. All zeroes is an empty pool. One thread at a time may use it. */
#pragma once
#include "runtime/base/arena.h"

/* Sizes up to this have a class per 8 bytes, and larger ones eight classes per power of two. */
#define POOL_SMALL_BYTES 512
#define POOL_CLASS_COUNT (POOL_SMALL_BYTES / 8 + 8 * 64)

typedef struct Pool {
    Arena arena;
    void **spares; /* A linked list per class; absent until a piece is given back. */
} Pool;

/* Rounds *size up to that of its class. */
static inline size_t pool_class(size_t *size) {
    if (LIKELY(*size <= POOL_SMALL_BYTES)) {
        *size = (*size + 7) & ~(size_t)7;
        return *size / 8;
    }
    const size_t step_bits = (size_t)(64 - __builtin_clzll(*size - 1)) - 4;
    const size_t steps = ((*size - 1) >> step_bits) + 1;
    *size = steps << step_bits;
    return POOL_SMALL_BYTES / 8 + step_bits * 8 + steps - 8;
}

/* Uninitialized and aligned to 8 bytes. `size` is not 0. */
ALWAYS_INLINE void *pool_take(Pool *pool, size_t size) {
    const size_t class = pool_class(&size);
    if (pool->spares == NULL || pool->spares[class] == NULL) {
        return arena_bytes(&pool->arena, size);
    }
    void *piece = pool->spares[class];
    memcpy(&pool->spares[class], piece, sizeof(void *));
    __builtin_prefetch(pool->spares[class]);
    return piece;
}

/* With the size that it was taken with. */
static inline void pool_give_back(Pool *pool, void *piece, size_t size) {
    if (UNLIKELY(pool->spares == NULL)) {
        pool->spares = MEMORY_NEW(void *, POOL_CLASS_COUNT);
    }
    const size_t class = pool_class(&size);
    memcpy(piece, &pool->spares[class], sizeof(void *));
    pool->spares[class] = piece;
}

/* See arena_reset(). */
static inline void pool_reset(Pool *pool) {
    free(pool->spares);
    pool->spares = NULL;
    arena_reset(&pool->arena);
}

static inline void pool_free(Pool *pool) {
    free(pool->spares);
    arena_free(&pool->arena);
    *pool = (Pool){0};
}
