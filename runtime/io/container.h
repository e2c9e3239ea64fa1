/* A kind of file that begins with a schema and holds its records in blocks, as Avro's do. To its
 * reader it is a run of records, each led by a RecordHead. Splits store positions in that run. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"
#include "runtime/types/type.h"

typedef struct RecordHead {
    uint64_t number; /* In its file, from 1. */
    uint64_t length;
} RecordHead;

typedef struct ContainerType {
    /* An unpacker reads one file from its start. The first two calls are as decompressor_run() and
     * decompressor_check_end(). */
    void *(*open_unpacker)(void);
    MUST_CHECK bool (*unpack)(void *unpacker, Slice *input, size_t most_bytes, Buffer *output,
                              Error *error);
    MUST_CHECK bool (*check_end)(const void *unpacker, Error *error);
    size_t (*held_bytes)(const void *unpacker);
    void (*close_unpacker)(void *unpacker);
    /* Has the format's decoder expect the records of this file, of which one has been unpacked. */
    void (*turn_decoder)(void *decoder, const void *unpacker);

    /* Refuses, with ERROR_SQL, options that files cannot be written with. */
    MUST_CHECK bool (*check_packable)(const void *config, Error *error);
    /* A packer writes any number of files, of rows that the format has checked. */
    void *(*open_packer)(const void *config, const Type *row);
    void (*write_start)(void *packer, Buffer *output);
    /* A file is whole after each block. */
    void (*write_block)(void *packer, Slice records, size_t record_count, Buffer *output);
    void (*close_packer)(void *packer);
} ContainerType;
