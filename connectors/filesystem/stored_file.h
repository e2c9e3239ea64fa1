/* The bytes of one local file or one object in S3, as they are stored. */
#pragma once
#include "runtime/remote/s3_client.h"

typedef struct FilePlace {
    const char *path; /* Absolute, or s3://BUCKET/KEY. */
    S3Client *bucket; /* NULL for a local file. */
} FilePlace;

/* All zeroes is closed. */
typedef struct StoredFile {
    FilePlace place;
    int64_t size;
    int64_t modified_ms;
    uint64_t identity; /* Changes if the file is replaced. */
    int descriptor;
    bool has_descriptor;
    /* What has been fetched of an object. */
    Buffer block;
    int64_t block_offset;
} StoredFile;

/* The KEY of s3://BUCKET/KEY, which is empty for a bucket alone. */
const char *file_path_key(const char *path);

/* Borrows the place. `offset` is where reading will begin. Close it even after a failure. */
MUST_CHECK bool stored_file_open(StoredFile *file, FilePlace place, int64_t offset, Error *error);
void stored_file_close(StoredFile *file);
/* Gives up the descriptor until the next read. */
void stored_file_rest(StoredFile *file);

/* Reads exactly `length` bytes, and fails if the file has been replaced since it was opened. */
MUST_CHECK bool stored_file_read(StoredFile *file, int64_t offset, char *to, size_t length,
                                 Error *error);
