#include "connectors/http_server/log_cursor.h"

#include "connectors/http_server/log_block.h"
#include "runtime/base/files.h"
#include "runtime/io/format.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct LogCursor {
    RequestLog *log;
    int64_t segment;
    char *path; /* NULL until a segment is open. */
    int descriptor;
    int64_t offset; /* Of the next block. */

    Buffer block;
    WireReader rest;
    int64_t position; /* Of the next record in `rest`. */
    int64_t block_end;
    StoredRequest request;
    size_t left_in_request;
};

LogCursor *log_cursor_open(RequestLog *log) {
    LogCursor *cursor = MEMORY_NEW(LogCursor, 1);
    *cursor = (LogCursor){log, .descriptor = -1};
    return cursor;
}

static void close_segment(LogCursor *cursor) {
    if (cursor->descriptor >= 0) {
        close(cursor->descriptor);
    }
    free(cursor->path);
}

void log_cursor_close(LogCursor *cursor) {
    if (cursor != NULL) {
        close_segment(cursor);
        buffer_free(&cursor->block);
        free(cursor);
    }
}

static bool enter_segment(LogCursor *cursor, int64_t segment, Error *error) {
    if (cursor->path != NULL && cursor->segment == segment) {
        return true;
    }
    close_segment(cursor);
    cursor->path = request_log_segment_path(cursor->log, segment);
    cursor->segment = cursor->block_end = segment;
    cursor->offset = 0;
    return file_open(cursor->path, O_RDONLY, &cursor->descriptor, error);
}

/* Appends so many more bytes of the block, which the file must have. */
static bool fetch(LogCursor *cursor, int64_t file_bytes, size_t count, Error *error) {
    const int64_t offset = cursor->offset + (int64_t)cursor->block.length;
    if (offset + (int64_t)count > file_bytes) {
        return log_report_damage(cursor->path, cursor->offset, error);
    }
    char *room = buffer_reserve(&cursor->block, count + RECORD_PADDING_BYTES);
    cursor->block.length += count;
    return file_read_at(cursor->descriptor, cursor->path, offset, room, count, error);
}

static bool read_block(LogCursor *cursor, Error *error) {
    struct stat status;
    if (fstat(cursor->descriptor, &status) != 0) {
        return error_errno(error, "cannot read %s", cursor->path);
    }
    if (cursor->offset == status.st_size) {
        error_set(error, ERROR_STATE, "the request log lacks what follows %s, from record %" PRId64,
                  cursor->path, cursor->block_end);
        return log_hint_at_repair(error);
    }
    cursor->block.length = 0;
    TRY(fetch(cursor, status.st_size, LOG_BLOCK_HEAD_BYTES, error));
    const size_t size = log_block_claimed_size(cursor->block.data);
    TRY(fetch(cursor, status.st_size, size - LOG_BLOCK_HEAD_BYTES, error));
    LogBlock block;
    if (!log_block_read(buffer_slice(&cursor->block), &block) || block.first != cursor->block_end ||
        block.log_id != request_log_extent(cursor->log).log_id) {
        return log_report_damage(cursor->path, cursor->offset, error);
    }
    cursor->offset += (int64_t)size;
    cursor->rest = (WireReader){block.requests};
    cursor->position = block.first;
    cursor->block_end += block.record_count;
    cursor->left_in_request = 0;
    return true;
}

static Slice next_record(LogCursor *cursor) {
    if (cursor->left_in_request == 0) {
        cursor->request = stored_request_get(&cursor->rest);
        cursor->left_in_request = stored_request_span(&cursor->request);
    }
    cursor->left_in_request--;
    cursor->position++;
    return cursor->request.record_count == 0 ? (Slice){0} : wire_get_slice(&cursor->rest);
}

static bool seek(LogCursor *cursor, int64_t position, Error *error) {
    while (position >= cursor->block_end) {
        TRY(enter_segment(cursor, request_log_find_segment(cursor->log, position), error) &&
            read_block(cursor, error));
    }
    while (cursor->position < position) {
        next_record(cursor);
    }
    return true;
}

bool log_cursor_read(LogCursor *cursor, int64_t position, size_t most_records, Arena *arena,
                     LogRecords *records, Error *error) {
    TRY(seek(cursor, position, error));
    const size_t count = MIN(most_records, (size_t)(cursor->block_end - position));
    const size_t bytes_before = cursor->rest.rest.length;
    *records =
        (LogRecords){count, ARENA_ARRAY(arena, Slice, count), ARENA_ARRAY(arena, uint32_t, count)};
    for (size_t i = 0; i < count; i++) {
        const bool begins_request = i == 0 || cursor->left_in_request == 0;
        records->records[i] = next_record(cursor);
        if (begins_request) {
            ARENA_PUSH(arena, &records->requests, cursor->request);
        }
        records->request_of_record[i] = (uint32_t)records->requests.count - 1;
    }
    records->byte_count = bytes_before - cursor->rest.rest.length;
    return !cursor->rest.failed || log_report_damage(cursor->path, cursor->offset, error);
}
