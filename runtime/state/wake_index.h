/* Which stored records have to be fetched when, because they are due or their TTL ends. A table has
 * an index for each WakeClock. It is written as deltas are applied, in *pages* of keys in order of
 * time, so a key costs a fraction of what its entry does. Pages overlap, and keep the keys of
 * records that have changed since: waking a record for nothing does no harm.
 * checkpoint/database.h specifies the stored form. */
#pragma once
#include "runtime/data/timed_items.h"
#include "runtime/state/disk_reader.h"

/* The key under which an index says until when its wake-ups are done with. */
#define WAKE_PROGRESS_KEY_BYTES (GROUP_PREFIX_BYTES + 1)
#define WAKE_PAGE_KEY_BYTES (WAKE_PROGRESS_KEY_BYTES + 4 * sizeof(uint64_t))

typedef struct WakePage {
    char key[WAKE_PAGE_KEY_BYTES];
    Slice value;
} WakePage;

/* The new pages of one index. Set `progress` and `checkpoint`, and leave the rest zero. */
typedef struct WakePages {
    WakeProgress progress;
    uint64_t checkpoint; /* The last of those that are being applied. */
    LIST(TimedItem) noted;
    LIST(WakePage) pages;
    Arena arena;
} WakePages;

/* `entry` is where a delta's entry starts. */
void wake_pages_note(WakePages *pages, int64_t time, const char *entry);
/* Makes pages of what has been noted. */
void wake_pages_end_scope(WakePages *pages, ScopeId scope);
/* Takes a key with its value, or with NULL if it is to be deleted. */
typedef void (*DiskChange)(void *context, Slice key, const Slice *value);
/* Gives, in the order of their keys: the progress, the pages that are done with, and the new. */
void wake_pages_write(WakePages *pages, DiskReader *reader, DiskChange change, void *context);
void wake_pages_free(WakePages *pages);

/* Goes through an index in order of time. All zeroes is at the end. */
typedef struct WakeCursor {
    DiskReader *reader;
    uint64_t table;
    WakeClock clock;
    uint64_t end_checkpoint;
    int64_t done_until;
    LIST(struct OpenPage *) pages;
    Buffer next_key; /* Of the first page that has not been opened. Empty if there is none. */
} WakeCursor;

/* Leaves out the pages of `end_checkpoint` and later. */
WakeCursor wake_cursor_open(DiskReader *reader, uint64_t table, WakeClock clock,
                            uint64_t end_checkpoint);
void wake_cursor_close(WakeCursor *cursor);
/* When the next wake-up is, or TIME_NEVER. */
int64_t wake_cursor_next_time(const WakeCursor *cursor);
/* The time until which about so many more pages begin, or TIME_NEVER if there are fewer. It lies
 * after all that has been taken. */
int64_t wake_cursor_horizon(WakeCursor *cursor, size_t page_count);

typedef struct WakeUps {
    ScopeId scope;
    KeyBatch keys; /* They may repeat. */
} WakeUps;

/* Takes some of the wake-ups until then. False if there are none. */
bool wake_cursor_take(WakeCursor *cursor, Arena *arena, int64_t until, WakeUps *taken);
