/* Reads a table's request log as one split. Its position counts records, and its check is the id of
 * the log that they are counted in. The log lies beside the checkpoints and not among them, so it
 * outlives --fresh and a savepoint's restoring, and is not in S3. */
#include "connectors/http_server/collector.h"
#include "connectors/http_server/log_block.h"
#include "connectors/http_server/request_columns.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/folder_tree.h"
#include "runtime/base/log.h"
#include "runtime/base/temp_folder.h"

#include <inttypes.h>
#include <libgen.h>

#define SPLIT_NAME "requests"
/* How long a job that is asked to stop goes on reading its log. */
#define LONGEST_WIND_DOWN_MS 5000

typedef struct CollectorSource {
    const SourceContext *context;
    const char *table;
    TempFolder scratch; /* In place of a state folder. */
    char *logs_folder;
    RequestLog *log;
    Collector *collector;
    LogCursor *cursor;
    BodyDecoder decoder;
    /* Whether the split's position is known to be one of this log, as it is from the first read on.
     */
    bool is_placed;
    int64_t position;
    int64_t wound_down_at_ms;
} CollectorSource;

static bool is_never_bounded(const Table *table) {
    return false;
}

static bool source_open(const SourceContext *context, void **opened, Error *error) {
    CollectorSource *source = *opened = MEMORY_NEW(CollectorSource, 1);
    *source = (CollectorSource){context, context->access->table->name,
                                .decoder = body_decoder_open(context->access)};
    TRY(context->state_folder != NULL ||
        temp_folder_create(folder_for_spills(), "weir-requests", &source->scratch, error));
    source->logs_folder =
        memory_printf("%s/weir-requests",
                      context->state_folder != NULL ? context->state_folder : source->scratch.path);
    return true;
}

/* Not in open(), so that a job whose edit is refused has answered nothing. */
static bool source_discover(void *untyped_source, Discovery *discovery, Error *error) {
    CollectorSource *source = untyped_source;
    const CollectorConfig *config = source->context->access->table->config;
    char *folder = memory_printf("%s/%u", source->logs_folder, config->address.port);
    const bool is_open = request_log_open(folder, config->most_log_bytes, &source->log, error);
    free(folder);
    TRY(is_open);
    source->cursor = log_cursor_open(source->log);
    const LogExtent extent = request_log_extent(source->log);
    if (!discovery_knows(discovery, SPLIT_NAME) && extent.committed < extent.end) {
        log_notice("table %s: reading first the %" PRId64 " records that an earlier job left in %s",
                   source->table, extent.end - extent.committed, request_log_folder(source->log));
    }
    discovery_add(discovery, &(Split){SPLIT_NAME, extent.committed, extent.committed, SPLIT_NO_END,
                                      extent.log_id});
    return collector_start(source->context, source->log, &source->collector, error);
}

/* The logs of the job's tables are locked by now, so one that opens belongs to none of them. */
static void warn_if_left_unread(const char *folder) {
    RequestLog *log = NULL;
    Error error = {0};
    if (request_log_open(folder, 0, &log, &error)) {
        const LogExtent extent = request_log_extent(log);
        if (extent.committed < extent.end) {
            log_warning("%s holds %" PRId64
                        " unread records, and no table listens on that port now",
                        folder, extent.end - extent.committed);
        }
    }
    request_log_close(log);
}

static void warn_of_other_logs(const CollectorSource *source) {
    Arena arena = {0};
    FoundFiles files = {0};
    Error error = {0};
    const bool is_listed = folder_find_files(&arena, source->logs_folder, &files, &error);
    for (size_t i = 0; is_listed && i < files.count; i++) {
        if (slice_ends_with(slice_of(files.items[i].name), SLICE("/" REQUEST_LOG_MARK))) {
            warn_if_left_unread(dirname(arena_strdup(&arena, files.items[i].path)));
        }
    }
    arena_free(&arena);
}

/* The state may be older than the log, or belong to another. */
static bool place_split(const CollectorSource *source, Split *split, Error *error) {
    const LogExtent extent = request_log_extent(source->log);
    const char *folder = request_log_folder(source->log);
    if (split->check != extent.log_id) {
        log_warning("table %s: the job's state was made with another request log than %s. Any "
                    "requests that were answered after record %" PRId64
                    " of that one are only there, and are not read",
                    source->table, folder, split->position);
        split->check = extent.log_id;
        split->start = split->position = extent.committed;
    } else if (split->position < extent.committed) {
        log_warning("table %s: %" PRId64 " records were committed after this state was saved. They "
                    "are in the output of that time, and are not read again",
                    source->table, extent.committed - split->position);
        split->position = extent.committed;
    } else if (split->position > extent.end) {
        error_set(error, ERROR_STATE,
                  "the request log in %s ends at record %" PRId64 ", but the job has read %" PRId64,
                  folder, extent.end, split->position);
        return log_hint_at_repair(error);
    }
    /* A crash may have come between a commit and its release. */
    return request_log_release(source->log, split->position, error);
}

static bool source_read(void *reader, Split *split, const ReadRequest *request, ReadResult *result,
                        Error *error) {
    CollectorSource *source = reader;
    if (!source->is_placed) {
        TRY(place_split(source, split, error));
        warn_of_other_logs(source);
        source->is_placed = true;
    }
    TRY(request_log_check(source->log, error));
    split->available = request_log_extent(source->log).end;
    if (split->position < split->available) {
        LogRecords records;
        TRY(log_cursor_read(source->cursor, split->position, request->most_records, request->arena,
                            &records, error) &&
            request_columns_make(source->context->access, source->decoder, request->arena, &records,
                                 split->position, &result->decoded, error));
        result->record_count = records.count;
        result->byte_count = records.byte_count;
        split->position += (int64_t)records.count;
    }
    source->position = split->position;
    return true;
}

static void stop_collecting(CollectorSource *source) {
    collector_stop(source->collector);
    source->collector = NULL;
}

static bool source_wind_down(void *untyped_source) {
    CollectorSource *source = untyped_source;
    if (source->collector != NULL) {
        stop_collecting(source);
        source->wound_down_at_ms = clock_steady_ms() + LONGEST_WIND_DOWN_MS;
    }
    return source->position == request_log_extent(source->log).end ||
           clock_steady_ms() >= source->wound_down_at_ms;
}

static void source_committed(void *untyped_source, const SplitPosition *positions, size_t count) {
    const CollectorSource *source = untyped_source;
    Error error = {0};
    if (source->is_placed && !request_log_release(source->log, positions[0].position, &error)) {
        log_warning("table %s: %s", source->table, error.message);
    }
}

static void source_measure(void *untyped_source, SplitPosition *splits, size_t count) {
    const CollectorSource *source = untyped_source;
    for (size_t i = 0; i < count; i++) {
        splits[i].position = request_log_extent(source->log).end;
    }
}

static void tell_of_leftovers(const CollectorSource *source) {
    const LogExtent extent = request_log_extent(source->log);
    if (source->scratch.path != NULL && source->position < extent.end) {
        log_warning("table %s: %" PRId64
                    " records were not read, and without --state-dir none is kept",
                    source->table, extent.end - source->position);
    } else if (source->scratch.path == NULL && extent.committed < extent.end) {
        log_notice("table %s: %" PRId64 " records wait in %s for the next run", source->table,
                   extent.end - extent.committed, request_log_folder(source->log));
    }
}

static void source_close(void *untyped_source) {
    CollectorSource *source = untyped_source;
    stop_collecting(source);
    if (source->cursor != NULL) {
        tell_of_leftovers(source);
    }
    log_cursor_close(source->cursor);
    request_log_close(source->log);
    source->decoder.type->close(source->decoder.self);
    temp_folder_remove(&source->scratch);
    free(source->logs_folder);
    free(source);
}

/* There is one split, so the workers take turns with one reader. */
static void *share_source(void *source) {
    return source;
}

static void leave_source(void *reader) {
}

const SourceType collector_source_type = {
    .is_bounded = is_never_bounded,
    .position_unit = "record",
    .open = source_open,
    .discover = source_discover,
    .open_reader = share_source,
    .read = source_read,
    .wind_down = source_wind_down,
    .committed = source_committed,
    .measure = source_measure,
    .close_reader = leave_source,
    .close = source_close,
};
