/* What a file holds: its bytes, or what they decompress to if its name says so. */
#pragma once
#include "connectors/filesystem/stored_file.h"
#include "runtime/base/compression.h"

#define FILE_LENGTH_UNKNOWN INT64_MAX

/* All zeroes is closed. */
typedef struct FileContent {
    StoredFile file;
    int64_t length; /* Of a compressed file, FILE_LENGTH_UNKNOWN until a read has met its end. */
    /* For a compressed file. */
    Decompressor *decompressor;
    Buffer packed;
    Slice undecoded; /* The end of `packed`. */
    int64_t stored_offset;
    int64_t decoded_bytes;
} FileContent;

/* These two judge by the name. */
Compression file_compression(const char *path);
MUST_CHECK bool file_refuse_unknown_compression(const char *path, Error *error);
/* What the name of a file that is written ends in. */
const char *file_extension(Compression compression);

/* As for stored_file_open(). */
MUST_CHECK bool file_content_open(FileContent *content, FilePlace place, int64_t offset,
                                  Error *error);
void file_content_close(FileContent *content);

/* Appends `most_bytes`, or all that there is from `offset` on. A compressed file can only be read
 * forwards, and passing over its bytes costs as much as reading them. */
MUST_CHECK bool file_content_read(FileContent *content, int64_t offset, size_t most_bytes,
                                  Buffer *to, Error *error);
/* Decompresses the whole of a compressed file, to see whether it is damaged. */
MUST_CHECK bool file_content_verify(FilePlace place, Error *error);

/* The length, or else a guess from what has been read. */
int64_t file_content_likely_length(const FileContent *content);
size_t file_content_held_bytes(const FileContent *content);
