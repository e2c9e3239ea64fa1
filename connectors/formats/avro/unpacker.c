/* Reads a container file, and tells its records apart. */
#include "connectors/formats/avro/avro.h"
#include "connectors/formats/avro/binary.h"
#include "connectors/formats/avro/block_codec.h"
#include "connectors/formats/avro/container.h"

#include <inttypes.h>

/* Of the header, and of a block before and after it is unpacked. */
#define MOST_PIECE_BYTES (2 * RECORD_MOST_BYTES)

typedef struct Unpacker {
    Buffer stored; /* From `stored_at` on, the file's bytes that have yet to be looked at. */
    size_t stored_at;

    const AvroSchema *schema; /* NULL until the header has been read. */
    const char *schema_text;
    AvroCodec codec;
    Slice marker;
    Arena arena;

    Buffer block;
    size_t block_at;
    size_t records_left; /* In the block. */
    uint64_t record_count;
    /* What the output has had no room for. */
    RecordHead head;
    Slice unsent_head;
    Slice unsent_record;
} Unpacker;

void *avro_open_unpacker(void) {
    return MEMORY_NEW(Unpacker, 1);
}

void avro_close_unpacker(void *untyped_unpacker) {
    Unpacker *unpacker = untyped_unpacker;
    buffer_free(&unpacker->stored);
    buffer_free(&unpacker->block);
    arena_free(&unpacker->arena);
    free(unpacker);
}

size_t avro_unpacker_held_bytes(const void *untyped_unpacker) {
    const Unpacker *unpacker = untyped_unpacker;
    return unpacker->stored.capacity + unpacker->block.capacity + unpacker->arena.held_bytes;
}

void avro_turn_decoder(void *decoder, const void *unpacker) {
    avro_decoder_expect(decoder, ((const Unpacker *)unpacker)->schema_text);
}

static void pad(Buffer *bytes) {
    memset(buffer_reserve(bytes, RECORD_PADDING_BYTES), 0, RECORD_PADDING_BYTES);
}

static bool take_header(Unpacker *unpacker, Slice schema, Slice codec, Slice marker, Error *error) {
    Arena *arena = &unpacker->arena;
    unpacker->schema_text = arena_string(arena, schema);
    unpacker->marker = arena_slice(arena, marker);
    return avro_codec_find(codec, &unpacker->codec, error) &&
           (avro_schema_parse(arena, unpacker->schema_text, &(AvroDefinitions){0},
                              &unpacker->schema, error) ||
            error_context(error, "its schema is not valid"));
}

/* These two move *at on, or set it to NULL and leave the fault in `input`. */
static bool read_header(Unpacker *unpacker, AvroInput *input, const char **at, Error *error) {
    Slice magic = SLICE(CONTAINER_MAGIC);
    if (memcmp(*at, magic.data, MIN(magic.length, (size_t)(input->end - *at))) != 0) {
        error_set(error, ERROR_DATA, "it is not an Avro container file");
        return compression_of_bytes((Slice){*at, (size_t)(input->end - *at)}) == COMPRESSION_NONE
                   ? error_hint(error, "Leave it out with 'source.path.regex-pattern'.")
                   : error_hint(error, "It is compressed as a whole. Decompress it first.");
    }
    Slice schema = SLICE("");
    Slice codec = SLICE("null");
    size_t count = 0;
    *at = avro_read_fixed(input, *at, magic.length, &magic);
    while (*at != NULL && (*at = avro_read_block(input, *at, &count)) != NULL && count > 0) {
        for (size_t i = 0; *at != NULL && i < count; i++) {
            Slice key = SLICE("");
            Slice value = SLICE("");
            *at = avro_read_sized(input, *at, &key);
            *at = *at == NULL ? NULL : avro_read_sized(input, *at, &value);
            schema = slice_equal(key, SLICE(CONTAINER_SCHEMA_KEY)) ? value : schema;
            codec = slice_equal(key, SLICE(CONTAINER_CODEC_KEY)) ? value : codec;
        }
    }
    Slice marker;
    *at = *at == NULL ? NULL : avro_read_fixed(input, *at, CONTAINER_MARKER_BYTES, &marker);
    return *at == NULL || take_header(unpacker, schema, codec, marker, error);
}

static bool refuse_block(const Unpacker *unpacker, const char *reason, Error *error) {
    return error_set(error, ERROR_DATA, "it is damaged after record %" PRIu64 ": %s",
                     unpacker->record_count, reason);
}

static bool read_block(Unpacker *unpacker, AvroInput *input, const char **at, Error *error) {
    int64_t count = 0;
    Slice packed;
    Slice marker;
    *at = avro_read_long(input, *at, &count);
    *at = *at == NULL ? NULL : avro_read_sized(input, *at, &packed);
    *at = *at == NULL ? NULL : avro_read_fixed(input, *at, CONTAINER_MARKER_BYTES, &marker);
    if (*at == NULL) {
        return true;
    }
    TRY(slice_equal(marker, unpacker->marker) ||
        refuse_block(unpacker, "a block does not end in the file's marker", error));
    unpacker->block.length = 0;
    unpacker->block_at = 0;
    TRY(avro_codec_unpack(unpacker->codec, packed, MOST_PIECE_BYTES, &unpacker->block, error));
    pad(&unpacker->block);
    unpacker->records_left = (size_t)count;
    return (unpacker->records_left <= unpacker->block.length + AVRO_SPARE_ITEMS &&
            (count > 0 || unpacker->block.length == 0)) ||
           refuse_block(unpacker, "a block's count of records does not fit its size", error);
}

/* The header or a block, if all of it is there. */
static bool read_piece(Unpacker *unpacker, bool *is_read, Error *error) {
    pad(&unpacker->stored);
    const Slice ahead = slice_skip(buffer_slice(&unpacker->stored), unpacker->stored_at);
    AvroInput input = {ahead.data + ahead.length, MOST_PIECE_BYTES};
    const char *at = ahead.data;
    TRY(unpacker->schema == NULL ? read_header(unpacker, &input, &at, error)
                                 : read_block(unpacker, &input, &at, error));
    *is_read = at != NULL;
    if (*is_read) {
        unpacker->stored_at += (size_t)(at - ahead.data);
        return true;
    }
    TRY(input.fault == avro_cut_off || refuse_block(unpacker, input.fault, error));
    return ahead.length <= MOST_PIECE_BYTES ||
           error_set(error, ERROR_DATA, "it has a block of more than %zu MiB, the limit",
                     MOST_PIECE_BYTES / MIB);
}

static void take_input(Unpacker *unpacker, Slice *input) {
    Buffer *stored = &unpacker->stored;
    if (unpacker->stored_at > 0) {
        stored->length -= unpacker->stored_at;
        memmove(stored->data, stored->data + unpacker->stored_at, stored->length);
        unpacker->stored_at = 0;
    }
    buffer_append_slice(stored, *input);
    *input = slice_skip(*input, input->length);
}

/* Nothing but its schema says where a record ends. */
static bool find_record(Unpacker *unpacker, Error *error) {
    const Slice ahead = slice_skip(buffer_slice(&unpacker->block), unpacker->block_at);
    AvroInput input = {ahead.data + ahead.length, ahead.length + AVRO_SPARE_ITEMS};
    const char *end = avro_skip(&input, ahead.data, unpacker->schema);
    TRY(end != NULL || refuse_block(unpacker, input.fault, error));
    TRY(--unpacker->records_left > 0 || end == input.end ||
        refuse_block(unpacker, "a block has more bytes than its records", error));
    unpacker->head = (RecordHead){++unpacker->record_count, (uint64_t)(end - ahead.data)};
    unpacker->unsent_head = (Slice){(const char *)&unpacker->head, sizeof(RecordHead)};
    unpacker->unsent_record = (Slice){ahead.data, unpacker->head.length};
    unpacker->block_at += unpacker->head.length;
    return true;
}

static void send_some(Slice *unsent, size_t full_length, Buffer *output) {
    const size_t length = MIN(unsent->length, full_length - output->length);
    if (length > 0) {
        buffer_append_slice(output, (Slice){unsent->data, length});
        *unsent = slice_skip(*unsent, length);
    }
}

bool avro_unpack(void *untyped_unpacker, Slice *input, size_t most_bytes, Buffer *output,
                 Error *error) {
    Unpacker *unpacker = untyped_unpacker;
    const size_t full_length = output->length + most_bytes;
    while (true) {
        send_some(&unpacker->unsent_head, full_length, output);
        send_some(&unpacker->unsent_record, full_length, output);
        if (output->length == full_length) {
            return true;
        }
        bool has_gone_on = true;
        TRY(unpacker->records_left > 0 ? find_record(unpacker, error)
                                       : read_piece(unpacker, &has_gone_on, error));
        if (!has_gone_on && input->length == 0) {
            return true;
        }
        if (!has_gone_on) {
            take_input(unpacker, input);
        }
    }
}

bool avro_check_file_end(const void *untyped_unpacker, Error *error) {
    const Unpacker *unpacker = untyped_unpacker;
    return unpacker->stored_at == unpacker->stored.length ||
           error_set(error, ERROR_DATA, "it is cut short after record %" PRIu64,
                     unpacker->record_count);
}
