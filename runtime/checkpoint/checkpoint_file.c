#include "runtime/checkpoint/checkpoint_file.h"

#include "runtime/base/file_stream.h"
#include "runtime/base/mapped_file.h"
#include "runtime/base/wire.h"

#include <inttypes.h>

#define MAGIC SLICE("WEIRCKPT")
#define FORMAT_VERSION 2

enum {
    FLAG_FINISHED = 1,
    FLAG_BLANK = 2,
    FLAG_HAS_MARKER = 4,
    FLAG_HUGE = 8
};

static void put_head(const Checkpoint *checkpoint, Buffer *head) {
    wire_put_varint(head, FORMAT_VERSION);
    wire_put_u64(head, checkpoint->id);
    wire_put_u64(head, checkpoint->nonce);
    wire_put_u64(head, checkpoint->instance);
    wire_put_u64(head, checkpoint->origin);
    wire_put_u64(head, checkpoint->fingerprint);
    wire_put_signed(head, checkpoint->cut_at_ms);
    wire_put_varint(head, (checkpoint->is_finished ? FLAG_FINISHED : 0) |
                              (checkpoint->is_blank ? FLAG_BLANK : 0) |
                              (checkpoint->has_marker ? FLAG_HAS_MARKER : 0) |
                              (checkpoint->is_huge ? FLAG_HUGE : 0));
    wire_put_slice(head, checkpoint->manifest);
    wire_put_varint(head, checkpoint->outbox.count);
    for (size_t i = 0; i < checkpoint->outbox.count; i++) {
        wire_put_u64(head, checkpoint->outbox.items[i].sink);
        wire_put_slice(head, checkpoint->outbox.items[i].bytes);
    }
}

static bool write_word(FileStream *file, uint64_t word, Error *error) {
    return file_stream_write(file, (Slice){(const char *)&word, sizeof(word)}, error);
}

static bool write_frames(const Checkpoint *checkpoint, Slice head, FileStream *file, Error *error) {
    TRY(file_stream_write(file, MAGIC, error));
    for (size_t i = 0; i <= checkpoint->changes.count; i++) {
        const Slice frame = i == 0 ? head : checkpoint->changes.items[i - 1];
        TRY(write_word(file, frame.length, error) && file_stream_write(file, frame, error));
    }
    return write_word(file, file_stream_checksum(file), error);
}

bool checkpoint_write(const Checkpoint *checkpoint, const char *path, size_t *size, Error *error) {
    Buffer head = {0};
    put_head(checkpoint, &head);
    *size = MAGIC.length + sizeof(uint64_t) + head.length + sizeof(uint64_t);
    for (size_t i = 0; i < checkpoint->changes.count; i++) {
        *size += sizeof(uint64_t) + checkpoint->changes.items[i].length;
    }
    FileStream *file = NULL;
    const bool succeeded = file_stream_create(path, *size, &file, error) &&
                           write_frames(checkpoint, buffer_slice(&head), file, error);
    file_stream_close(file);
    buffer_free(&head);
    return succeeded;
}

static void get_body(WireReader *reader, Checkpoint *checkpoint) {
    checkpoint->id = wire_get_u64(reader);
    checkpoint->nonce = wire_get_u64(reader);
    checkpoint->instance = wire_get_u64(reader);
    checkpoint->origin = wire_get_u64(reader);
    checkpoint->fingerprint = wire_get_u64(reader);
    checkpoint->cut_at_ms = wire_get_signed(reader);
    const uint64_t flags = wire_get_varint(reader);
    checkpoint->is_finished = flags & FLAG_FINISHED;
    checkpoint->is_blank = flags & FLAG_BLANK;
    checkpoint->has_marker = flags & FLAG_HAS_MARKER;
    checkpoint->is_huge = flags & FLAG_HUGE;
    checkpoint->manifest = wire_get_slice(reader);
    for (uint64_t left = wire_get_varint(reader); left > 0 && !reader->failed; left--) {
        const uint64_t sink = wire_get_u64(reader);
        LIST_PUSH(&checkpoint->outbox, (OutboxEntry){sink, wire_get_slice(reader)});
    }
}

typedef struct FrameReader {
    FileStream *file;
    const char *path;
    Checkpoint *checkpoint;
    uint64_t version;
    WireReader head;
} FrameReader;

static bool report_damage(const FrameReader *reader, Error *error) {
    return error_set(error, ERROR_STATE, "the checkpoint %s is damaged or cut short", reader->path);
}

static bool read_word(const FrameReader *reader, uint64_t *word, Error *error) {
    TRY(file_stream_left(reader->file) >= sizeof(*word) || report_damage(reader, error));
    return file_stream_read(reader->file, word, sizeof(*word), error);
}

static bool read_frame(const FrameReader *reader, Slice *frame, Error *error) {
    uint64_t length = 0;
    TRY(read_word(reader, &length, error));
    TRY(length <= file_stream_left(reader->file) || report_damage(reader, error));
    const Slice mapping = reader->checkpoint->mapping;
    if (mapping.length > 0) {
        *frame = (Slice){mapping.data + mapping.length - file_stream_left(reader->file), length};
        return file_stream_read(reader->file, NULL, length, error);
    }
    char *bytes = arena_bytes(&reader->checkpoint->arena, length);
    *frame = (Slice){bytes, length};
    return file_stream_read(reader->file, bytes, length, error);
}

/* It may yet turn out to be damaged, so nothing is reported of what it holds. */
static bool read_head(FrameReader *reader, Error *error) {
    TRY(read_frame(reader, &reader->head.rest, error));
    reader->version = wire_get_varint(&reader->head);
    if (reader->version == FORMAT_VERSION) {
        get_body(&reader->head, reader->checkpoint);
    }
    if (reader->checkpoint->is_huge) {
        reader->checkpoint->mapping = file_stream_map(reader->file);
    }
    return true;
}

static bool read_frames(FrameReader *reader, Error *error) {
    Checkpoint *checkpoint = reader->checkpoint;
    checkpoint->size = file_stream_left(reader->file);
    uint64_t word = 0;
    TRY(read_word(reader, &word, error));
    TRY(word == load_u64(MAGIC.data) || report_damage(reader, error));
    TRY(read_head(reader, error));
    while (file_stream_left(reader->file) > sizeof(uint64_t)) {
        Slice changes = {0};
        TRY(read_frame(reader, &changes, error));
        LIST_PUSH(&checkpoint->changes, changes);
    }
    const uint64_t checksum = file_stream_checksum(reader->file);
    TRY(read_word(reader, &word, error));
    return word == checksum || report_damage(reader, error);
}

bool checkpoint_read(const char *path, Checkpoint *checkpoint, Error *error) {
    *checkpoint = (Checkpoint){0};
    FrameReader reader = {.path = path, .checkpoint = checkpoint};
    const bool is_read = file_stream_open(path, &reader.file, error) && read_frames(&reader, error);
    file_stream_close(reader.file);
    if (!is_read) {
        checkpoint_free(checkpoint);
        return false;
    }
    if (reader.version != FORMAT_VERSION) {
        return error_set(error, ERROR_IO, "%s has format %" PRIu64 ", which needs %s weir", path,
                         reader.version, reader.version > FORMAT_VERSION ? "a newer" : "an older");
    }
    return !reader.head.failed ||
           error_set(error, ERROR_STATE, "the checkpoint %s is malformed", path);
}

void checkpoint_free(Checkpoint *checkpoint) {
    free(checkpoint->outbox.items);
    free(checkpoint->changes.items);
    arena_free(&checkpoint->arena);
    mapped_file_close(checkpoint->mapping);
    *checkpoint = (Checkpoint){0};
}
