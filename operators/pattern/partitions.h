/* The state of MATCH_RECOGNIZE: per partition, the attempts and the rows that they cover.
 *
 * "attempts" maps a partition's key to the number of its oldest row, the number of its rows, and
 * the number of attempts, each with its first row, first time, whether it is complete, and its
 * counts (varints, the time signed). "rows" has an entry per row, whose key is the partition's key
 * (slice), the row's number (varint) and the row, and whose value is empty. A partition that
 * comes into memory brings all its rows. */
#pragma once
#include "operators/aggregate/aggregator.h"
#include "operators/pattern/waiting_matches.h"
#include "runtime/state/timer_queue.h"

/* An aggregate over the rows from some row on, kept so that a condition adds only the new ones. It
 * is not stored. */
typedef struct Tally {
    struct Tally *next;
    const Aggregator *aggregator; /* Tells the tallies of one row apart. */
    uint64_t end;
    uint64_t reading; /* The latest that has used it. */
    char *failure;    /* Why one of the rows could not be added, or NULL. */
    uint64_t accumulators[];
} Tally;

typedef struct KeptRow {
    Slice encoded;
    void *record; /* In "rows". NULL while the bytes are still those of the batch at hand. */
    Tally *tallies;
} KeptRow;

typedef struct Partition {
    Timer timer; /* Due when the first attempt runs out of time. */
    int64_t timer_due;
    AttemptList attempts;
    WaitingMatches waiting; /* All begin after the first of `attempts`. */
    LIST(KeptRow) rows;
    uint64_t base_row;   /* The number of rows.items[0]. */
    uint64_t oldest_row; /* Those before it are gone. */
    uint32_t next_turn;  /* For the operator: a row of the batch at hand, plus one, or 0. */
} Partition;

typedef struct Partitions {
    const Automaton *automaton;
    uint64_t look_back;
    StateTable *table;
    StateTable *row_table;
    StateScope *scope;
    StateScope *row_scope;
    TimerQueue timers;
    bool is_damaged; /* A stored row was found that no partition has a place for. */
} Partitions;

/* How many rows PREV can go before an attempt's first. */
uint64_t pattern_look_back(const PatternSpec *spec);

void partitions_open(Partitions *partitions, Operator *owner, const Automaton *automaton);
void partitions_start(Partitions *partitions);
/* Fails if what has come from disk so far does not fit together. */
MUST_CHECK bool partitions_verify(const Partitions *partitions, Error *error);
/* Accepts all zeroes. */
void partitions_free(Partitions *partitions);
/* After these partitions have changed: frees the rows that no attempt needs, copies the new ones,
 * sets the timers, and removes the partitions that hold nothing. */
void partitions_settle(Partitions *partitions, Arena *arena, Partition *const *changed,
                       size_t count);

/* Takes back the latest row, which must be of the batch at hand. */
void partition_drop_latest(Partition *partition);
void tally_release(Tally *tally);

/* Has the CPU fetch what it points to. */
ALWAYS_INLINE void partition_prefetch(const Partition *partition) {
    __builtin_prefetch(partition->attempts.bytes.data);
    __builtin_prefetch(partition->rows.items);
}

static inline Slice partition_key(const Partitions *partitions, const Partition *partition) {
    return hash_table_key(state_scope_entries(partitions->scope), partition);
}

static inline uint64_t partition_end(const Partition *partition) {
    return partition->base_row + partition->rows.count;
}

static inline KeptRow *partition_row(const Partition *partition, uint64_t number) {
    return &partition->rows.items[number - partition->base_row];
}
