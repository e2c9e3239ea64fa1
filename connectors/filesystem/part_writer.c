#include "connectors/filesystem/part_writer.h"

#include "connectors/filesystem/file_content.h"
#include "runtime/base/clock.h"
#include "runtime/base/hash.h"

#include <inttypes.h>

/* Fewer bytes are gathered, so that rows that take turns between folders cost few system calls. */
#define DIRECT_WRITE_BYTES (32 * KIB)
/* Smaller members compress worse, and larger ones leave the core's cache. */
#define MEMBER_BYTES (256 * KIB)

struct OpenPart {
    void *stored; /* The output's. NULL until it has rows. */
    Partition *partition;
    bool is_listed; /* In `buffered`. */
    bool has_grown; /* Since the last cut. */
    Buffer unwritten;
    size_t unwritten_count; /* Of records. */
    int64_t written_bytes;
    size_t held_bytes;
    int64_t opened_at_ms;
    int64_t written_at_ms;
};

PartWriter part_writer_new(PartWriterSetup setup) {
    const Compression compression = setup.config->compression;
    const FormatChoice format = setup.config->format;
    const ContainerType *container = format.format->container;
    return (PartWriter){
        .setup = setup,
        .container = container,
        .packer = container == NULL
                      ? NULL
                      : container->open_packer(format.config, setup.config->stored_row),
        .output = setup.output_type->open(setup.store),
        .compressor = compression == COMPRESSION_NONE ? NULL : compressor_create(compression),
        .started_at_ms = clock_steady_ms(),
        .parts = hash_table_new(sizeof(OpenPart))};
}

OpenPart *part_writer_folder(PartWriter *writer, Slice folder) {
    const uint64_t hash = hash_bytes(folder);
    void *part = NULL;
    hash_table_upsert(&writer->parts, &(KeyBatch){1, &folder, &hash}, &part);
    return part;
}

static bool has_members(const PartWriter *writer) {
    return writer->compressor != NULL || writer->container != NULL;
}

int64_t part_writer_room(const PartWriter *writer, const OpenPart *part) {
    const size_t pending_bytes = has_members(writer) ? 0 : part->unwritten.length;
    return writer->setup.config->roll_bytes - part->written_bytes - (int64_t)pending_bytes;
}

static void note_held(PartWriter *writer, OpenPart *part) {
    const PartOutputType *type = writer->setup.output_type;
    writer->held_bytes -= part->held_bytes;
    part->held_bytes = part->unwritten.capacity;
    if (part->stored != NULL && type->held_bytes != NULL) {
        part->held_bytes += type->held_bytes(part->stored);
    }
    writer->held_bytes += part->held_bytes;
}

/* What the part's unwritten records are in its file. */
static Slice pack_unwritten(PartWriter *writer, const OpenPart *part) {
    const Slice records = buffer_slice(&part->unwritten);
    if (!has_members(writer) || part->unwritten_count == 0) {
        return records;
    }
    Buffer *member = &writer->member;
    member->length = 0;
    if (writer->container == NULL) {
        compressor_add_member(writer->compressor, records, member);
        return buffer_slice(member);
    }
    if (part->written_bytes == 0) {
        writer->container->write_start(writer->packer, member);
    }
    writer->container->write_block(writer->packer, records, part->unwritten_count, member);
    return buffer_slice(member);
}

static bool write_records(PartWriter *writer, OpenPart *part, Slice bytes, Error *error) {
    if (bytes.length == 0) {
        return true;
    }
    Meter *meter = writer->setup.meter;
    part->has_grown = true;
    part->written_at_ms = clock_steady_ms();
    part->written_bytes += (int64_t)bytes.length;
    if (part->partition != NULL) {
        part->partition->bytes += (int64_t)bytes.length;
    }
    meter->written_bytes += bytes.length;
    stopwatch_start(&meter->blocked);
    const bool succeeded =
        writer->setup.output_type->write(writer->output, part->stored, bytes, error);
    stopwatch_stop(&meter->blocked);
    return succeeded;
}

static bool flush_part(PartWriter *writer, OpenPart *part, Error *error) {
    const bool succeeded = write_records(writer, part, pack_unwritten(writer, part), error);
    buffer_free(&part->unwritten);
    part->unwritten_count = 0;
    note_held(writer, part);
    return succeeded;
}

static bool flush_all(PartWriter *writer, Error *error) {
    for (size_t i = 0; i < writer->buffered.count; i++) {
        writer->buffered.items[i]->is_listed = false;
        TRY(flush_part(writer, writer->buffered.items[i], error));
    }
    writer->buffered.count = 0;
    return true;
}

static bool release_part(PartWriter *writer, OpenPart *part, Error *error) {
    const bool succeeded = part->stored == NULL ||
                           writer->setup.output_type->end_part(writer->output, part->stored, error);
    buffer_free(&part->unwritten);
    writer->held_bytes -= part->held_bytes;
    *part = (OpenPart){.is_listed = part->is_listed};
    return succeeded;
}

/* It has been flushed. */
static bool list_part(PartWriter *writer, OpenPart *part, PartState state, Buffer *outbox,
                      Error *error) {
    part->has_grown = false;
    stopwatch_start(&writer->setup.meter->blocked);
    const bool succeeded =
        writer->setup.output_type->list(writer->output, part->stored, state, outbox, error);
    stopwatch_stop(&writer->setup.meter->blocked);
    return succeeded;
}

static bool complete_part(PartWriter *writer, OpenPart *part, Error *error) {
    return flush_part(writer, part, error) &&
           list_part(writer, part, PART_COMPLETE, &writer->completed, error) &&
           release_part(writer, part, error);
}

static bool begin_part(PartWriter *writer, OpenPart *part, Error *error) {
    const PartWriterSetup *setup = &writer->setup;
    const Slice folder = hash_table_key(&writer->parts, part);
    TRY(setup->ledger == NULL || ledger_note(setup->ledger, folder, &part->partition, error));
    part->stored = setup->output_type->begin_part(
        writer->output,
        memory_printf("%.*s%s%" PRIu64 "%s", (int)folder.length, folder.data, setup->name_prefix,
                      writer->part_count++, file_extension(setup->config->compression)));
    part->opened_at_ms = clock_steady_ms();
    part->written_at_ms = part->opened_at_ms;
    return true;
}

static bool is_full(const PartWriter *writer, const OpenPart *part) {
    const PartOutputType *type = writer->setup.output_type;
    return part_writer_room(writer, part) < 0 ||
           (type->is_full != NULL && type->is_full(part->stored));
}

/* Leaves at most half of the limit, by completing the parts that hold the most. */
static bool free_memory(PartWriter *writer, Error *error) {
    TRY(flush_all(writer, error));
    const size_t share_bytes = writer->setup.most_held_bytes / 2 / writer->parts.records.count;
    for (size_t i = 0; i < writer->parts.records.count; i++) {
        OpenPart *part = writer->parts.records.items[i];
        TRY(part->held_bytes <= share_bytes ||
            writer->held_bytes <= writer->setup.most_held_bytes / 2 ||
            complete_part(writer, part, error));
    }
    return true;
}

static bool take_records(PartWriter *writer, OpenPart *part, Slice records, size_t record_count,
                         Error *error) {
    if (!has_members(writer) && part->unwritten.length + records.length >= DIRECT_WRITE_BYTES) {
        return flush_part(writer, part, error) && write_records(writer, part, records, error);
    }
    buffer_append_slice(&part->unwritten, records);
    part->unwritten_count += record_count;
    if (!part->is_listed) {
        part->is_listed = true;
        LIST_PUSH(&writer->buffered, part);
    }
    return part->unwritten.length < MEMBER_BYTES || flush_part(writer, part, error);
}

bool part_writer_append(PartWriter *writer, OpenPart *part, Slice records, size_t record_count,
                        Error *error) {
    TRY(part->stored != NULL || begin_part(writer, part, error));
    TRY(take_records(writer, part, records, record_count, error));
    note_held(writer, part);
    TRY(!is_full(writer, part) || complete_part(writer, part, error));
    return writer->held_bytes <= writer->setup.most_held_bytes || free_memory(writer, error);
}

bool part_writer_end_step(PartWriter *writer, Error *error) {
    return has_members(writer) || flush_all(writer, error);
}

/* The first check at which the part is too old, or has been quiet for too long. */
static int64_t roll_due_ms(const PartWriter *writer, const OpenPart *part) {
    const FileConfig *config = writer->setup.config;
    if (part->stored == NULL) {
        return TIME_NEVER;
    }
    const int64_t due_ms = MIN(clock_after(part->opened_at_ms, config->roll_age_ms),
                               clock_after(part->written_at_ms, config->roll_inactivity_ms));
    return clock_after(
        due_ms, floor_modulo(writer->started_at_ms - due_ms, config->roll_check_interval_ms));
}

int64_t part_writer_next_cut_ms(const PartWriter *writer) {
    if (writer->completed.length > 0 || writer->buffered.count > 0) {
        return 0;
    }
    Ledger *ledger = writer->setup.ledger;
    int64_t due_ms = ledger == NULL ? TIME_NEVER : ledger_next_due_ms(ledger);
    for (size_t i = 0; i < writer->parts.records.count; i++) {
        due_ms = MIN(due_ms, roll_due_ms(writer, writer->parts.records.items[i]));
    }
    return due_ms;
}

static bool must_roll(const PartWriter *writer, const OpenPart *part, int64_t now_ms) {
    return now_ms >= roll_due_ms(writer, part) || is_full(writer, part) ||
           (part->partition != NULL && ledger_is_due(writer->setup.ledger, part->partition));
}

bool part_writer_cut(PartWriter *writer, bool is_last, Buffer *outbox, Error *error) {
    TRY(flush_all(writer, error));
    const int64_t now_ms = clock_steady_ms();
    for (size_t i = writer->parts.records.count; i-- > 0;) {
        OpenPart *part = writer->parts.records.items[i];
        if (part->stored != NULL && (is_last || must_roll(writer, part, now_ms))) {
            TRY(complete_part(writer, part, error));
        }
        if (part->stored == NULL) {
            hash_table_remove(&writer->parts, part);
            continue;
        }
        /* Only the last outbox is kept, so each one names the open parts. */
        TRY(list_part(writer, part, part->has_grown ? PART_GROWN : PART_UNCHANGED, outbox, error));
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
    writer->setup.output_type->close(writer->output);
    compressor_destroy(writer->compressor);
    if (writer->container != NULL) {
        writer->container->close_packer(writer->packer);
    }
    hash_table_free(&writer->parts);
    free(writer->buffered.items);
    free(writer->setup.name_prefix);
    buffer_free(&writer->member);
    buffer_free(&writer->completed);
}
