/* What a file holds: its bytes, or what they decompress to if its name says so, or what they
 * unpack to if it is a container, which counts as compressed. */
#pragma once
#include "connectors/filesystem/stored_file.h"
#include "runtime/base/compression.h"
#include "runtime/io/container.h"

#define FILE_LENGTH_UNKNOWN INT64_MAX

/* All zeroes is closed. */
typedef struct FileContent {
    StoredFile file;
    int64_t length; /* Of a compressed file, FILE_LENGTH_UNKNOWN until a read has met its end. */
    /* For a compressed file, which has a decompressor or else an unpacker. */
    Decompressor *decompressor;
    const ContainerType *container;
    void *unpacker;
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

/* As for stored_file_open(). `container` may be NULL. */
MUST_CHECK bool file_content_open(FileContent *content, FilePlace place,
                                  const ContainerType *container, int64_t offset, Error *error);
void file_content_close(FileContent *content);

static inline bool file_content_is_compressed(const FileContent *content) {
    return content->decompressor != NULL || content->container != NULL;
}

/* Appends `most_bytes`, or all that there is from `offset` on. A compressed file can only be read
 * forwards, and passing over its bytes costs as much as reading them. */
MUST_CHECK bool file_content_read(FileContent *content, int64_t offset, size_t most_bytes,
                                  Buffer *to, Error *error);
/* Decompresses the whole of a compressed file, to see whether it is damaged. */
MUST_CHECK bool file_content_verify(FilePlace place, Error *error);

/* The length, or else a guess from what has been read. */
int64_t file_content_likely_length(const FileContent *content);
size_t file_content_held_bytes(const FileContent *content);
