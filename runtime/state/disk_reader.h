/* Reads the job's RocksDB database on one thread, while another applies deltas to it. After a
 * failure the reader finds nothing, and `failure` says why. */
#pragma once
#include "runtime/state/disk_keys.h"

#include <stdatomic.h>

/* An open database. Threads may share it. */
typedef struct Disk {
    struct rocksdb_t *handle;
    struct rocksdb_column_family_handle_t *family;
    char *path;
    atomic_bool may_have_drops; /* Set it before a range is deleted. */
} Disk;

/* Once it is open: sets `may_have_drops`. */
void disk_look_for_drops(Disk *disk);

/* Takes over RocksDB's error text, if there is one. */
MUST_CHECK bool disk_check(const Disk *disk, char **problem, Error *error);
/* One of RocksDB's numeric properties, or 0. */
uint64_t disk_property(const Disk *disk, const char *name);
size_t disk_stored_bytes(const Disk *disk);
/* What the files' keys and values take uncompressed, which may be a hundred times as much. */
size_t disk_raw_bytes(const Disk *disk);
/* An estimate. */
size_t disk_entry_count(const Disk *disk);
/* Roughly what the keys from `first` to before `end` take in files. */
size_t disk_range_bytes(const Disk *disk, GroupPrefix first, GroupPrefix end);

typedef struct DiskCursor DiskCursor;

/* Set `disk`, and leave the rest zero. It may not move while it has cursors. */
typedef struct DiskReader {
    const Disk *disk;
    Error failure;
    LIST(DiskCursor *) idle_cursors; /* For owners. */
} DiskReader;

/* Frees the cursors that are kept for use again, each of which holds on to the files that it saw.
 */
void disk_reader_rest(DiskReader *reader);

static inline bool disk_reader_has_failed(const DiskReader *reader) {
    return reader->failure.code != ERROR_NONE;
}

MUST_CHECK static inline bool disk_reader_check(const DiskReader *reader, Error *error) {
    if (UNLIKELY(disk_reader_has_failed(reader))) {
        *error = reader->failure;
        return false;
    }
    return true;
}

/* Takes over RocksDB's error text, if there is one. Only the first failure is kept. */
void disk_reader_note_problem(DiskReader *reader, char *problem);
/* For a stored value that cannot be decoded. */
void disk_reader_report_misfit(DiskReader *reader);

/* Looks up distinct entries by key group, owner hash and key. Each gets a value in `arena`, or
 * else `is_removed`. */
void disk_get(DiskReader *reader, Arena *arena, ScopeAddress address, DeltaEntry *entries,
              size_t count);

/* The keys from `first` to before `end`. */
DiskCursor *disk_open_range(DiskReader *reader, Slice first, Slice end);
DiskCursor *disk_open_groups(DiskReader *reader, ScopeAddress address, size_t first_group,
                             size_t last_group);
/* The same from a place on that disk_cursor_note_place() gave, if that is further on. */
DiskCursor *disk_resume_groups(DiskReader *reader, ScopeAddress address, size_t first_group,
                               size_t last_group, Slice place);
/* The entries whose owners have this hash. Files that have none are not read. */
DiskCursor *disk_open_owner(DiskReader *reader, ScopeAddress address, uint16_t group,
                            uint32_t owner_hash);
/* False at the end. The result is valid until the next call. */
bool disk_next(DiskCursor *cursor, Slice *key, Slice *value);
bool disk_next_entry(DiskCursor *cursor, DeltaEntry *entry);
/* Where a later cursor goes on: at the key that this one gave last, or after it. */
void disk_cursor_note_place(DiskCursor *cursor, bool is_done_with_key, Buffer *place);
void disk_close(DiskCursor *cursor);

typedef LIST(ScopeId) ScopeIds;

/* The table's scopes that have entries in these key groups, in order. Free the items. */
ScopeIds disk_list_scopes(DiskReader *reader, uint64_t table, size_t first_group,
                          size_t last_group);
