#include "connectors/http_server/request_log.h"

#include "connectors/http_server/log_block.h"
#include "runtime/base/crash_point.h"
#include "runtime/base/files.h"
#include "runtime/base/folder_tree.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/types/number_text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENT_SUFFIX ".log"
#define LARGEST_SEGMENT_BYTES ((int64_t)(8 * MIB))
/* Room comes back a segment at a time. */
#define LEAST_SEGMENTS_WHEN_FULL 8
#define MOST_WAITING_BYTES MIB

typedef struct Segment {
    int64_t first;
    int64_t bytes;
} Segment;

struct RequestLog {
    char *folder;
    char *mark_path;
    int64_t most_bytes;
    int lock;
    int mark;

    /* The writer's own. */
    char *path; /* Of the last segment. */
    int descriptor;
    Segment last; /* What of it is durable. */
    Buffer waiting;
    int64_t waiting_count;
    Buffer block;

    pthread_mutex_t
        mutex; /* Guards the rest, which the writer reads freely where it alone writes. */
    LogExtent extent;
    LIST(Segment) segments;
    int64_t bytes;
    Error failure;
};

char *request_log_segment_path(const RequestLog *log, int64_t segment) {
    return memory_printf("%s/%" PRId64 SEGMENT_SUFFIX, log->folder, segment);
}

static bool open_last_segment(RequestLog *log, Segment segment, Error *error) {
    char *path = request_log_segment_path(log, segment.first);
    int descriptor = -1;
    TRY_ELSE(file_open(path, O_WRONLY | O_APPEND, &descriptor, error), free(path); return false);
    if (log->descriptor >= 0) {
        close(log->descriptor);
    }
    free(log->path);
    log->path = path;
    log->descriptor = descriptor;
    log->last = segment;
    return true;
}

static bool begin_segment(RequestLog *log, Error *error) {
    const Segment segment = {log->extent.end, LOG_BLOCK_EMPTY_BYTES};
    char *name = memory_printf("%" PRId64 SEGMENT_SUFFIX, segment.first);
    log_block_write(&(LogBlock){log->extent.log_id, segment.first}, &log->block);
    const bool is_made = file_replace(log->folder, name, buffer_slice(&log->block), error);
    free(name);
    TRY(is_made && open_last_segment(log, segment, error));
    pthread_mutex_lock(&log->mutex);
    LIST_PUSH(&log->segments, segment);
    log->bytes += segment.bytes;
    pthread_mutex_unlock(&log->mutex);
    return true;
}

static int compare_segments(const void *a, const void *b) {
    return ORDER_OF(((const Segment *)a)->first, ((const Segment *)b)->first);
}

static bool list_segments(RequestLog *log, Error *error) {
    Arena arena = {0};
    FoundFiles files = {0};
    const bool is_listed = folder_find_files(&arena, log->folder, &files, error);
    for (size_t i = 0; i < files.count; i++) {
        const Slice name = slice_of(files.items[i].name);
        Segment segment = {.bytes = (int64_t)files.items[i].size};
        if (slice_ends_with(name, SLICE(SEGMENT_SUFFIX)) &&
            integer_parse((Slice){name.data, name.length - strlen(SEGMENT_SUFFIX)},
                          &segment.first)) {
            LIST_PUSH(&log->segments, segment);
            log->bytes += segment.bytes;
        }
    }
    arena_free(&arena);
    LIST_SORT(&log->segments, compare_segments);
    return is_listed;
}

/* Sets the log's id and end, and the length of the last segment's sound blocks. */
static bool find_end(RequestLog *log, Slice contents, Error *error) {
    TRY(log_block_check_version(contents, log->path, error));
    log->extent.end = log->last.first;
    Slice rest = contents;
    for (LogBlock block; log_block_read(rest, &block) && block.first == log->extent.end;) {
        log->extent.log_id = block.log_id;
        log->extent.end += block.record_count;
        rest = slice_skip(rest, LOG_BLOCK_EMPTY_BYTES + block.requests.length);
    }
    log->last.bytes = (int64_t)(contents.length - rest.length);
    if (log->last.bytes == 0 || log_block_is_among(rest, log->extent.log_id)) {
        return log_report_damage(log->path, log->last.bytes, error);
    }
    return true;
}

/* The sync also covers what a killed run wrote and did not sync, which the job may now read. */
static bool cut_tail(const RequestLog *log, Error *error) {
    return (ftruncate(log->descriptor, log->last.bytes) == 0 && fdatasync(log->descriptor) == 0) ||
           error_errno(error, "cannot cut the end off %s", log->path);
}

static bool recover_last_segment(RequestLog *log, Error *error) {
    Segment *last = &log->segments.items[log->segments.count - 1];
    Buffer contents = {0};
    const bool is_sound = open_last_segment(log, *last, error) &&
                          file_read_all(log->path, &contents, error) &&
                          find_end(log, buffer_slice(&contents), error);
    buffer_free(&contents);
    TRY(is_sound && cut_tail(log, error));
    const int64_t torn_bytes = last->bytes - log->last.bytes;
    if (torn_bytes > 0) {
        log_warning("cut %" PRId64 " bytes off %s, where a write was not completed", torn_bytes,
                    log->path);
    }
    log->bytes -= torn_bytes;
    *last = log->last;
    return true;
}

/* It is overwritten in place, so it may be torn. It then says nothing. */
static bool read_mark(RequestLog *log, Error *error) {
    TRY(file_open(log->mark_path, O_RDWR | O_CREAT, &log->mark, error));
    Buffer contents = {0};
    const bool is_read = file_read_all(log->mark_path, &contents, error);
    LogBlock mark;
    log->extent.first = log->extent.committed = log->segments.items[0].first;
    if (log_block_read(buffer_slice(&contents), &mark) && mark.log_id == log->extent.log_id) {
        log->extent.committed = mark.first;
    }
    buffer_free(&contents);
    TRY(is_read);
    if (log->extent.committed < log->extent.first || log->extent.committed > log->extent.end) {
        error_set(error, ERROR_STATE, "a part of the request log in %s is missing", log->folder);
        return log_hint_at_repair(error);
    }
    return true;
}

/* Requests hold cookies and addresses, so only the job's user may enter it. */
static bool take_folder(RequestLog *log, Error *error) {
    TRY(folder_create(log->folder, error) && file_open(log->folder, O_RDONLY, &log->lock, error));
    if (flock(log->lock, LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK
                   ? error_set(error, ERROR_SQL, "another table of the job listens on its port")
                   : error_errno(error, "cannot lock %s", log->folder);
    }
    return fchmod(log->lock, 0700) == 0 || error_errno(error, "cannot protect %s", log->folder);
}

bool request_log_open(const char *folder, int64_t most_bytes, RequestLog **opened, Error *error) {
    RequestLog *log = *opened = MEMORY_NEW(RequestLog, 1);
    *log = (RequestLog){memory_strdup(folder),
                        memory_printf("%s/" REQUEST_LOG_MARK, folder),
                        most_bytes,
                        .lock = -1,
                        .mark = -1,
                        .descriptor = -1,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .extent = {random_u64()}};
    TRY(take_folder(log, error) && list_segments(log, error));
    TRY(log->segments.count == 0 ? begin_segment(log, error) : recover_last_segment(log, error));
    return read_mark(log, error) && file_sync(folder, error);
}

void request_log_close(RequestLog *log) {
    if (log == NULL) {
        return;
    }
    const int descriptors[] = {log->descriptor, log->mark, log->lock};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0) {
            close(descriptors[i]);
        }
    }
    buffer_free(&log->waiting);
    buffer_free(&log->block);
    free(log->segments.items);
    free(log->path);
    free(log->mark_path);
    free(log->folder);
    free(log);
}

const char *request_log_folder(const RequestLog *log) {
    return log->folder;
}

LogExtent request_log_extent(RequestLog *log) {
    pthread_mutex_lock(&log->mutex);
    const LogExtent extent = log->extent;
    pthread_mutex_unlock(&log->mutex);
    return extent;
}

int64_t request_log_find_segment(RequestLog *log, int64_t record) {
    pthread_mutex_lock(&log->mutex);
    size_t place = 0;
    while (place + 1 < log->segments.count && log->segments.items[place + 1].first <= record) {
        place++;
    }
    const int64_t segment = log->segments.items[place].first;
    pthread_mutex_unlock(&log->mutex);
    return segment;
}

bool request_log_has_room(RequestLog *log) {
    pthread_mutex_lock(&log->mutex);
    /* The last segment stays until the next is begun, however large it is. */
    const int64_t held_bytes = log->extent.committed == log->extent.end ? 0 : log->bytes;
    pthread_mutex_unlock(&log->mutex);
    return held_bytes + (int64_t)log->waiting.length < log->most_bytes;
}

bool request_log_add(RequestLog *log, const StoredRequest *request, const Slice *records) {
    stored_request_put(&log->waiting, request, records);
    log->waiting_count += (int64_t)stored_request_span(request);
    return log->waiting.length >= MOST_WAITING_BYTES;
}

static void undo_write(RequestLog *log) {
    Error failure = {0};
    if (!cut_tail(log, &failure)) {
        pthread_mutex_lock(&log->mutex);
        log->failure = failure;
        pthread_mutex_unlock(&log->mutex);
    }
}

static bool write_waiting(RequestLog *log, Error *error) {
    TRY(request_log_check(log, error));
    const int64_t full_bytes =
        MIN(log->most_bytes / LEAST_SEGMENTS_WHEN_FULL, LARGEST_SEGMENT_BYTES);
    TRY(log->last.bytes < full_bytes || begin_segment(log, error));
    log_block_write(&(LogBlock){log->extent.log_id, log->extent.end, log->waiting_count,
                                buffer_slice(&log->waiting)},
                    &log->block);
    if (!file_write(log->descriptor, log->path, buffer_slice(&log->block), error) ||
        !(fdatasync(log->descriptor) == 0 || error_errno(error, "cannot sync %s", log->path))) {
        undo_write(log);
        return false;
    }
    crash_point("requests-synced");
    log->last.bytes += (int64_t)log->block.length;
    pthread_mutex_lock(&log->mutex);
    log->segments.items[log->segments.count - 1] = log->last;
    log->bytes += (int64_t)log->block.length;
    log->extent.end += log->waiting_count;
    pthread_mutex_unlock(&log->mutex);
    return true;
}

bool request_log_sync(RequestLog *log, Error *error) {
    const bool succeeded = log->waiting_count == 0 || write_waiting(log, error);
    log->waiting.length = 0;
    log->waiting_count = 0;
    return succeeded;
}

bool request_log_check(RequestLog *log, Error *error) {
    pthread_mutex_lock(&log->mutex);
    const bool is_well = log->failure.code == ERROR_NONE;
    if (!is_well) {
        *error = log->failure;
    }
    pthread_mutex_unlock(&log->mutex);
    return is_well;
}

static bool write_mark(const RequestLog *log, int64_t record, Error *error) {
    Buffer mark = {0};
    log_block_write(&(LogBlock){log->extent.log_id, record}, &mark);
    lseek(log->mark, 0, SEEK_SET);
    const bool is_written = file_write(log->mark, log->mark_path, buffer_slice(&mark), error);
    buffer_free(&mark);
    return is_written;
}

static bool remove_first_segment(RequestLog *log, Error *error) {
    char *path = request_log_segment_path(log, request_log_extent(log).first);
    const bool is_removed = file_remove(path, error);
    free(path);
    TRY(is_removed);
    pthread_mutex_lock(&log->mutex);
    log->bytes -= log->segments.items[0].bytes;
    LIST_REMOVE(&log->segments, 0);
    log->extent.first = log->segments.items[0].first;
    pthread_mutex_unlock(&log->mutex);
    return true;
}

bool request_log_release(RequestLog *log, int64_t record, Error *error) {
    TRY(write_mark(log, record, error));
    pthread_mutex_lock(&log->mutex);
    log->extent.committed = record;
    pthread_mutex_unlock(&log->mutex);
    const int64_t kept = request_log_find_segment(log, record);
    /* Or else a segment that was removed could be taken for one that is missing. */
    TRY(request_log_extent(log).first == kept || file_sync(log->mark_path, error));
    while (request_log_extent(log).first < kept) {
        TRY(remove_first_segment(log, error));
    }
    return true;
}
