#include "operators/over/sliding_extreme.h"

static Scalar value_of(Slice encoded, Layout layout) {
    Scalar value;
    scalar_read(&(WireReader){encoded}, layout, &value);
    return value;
}

static void release_value(const Scalar *value, ExtremeKind kind) {
    if (kind.layout == LAYOUT_STRING) {
        pool_give_back(kind.pool, (char *)value->string.data, value->string.length + 1);
    }
}

static void release_items(Candidates *candidates, Pool *pool) {
    if (candidates->items != NULL) {
        pool_give_back(pool, candidates->items, candidates->capacity * sizeof(Scalar));
    }
}

static void make_room(Candidates *candidates, Pool *pool) {
    const uint32_t count = candidates->end - candidates->first;
    const bool grows = count >= candidates->capacity / 2;
    const uint32_t capacity = grows ? MAX(candidates->capacity * 2, 4) : candidates->capacity;
    Scalar *items = grows ? pool_take(pool, capacity * sizeof(Scalar)) : candidates->items;
    for (size_t i = 0; i < count; i++) {
        items[i] = candidates->items[candidates->first + i];
    }
    if (grows) {
        release_items(candidates, pool);
    }
    *candidates = (Candidates){.items = items, .end = count, .capacity = capacity};
}

void candidates_enter(Candidates *candidates, ExtremeKind kind, Slice encoded) {
    Scalar value = value_of(encoded, kind.layout);
    for (; candidates->end > candidates->first; candidates->end--) {
        const Scalar *latest = &candidates->items[candidates->end - 1];
        /* An equal value stays, so that each row which leaves finds its own. */
        if (scalar_compare(value, *latest, kind.layout) * kind.direction <= 0) {
            break;
        }
        release_value(latest, kind);
    }
    if (candidates->end == candidates->capacity) {
        make_room(candidates, kind.pool);
    }
    if (kind.layout == LAYOUT_STRING) {
        char *copy = pool_take(kind.pool, value.string.length + 1);
        bytes_copy(copy, value.string.data, value.string.length);
        value.string.data = copy;
    }
    candidates->items[candidates->end++] = value;
}

void candidates_leave(Candidates *candidates, ExtremeKind kind, Slice encoded) {
    /* The newest row is always a candidate, so there is one. */
    const Scalar *best = &candidates->items[candidates->first];
    if (scalar_compare(value_of(encoded, kind.layout), *best, kind.layout) == 0) {
        release_value(best, kind);
        candidates->first++;
    }
}

void candidates_give_best(const Candidates *candidates, ExtremeKind kind, Arena *arena,
                          Vector *results, size_t row) {
    if (candidates->first == candidates->end) {
        return;
    }
    Scalar best = candidates->items[candidates->first];
    if (kind.layout == LAYOUT_STRING) {
        best.string = arena_slice(arena, best.string);
    }
    scalar_store(best, results, kind.layout, row);
}

void candidates_release(Candidates *candidates, ExtremeKind kind) {
    for (size_t i = candidates->first; i < candidates->end; i++) {
        release_value(&candidates->items[i], kind);
    }
    release_items(candidates, kind.pool);
}
