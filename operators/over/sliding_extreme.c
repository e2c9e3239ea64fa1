#include "operators/over/sliding_extreme.h"

static Scalar value_of(Slice encoded, Layout layout) {
    Scalar value;
    scalar_read(&(WireReader){encoded}, layout, &value);
    return value;
}

static void release_value(const Scalar *value, Layout layout) {
    if (layout == LAYOUT_STRING) {
        free((char *)value->string.data);
    }
}

static void make_room(Candidates *candidates) {
    if (candidates->first > candidates->end / 2) {
        candidates->end -= candidates->first;
        memmove(candidates->items, candidates->items + candidates->first,
                candidates->end * sizeof(Scalar));
        candidates->first = 0;
    } else {
        candidates->capacity = MAX(candidates->capacity * 2, 4);
        candidates->items = memory_resize(candidates->items, candidates->capacity * sizeof(Scalar));
    }
}

void candidates_enter(Candidates *candidates, ExtremeKind kind, Slice encoded) {
    Scalar value = value_of(encoded, kind.layout);
    for (; candidates->end > candidates->first; candidates->end--) {
        const Scalar *latest = &candidates->items[candidates->end - 1];
        /* An equal value stays, so that each row which leaves finds its own. */
        if (scalar_compare(value, *latest, kind.layout) * kind.direction <= 0) {
            break;
        }
        release_value(latest, kind.layout);
    }
    if (candidates->end == candidates->capacity) {
        make_room(candidates);
    }
    if (kind.layout == LAYOUT_STRING) {
        char *copy = memory_alloc(value.string.length + 1);
        bytes_copy(copy, value.string.data, value.string.length);
        value.string.data = copy;
    }
    candidates->items[candidates->end++] = value;
}

void candidates_leave(Candidates *candidates, ExtremeKind kind, Slice encoded) {
    /* The newest row is always a candidate, so there is one. */
    const Scalar *best = &candidates->items[candidates->first];
    if (scalar_compare(value_of(encoded, kind.layout), *best, kind.layout) == 0) {
        release_value(best, kind.layout);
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
        release_value(&candidates->items[i], kind.layout);
    }
    free(candidates->items);
}
