#include "connectors/filesystem/container_frame.h"
#include "connectors/filesystem/file_split.h"
#include "connectors/filesystem/file_table.h"
#include "connectors/filesystem/finished_files.h"
#include "connectors/filesystem/kept_windows.h"
#include "connectors/filesystem/partition_folders.h"
#include "connectors/formats/formats.h"
#include "connectors/long_record.h"
#include "runtime/base/log.h"
#include "runtime/data/value_text.h"

#include <inttypes.h>

/* So that the decoder finds the bytes where the read left them: in the core's own cache. */
#define USUAL_MOST_BYTES (256 * KIB)
#define FIRST_RECORD_BYTES 128
/* The windows that splits keep may take one part in so many of the memory limit. */
#define KEPT_SHARE 8

typedef struct FileSource {
    const SourceContext *context;
    const FileConfig *config;
    FinishedFiles *finished;
    KeptWindows *kept;
    S3Client *bucket; /* NULL for local files. */
    bool has_met_stray_file;
    atomic_bool has_given_advice;
} FileSource;

typedef struct FileReader {
    FileSource *source;
    const TableAccess *access;
    FormatChoice format;
    void *decoder;
    FileWindow *window; /* One of the next two. */
    FileWindow own_window;
    FileWindow *borrowed_window;
    /* The recent mean. Reading no more than a batch needs wastes little when splits take turns. */
    size_t record_bytes;
    Arena arena; /* For as long as the reader. */
    /* The partition of the file that was read last. */
    Arena partition_arena;
    const char *partition_path;
    const Vector *partition;
} FileReader;

static int64_t file_discovery_interval_ms(const Table *table) {
    const FileConfig *config = table->config;
    return config->monitor_interval_ms;
}

static bool file_is_bounded(const Table *table) {
    return file_discovery_interval_ms(table) == 0;
}

static bool file_open_source(const SourceContext *context, void **result, Error *error) {
    FileSource *source = MEMORY_NEW(FileSource, 1);
    const FileConfig *config = context->access->table->config;
    *source = (FileSource){
        context, config, finished_files_create(),
        kept_windows_create((size_t)context->settings->memory_limit_bytes / KEPT_SHARE),
        config->bucket == NULL ? NULL : s3_client_create(config->bucket)};
    *result = source;
    return true;
}

/* As in Flink, a file outside the partitions' folders is no part of the table. */
static bool is_wanted(FileSource *source, Arena *arena, const char *path) {
    const TableAccess *access = source->context->access;
    if (!partition_path_is_complete(access->table, path)) {
        if (!source->has_met_stray_file) {
            log_warning("table %s: files such as %s are in no partition's folder, and are skipped",
                        access->table->name, path);
        }
        source->has_met_stray_file = true;
        return false;
    }
    const PartitionFilter *filter = access->partition_filter;
    const Vector *values = NULL;
    Error when_read;
    return filter == NULL ||
           !partition_path_read(arena, access->table, path, &values, &when_read) ||
           filter->may_match(filter->context, values);
}

static bool file_discover(void *untyped_source, Discovery *discovery, Error *error) {
    FileSource *source = untyped_source;
    const FileConfig *config = source->config;
    const bool may_divide = source->context->may_divide && config->format.format->is_line_based &&
                            source->context->settings->worker_count > 1;
    Arena arena = {0};
    FileListing listing = {0};
    bool succeeded =
        file_listing_make(&arena, (FilePlace){config->path, source->bucket}, config->path_pattern,
                          config->monitor_interval_ms > 0, &listing, error);
    for (size_t i = 0; succeeded && i < listing.count; i++) {
        if (!is_wanted(source, &arena, listing.items[i].path)) {
            continue;
        }
        finished_files_watch(source->finished, &listing.items[i]);
        succeeded =
            file_table_check_reach(config, listing.items[i].path, error) &&
            file_split_discover(&listing.items[i], source->bucket, may_divide, discovery, error);
    }
    arena_free(&arena);
    return succeeded;
}

static void *file_open_reader(void *untyped_source) {
    FileSource *source = untyped_source;
    const TableAccess *access = source->context->access;
    const FormatChoice format = source->config->format;
    FileReader *reader = MEMORY_NEW(FileReader, 1);
    *reader = (FileReader){
        .source = source,
        .access = access,
        .format = format,
        .record_bytes = FIRST_RECORD_BYTES,
    };
    reader->decoder = format.format->decoder->open(
        format.format, format.config, source->config->stored_row,
        partitions_stored_row(&reader->arena, access->table, access->row));
    return reader;
}

/* The line that a range starts in belongs to the range before, and one that was too long has been
 * reported. */
static bool is_within_line(const FileReader *reader, const Split *split) {
    return reader->format.format->is_line_based &&
           (split->start > 0 || split->position > (int64_t)RECORD_MOST_BYTES) &&
           reader->window->bytes.data[reader->window->at - 1] != '\n';
}

/* A piece at a time, so that a line without an end holds up neither checkpoints nor a stop. */
static bool skip_within_line(FileWindow *window, Split *split, Error *error) {
    TRY(file_window_fill(window, USUAL_MOST_BYTES, error));
    const Slice ahead = file_window_ahead(window);
    const char *line_feed = memchr(ahead.data, '\n', ahead.length);
    file_window_advance(window, split,
                        line_feed == NULL ? ahead.length : (size_t)(line_feed + 1 - ahead.data));
    return true;
}

/* What lies ahead, up to the end of the last line that starts within the split. */
static Slice bytes_of_split(const FileWindow *window, const Split *split) {
    Slice ahead = file_window_ahead(window);
    const size_t left = (size_t)(split->end - split->position);
    if (ahead.length > left) {
        const char *line_feed = memchr(ahead.data + left - 1, '\n', ahead.length - left + 1);
        ahead.length = line_feed == NULL ? ahead.length : (size_t)(line_feed + 1 - ahead.data);
    }
    return ahead;
}

/* Reads ever more, until the format makes progress. A record that has no end within the limit is
 * given as far as it has been read. */
static bool frame_records(FileReader *reader, const Split *split, Framing *framing, Error *error) {
    FileWindow *window = reader->window;
    const size_t most_bytes =
        RECORD_MOST_BYTES +
        MAX(strlen("\r\n"), window->content.container == NULL ? 0 : sizeof(RecordHead));
    size_t wanted_bytes = MIN(reader->record_bytes * framing->most_records, USUAL_MOST_BYTES);
    while (true) {
        TRY(file_window_fill(window, wanted_bytes, error));
        const size_t held_bytes = file_window_ahead(window).length;
        framing->bytes = bytes_of_split(window, split);
        framing->is_file_start = split->position == 0;
        framing->is_file_end = file_window_reaches_end(window);
        if (window->content.container != NULL) {
            container_frame(framing);
        } else {
            reader->format.format->frame(reader->format.config, framing);
        }
        if (framing->consumed_bytes > 0 || framing->is_file_end) {
            break;
        }
        if (held_bytes >= most_bytes) {
            framing->records[0] = framing->bytes;
            framing->record_count = 1;
            return true;
        }
        wanted_bytes = MIN(held_bytes * 2, most_bytes);
    }
    if (framing->record_count > 0) {
        reader->record_bytes = framing->consumed_bytes / framing->record_count + 1;
    }
    return true;
}

/* A file's name may be any bytes. */
static Vector text_value(Arena *arena, const char *name) {
    const Vector value = vector_new(arena, &type_string, 1);
    value.strings[0] = value_bytes_as_text(arena, slice_of(name));
    return value;
}

static Vector integer_value(Arena *arena, const Type *type, int64_t integer) {
    const Vector value = vector_new(arena, type, 1);
    value.ints[0] = integer;
    return value;
}

static Vector metadata_value(Arena *arena, const FileWindow *window, FileMetadata field) {
    switch (field) {
    case FILE_METADATA_PATH:
        return text_value(arena, window->path);
    case FILE_METADATA_NAME:
        return text_value(arena, strrchr(window->path, '/') + 1);
    case FILE_METADATA_SIZE:
        return integer_value(arena, &type_bigint, window->content.file.size);
    default:
        return integer_value(arena, &type_timestamp_ltz, window->content.file.modified_ms);
    }
}

static bool enter_partition(FileReader *reader, Error *error) {
    const char *path = reader->window->path;
    if (reader->access->table->partition_key_count == 0 ||
        (reader->partition_path != NULL && strcmp(reader->partition_path, path) == 0)) {
        return true;
    }
    arena_reset(&reader->partition_arena);
    reader->partition_path = arena_strdup(&reader->partition_arena, path);
    return partition_path_read(&reader->partition_arena, reader->access->table, path,
                               &reader->partition, error);
}

static void add_partition_columns(const FileReader *reader, Arena *arena, Batch *batch) {
    const Type *row = reader->access->row;
    Vector *columns = ARENA_ARRAY(arena, Vector, row->field_count);
    const Vector *stored = batch->columns;
    for (size_t i = 0; i < row->field_count; i++) {
        size_t key = 0;
        columns[i] = partitions_find_key(reader->access->table, row->fields[i].name, &key)
                         ? vector_repeat(arena, &reader->partition[key], 0, batch->row_count)
                         : *stored++;
    }
    *batch = batch_with_columns(batch, columns, row->field_count);
}

static void add_metadata(const FileReader *reader, Arena *arena, Batch *batch) {
    const TableAccess *access = reader->access;
    batch->columns = arena_grow(arena, batch->columns, batch->column_count * sizeof(Vector),
                                (batch->column_count + access->metadata_count) * sizeof(Vector));
    for (size_t i = 0; i < access->metadata_count; i++) {
        const Vector value = metadata_value(arena, reader->window, access->metadata[i]);
        batch->columns[batch->column_count++] = vector_repeat(arena, &value, 0, batch->row_count);
    }
}

static void decode_records(FileReader *reader, const Framing *framing, Arena *arena,
                           ReadResult *result) {
    int64_t *offsets = ARENA_ARRAY(arena, int64_t, framing->record_count);
    for (size_t i = 0; i < framing->record_count; i++) {
        offsets[i] = reader->window->position + (framing->records[i].data - framing->bytes.data);
    }
    const FileContent *content = &reader->window->content;
    if (content->container != NULL) {
        content->container->turn_decoder(reader->decoder, content->unpacker);
    }
    reader->format.format->decoder->decode(reader->decoder, arena, framing->records,
                                           framing->record_count, &result->decoded);
    result->record_count = framing->record_count;
    result->decoded.batch.origin.offsets = offsets;
    result->decoded.batch.origin.records = framing->records;
    add_partition_columns(reader, arena, &result->decoded.batch);
    add_metadata(reader, arena, &result->decoded.batch);
}

/* Reports the first record as bad, and stops within it. Later reads pass over the rest. */
static bool reject_long_record(FileReader *reader, Split *split, const Framing *framing,
                               Arena *arena, ReadResult *result, Error *error) {
    FileWindow *window = reader->window;
    const size_t start = (size_t)(framing->records[0].data - framing->bytes.data);
    const int64_t offset = window->position + (int64_t)start;
    if (!reader->format.format->is_line_based) {
        error_set(error, ERROR_DATA,
                  "the record at byte %" PRId64
                  " of %s is larger than %zu MiB, the limit for a record",
                  offset, window->path, RECORD_MOST_BYTES / MIB);
        return error_hint(error, "Check that the file is in the table's format. In csv, look for a "
                                 "quote that is not closed.");
    }
    result->record_count = 1;
    result->decoded.batch.origin.offsets = arena_copy(arena, &offset, sizeof(offset));
    result->decoded.batch.origin.records = framing->records;
    decoded_add_too_long(&result->decoded, arena, framing->records, 0);
    file_window_advance(window, split, start + RECORD_MOST_BYTES + 1);
    return true;
}

static bool review_start(const FileReader *reader, const Framing *start, Error *error) {
    const Format *format = reader->format.format;
    const char *advice = NULL;
    TRY(format->review_start == NULL ||
        format->review_start(reader->format.config, reader->source->config->stored_row, start,
                             &advice, error) ||
        error_context(error, "cannot read %s", reader->window->path));
    if (advice != NULL && !atomic_exchange(&reader->source->has_given_advice, true)) {
        log_warning("table %s: %s %s", reader->access->table->name, reader->window->path, advice);
    }
    return true;
}

static bool read_records(FileReader *reader, Split *split, const ReadRequest *request,
                         ReadResult *result, Error *error) {
    Framing framing = {.records = ARENA_ARRAY(request->arena, Slice, request->most_records),
                       .most_records = request->most_records};
    TRY(frame_records(reader, split, &framing, error));
    TRY(!framing.is_file_start || review_start(reader, &framing, error));
    if (framing.record_count > 0 && framing.records[0].length > RECORD_MOST_BYTES) {
        return reject_long_record(reader, split, &framing, request->arena, result, error);
    }
    if (framing.record_count > 0) {
        decode_records(reader, &framing, request->arena, result);
    }
    file_window_advance(reader->window, split, framing.consumed_bytes);
    return true;
}

static bool turn_to(FileReader *reader, Split *split, Error *error) {
    const FileSource *source = reader->source;
    FileWindow *before = reader->borrowed_window;
    const ContainerType *container = reader->format.format->container;
    const bool is_kept = source->bucket != NULL || container != NULL ||
                         file_compression(split->name) != COMPRESSION_NONE;
    reader->borrowed_window = is_kept ? kept_windows_borrow(source->kept, split) : NULL;
    kept_windows_give_back(source->kept, before);
    reader->window = is_kept ? reader->borrowed_window : &reader->own_window;
    return file_window_open(reader->window, split, source->bucket, container, error) &&
           enter_partition(reader, error);
}

/* A checksum comes after its bytes, so damage tends to show first as a record that makes no sense.
 */
static bool rule_out_damage(FileWindow *window, const Decoded *decoded, Error *error) {
    if (window->content.decompressor == NULL || window->is_verified ||
        decoded->bad.count + decoded->ignored_count == 0) {
        return true;
    }
    window->is_verified = true;
    return file_content_verify(window->content.file.place, error);
}

static bool file_read(void *untyped_reader, Split *split, const ReadRequest *request,
                      ReadResult *result, Error *error) {
    FileReader *reader = untyped_reader;
    TRY(turn_to(reader, split, error));
    if (split->position >= split->end) {
        split->is_finished = true;
        return true;
    }
    const int64_t position_before = split->position;
    TRY(is_within_line(reader, split) ? skip_within_line(reader->window, split, error)
                                      : read_records(reader, split, request, result, error));
    TRY(rule_out_damage(reader->window, &result->decoded, error));
    result->byte_count = (size_t)(split->position - position_before);
    if (split->is_finished && split->position == reader->window->content.length &&
        !file_is_bounded(reader->access->table)) {
        finished_files_add(reader->source->finished, reader->window->path,
                           reader->window->content.file.size);
    }
    return true;
}

static bool count_lines(FileContent *content, int64_t end, int64_t *count, Error *error) {
    Buffer bytes = {0};
    bool succeeded = true;
    for (int64_t offset = 0; succeeded && offset < end; offset += (int64_t)USUAL_MOST_BYTES) {
        bytes.length = 0;
        succeeded = file_content_read(content, offset,
                                      MIN(USUAL_MOST_BYTES, (size_t)(end - offset)), &bytes, error);
        for (size_t at = 0; at < bytes.length; at++) {
            *count += bytes.data[at] == '\n';
        }
    }
    buffer_free(&bytes);
    return succeeded && end <= content->length;
}

static bool find_number(FileContent *content, int64_t offset, int64_t *number, Error *error) {
    Buffer head = {0};
    const bool is_found = file_content_read(content, offset - (int64_t)sizeof(RecordHead),
                                            sizeof(RecordHead), &head, error) &&
                          head.length == sizeof(RecordHead);
    *number = is_found ? (int64_t)load_u64(head.data + offsetof(RecordHead, number)) : 0;
    buffer_free(&head);
    return is_found;
}

/* Says nothing if the file cannot be read any more; the message still has the byte offset. */
static void file_locate(void *untyped_source, const Split *split, int64_t offset, Buffer *text) {
    const FileSource *source = untyped_source;
    if (source->config->format.format == &thrift_format) {
        return; /* Its files have no lines, and its records no numbers. */
    }
    Arena arena = {0};
    const FilePlace place = {arena_string(&arena, file_split_path(split)), source->bucket};
    Error ignored = {0};
    FileContent content;
    const ContainerType *container = source->config->format.format->container;
    int64_t number = 1;
    if (file_content_open(&content, place, container, 0, &ignored) &&
        (container == NULL ? count_lines : find_number)(&content, offset, &number, &ignored)) {
        buffer_printf(text, "%s %" PRId64, container == NULL ? "line" : "record", number);
    }
    file_content_close(&content);
    arena_free(&arena);
}

static void file_close_split(void *untyped_source, Split *split) {
    const FileSource *source = untyped_source;
    kept_windows_forget(source->kept, split);
}

static void file_close_reader(void *untyped_reader) {
    FileReader *reader = untyped_reader;
    reader->format.format->decoder->close(reader->decoder);
    file_window_free(&reader->own_window);
    kept_windows_give_back(reader->source->kept, reader->borrowed_window);
    arena_free(&reader->arena);
    arena_free(&reader->partition_arena);
    free(reader);
}

static void file_close_source(void *untyped_source) {
    FileSource *source = untyped_source;
    finished_files_destroy(source->finished);
    kept_windows_destroy(source->kept);
    s3_client_destroy(source->bucket);
    free(source);
}

const SourceType file_source_type = {
    .is_bounded = file_is_bounded,
    .discovery_interval_ms = file_discovery_interval_ms,
    .position_unit = "byte",
    .open = file_open_source,
    .discover = file_discover,
    .open_reader = file_open_reader,
    .read = file_read,
    .locate = file_locate,
    .close_split = file_close_split,
    .close_reader = file_close_reader,
    .close = file_close_source,
};
