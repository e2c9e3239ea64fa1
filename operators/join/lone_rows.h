/* Stored rows on their way into the result without a partner: padded with NULLs, or as the result
 * of a semi or anti join. They are emitted a batch at a time. */
#pragma once
#include "operators/join/join_pairs.h"

typedef struct LoneRows {
    Operator *owner;
    const JoinSpec *spec;
    Side side;
    Arena arena;
    size_t capacity;
    size_t count;
    Slice *stored;
    int64_t *copies;
    uint8_t *changes;
    uint8_t *marks;
} LoneRows;

/* In open(). Borrows `spec`. */
void lone_rows_open(LoneRows *rows, Operator *owner, const JoinSpec *spec, Side side);
/* Accepts all zeroes. */
void lone_rows_close(LoneRows *rows);

/* Inserts so many copies, or deletes them if `copies` is negative. `stored` is for rows_decode(),
 * and must stay valid until the flush. */
MUST_CHECK bool lone_rows_add(LoneRows *rows, Slice stored, int64_t copies, bool mark,
                              Error *error);
/* Emits what has been added. */
MUST_CHECK bool lone_rows_flush(LoneRows *rows, Error *error);
