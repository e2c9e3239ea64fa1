/* Reads one record into the targets. Whatever has no target is checked against the IDL all the
 * same, so whether a record is whole does not depend on the query. */
#pragma once
#include "connectors/formats/thrift/targets.h"
#include "runtime/text/byte_scan.h"

/* One byte of a list can stand for a whole row of NULLs and defaults, so a record's size does not
 * bound the memory that its lists take. */
#define THRIFT_MOST_LIST_VALUES ((size_t)1 << 23)

typedef struct RecordReader {
    Arena *arena;
    const ByteScanner *scanner;
    const uint8_t *end;
    size_t depth;
    size_t values_left;
    /* After a failure. `path` is NULL if the record is bad as a whole. */
    const char *reason;
    const char *path;
} RecordReader;

/* `record` is padded, and `target` may be NULL. */
MUST_CHECK bool record_read(RecordReader *reader, ThriftProtocol protocol, const ThriftType *type,
                            Slice record, Target *target, size_t row);
