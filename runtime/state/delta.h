/* What changed in state tables between two checkpoints. This is a stored format: a series of
 * sections, to be applied in order, in the terms of wire.h.
 *
 *   section  kind (byte), table (u64), scope (two signed varints), then by kind:
 *     1 ENTRIES  the length of the entries (u64), then the entries
 *     2 DROP     the first and the last key group (varints), whose entries in the scope are gone
 *     3 WOKEN    a clock (byte) and a time (signed varint): the table's wake-ups until then are
 *                done with (wake_index.h). The scope is unused.
 *     4 PURGE    nothing: the whole table is gone, with its wake-ups. The scope is unused.
 *   entry    head (varint), key (slice), then the varint 0 if the key was removed, or else a varint
 *            of the value's length plus one and the value, and then what the head announces
 *   head     the key group, plus
 *     1024     the low 32 bits of the hash of the entry's owner follow (4 bytes). Without them the
 *              key is its own owner.
 *     2048     the time at which the entry is due follows (signed varint)
 *     4096     the value ends in the time of its writing: the byte 'T' and a varint
 */
#pragma once
#include "runtime/base/error.h"
#include "runtime/state/state_table.h"

/* A scope of one table. */
typedef struct ScopeAddress {
    uint64_t table;
    ScopeId scope;
} ScopeAddress;

typedef struct DeltaEntry {
    uint16_t key_group;
    bool is_removed : 1;
    bool has_owner_hash : 1;
    bool has_due_time : 1;
    bool has_write_time : 1;
    uint32_t owner_hash;
    Slice key;
    Slice value;
    int64_t due_time;
} DeltaEntry;

#define WRITE_TIME_TAG 'T'

/* The times by which a record can be woken. */
typedef enum WakeClock {
    WAKE_WHEN_DUE,
    WAKE_BY_WRITE_TIME,
    WAKE_CLOCK_COUNT,
} WakeClock;

typedef struct WakeProgress {
    uint64_t table;
    WakeClock clock;
    int64_t until;
    size_t sequence; /* In a sum: greater for a later one. */
} WakeProgress;

/* A delta that is being written, in pieces, so that it never moves as it grows. All zeroes is
 * empty. */
typedef struct Delta {
    LIST(Slice) sections;
    Arena arena;
    Slice shed;           /* A mapped file of sections, which is among `sections`, or nothing. */
    ScopeAddress address; /* Of the entries. */
    /* The open section, if there is one. */
    char *first_entry;
    char *next;
    size_t free_bytes;
} Delta;

void delta_begin_entries(Delta *delta, ScopeAddress address);
void delta_add_entry(Delta *delta, const DeltaEntry *entry);
/* Adds what delta_put_entry() has made. */
void delta_add_encoded(Delta *delta, Slice entries);
void delta_end_entries(Delta *delta);
void delta_add_drop(Delta *delta, ScopeAddress address, size_t first_group, size_t last_group);
void delta_add_table_drop(Delta *delta, uint64_t table);
void delta_add_progress(Delta *delta, WakeProgress progress);
void delta_free(Delta *delta);

void delta_put_entry(Buffer *entries, const DeltaEntry *entry);
MUST_CHECK bool delta_get_entry(WireReader *entries, DeltaEntry *entry, Error *error);
/* An entry that delta_get_entry() has accepted before. */
DeltaEntry delta_entry_at(const char *start);
/* Of an entry that has one. */
int64_t delta_entry_write_time(const DeltaEntry *entry);

typedef struct GroupSet {
    uint64_t bits[KEY_GROUP_COUNT / 64];
} GroupSet;

static inline bool group_set_has(const GroupSet *set, size_t group) {
    return set->bits[group / 64] >> (group % 64) & 1;
}

typedef struct LiveSection {
    ScopeAddress address;
    Slice entries;
    size_t sequence;  /* Greater in a later section. */
    GroupSet dropped; /* Later on, so that their entries here no longer count. */
} LiveSection;

typedef struct ScopeDrop {
    ScopeAddress address;
    GroupSet groups;
} ScopeDrop;

/* The net effect of several deltas: first the drops, then what is live of the sections. */
typedef struct DeltaSum {
    LIST(uint64_t) dropped_tables;
    LIST(ScopeDrop) drops;      /* By address, one for each. */
    LIST(LiveSection) sections; /* By address, then sequence. */
    LIST(WakeProgress) woken;   /* The latest for each table and clock, in that order. */
} DeltaSum;

/* Each slice holds whole sections. They come oldest first, and the sum borrows from them. Free it
 * even after a failure. */
MUST_CHECK bool delta_sum_create(const Slice *deltas, size_t delta_count, DeltaSum *sum,
                                 Error *error);
void delta_sum_free(DeltaSum *sum);
bool delta_sum_drops_table(const DeltaSum *sum, uint64_t table);
/* NULL if nothing of the scope was dropped. */
const GroupSet *delta_sum_dropped(const DeltaSum *sum, ScopeAddress address);

int scope_id_compare(ScopeId a, ScopeId b);
int scope_address_compare(ScopeAddress a, ScopeAddress b);
