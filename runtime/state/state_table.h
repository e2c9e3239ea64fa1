/* Keyed state that survives a crash: key to record. A table lives in one worker's memory and holds
 * that worker's key groups. What changed in it goes into the next checkpoint, and from there into
 * RocksDB. Only that worker's thread may use it, so nothing here locks.
 *
 * A table is divided into scopes, such as the slices of a window, each a hash table of its own that
 * is dropped whole. A table that needs none uses the scope (ScopeId){0}. cold_state.h says how a
 * table can be larger than memory. */
#pragma once
#include "runtime/base/wire.h"
#include "runtime/data/hash_table.h"

/* A record in memory may hold pointers and caches. The codec gives its stored form, which may not
 * depend on a struct's layout. `context` is the one that the table was opened with. */
typedef struct StateCodec {
    size_t record_size;
    void (*encode)(void *context, const void *record, Buffer *value);
    /* Fills a zeroed record, and copies what it keeps. Damage shows in `value->failed`. */
    void (*decode)(void *context, WireReader *value, void *record);
    /* Frees what a record owns, when it is removed, replaced or dropped. May be NULL. */
    void (*release)(void *context, void *record);
    bool is_pooled; /* The context frees all that records own when it closes, without release(). */
    /* Set for a record that only grows, and goes only with its scope. It is stored in *parts*:
     * encode() gives some of what has been added, and is called for as long as this says that there
     * is more. decode() adds a part to the record, in no order, and has the scope as its context. A
     * part is stored under the record's key, its checkpoint (5 bytes) and its number within that
     * (3 bytes), both big-endian. The table has no TTL. Look-ups fetch no parts: only the calls for
     * owners in cold_state.h do. */
    bool (*has_unstored_part)(const void *record);
    /* Has the CPU fetch what the record points to, shortly before encode(). May be NULL. */
    void (*prefetch)(const void *record);
} StateCodec;

/* Scopes are ordered by `major`, then `minor`. */
typedef struct ScopeId {
    int64_t major;
    int64_t minor;
} ScopeId;

typedef struct StateTable StateTable;
typedef struct StateScope StateScope;

/* Creates the scope if it is absent. The result is valid until it is dropped. */
StateScope *state_table_scope(StateTable *table, ScopeId id);
/* NULL if it is absent. */
StateScope *state_table_find_scope(const StateTable *table, ScopeId id);
size_t state_table_scope_count(const StateTable *table);
/* In ascending order. Creating or dropping a scope renumbers those after it. */
StateScope *state_table_scope_at(const StateTable *table, size_t index);

ScopeId state_scope_id(const StateScope *scope);
/* Frees the scope with all its records. It costs a checkpoint a few bytes, or none. */
void state_scope_drop(StateScope *scope);
/* Memory that is freed with the scope. */
Arena *state_scope_arena(StateScope *scope);
/* See hash_table_reserve(). */
void state_scope_reserve(StateScope *scope, size_t record_count);

/* Gives each key's record, which is zeroed if it is new, and counts them all as changed. A record
 * stays where it is until it is removed. */
void state_upsert(StateScope *scope, const KeyBatch *keys, void **records);
/* The same, but only new records count as changed. Call state_touch() on any other that does. */
void state_find_or_insert(StateScope *scope, const KeyBatch *keys, void **records);
/* Gives each key's record, or NULL. */
void state_find(StateScope *scope, const KeyBatch *keys, void **records);
/* state_upsert() for keys that cannot be on disk unless they are in memory, such as those with a
 * number that is never used twice. It saves asking the disk. */
void state_upsert_fresh(StateScope *scope, const KeyBatch *keys, void **records);
/* Counts a record as changed. Call it in the step in which the record changes. */
void state_touch(StateScope *scope, void *record);
void state_remove(StateScope *scope, void *record);
/* The same for many distinct records, at less cost for each. */
void state_remove_all(StateScope *scope, void *const *records, size_t count);

/* The records in memory and their keys, for reading only. Their order changes with the scope. */
const HashTable *state_scope_entries(const StateScope *scope);
