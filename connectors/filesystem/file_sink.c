/* Encodes rows, and hands each to the part file of its folder. */
#include "connectors/filesystem/part_files.h"
#include "connectors/filesystem/part_writer.h"
#include "connectors/filesystem/partition_folders.h"
#include "runtime/base/random.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct FileSink {
    const Table *table;
    const FileConfig *config;
    uint64_t instance_id;
    uint64_t run_id; /* Keeps names apart even if an older copy of the state is put back. */
    PartFiles files;
    Meter *meters;
} FileSink;

typedef struct FileWriter {
    const Table *table;
    const FileConfig *config;
    void *encoder;
    Buffer encoded;
    Buffer folder;
    Arena batch_arena;
    PartWriter parts;
} FileWriter;

static const char *file_guarantee(const Table *table) {
    return "exactly-once";
}

static bool file_open_sink(const SinkContext *context, void **result, Error *error) {
    const Table *table = context->access->table;
    const FileConfig *config = table->config;
    FileSink *sink = MEMORY_NEW(FileSink, 1);
    *sink = (FileSink){.config = config,
                       .table = table,
                       .run_id = random_u64(),
                       .meters = context->meters,
                       .files = part_files_new(config->path, table->partition_key_count)};
    *result = sink;
    return true;
}

static bool file_recover(void *untyped_sink, const SinkRecovery *recovery, Error *error) {
    FileSink *sink = untyped_sink;
    const char *folder = sink->config->path;
    sink->instance_id = recovery->instance_id;
    TRY(part_files_recover(&sink->files, recovery, error));
    /* The first row may be hours away. */
    return access(folder, W_OK) == 0 || error_errno(error, "cannot write part files to %s", folder);
}

static void *file_open_writer(void *untyped_sink, size_t worker_index) {
    const FileSink *sink = untyped_sink;
    const FormatChoice format = sink->config->format;
    FileWriter *writer = MEMORY_NEW(FileWriter, 1);
    char *prefix = part_name_prefix(sink->instance_id);
    *writer = (FileWriter){
        .table = sink->table,
        .config = sink->config,
        .encoder = format.format->encoder->open(format.format, format.config,
                                                sink->config->stored_row, "\n"),
        .parts = part_writer_new(
            sink->config,
            memory_printf("%s%016" PRIx64 "-%zu-", prefix, sink->run_id, worker_index),
            &sink->meters[worker_index]),
    };
    free(prefix);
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

static OpenPart *part_of_row(FileWriter *writer, const Batch *batch, size_t row) {
    writer->folder.length = 0;
    partition_folder_write(writer->table, batch->columns, row, &writer->folder);
    return part_writer_folder(&writer->parts, slice_of(buffer_string(&writer->folder)));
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
    size_t *ends = ARENA_ARRAY(&writer->batch_arena, size_t, batch->row_count);
    const Batch stored = stored_columns(writer, batch);
    writer->encoded.length = 0;
    TRY(writer->config->format.format->encoder->encode(writer->encoder, &stored, &writer->encoded,
                                                       ends, error));
    /* A run of rows goes to its part at once. */
    size_t start = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        OpenPart *part = part_of_row(writer, batch, row);
        const int64_t room = part_writer_room(&writer->parts, part);
        while (row + 1 < batch->row_count && (int64_t)(ends[row] - start) <= room &&
               !changes_partition(writer->table, batch, row)) {
            row++;
        }
        const Slice records = {writer->encoded.data + start, ends[row] - start};
        TRY(part_writer_append(&writer->parts, part, records, error));
        start = ends[row];
    }
    return true;
}

static bool file_end_step(void *untyped_writer, Error *error) {
    FileWriter *writer = untyped_writer;
    return part_writer_flush(&writer->parts, error);
}

static int64_t file_next_cut_ms(void *untyped_writer) {
    const FileWriter *writer = untyped_writer;
    return part_writer_next_cut_ms(&writer->parts);
}

static bool file_cut(void *untyped_writer, bool is_last, Buffer *outbox, Error *error) {
    FileWriter *writer = untyped_writer;
    return part_writer_cut(&writer->parts, is_last, outbox, error);
}

static bool file_prepare(void *untyped_sink, Slice outbox, Error *error) {
    FileSink *sink = untyped_sink;
    return part_files_prepare(&sink->files, outbox, error);
}

static bool file_publish(void *untyped_sink, Slice outbox, Error *error) {
    FileSink *sink = untyped_sink;
    return part_files_publish(&sink->files, outbox, error);
}

static bool file_finish(void *untyped_sink, Error *error) {
    FileSink *sink = untyped_sink;
    return part_files_remove_receipts(&sink->files, error);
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

static void file_close_sink(void *untyped_sink) {
    FileSink *sink = untyped_sink;
    part_files_free(&sink->files);
    free(sink);
}

const SinkType file_sink_type = {
    .guarantee = file_guarantee,
    .open = file_open_sink,
    .recover = file_recover,
    .open_writer = file_open_writer,
    .write = file_write_batch,
    .end_step = file_end_step,
    .next_cut_ms = file_next_cut_ms,
    .cut = file_cut,
    .prepare = file_prepare,
    .publish = file_publish,
    .finish = file_finish,
    .close_writer = file_close_writer,
    .close = file_close_sink,
};
