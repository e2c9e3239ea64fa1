/* The requests that have been taken and are not yet committed, on disk. log_block.h has the files.
 * One thread adds and syncs, one releases, and any may ask the rest. */
#pragma once
#include "connectors/http_server/stored_request.h"
#include "runtime/base/error.h"

/* A file that every log's folder has. */
#define REQUEST_LOG_MARK "committed"

typedef struct RequestLog RequestLog;

/* The numbers of its records, for first <= committed <= end. */
typedef struct LogExtent {
    uint64_t log_id;
    int64_t first;     /* Earlier ones have been removed. */
    int64_t committed; /* After a crash, it may lack the last commit. */
    int64_t end;       /* All before it are durable. */
} LogExtent;

/* Creates and locks the folder, and cuts off a torn last block. Call request_log_close(), which
 * accepts NULL, even after a failure. */
MUST_CHECK bool request_log_open(const char *folder, int64_t most_bytes, RequestLog **log,
                                 Error *error);
void request_log_close(RequestLog *log);
const char *request_log_folder(const RequestLog *log);
LogExtent request_log_extent(RequestLog *log);
/* The number of the segment that holds a record, which lies within the extent. */
int64_t request_log_find_segment(RequestLog *log, int64_t record);
/* The caller frees it. */
char *request_log_segment_path(const RequestLog *log, int64_t segment);

/* Whether the log is under its limit, which one request may then overstep. */
bool request_log_has_room(RequestLog *log);
/* Keeps it in memory. Returns whether so much waits there that it should be synced now. */
bool request_log_add(RequestLog *log, const StoredRequest *request, const Slice *records);
/* Makes all that was added durable, or else drops it. */
MUST_CHECK bool request_log_sync(RequestLog *log, Error *error);
/* Fails once a failed sync could not be undone. The log takes no more until it is opened anew. */
MUST_CHECK bool request_log_check(RequestLog *log, Error *error);

/* Notes that the records before this one are committed, and removes the segments that have no
 * others. */
MUST_CHECK bool request_log_release(RequestLog *log, int64_t record, Error *error);
