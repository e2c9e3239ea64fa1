/* MIN or MAX over a frame that rows leave in the order in which they entered. A value that a later
 * one beats can never be the result. So the others, the "candidates", are in order by arrival and
 * by value at once, and a change costs a constant on average. They are not stored: entering the
 * frame's rows again restores them. */
#pragma once
#include "operators/aggregate/scalar.h"
#include "runtime/base/pool.h"

/* All zeroes is an empty frame. It owns the bytes of strings. */
typedef struct Candidates {
    Scalar *items; /* Those from `first` up to `end`, the best first. */
    uint32_t first;
    uint32_t end;
    uint32_t capacity;
} Candidates;

typedef struct ExtremeKind {
    Layout layout;
    int direction; /* -1 for MIN, 1 for MAX. */
    Pool *pool;    /* For all that candidates own. */
} ExtremeKind;

/* `encoded` is a value other than NULL, as row_codec.h has it. */
void candidates_enter(Candidates *candidates, ExtremeKind kind, Slice encoded);
void candidates_leave(Candidates *candidates, ExtremeKind kind, Slice encoded);
/* Sets a row of `results`, which is NULL so far, unless the frame is empty. */
void candidates_give_best(const Candidates *candidates, ExtremeKind kind, Arena *arena,
                          Vector *results, size_t row);
void candidates_release(Candidates *candidates, ExtremeKind kind);
