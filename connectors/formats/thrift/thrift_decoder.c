#include "connectors/formats/faults.h"
#include "connectors/formats/thrift/protocol.h"
#include "connectors/formats/thrift/record_reader.h"
#include "connectors/formats/thrift/thrift.h"

typedef struct ThriftDecoder {
    const ThriftConfig *config;
    Target rows;
    Arena arena;
} ThriftDecoder;

static void *thrift_decoder_open(const Format *format, const void *config, const Type *declared,
                                 const Type *wanted) {
    ThriftDecoder *decoder = MEMORY_NEW(ThriftDecoder, 1);
    decoder->config = config;
    target_open(&decoder->arena, decoder->config->record, wanted, &decoder->rows);
    return decoder;
}

/* Whether it is the start of a file's frame, with less than the length that it gives. */
static bool is_cut_frame(Slice record) {
    return record.length > 0 && record.data[0] == 0 &&
           THRIFT_FRAME_BYTES + (size_t)__builtin_bswap32(load_u32(record.data)) > record.length;
}

/* The reader's reason misleads if the bytes are not what the options say. */
static BadRecord explain(const ThriftConfig *config, RecordReader reader, Slice record) {
    const BadRecord plain = {.field = reader.path, .reason = reader.reason};
    const bool is_compact = config->protocol == THRIFT_PROTOCOL_COMPACT;
    if (record.length > 1 && is_cut_frame(record)) {
        return (BadRecord){.reason = "the Thrift record is cut off: it is shorter than the length "
                                     "that stands before it"};
    }
    if (record.length > 1 &&
        record_read(&reader, is_compact ? THRIFT_PROTOCOL_BINARY : THRIFT_PROTOCOL_COMPACT,
                    config->record, record, NULL, 0) &&
        !record_read(&reader, config->protocol, config->record, record, NULL, 0)) {
        const char *other = is_compact ? "binary" : "compact";
        return (BadRecord){.reason = arena_printf(reader.arena,
                                                  "the record is in Thrift's %s protocol: set "
                                                  "'thrift.protocol' = '%s'",
                                                  other, other)};
    }
    return plain;
}

static void thrift_decode(void *untyped_decoder, Arena *arena, const Slice *records,
                          size_t record_count, Decoded *decoded) {
    ThriftDecoder *decoder = untyped_decoder;
    const ThriftConfig *config = decoder->config;
    RecordReader reader = {.arena = arena, .scanner = byte_scanner_fastest()};
    Faults faults = {arena, record_count};
    target_begin(arena, &decoder->rows, record_count);
    for (size_t row = 0; row < record_count; row++) {
        if (UNLIKELY(!record_read(&reader, config->protocol, config->record, records[row],
                                  &decoder->rows, row))) {
            const BadRecord bad = explain(config, reader, records[row]);
            faults_add(&faults, row, bad.field, bad.reason);
        }
    }
    const Vector rows = target_finish(arena, &decoder->rows, record_count);
    *decoded = (Decoded){.batch = {record_count, rows.type->field_count, rows.children}};
    faults_report(&faults, decoded);
    if (config->ignores_parse_errors) {
        decoded->ignored_count = decoded->bad.count;
        decoded->bad.count = 0;
    }
}

static void thrift_decoder_close(void *untyped_decoder) {
    ThriftDecoder *decoder = untyped_decoder;
    arena_free(&decoder->arena);
    free(decoder);
}

const DecoderType thrift_decoder_type = {thrift_decoder_open, thrift_decode, thrift_decoder_close};
