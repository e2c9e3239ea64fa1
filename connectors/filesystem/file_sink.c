/* Encodes rows, and hands each to the part file of its folder. */
#include "connectors/filesystem/file_publisher.h"
#include "connectors/filesystem/part_writer.h"
#include "connectors/filesystem/partition_folders.h"
#include "runtime/io/encoded_rows.h"

#include <inttypes.h>
#include <limits.h>

/* What waits to be compressed or uploaded may take one part in so many of the memory limit. */
#define HELD_SHARE 8
#define LEAST_HELD_BYTES (12 * MIB)
/* A key in S3 has at most 1,024 bytes, some of which are for the stage and the part's name. */
#define MOST_S3_FOLDER_BYTES 900

typedef struct FileWriter {
    const Table *table;
    const FileConfig *config;
    void *encoder;
    Buffer encoded;
    EncodedRows rows; /* Of the batch. */
    Buffer folder;
    Arena batch_arena;
    Refusals refusals;
    PartWriter parts;
} FileWriter;

static const char *file_guarantee(const Table *table) {
    return "exactly-once";
}

static bool file_needs_watermark(const Table *table) {
    const FileConfig *config = table->config;
    return config->commit.writes_success_file && config->commit.trigger == TRIGGER_PARTITION_TIME;
}

static const char *file_overwritten_location(Arena *arena, const TableAccess *access) {
    Buffer folder = {0};
    partition_folder_write_named(access->table, access->overwrite, &folder);
    const char *location =
        arena_printf(arena, "%s/%s", access->table->connector->location(arena, access->table),
                     buffer_string(&folder));
    buffer_free(&folder);
    return location;
}

static PartWriter new_part_writer(FileSink *sink, size_t worker_index) {
    const Settings *settings = sink->context->settings;
    const size_t share_bytes =
        (size_t)(settings->memory_limit_bytes / HELD_SHARE / settings->worker_count);
    char *prefix = part_name_prefix(&sink->target);
    char *own_prefix = memory_printf("%s%016" PRIx64 "-%zu-", prefix, sink->run_id, worker_index);
    free(prefix);
    return part_writer_new((PartWriterSetup){
        .config = sink->config,
        .output_type = sink->config->bucket == NULL ? &local_output_type : &s3_output_type,
        .store = sink->store,
        .ledger = sink->keeps_ledger ? &sink->ledger : NULL,
        .name_prefix = own_prefix,
        .meter = &sink->context->meters[worker_index],
        .most_held_bytes = MAX(share_bytes, LEAST_HELD_BYTES)});
}

static void *file_open_writer(void *untyped_sink, size_t worker_index) {
    FileSink *sink = untyped_sink;
    const FormatChoice format = sink->config->format;
    FileWriter *writer = MEMORY_NEW(FileWriter, 1);
    *writer = (FileWriter){
        .table = sink->context->access->table,
        .config = sink->config,
        .encoder = format.format->encoder->open(format.format, format.config,
                                                sink->config->stored_row, "\n"),
        .parts = new_part_writer(sink, worker_index),
    };
    return writer;
}

static Batch stored_columns(FileWriter *writer, const Batch *batch) {
    const Type *row = writer->table->row;
    Vector *columns = ARENA_ARRAY(&writer->batch_arena, Vector, row->field_count);
    size_t count = 0;
    for (size_t i = 0; i < row->field_count; i++) {
        size_t key = 0;
        if (!partitions_find_key(writer->table, row->fields[i].name, &key)) {
            columns[count++] = batch->columns[i];
        }
    }
    return batch_with_columns(batch, columns, count);
}

static bool is_too_long(const FileConfig *config, const char *folder) {
    for (const char *at = folder; *at != '\0'; at = strchr(at, '/') + 1) {
        if (strcspn(at, "/") > NAME_MAX) {
            return true;
        }
    }
    return config->bucket != NULL && strlen(config->path) + strlen(folder) > MOST_S3_FOLDER_BYTES;
}

/* NULL if the row has been refused. */
static OpenPart *part_of_row(FileWriter *writer, const Batch *batch, size_t row) {
    const char *misfit = encoded_misfit(&writer->rows, row);
    if (misfit != NULL) {
        ARENA_PUSH(&writer->batch_arena, &writer->refusals, (Refusal){row, misfit});
        return NULL;
    }
    writer->folder.length = 0;
    partition_folder_write(writer->table, batch->columns, row, &writer->folder);
    const char *folder = buffer_string(&writer->folder);
    if (writer->folder.length > NAME_MAX && is_too_long(writer->config, folder)) {
        ARENA_PUSH(&writer->batch_arena, &writer->refusals,
                   (Refusal){row, "its partition values are too long for the name of a folder"});
        return NULL;
    }
    return part_writer_folder(&writer->parts, buffer_slice(&writer->folder));
}

static bool changes_partition(const Table *table, const Batch *batch, size_t row) {
    for (size_t key = 0; key < table->partition_key_count; key++) {
        const Vector *column = &batch->columns[table->partition_keys[key]];
        const bool are_strings = column->nulls == NULL && type_is_text(column->type);
        if (are_strings ? !slice_equal(column->strings[row], column->strings[row + 1])
                        : vector_compare(column, row, column, row + 1) != 0) {
            return true;
        }
    }
    return false;
}

static bool file_write_batch(void *untyped_writer, const Batch *batch, uint64_t checkpoint,
                             Error *error) {
    FileWriter *writer = untyped_writer;
    arena_reset(&writer->batch_arena);
    writer->refusals = (Refusals){0};
    const Batch stored = stored_columns(writer, batch);
    writer->encoded.length = 0;
    TRY(encode_rows(writer->config->format.format, writer->encoder, &writer->batch_arena, &stored,
                    &writer->encoded, &writer->rows, error));
    const size_t *ends = writer->rows.ends;
    /* A run of rows goes to its part at once. */
    size_t start = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        OpenPart *part = part_of_row(writer, batch, row);
        if (part == NULL) {
            start = ends[row];
            continue;
        }
        const size_t first_row = row;
        const int64_t room = part_writer_room(&writer->parts, part);
        while (row + 1 < batch->row_count && (int64_t)(ends[row] - start) <= room &&
               encoded_misfit(&writer->rows, row + 1) == NULL &&
               !changes_partition(writer->table, batch, row)) {
            row++;
        }
        const Slice records = {writer->encoded.data + start, ends[row] - start};
        TRY(part_writer_append(&writer->parts, part, records, row + 1 - first_row, error));
        start = ends[row];
    }
    return true;
}

static const Refusals *file_refusals(void *untyped_writer) {
    const FileWriter *writer = untyped_writer;
    return &writer->refusals;
}

static void file_advance(void *untyped_writer, int64_t watermark, int64_t now_ms) {
    const FileWriter *writer = untyped_writer;
    Ledger *ledger = writer->parts.setup.ledger;
    if (ledger != NULL) {
        ledger->progress = commit_rule_progress(&ledger->rule, watermark, now_ms);
    }
}

static bool file_end_step(void *untyped_writer, Error *error) {
    FileWriter *writer = untyped_writer;
    return part_writer_end_step(&writer->parts, error);
}

static int64_t file_next_cut_ms(void *untyped_writer) {
    const FileWriter *writer = untyped_writer;
    return part_writer_next_cut_ms(&writer->parts);
}

static bool file_cut(void *untyped_writer, bool is_last, Buffer *outbox, Error *error) {
    FileWriter *writer = untyped_writer;
    return part_writer_cut(&writer->parts, is_last, outbox, error);
}

static void file_close_writer(void *untyped_writer) {
    FileWriter *writer = untyped_writer;
    part_writer_free(&writer->parts);
    writer->config->format.format->encoder->close(writer->encoder);
    buffer_free(&writer->encoded);
    buffer_free(&writer->folder);
    arena_free(&writer->batch_arena);
    free(writer);
}

const SinkType file_sink_type = {
    .guarantee = file_guarantee,
    .needs_watermark = file_needs_watermark,
    .overwritten_location = file_overwritten_location,
    .open = file_sink_open,
    .take_up = file_sink_take_up,
    .recover = file_sink_recover,
    .open_writer = file_open_writer,
    .write = file_write_batch,
    .refusals = file_refusals,
    .advance = file_advance,
    .end_step = file_end_step,
    .next_cut_ms = file_next_cut_ms,
    .cut = file_cut,
    .seal = file_sink_seal,
    .prepare = file_sink_prepare,
    .publish = file_sink_publish,
    .finish = file_sink_finish,
    .close_writer = file_close_writer,
    .close = file_sink_close,
};
