/* gzip and zstd. Data in either is a run of *members*, each of which is complete in itself and has
 * a checksum, so compressed data can be continued by appending more. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

typedef enum Compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_DEFLATE, /* gzip without its header and checksum. There is only one member. */
} Compression;

/* What the first bytes of the data say it is. */
Compression compression_of_bytes(Slice start);

typedef struct Compressor Compressor;

/* `kind` is not COMPRESSION_NONE. compressor_destroy() accepts NULL. */
Compressor *compressor_create(Compression kind);
void compressor_destroy(Compressor *compressor);
/* Appends one member that holds `bytes`. */
void compressor_add_member(Compressor *compressor, Slice bytes, Buffer *output);

typedef struct Decompressor Decompressor;

/* `kind` is not COMPRESSION_NONE. decompressor_destroy() accepts NULL. */
Decompressor *decompressor_create(Compression kind);
void decompressor_destroy(Decompressor *decompressor);
size_t decompressor_held_bytes(const Decompressor *decompressor);
/* Appends `most_bytes`, or fewer if all of *input is then used up, and moves *input past what it
 * has taken. Damage is an ERROR_DATA. */
MUST_CHECK bool decompressor_run(Decompressor *decompressor, Slice *input, size_t most_bytes,
                                 Buffer *output, Error *error);
/* For when the input has ended and a run has come short: an ERROR_DATA if that is within a member.
 */
MUST_CHECK bool decompressor_check_end(const Decompressor *decompressor, Error *error);

/* Appends all that `input` holds, but stops after `most_bytes` + 1 bytes. So the caller tells data
 * that is too large by its length, and a small input cannot fill the memory. */
MUST_CHECK bool decompress_past(Compression kind, Slice input, size_t most_bytes, Buffer *output,
                                Error *error);
