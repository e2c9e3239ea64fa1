/* What the two sides of the store for S3 share. A hidden part is a multipart upload, and completing
 * that publishes it.
 *
 * An outbox has for each part its key and its upload's id (slices), its length and its PartState
 * (varints), and the number of its pieces (varint), each of which is its number (varint) and its
 * ETag (slice). */
#pragma once
#include "connectors/filesystem/part_store.h"
#include "runtime/remote/s3_uploads.h"

typedef struct S3Store {
    const PartTarget *target;
    S3Client *bucket;
    Arena arena;
    /* What keys begin with. Each is empty or ends in a slash. */
    const char *table_folder;
    const char *part_folder; /* The same, or the stage. */
    const char *part_prefix; /* See part_name_prefix(). */
} S3Store;

typedef struct S3Part {
    S3Upload upload;
    int64_t length;
    S3Pieces pieces;
} S3Part;

void s3_outbox_add(Buffer *outbox, const S3Part *part, PartState state);

/* s3_folders.c. These are as in PartStoreType. */
MUST_CHECK bool s3_store_write_success_file(void *store, const char *folder, Error *error);
MUST_CHECK bool s3_store_replace(void *store, const char *folder, int64_t staged_bytes,
                                 Error *error);
MUST_CHECK bool s3_store_remove_stage(void *store, Error *error);
