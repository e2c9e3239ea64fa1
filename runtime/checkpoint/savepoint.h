/* A job's state at one checkpoint, as a folder that refers to nothing outside itself. This is a
 * stored format. The folder holds weir-state/, as in store.h, with one checkpoint that RocksDB has
 * applied. Beside it the file savepoint.json has one object:
 *
 *   "format"      this format's version
 *   "checkpoint"  the checkpoint's id
 *   "files"       for each file its "path" in the folder, its size in "bytes", and its "xxh3": the
 *                 XXH3-64 as 16 hexadecimal digits */
#pragma once
#include "runtime/checkpoint/snapshot.h"

typedef struct SavedFile {
    const char *path;
    uint64_t bytes;
    uint64_t checksum;
} SavedFile;

typedef struct Savepoint {
    const char *folder;
    LIST(SavedFile) files;
    Checkpoint checkpoint; /* Its nonce names the savepoint. */
    bool is_published;
    Arena arena;
} Savepoint;

/* Makes the folder `target`, which appears complete and synced or not at all. It may exist already
 * only if it is empty. Only snapshot_free() may follow. */
MUST_CHECK bool savepoint_write(Snapshot *snapshot, const char *target, uint64_t *bytes,
                                Error *error);

bool savepoint_exists(const char *folder);
/* Reads its index and its checkpoint. Free it even after a failure. */
MUST_CHECK bool savepoint_open(const char *folder, Savepoint *savepoint, Error *error);
void savepoint_free(Savepoint *savepoint);
/* Checks every file, and unless `target` is NULL makes a synced copy of weir-state/ in there. */
MUST_CHECK bool savepoint_copy(const Savepoint *savepoint, const char *target, Error *error);
