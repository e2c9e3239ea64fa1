/* The state tables of one worker, or the job's own, as checkpoints, recovery and eviction see them.
 * A table's `owner` is a number of the caller's, which stands for an operator. */
#pragma once
#include "runtime/base/spill_file.h"
#include "runtime/state/cold_state.h"
#include "runtime/state/disk_reader.h"
#include "runtime/state/owner_filter.h"

/* How much cold state is handled at once. */
typedef struct ColdSizes {
    size_t filter_bytes;
    size_t small_owner_bytes;
    size_t chunk_records;
    size_t wake_pages; /* In one step. */
} ColdSizes;

typedef LIST(StateTable *) TableList;

/* It may not move once it has a table. */
typedef struct StateSet {
    size_t first_group; /* The set has all key groups from this to `last_group`. */
    size_t last_group;
    TableList tables;
    ColdSizes sizes;
    DiskReader reader; /* Without a disk until state is cold. */
    OwnerFilter filter;
    size_t surveyed_owner_count; /* Of the filter, when it was last filled anew. */
    bool is_surveying;
    SpillFile shed; /* The first sections of the next delta. See state_shedding_write(). */
} StateSet;

/* The share of one of `worker_count` workers. */
StateSet state_set_new(size_t worker_index, size_t worker_count);
void state_set_free(StateSet *set);

/* Stored entries are found by this hash. */
uint64_t state_table_id(const char *state_name, const char *table_name);
StateTable *state_set_open(StateSet *set, const char *state_name, const char *table_name,
                           size_t owner, const StateCodec *codec, void *codec_context);
/* NULL if the set has no such table. */
StateTable *state_set_find(const StateSet *set, uint64_t table_id);

/* Appends what has changed since the last call. */
void state_set_write_delta(StateSet *set, uint64_t checkpoint, Delta *delta);
/* Puts or removes a stored entry, which does not count as a change. */
MUST_CHECK bool state_table_restore(StateTable *table, ScopeId scope, const DeltaEntry *entry,
                                    Error *error);
/* Hands the records that were restored to ColdRules.adopt. */
void state_table_adopt_restored(StateTable *table);

/* While the table is empty. From then on a record notes `*now_ms`, which never goes back, whenever
 * it counts as changed. That time is stored after its value, as the byte 'T' and a varint. */
void state_table_set_ttl(StateTable *table, int64_t ttl_ms, const int64_t *now_ms);
/* When the record in memory that changed longest ago expires, or TIME_NEVER if there is none. */
int64_t state_scope_next_expiry(StateScope *scope, void **record);

const char *state_table_name(const StateTable *table);
size_t state_table_owner(const StateTable *table);
/* These two count what is in memory. The bytes leave out what records point to elsewhere. */
size_t state_table_entry_count(const StateTable *table);
size_t state_table_bytes(const StateTable *table);
/* A count that moves as entries, and rows of lists, come and go, but not as cold ones are fetched.
 */
int64_t state_table_gain(const StateTable *table);

/* The rest is for cold state. */

bool state_table_may_be_cold(const StateTable *table);
/* Frees these tables, whose changes must all be in a delta. Open the same ones again. */
void state_set_evict(StateSet *set, const TableList *tables);
/* For an empty table, when the disk holds all checkpoints before `next_checkpoint`: lists its
 * stored scopes as cold, or loads them if they may not be. */
void state_table_attach(StateTable *table, const Disk *disk, uint64_t next_checkpoint);

/* Goes on through the cold scopes until the steady clock reaches the deadline. Tables that take
 * less than `warm_below_bytes` on disk are fetched. The others are read once, to fill the filter
 * and to begin the term of records that were stored without a TTL. Returns whether more is left. */
bool state_set_survey(StateSet *set, size_t warm_below_bytes, int64_t deadline_ms);

/* A moment by each of the clocks that wake records. */
typedef struct WakeTimes {
    int64_t watermark;
    int64_t timers_ms;
    int64_t expiry_ms;
} WakeTimes;

/* How far the clocks may move in one step, so that it wakes a bounded number of records. */
WakeTimes state_table_wake_horizon(StateTable *table);
/* Fetches the records that are due or expired by then. Tables in all sets must be told the same
 * times, and the records be dealt with before the next delta. */
void state_table_wake_by_clock(StateTable *table, int64_t timers_ms, int64_t expiry_ms);
void state_table_wake_by_watermark(StateTable *table, int64_t watermark);
/* When a cold record is next due by the clock, and when one next expires, or TIME_NEVER. */
int64_t state_table_next_cold_due_ms(const StateTable *table);
int64_t state_table_next_cold_expiry_ms(const StateTable *table);
