/* Where a sink keeps its part files: on a local disk, or in S3.
 *
 * A part is hidden while it is written, and is published once it is complete and its checkpoint has
 * committed. Recovery also publishes the open ones, at their committed length. A part's *name* is
 * its folders below the table's, if any, and then part-OWNER-..., which tells a sink's own files
 * from those of others. A *folder* here is below the table's too, and is empty or ends in a slash.
 *
 * The parts of an INSERT OVERWRITE are published in a hidden *stage*, and take the place of the old
 * files when the job has finished. */
#pragma once
#include "connectors/filesystem/file_table.h"

/* Stored, so the values may not change. */
typedef enum PartState {
    PART_COMPLETE = 0,
    PART_GROWN = 1,     /* Open, and written to since the last cut. */
    PART_UNCHANGED = 2, /* Open, and durable already. */
} PartState;

/* The last two members change only before a recover(). */
typedef struct PartTarget {
    const FileConfig *config;
    size_t depth; /* Parts lie so many folders down. */
    uint64_t owner;
    bool is_staged;
} PartTarget;

/* What the names of its parts begin with, after their folders. The caller frees it. */
char *part_name_prefix(const PartTarget *target);
/* Of the folders at the start of a name. */
size_t part_folder_length(Slice name);

/* These fail. */
MUST_CHECK bool part_refuse_outbox(Error *error);
MUST_CHECK bool part_refuse_stage(const char *place, int64_t found_bytes, int64_t staged_bytes,
                                  Error *error);
/* For a recovery that finds a part published. */
MUST_CHECK bool part_check_published(const char *path, int64_t length, int64_t committed_length,
                                     Error *error);
/* For one that finds no trace of a part, which was hidden as `hidden`. */
MUST_CHECK bool part_judge_loss(const SinkRecovery *recovery, const char *hidden, const char *path,
                                int64_t committed_length, Error *error);

/* The checkpoint thread's side. An outbox is what a writer's list() gave, and never begins with a
 * zero. All that changes the store can be interrupted and repeated. */
typedef struct PartStoreType {
    /* Borrows the target. */
    void *(*open)(const PartTarget *target);
    /* Publishes all listed parts, and discards the owner's other hidden ones. */
    MUST_CHECK bool (*recover)(void *store, const SinkRecovery *recovery, Error *error);
    /* As in SinkType. The first may be NULL. */
    MUST_CHECK bool (*prepare)(void *store, Slice outbox, Error *error);
    MUST_CHECK bool (*publish)(void *store, Slice outbox, Error *error);
    MUST_CHECK bool (*write_success_file)(void *store, const char *folder, Error *error);
    /* Gives the table's folder the parts of the stage's, which must have `staged_bytes` in all, in
     * place of its visible files. It adds a success file if the table has them. */
    MUST_CHECK bool (*replace)(void *store, const char *folder, int64_t staged_bytes, Error *error);
    /* These two are for when no outbox so far will be recovered again. The second may be NULL. */
    MUST_CHECK bool (*remove_stage)(void *store, Error *error);
    MUST_CHECK bool (*finish)(void *store, Error *error);
    void (*close)(void *store);
} PartStoreType;

/* A worker's side. */
typedef struct PartOutputType {
    void *(*open)(void *store);
    /* Takes over `name`. Nothing is created before the first write(). */
    void *(*begin_part)(void *output, char *name);
    MUST_CHECK bool (*write)(void *output, void *part, Slice bytes, Error *error);
    /* What only completing the part would free. May be NULL, as may is_full(). */
    size_t (*held_bytes)(const void *part);
    /* Whether the store can take no more for it. */
    bool (*is_full)(const void *part);
    /* Adds to an outbox a part that has been written to. */
    MUST_CHECK bool (*list)(void *output, void *part, PartState state, Buffer *outbox,
                            Error *error);
    /* Frees it, also if it fails. */
    MUST_CHECK bool (*end_part)(void *output, void *part, Error *error);
    void (*close)(void *output);
} PartOutputType;

extern const PartStoreType local_store_type;
extern const PartOutputType local_output_type;
extern const PartStoreType s3_store_type;
extern const PartOutputType s3_output_type;
