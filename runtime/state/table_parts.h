/* What tables and scopes are made of, for the files of this folder alone. */
#pragma once
#include "runtime/base/hash.h"
#include "runtime/state/state_set.h"
#include "runtime/state/wake_index.h"
#include "runtime/state/write_order.h"

/* Some checkpoint holds the entry, so its removal has to be written too. */
#define ENTRY_IS_STORED 1
/* The bits of a part's number that are below its checkpoint. */
#define PART_COUNT_BITS 24

/* The rest of a scope that is cold. */
typedef struct ColdScope {
    size_t first_group;  /* Those before it have been fetched whole. */
    Buffer warmed_place; /* Where warming up goes on, within that group. */
    HashTable absent;    /* Keys that were removed, or that the disk was found to lack. */
    HashTable owners;    /* Those that were fetched, or are OWNER_IS_LARGE. */
} ColdScope;

#define OWNER_IS_LARGE 1

/* A scope keeps its unchanged records before its changed ones in the hash table's list. So the
 * changed ones need no list of their own, and one that is removed again leaves no trace. */
struct StateScope {
    StateTable *table;
    ScopeId id;
    HashTable entries;
    Arena arena;
    size_t unchanged_count;
    Buffer removals; /* As delta entries. */
    bool is_stored;
    bool is_condemned;
    bool is_shedding;
    bool has_unadopted;
    /* With a TTL. A fetched record is in no order until it changes, or the index wakes it. */
    WriteOrder writes;
    bool has_unordered; /* Restored records, which are not in `writes` yet. */
    ColdScope *cold;    /* NULL unless it is. */
};

/* A place among a table's stored entries. */
typedef struct TablePlace {
    ScopeId scope;
    size_t group;
} TablePlace;

#define TABLE_START ((TablePlace){FIRST_SCOPE, 0})
#define TABLE_END ((TablePlace){LAST_SCOPE, KEY_GROUP_COUNT})

struct StateTable {
    StateSet *set;
    uint64_t id;
    size_t owner;
    char *name;
    const StateCodec *codec;
    void *codec_context;
    LIST(StateScope *) scopes;
    LIST(ScopeId) dropped; /* Stored scopes that were dropped since the last checkpoint. */
    int64_t ttl_ms;        /* 0 for none. */
    const int64_t *now_ms;
    size_t listed_count;  /* Rows that were added to its lists. */
    size_t fetched_count; /* Records that came from the disk. */

    bool may_be_cold;
    ColdRules rules;
    uint64_t first_warm_checkpoint; /* What this and later ones wrote is in memory. */
    size_t cold_bytes;              /* When it was attached. */
    bool has_shed;                  /* Some records have left memory since then. */
    /* The set's filter has the owners of the cold entries before this. It outlives an eviction. */
    TablePlace surveyed_until;
    Buffer surveyed_place; /* Where the survey goes on, within that group. */
    WakeCursor wake_ups[WAKE_CLOCK_COUNT];
    int64_t woken_until[WAKE_CLOCK_COUNT];
};

static inline bool table_has_parts(const StateTable *table) {
    return table->codec->has_unstored_part != NULL;
}

static inline bool table_has_owners(const StateTable *table) {
    return table->rules.owner_of != NULL || table_has_parts(table);
}

static inline bool table_has_index(const StateTable *table, WakeClock clock) {
    return clock == WAKE_WHEN_DUE ? table->rules.due_time != NULL
                                  : table->may_be_cold && table->ttl_ms != 0;
}

/* Of a record's key. */
static inline Slice table_owner_of(const StateTable *table, Slice key) {
    return table->rules.owner_of == NULL ? key : table->rules.owner_of(table->rules.context, key);
}

static inline uint32_t record_owner_hash(const StateScope *scope, const void *record) {
    const StateTable *table = scope->table;
    return table->rules.owner_of == NULL ? record_head(record)->hash
                                         : (uint32_t)hash_bytes(table_owner_of(
                                               table, hash_table_key(&scope->entries, record)));
}

/* The key of the record that a stored entry is, or is a part of. */
static inline Slice record_key_of(const StateTable *table, Slice stored_key) {
    const size_t number_bytes = table_has_parts(table) ? sizeof(uint64_t) : 0;
    return (Slice){stored_key.data, stored_key.length - MIN(number_bytes, stored_key.length)};
}

/* With a TTL, a WriteMark follows the codec's part of each record. */
static inline size_t mark_offset(const StateTable *table) {
    return (table->codec->record_size + 7) & ~(size_t)7;
}

static inline WriteMark *mark_of(const StateTable *table, void *record) {
    return (WriteMark *)((char *)record + mark_offset(table));
}

/* Such a record was stored without a TTL, or before the clock was put back. */
static inline bool lacks_write_time(const StateTable *table, void *record) {
    const int64_t written_ms = mark_of(table, record)->written_ms;
    return written_ms == 0 || written_ms > *table->now_ms;
}

static inline ScopeAddress scope_address(const StateScope *scope) {
    return (ScopeAddress){scope->table->id, scope->id};
}

static inline bool scope_is_cold_in(const StateScope *scope, uint16_t group) {
    return scope->cold != NULL && group >= scope->cold->first_group &&
           group <= scope->table->set->last_group;
}

/* state_table.c */

/* One that is in no table's list. */
StateScope *scope_create(StateTable *table, ScopeId id);
void scope_release_records(StateScope *scope);
/* Without releasing its records. */
void scope_free(StateScope *scope);

/* state_set.c */

void state_set_prepare_filter(StateSet *set);

/* state_delta.c */

/* Appends what has changed since the last call. */
void scope_write_delta(StateScope *scope, Delta *delta);
/* Gives the record of a stored entry, which is new and zeroed if the scope lacked it. */
void *scope_record_for(StateScope *scope, const DeltaEntry *entry);
/* False if the value does not fit. */
bool scope_decode(StateScope *scope, Slice value, void *record);

/* cold_fetch.c */

void scope_make_cold(StateScope *scope);
void scope_make_warm(StateScope *scope);
/* Fetches what a look-up of these keys needs. It is worth noting the keys that the disk lacks,
 * unless they are about to get records. */
void scope_fetch(StateScope *scope, const KeyBatch *keys, bool notes_absence);
void scope_note_removal(StateScope *scope, const void *record);
/* Whether memory has a stored entry already, or knows better. */
bool scope_hides(const StateScope *scope, const DeltaEntry *entry);
/* Fetches records in order, until it has read about so many or the scope is no longer cold. */
void scope_fetch_groups(StateScope *scope, size_t entry_count);

/* shedding.c */

/* Notes a record that leaves memory, and stays stored. */
void scope_note_shed(StateScope *scope, const void *record);

/* cold_scan.c */

/* state_scan_groups() up to the last group, from a place that state_scan_note_place() gave. */
StateScan state_scan_resume(StateScope *scope, size_t first_group, Slice place);
/* After the scan's last chunk from disk. */
void state_scan_note_place(const StateScan *scan, Buffer *place);
/* The scope that holds the records of the scan's last chunk from disk. */
const StateScope *state_scan_chunk_scope(const StateScan *scan);
