/* A file that is written or read once, from start to end, with a running checksum. A large one
 * bypasses the page cache where the file system allows it: filling the cache costs more CPU than
 * all else that is done with the bytes, and takes memory from the state. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/base/slice.h"

typedef struct FileStream FileStream;

/* Both borrow `path`. Call file_stream_close(), which accepts NULL, even after a failure. */
MUST_CHECK bool file_stream_create(const char *path, size_t size, FileStream **stream,
                                   Error *error);
MUST_CHECK bool file_stream_open(const char *path, FileStream **stream, Error *error);
void file_stream_close(FileStream *stream);

/* The file is complete, but not synced, once all of its `size` bytes have been written. */
MUST_CHECK bool file_stream_write(FileStream *stream, Slice bytes, Error *error);
/* `length` may not exceed what is left. `to` is NULL for bytes that only the checksum needs. */
MUST_CHECK bool file_stream_read(FileStream *stream, void *to, size_t length, Error *error);

/* The whole of one that is being read. See mapped_file.h. */
Slice file_stream_map(const FileStream *stream);

/* The bytes that have yet to be written or read. */
size_t file_stream_left(const FileStream *stream);
/* hash_bytes() of all that has been. */
uint64_t file_stream_checksum(const FileStream *stream);
