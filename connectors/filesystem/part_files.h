/* The commit protocol of part files on a local disk.
 *
 * A part is written as .NAME.inprogress and published by renaming it to NAME. Its
 * writer holds a lock on it for as long as it is open. In a partitioned table the folders below the
 * table's come before either name.
 *
 * A reader may take a published part away, which leaves the same traces as losing a hidden one. So
 * just before the rename an empty *receipt*, .NAME.published, is put in the table's own folder, or
 * in the stage. It stays until no recovery can look for the part any more.
 *
 * An outbox lists the parts that a writer completed since its last cut, and those that it has
 * open. Each entry is the name (slice), the length (varint), the XXH3-64 of that many bytes (u64)
 * and the PartState (varint). */
#pragma once
#include "connectors/filesystem/part_store.h"

typedef struct PartEntry {
    Slice name;
    int64_t length;
    uint64_t checksum;
    PartState state;
} PartEntry;

/* The caller frees it. */
char *part_hidden_path(const char *folder, Slice name);

void part_outbox_add(Buffer *outbox, PartEntry entry);

/* A sink's folder. It is for the checkpoint thread. */
typedef struct PartFiles {
    /* These two are borrowed, and are set before a recovery. */
    const char *folder;
    const char *receipt_folder;
    size_t depth; /* Parts lie so many folders down. */
    LIST(char *) receipts;
    bool are_receipts_old; /* They are for an earlier checkpoint than the one being committed. */
    int64_t began_at_ms;
    int64_t bytes_read_back;
} PartFiles;

PartFiles part_files_new(size_t depth);
void part_files_free(PartFiles *files);

/* Checks the listed bytes, and makes them and their files' names durable. */
MUST_CHECK bool part_files_prepare(PartFiles *files, Slice outbox, Error *error);
/* Publishes the complete parts. */
MUST_CHECK bool part_files_publish(PartFiles *files, Slice outbox, Error *error);
/* Checks and publishes all listed parts at their listed length, and removes the other
 * hidden ones whose names begin with `prefix`. It can be interrupted and repeated. */
MUST_CHECK bool part_files_recover(PartFiles *files, const SinkRecovery *recovery,
                                   const char *prefix, Error *error);
/* For when no outbox so far will be recovered again. */
MUST_CHECK bool part_files_remove_receipts(PartFiles *files, Error *error);
