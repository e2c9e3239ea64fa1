/* What the files of the operator `top of all` share. */
#pragma once
#include "operators/changelog/spilled_changes.h"
#include "operators/rank/kinds.h"
#include "operators/rank/standings.h"
#include "runtime/state/ordered_map.h"

typedef struct IndexedRow IndexedRow;
typedef struct StoredRow StoredRow;

typedef struct Entry {
    IndexedRow *row;
    StoredRow *stored; /* In place of `row`, until the entry is adopted. */
} Entry;

/* A record of the index, whose key is the row. */
struct IndexedRow {
    Entry *entry;
    int64_t count;
    uint16_t key_group; /* Of its partition, while it is spent. */
    bool is_spent;      /* In `spent`. */
};

/* Input that memory had no room for. All zeroes is none. */
typedef struct Backlog {
    bool is_allowed;
    size_t excess_bytes; /* Taken in this step while memory was short. */
    SpilledChanges spilled;
    /* The share that is being read back. */
    LIST(Slice) rows;
    LIST(uint8_t) changes;
    Arena arena;
} Backlog;

typedef struct UpdatingTop {
    Operator base;
    OrderedMaps maps;
    HashTable index;
    uint64_t next_arrival;
    Buffer entry_key;
    LIST(IndexedRow *) spent; /* Their count has been 0 or less. */
    HashTable changed;        /* Partitions that are in the log. */
    StateTable *lifetimes;    /* With a TTL, an empty record per partition. */
    StandingsLog log;
    RowOutput output;
    Backlog backlog;
} UpdatingTop;

/* updating_top.c */

/* Uses the operator's arena. */
void updating_top_apply(UpdatingTop *self, const Batch *batch, const KeyBatch *partitions,
                        const Slice *encoded);
/* Emits the changes of the log's partitions from `first_changed` on, and forgets the spent rows
 * from `first_spent` on, which are theirs. It leaves the log as it is. */
MUST_CHECK bool updating_top_publish(UpdatingTop *self, size_t first_changed, size_t first_spent,
                                     Error *error);

/* top_backlog.c */

void top_backlog_open(UpdatingTop *self);
/* Whether the rows have to wait. */
bool top_backlog_takes(UpdatingTop *self, const Slice *encoded, size_t count);
MUST_CHECK bool top_backlog_add(UpdatingTop *self, const Batch *batch, const KeyBatch *partitions,
                                const Slice *encoded, Error *error);
/* In a step that a checkpoint follows: applies and publishes all, and empties the log. */
MUST_CHECK bool top_backlog_work_off(UpdatingTop *self, Error *error);
void top_backlog_free(Backlog *backlog);
