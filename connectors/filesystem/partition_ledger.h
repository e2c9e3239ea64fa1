/* The partitions that a sink has written to, and has yet to commit or to replace. Its writers share
 * it. Each checkpoint holds it as a *page*, which says which of them that checkpoint settles.
 *
 * A page is an outbox that begins with a zero byte. Then come its PAGE_ flags (varint), the owner
 * and the signature (u64), and for each partition its folder (slice), the time of its first row
 * (signed), its bytes, and whether it is due (varints). */
#pragma once
#include "connectors/filesystem/part_store.h"
#include "runtime/data/hash_table.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct Partition {
    int64_t opened_ms;
    int64_t due;           /* See commit_rule_progress(). */
    _Atomic int64_t bytes; /* That have been written to its parts. */
} Partition;

typedef struct PageHead {
    bool is_overwrite;
    bool is_finished;
    uint64_t owner;
    uint64_t signature; /* Of the query that overwrites, and of its PARTITION clause. */
} PageHead;

typedef struct PageEntry {
    const char *folder;
    int64_t opened_ms;
    int64_t bytes;
    bool is_due;
} PageEntry;

typedef struct Page {
    PageHead head;
    LIST(PageEntry) entries;
} Page;

typedef struct Ledger {
    const Table *table;
    CommitRule rule;
    _Atomic int64_t progress;
    pthread_mutex_t mutex; /* Guards the partitions. */
    HashTable partitions;
} Ledger;

Ledger ledger_new(const Table *table, const CommitRule *rule);
void ledger_free(Ledger *ledger);

/* Adds the partition if it is new. It stays valid until a page has it as due. */
MUST_CHECK bool ledger_note(Ledger *ledger, Slice folder, Partition **partition, Error *error);
/* If it is, each writer must complete its part at the cut. */
bool ledger_is_due(const Ledger *ledger, const Partition *partition);
/* When the clock makes the next partition due, by clock_steady_ms(), or TIME_NEVER. */
int64_t ledger_next_due_ms(Ledger *ledger);

/* While the writers stand still. Forgets the partitions that are due. */
void ledger_write_page(Ledger *ledger, PageHead head, Buffer *outbox);
/* Notes those of a stored page that were not due. */
MUST_CHECK bool ledger_take_up(Ledger *ledger, const Page *page, Error *error);

bool outbox_is_page(Slice outbox);
MUST_CHECK bool page_read(Arena *arena, Slice outbox, Page *page, Error *error);
