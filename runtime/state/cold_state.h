/* State beyond memory.
 *
 * When memory runs short, the job takes a checkpoint, and then closes its largest operators and
 * opens them again with empty tables. A restart with large state opens them in the same way. Their
 * stored scopes are then *cold*: such a scope is what is on disk plus what memory holds, and memory
 * wins. It is listed by its table like any other, and the look-ups of state_table.h fetch what
 * they miss, a batch at a time. A fetched record stays until the operator is closed again, which
 * happens only between steps. A scope that is new, or was dropped, is not cold, and where memory
 * allows, a cold one is read in little by little until it no longer is.
 *
 * A read that fails finds nothing. The job then fails before it emits or commits another row, so
 * an operator need only not crash on a record that should be there and is not. */
#pragma once
#include "runtime/state/state_table.h"

/* All members may be zero. `context` is passed to the others. */
typedef struct ColdRules {
    void *context;
    /* Takes in records that have come from disk and have been decoded: sets their timers, and links
     * them to whatever is not stored. It is called once for each record: after start() for those
     * that were loaded with it, table by table as they were opened, and later from inside any call
     * that fetches, or between the operator's own calls. It may look up and fetch in the operator's
     * other tables, and count records as changed. It may not emit, remove a record, or use the
     * operator's arena. It is not called for records in parts, or for those of a scan. */
    void (*adopt)(void *context, StateScope *scope, void *const *records, size_t count);
    /* Set if the table's records belong to *owners*, as rows do to a join key. Gives the bytes
     * within a record's key that are its owner's key. An owner's records are in one key group, and
     * lie together on disk, so this is part of the stored format. The owner of a record in parts is
     * its key, and needs no function. */
    Slice (*owner_of)(void *context, Slice key);
    /* Whatever fetches a record fetches all of its owner's, and adopts them in one call. */
    bool keeps_owners_whole;
    /* When the record has to be in memory although no row asks for it, or TIME_NEVER. It follows
     * from the stored key and value alone. The runtime fetches the record before the end_step() in
     * which the operator's watermark reaches that time, and that step must remove the record or
     * change it to be due later. If many are due at once, the watermark moves in several steps. */
    int64_t (*due_time)(void *context, const void *record);
    /* That time is processing time. The record is then fetched before the step that reaches it
     * reads any row, and the runtime sees to it that there is such a step. */
    bool is_due_by_clock;
} ColdRules;

/* In open() only. An operator with such a table may be closed and opened again after any
 * checkpoint, exactly as in a restart. Its other tables are loaded whole each time. A TTL needs
 * nothing more: a cold record that expires is fetched, adopted and handed to ExpireRecord. */
void state_table_allow_cold(StateTable *table, ColdRules rules);

/* Whether it may have records that state_scope_entries() lacks. */
bool state_scope_is_cold(const StateScope *scope);
/* Roughly what those take on disk, for all workers together. 0 if it is not cold. */
size_t state_scope_cold_bytes(const StateScope *scope);

/* Says that the scope will be dropped in this step, and that no look-up, fetch or scan will
 * come to a key again once it is removed. Removals then leave nothing behind in memory. */
void state_scope_condemn(StateScope *scope);

/* The calls that follow do nothing, at no cost, on a scope that is not cold. */

/* Fetches these keys' records, so that look-ups of them ask the disk no more. */
void state_fetch(StateScope *scope, const KeyBatch *keys);
/* Fetches every record, after which the scope is no longer cold. */
void state_fetch_all(StateScope *scope);
/* Fetches all records of these owners. Asking again for an owner costs a look-up in memory. */
void state_fetch_owners(StateScope *scope, const KeyBatch *owners);
/* The same, but an owner with more than some tens of kilobytes on disk is left there, to be read by
 * state_scan_owner(). Says for each whether it was, or is NULL if none was. */
const bool *state_fetch_small_owners(StateScope *scope, Arena *arena, const KeyBatch *owners);
/* Fetches all records that are due by then, for an operator that looks at its timers ahead of its
 * watermark, as by a row's own. */
void state_table_wake(StateTable *table, int64_t until);

/* Reads records in chunks of bounded size, which are not kept. A chunk from disk holds decoded
 * copies of the records that memory neither holds nor has removed; of a record in parts, it holds
 * some of the parts that memory lacks. Changing a copy has no effect: look its key up to change or
 * remove the record. Meanwhile the scope may fetch only records that the scan has given already.
 *
 *     StateScan scan = state_scan(scope);
 *     for (const HashTable *chunk; (chunk = state_scan_next(&scan)) != NULL;) { ... }
 *     state_scan_close(&scan);
 */
typedef struct StateScan {
    const HashTable *in_memory; /* Until it has been given. */
    struct DiskScan *on_disk;   /* NULL if the scope is not cold. */
} StateScan;

/* All records. The first chunk is state_scope_entries() itself, unless that is empty. */
StateScan state_scan(StateScope *scope);
/* Only from disk: those in this worker's key groups from `first_group` to `last_group`. */
StateScan state_scan_groups(StateScope *scope, size_t first_group, size_t last_group);
/* Only from disk: those of the owner in that row of `owners`, in the order of their keys' bytes. */
StateScan state_scan_owner(StateScope *scope, const KeyBatch *owners, size_t row);
/* NULL at the end. A chunk is not empty, and is valid until the next call. */
const HashTable *state_scan_next(StateScan *scan);
/* At any point, but before the scope is dropped and before the step ends. Accepts all zeroes. */
void state_scan_close(StateScan *scan);
