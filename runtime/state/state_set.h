/* The state tables of one owner, as checkpoints and recovery see them. */
#pragma once
#include "runtime/state/delta.h"

typedef struct StateSet {
    size_t first_group; /* The owner has all key groups from this to `last_group`. */
    size_t last_group;
    LIST(StateTable *) tables;
} StateSet;

/* The share of one of `worker_count` workers. */
StateSet state_set_new(size_t worker_index, size_t worker_count);
void state_set_free(StateSet *set);

/* Stored entries are found by the hash of both names. `owner` is the caller's, for counting. */
StateTable *state_set_open(StateSet *set, const char *state_name, const char *table_name,
                           size_t owner, const StateCodec *codec, void *codec_context);
/* NULL if the set has no such table. */
StateTable *state_set_find(const StateSet *set, uint64_t table_id);

/* Appends what has changed since the last call. */
void state_set_write_delta(StateSet *set, Delta *delta);
/* Puts or removes a stored entry, which does not count as a change. */
MUST_CHECK bool state_table_restore(StateTable *table, ScopeId scope, const DeltaEntry *entry,
                                    Error *error);

/* While the table is empty. From then on a record notes `*now_ms`, which never goes back, whenever
 * it counts as changed. That time is stored after its value, as the byte 'T' and a varint. */
void state_table_set_ttl(StateTable *table, int64_t ttl_ms, const int64_t *now_ms);
/* When the record that changed longest ago expires, or TIME_NEVER if there is none. */
int64_t state_scope_next_expiry(StateScope *scope, void **record);

size_t state_table_owner(const StateTable *table);
size_t state_table_entry_count(const StateTable *table);
