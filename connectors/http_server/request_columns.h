/* Turns the records of requests into the table's rows. */
#pragma once
#include "connectors/http_server/log_cursor.h"
#include "runtime/io/format.h"

/* The table's format, opened for the columns that the job reads. One thread at a time uses it. */
typedef struct BodyDecoder {
    const DecoderType *type;
    void *self;
} BodyDecoder;

extern const MetadataField request_metadata_fields[];

BodyDecoder body_decoder_open(const TableAccess *access);
/* Each record has an address, and is padded. */
MUST_CHECK bool body_decoder_run(BodyDecoder decoder, Arena *arena, const Slice *records,
                                 size_t count, Decoded *decoded, Error *error);

/* Gives the columns of the access. A request without a body is a row whose physical columns are
 * NULL. `position` is that of the first record. */
MUST_CHECK bool request_columns_make(const TableAccess *access, BodyDecoder decoder, Arena *arena,
                                     const LogRecords *records, int64_t position, Decoded *decoded,
                                     Error *error);
