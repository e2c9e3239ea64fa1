/* The ordered buffer's store: encoded rows, each due at some time. Rows that arrived together share
 * one allocation, a "run", which is sorted by when they are due, and the runs are in a heap. A row
 * enters the state table only if it is still held when a checkpoint is cut.
 *
 * A stored key is the hash of the row's key (u64), and then its checkpoint and its sequence number
 * (varints). The value is the time, and how much later the row is due (signed varints), those two
 * numbers, and the key and the row (slices). A cold row comes back into memory just before it is
 * due. */
#pragma once
#include "runtime/data/timed_items.h"
#include "runtime/exec/operator.h"

typedef struct WaitingRun WaitingRun;

typedef struct WaitingRow {
    int64_t time;
    int64_t due;
    /* The order of arrival. Sequence numbers begin anew when the operator is opened. */
    uint64_t checkpoint;
    uint64_t sequence;
    uint64_t key_hash;
    Slice key;
    Slice encoded;
    void *record; /* In the state table, or NULL. */
} WaitingRow;

typedef struct RunPlace {
    int64_t due; /* Of the run's first row that is still held. */
    WaitingRun *run;
} RunPlace;

typedef struct WaitingRows {
    StateTable *table;
    StateScope *scope;
    const Step *step;
    bool is_processing_time;
    uint64_t next_sequence;
    LIST(RunPlace) heap;
    LIST(WaitingRun *) unstored;
    LIST(WaitingRun *) spent;
    LIST(TimedItem) taken; /* The result of waiting_rows_take(). Each item is a WaitingRow. */
} WaitingRows;

/* `held` may not move from then on. */
void waiting_rows_open(WaitingRows *held, Operator *owner, bool is_processing_time);
void waiting_rows_start(WaitingRows *held);
/* Accepts all zeroes. */
void waiting_rows_free(WaitingRows *held);

/* Numbers the rows in the given order, and copies them with their bytes. */
void waiting_rows_add(WaitingRows *held, Arena *arena, WaitingRow *rows, size_t row_count);
/* Of the rows in memory, or TIME_NEVER. */
int64_t waiting_rows_first_due(const WaitingRows *held);
/* Moves the rows that are due at or before `bound` to `taken`, by time and then by arrival. They
 * can be read until waiting_rows_drop_taken(). */
void waiting_rows_take(WaitingRows *held, Arena *arena, int64_t bound);
void waiting_rows_drop_taken(WaitingRows *held);
/* Puts the rows that are not yet there into the state table. */
void waiting_rows_store(WaitingRows *held, Arena *arena);
