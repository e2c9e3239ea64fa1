/* Reads a request log's records in order. One thread at a time uses it. */
#pragma once
#include "connectors/http_server/request_log.h"
#include "runtime/base/arena.h"

/* Records in a row, with the requests that brought them. */
typedef struct LogRecords {
    size_t count;
    Slice *records;              /* Padded. That of a request without a body has no address. */
    uint32_t *request_of_record; /* Indexes into `requests`. */
    LIST(StoredRequest) requests;
    size_t byte_count;
} LogRecords;

typedef struct LogCursor LogCursor;

/* Borrows the log. log_cursor_close() accepts NULL. */
LogCursor *log_cursor_open(RequestLog *log);
void log_cursor_close(LogCursor *cursor);
/* Gives at least one, from `position` on, which lies before the log's end and never goes back. They
 * borrow from the arena, and from the cursor until its next read. */
MUST_CHECK bool log_cursor_read(LogCursor *cursor, int64_t position, size_t most_records,
                                Arena *arena, LogRecords *records, Error *error);
