/* Reads a cold scope's records in chunks, which are decoded into a scope of the scan's own. */
#include "runtime/state/table_parts.h"

/* A chunk ends with the entry that passes this. */
#define CHUNK_BYTES (256 * KIB)

typedef struct DiskScan {
    StateScope *scope;
    DiskCursor *cursor;
    bool is_for_owner;
    Buffer owner;
    StateScope *chunk;
} DiskScan;

static DiskScan *new_scan(StateScope *scope, DiskCursor *cursor) {
    DiskScan *scan = MEMORY_NEW(DiskScan, 1);
    *scan = (DiskScan){scope, cursor, .chunk = scope_create(scope->table, scope->id)};
    return scan;
}

static StateScan scan_from(StateScope *scope, size_t first_group, size_t last_group, Slice place) {
    if (scope->cold == NULL) {
        return (StateScan){0};
    }
    StateSet *set = scope->table->set;
    first_group = MAX(first_group, scope->cold->first_group);
    last_group = MIN(last_group, set->last_group);
    if (first_group > last_group) {
        return (StateScan){0};
    }
    DiskCursor *cursor =
        disk_resume_groups(&set->reader, scope_address(scope), first_group, last_group, place);
    return (StateScan){.on_disk = new_scan(scope, cursor)};
}

StateScan state_scan_groups(StateScope *scope, size_t first_group, size_t last_group) {
    return scan_from(scope, first_group, last_group, SLICE(""));
}

StateScan state_scan_resume(StateScope *scope, size_t first_group, Slice place) {
    return scan_from(scope, first_group, KEY_GROUP_COUNT - 1, place);
}

void state_scan_note_place(const StateScan *scan, Buffer *place) {
    disk_cursor_note_place(scan->on_disk->cursor, true, place);
}

StateScan state_scan(StateScope *scope) {
    StateScan scan = state_scan_groups(scope, 0, KEY_GROUP_COUNT - 1);
    scan.in_memory = scope->entries.records.count > 0 ? &scope->entries : NULL;
    return scan;
}

StateScan state_scan_owner(StateScope *scope, const KeyBatch *owners, size_t row) {
    const uint16_t group = keys_group(owners, row);
    if (!scope_is_cold_in(scope, group)) {
        return (StateScan){0};
    }
    DiskScan *scan =
        new_scan(scope, disk_open_owner(&scope->table->set->reader, scope_address(scope), group,
                                        (uint32_t)owners->hashes[row]));
    scan->is_for_owner = true;
    buffer_append_slice(&scan->owner, owners->keys[row]);
    return (StateScan){.on_disk = scan};
}

static bool is_wanted(const DiskScan *scan, const DeltaEntry *entry) {
    const StateTable *table = scan->scope->table;
    if (scan->is_for_owner && !slice_equal(table_owner_of(table, record_key_of(table, entry->key)),
                                           buffer_slice(&scan->owner))) {
        return false;
    }
    return !scope_hides(scan->scope, entry);
}

static const HashTable *read_chunk(DiskScan *scan) {
    StateScope *chunk = scan->chunk;
    StateSet *set = chunk->table->set;
    scope_release_records(chunk);
    hash_table_clear(&chunk->entries);
    arena_reset(&chunk->arena);
    size_t count = 0;
    size_t bytes = 0;
    for (DeltaEntry entry; count < set->sizes.chunk_records && bytes < CHUNK_BYTES &&
                           disk_next_entry(scan->cursor, &entry);) {
        if (!is_wanted(scan, &entry)) {
            continue;
        }
        if (!scope_decode(chunk, entry.value, scope_record_for(chunk, &entry))) {
            disk_reader_report_misfit(&set->reader);
        }
        count++;
        bytes += entry.key.length + entry.value.length;
    }
    return count == 0 || disk_reader_has_failed(&set->reader) ? NULL : &chunk->entries;
}

const HashTable *state_scan_next(StateScan *scan) {
    const HashTable *in_memory = scan->in_memory;
    scan->in_memory = NULL;
    return in_memory != NULL || scan->on_disk == NULL ? in_memory : read_chunk(scan->on_disk);
}

const StateScope *state_scan_chunk_scope(const StateScan *scan) {
    return scan->on_disk->chunk;
}

void state_scan_close(StateScan *scan) {
    DiskScan *on_disk = scan->on_disk;
    if (on_disk != NULL) {
        scope_release_records(on_disk->chunk);
        scope_free(on_disk->chunk);
        disk_close(on_disk->cursor);
        buffer_free(&on_disk->owner);
        free(on_disk);
    }
    *scan = (StateScan){0};
}
