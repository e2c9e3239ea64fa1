/* The rows that a sink's store has refused after their checkpoint counted, on their way to the
 * dead-letter table. The next checkpoint may have been cut by then, so each checkpoint *carries*
 * those that it does not hold as dead letters yet. Any thread may call these.
 *
 * This is a stored format, in the terms of wire.h: an entry of the sink's outbox that is the byte
 * 1, and for each row its text and its reason (slices). */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

#include <pthread.h>

typedef struct RefusedRow {
    Slice text;
    char *reason;
    uint64_t checkpoint; /* That will hold it as a dead letter. 0 until a worker has taken it. */
} RefusedRow;

typedef LIST(RefusedRow) RefusedRowList;

typedef struct RefusedRows {
    bool has_table;        /* Without one, a refusal fails the job. */
    bool are_rejects;      /* They are dead letters or late rows, and so can have none. */
    pthread_mutex_t mutex; /* Guards the rest. */
    RefusedRowList rows;
    size_t taken_count; /* They come first. */
} RefusedRows;

void refused_rows_free(RefusedRows *refused);

/* Copies both. Fails with ERROR_DATA if there is no table for it. */
MUST_CHECK bool refused_rows_add(RefusedRows *refused, Slice text, const char *reason,
                                 Error *error);
/* Copies of those that no worker has taken yet, which `checkpoint` is now to hold. */
RefusedRowList refused_rows_take(RefusedRows *refused, Arena *arena, uint64_t checkpoint);
/* Whether there are any that a checkpoint has yet to hold. */
bool refused_rows_are_waiting(RefusedRows *refused);

/* Just before `checkpoint` is written: forgets those that it holds, and gives the entry for the
 * others, which is empty if there are none. */
Slice refused_rows_carry(RefusedRows *refused, Arena *arena, uint64_t checkpoint);
bool refused_rows_is_carried(Slice entry);
MUST_CHECK bool refused_rows_load(RefusedRows *refused, Slice entry, Error *error);
