#include "connectors/filesystem/part_writer.h"

#include "connectors/filesystem/part_files.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/hash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

/* Fewer bytes are gathered, so that rows that take turns between folders cost few system calls. */
#define DIRECT_WRITE_BYTES (32 * KIB)

struct OpenPart {
    char *name; /* With its folder. NULL while there is no file. */
    char *hidden_path;
    int descriptor;
    bool has_descriptor;
    bool is_listed; /* In `buffered`. */
    bool has_grown; /* Since the last cut. */
    Buffer unwritten;
    int64_t length;       /* With what is unwritten. */
    XXH3_state_t *hasher; /* Of what is written. It comes and goes with the name. */
    int64_t opened_at_ms;
    int64_t written_at_ms;
};

PartWriter part_writer_new(const FileConfig *config, char *name_prefix, Meter *meter) {
    return (PartWriter){.config = config,
                        .name_prefix = name_prefix,
                        .meter = meter,
                        .started_at_ms = clock_steady_ms(),
                        .parts = hash_table_new(sizeof(OpenPart))};
}

OpenPart *part_writer_folder(PartWriter *writer, Slice folder) {
    const uint64_t hash = hash_bytes(folder);
    void *part = NULL;
    hash_table_upsert(&writer->parts, &(KeyBatch){1, &folder, &hash}, &part);
    return part;
}

int64_t part_writer_room(const PartWriter *writer, const OpenPart *part) {
    return writer->config->roll_bytes - part->length;
}

static void unlist_descriptor(PartWriter *writer, const OpenPart *part) {
    size_t kept = 0;
    for (size_t i = 0; i < writer->descriptor_count; i++) {
        if (writer->with_descriptor[i] != part) {
            writer->with_descriptor[kept++] = writer->with_descriptor[i];
        }
    }
    writer->descriptor_count = kept;
}

static bool close_descriptor(PartWriter *writer, OpenPart *part, Error *error) {
    if (!part->has_descriptor) {
        return true;
    }
    part->has_descriptor = false;
    unlist_descriptor(writer, part);
    /* A network file system may report a failed write only now. */
    return close(part->descriptor) == 0 || error_errno(error, "cannot write %s", part->hidden_path);
}

static bool create_file(PartWriter *writer, OpenPart *part, Error *error) {
    const Slice folder = hash_table_key(&writer->parts, part);
    char *path = memory_printf("%s/%.*s", writer->config->path, (int)folder.length, folder.data);
    const bool has_folder =
        folder.length == 0 ||
        (file_table_check_reach(writer->config, path, error) && folder_create(path, error));
    free(path);
    part->name = memory_printf("%.*s%s%" PRIu64, (int)folder.length, folder.data,
                               writer->name_prefix, writer->part_count++);
    part->hidden_path = part_hidden_path(writer->config->path, slice_of(part->name));
    part->opened_at_ms = clock_steady_ms();
    part->hasher = memory_checked(XXH3_createState());
    XXH3_64bits_reset(part->hasher);
    /* Appending leaves no hole if the file is cut short, so its length gives that away. */
    return has_folder && file_open(part->hidden_path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL,
                                   &part->descriptor, error);
}

static bool take_descriptor(PartWriter *writer, OpenPart *part, Error *error) {
    if (!part->has_descriptor) {
        TRY(writer->descriptor_count < MOST_OPEN_PARTS ||
            close_descriptor(writer, writer->with_descriptor[MOST_OPEN_PARTS - 1], error));
        TRY(part->name == NULL
                ? create_file(writer, part, error)
                : file_open(part->hidden_path, O_WRONLY | O_APPEND, &part->descriptor, error));
        /* Where locks do not work, recovery cannot take one either, and assumes a writer. */
        flock(part->descriptor, LOCK_EX);
        if (!file_exists(part->hidden_path)) {
            close(part->descriptor);
            return error_set(error, ERROR_FENCED, "another copy of the job has published %s",
                             part->name);
        }
        part->has_descriptor = true;
    }
    unlist_descriptor(writer, part);
    memmove(writer->with_descriptor + 1, writer->with_descriptor,
            writer->descriptor_count++ * sizeof(OpenPart *));
    writer->with_descriptor[0] = part;
    return true;
}

static bool write_bytes(PartWriter *writer, OpenPart *part, Slice bytes, Error *error) {
    if (bytes.length == 0) {
        return true;
    }
    TRY(take_descriptor(writer, part, error));
    part->has_grown = true;
    part->written_at_ms = clock_steady_ms();
    XXH3_64bits_update(part->hasher, bytes.data, bytes.length);
    writer->meter->written_bytes += bytes.length;
    stopwatch_start(&writer->meter->blocked);
    const bool succeeded = file_write(part->descriptor, part->hidden_path, bytes, error);
    stopwatch_stop(&writer->meter->blocked);
    return succeeded;
}

static bool flush_part(PartWriter *writer, OpenPart *part, Error *error) {
    const bool succeeded = write_bytes(writer, part, buffer_slice(&part->unwritten), error);
    buffer_free(&part->unwritten);
    return succeeded;
}

static bool release_part(PartWriter *writer, OpenPart *part, Error *error) {
    const bool succeeded = close_descriptor(writer, part, error);
    free(part->name);
    free(part->hidden_path);
    XXH3_freeState(part->hasher);
    buffer_free(&part->unwritten);
    *part = (OpenPart){.is_listed = part->is_listed};
    return succeeded;
}

/* It has been flushed. */
static PartEntry entry_of(const OpenPart *part, PartState state) {
    return (PartEntry){slice_of(part->name), part->length, XXH3_64bits_digest(part->hasher), state};
}

static bool complete_part(PartWriter *writer, OpenPart *part, Error *error) {
    TRY(flush_part(writer, part, error));
    part_outbox_add(&writer->completed, entry_of(part, PART_COMPLETE));
    return release_part(writer, part, error);
}

bool part_writer_append(PartWriter *writer, OpenPart *part, Slice records, Error *error) {
    part->length += (int64_t)records.length;
    if (part->unwritten.length + records.length >= DIRECT_WRITE_BYTES) {
        TRY(flush_part(writer, part, error) && write_bytes(writer, part, records, error));
    } else {
        buffer_append_slice(&part->unwritten, records);
        if (!part->is_listed) {
            part->is_listed = true;
            LIST_PUSH(&writer->buffered, part);
        }
    }
    return part_writer_room(writer, part) >= 0 || complete_part(writer, part, error);
}

bool part_writer_flush(PartWriter *writer, Error *error) {
    for (size_t i = 0; i < writer->buffered.count; i++) {
        writer->buffered.items[i]->is_listed = false;
        TRY(flush_part(writer, writer->buffered.items[i], error));
    }
    writer->buffered.count = 0;
    return true;
}

/* The first check at which the part is too old, or has been quiet for too long. */
static int64_t roll_due_ms(const PartWriter *writer, const OpenPart *part) {
    const FileConfig *config = writer->config;
    if (part->name == NULL) {
        return TIME_NEVER;
    }
    const int64_t due_ms = MIN(clock_after(part->opened_at_ms, config->roll_age_ms),
                               clock_after(part->written_at_ms, config->roll_inactivity_ms));
    return clock_after(
        due_ms, floor_modulo(writer->started_at_ms - due_ms, config->roll_check_interval_ms));
}

int64_t part_writer_next_cut_ms(const PartWriter *writer) {
    int64_t due_ms = writer->completed.length > 0 ? 0 : TIME_NEVER;
    for (size_t i = 0; i < writer->parts.records.count; i++) {
        due_ms = MIN(due_ms, roll_due_ms(writer, writer->parts.records.items[i]));
    }
    return due_ms;
}

bool part_writer_cut(PartWriter *writer, bool is_last, Buffer *outbox, Error *error) {
    const int64_t now_ms = clock_steady_ms();
    for (size_t i = writer->parts.records.count; i-- > 0;) {
        OpenPart *part = writer->parts.records.items[i];
        if (part->name != NULL && (is_last || now_ms >= roll_due_ms(writer, part))) {
            TRY(complete_part(writer, part, error));
        }
        if (part->name == NULL) {
            hash_table_remove(&writer->parts, part);
            continue;
        }
        /* Only the last outbox is kept, so each one names the open parts. */
        part_outbox_add(outbox, entry_of(part, part->has_grown ? PART_GROWN : PART_UNCHANGED));
        part->has_grown = false;
    }
    buffer_append_slice(outbox, buffer_slice(&writer->completed));
    writer->completed.length = 0;
    return true;
}

void part_writer_free(PartWriter *writer) {
    Error ignored;
    for (size_t i = 0; i < writer->parts.records.count; i++) {
        release_part(writer, writer->parts.records.items[i], &ignored);
    }
    hash_table_free(&writer->parts);
    free(writer->buffered.items);
    free(writer->name_prefix);
    buffer_free(&writer->completed);
}
