/* A still picture of a state folder or a savepoint, taken without a lock and without writing there,
 * so the job may be running. It holds the folder's files open, and they are never changed in place,
 * so the job may go on to delete them. A scratch folder has links to those open files. */
#pragma once
#include "runtime/base/temp_folder.h"
#include "runtime/checkpoint/checkpoint_file.h"
#include "runtime/checkpoint/database.h"
#include "runtime/checkpoint/store.h"

typedef struct Snapshot {
    const char *name; /* The folder or the URI, for messages. */
    bool is_running;
    bool has_checkpoint;
    Checkpoint last;   /* The last that is known to count. */
    bool is_published; /* The job ended cleanly after it. */
    /* The job crashed in the commit of a later one, and only its marker says whether that counts.
     */
    bool is_in_doubt;

    /* The rest is its own. */
    Arena arena;
    const char *folder;
    Store *view;
    TempFolder scratch;
    LIST(int) descriptors;
    Database *database;
} Snapshot;

/* A folder that is absent has no checkpoint. Free the snapshot even after a failure. */
MUST_CHECK bool snapshot_take(const char *folder, Snapshot *snapshot, Error *error);
/* The same for state in S3, which is downloaded to the scratch folder. Unless that is all of it,
 * the snapshot is good for `last` alone. */
MUST_CHECK bool snapshot_download(Mirror *mirror, MirrorExtent extent, Snapshot *snapshot,
                                  Error *error);
void snapshot_free(Snapshot *snapshot);

/* Visits the entries as of `last`, table by table. The first call applies the deltas to a copy of
 * the database in the scratch folder, a few at a time, so memory does not grow with the state. */
MUST_CHECK bool snapshot_scan(Snapshot *snapshot, EntryVisitor visit, void *context, Error *error);

typedef LIST(const char *) PathList;

/* The files, relative to the scratch folder, that make a state folder which is at `last`. They have
 * been read and found sound. Only snapshot_free() may follow. */
MUST_CHECK bool snapshot_list_files(Snapshot *snapshot, PathList *paths, Error *error);
