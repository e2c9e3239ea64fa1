/* The raw format: a record is the bytes of one value. */
#include "connectors/formats/faults.h"
#include "connectors/formats/formats.h"
#include "connectors/formats/lines.h"
#include "runtime/text/byte_scan.h"

#include <iconv.h>
#include <strings.h>

/* What one byte may become in any character set, and room for a byte order mark or a shift. */
#define MOST_CONVERTED_BYTES(length) ((length)*4 + 16)

typedef enum Endianness {
    ENDIAN_BIG,
    ENDIAN_LITTLE,
} Endianness;

typedef struct RawConfig {
    const char *charset;
    Endianness endianness;
} RawConfig;

/* Serves as decoder and as encoder. */
typedef struct RawCodec {
    const RawConfig *config;
    const Type *type;
    bool is_wanted;
    bool converts;
    iconv_t converter;
    char *terminator;
} RawCodec;

static const Option raw_options[] = {
    {.name = "charset",
     .type = OPTION_STRING,
     .offset = offsetof(RawConfig, charset),
     .default_value = "UTF-8",
     .help = "The encoding of a STRING value, by any name that `iconv -l` lists."},
    {.name = "endianness",
     .type = OPTION_CHOICE,
     .offset = offsetof(RawConfig, endianness),
     .default_value = "big-endian",
     .choices = (const char *const[]){"big-endian", "little-endian", NULL},
     .help = "The order of a number's bytes."},
    {0},
};

/* 0 for a type that has no fixed size here. */
static size_t fixed_size(const Type *type) {
    static const size_t sizes[TYPE_ROW + 1] = {
        [TYPE_BOOLEAN] = 1, [TYPE_TINYINT] = 1, [TYPE_SMALLINT] = 2, [TYPE_INT] = 4,
        [TYPE_BIGINT] = 8,  [TYPE_FLOAT] = 4,   [TYPE_DOUBLE] = 8,
    };
    return sizes[type->kind];
}

static bool raw_check(const void *untyped_config, const Type *row, Error *error) {
    const RawConfig *config = untyped_config;
    if (row->field_count != 1) {
        return error_set(error, ERROR_SQL,
                         "the raw format holds one physical column, but this table has %zu",
                         row->field_count);
    }
    const Type *type = row->fields[0].type;
    if (fixed_size(type) == 0 && type_layout(type) != LAYOUT_STRING) {
        error_set(error, ERROR_SQL, "the raw format cannot hold the %s column \"%s\"",
                  type_kind_name(type->kind), row->fields[0].name);
        return error_hint(error, "It holds STRING, BYTES, BOOLEAN, integers, FLOAT and DOUBLE.");
    }
    iconv_t converter = iconv_open("UTF-8", config->charset);
    if ((intptr_t)converter == -1) {
        error_set(error, ERROR_SQL, "unknown 'raw.charset' \"%s\"", config->charset);
        return error_hint(error, "`iconv -l` lists the names.");
    }
    iconv_close(converter);
    return true;
}

static RawCodec *open_codec(const RawConfig *config, const Type *row, const char *to_charset,
                            const char *from_charset) {
    RawCodec *codec = MEMORY_NEW(RawCodec, 1);
    codec->config = config;
    codec->type = row->fields[0].type;
    codec->converts = type_is_text(codec->type) && strcasecmp(to_charset, from_charset) != 0;
    if (codec->converts) {
        codec->converter = iconv_open(to_charset, from_charset);
    }
    return codec;
}

static void close_codec(void *untyped_codec) {
    RawCodec *codec = untyped_codec;
    if (codec->converts) {
        iconv_close(codec->converter);
    }
    free(codec->terminator);
    free(codec);
}

/* `to` has room for MOST_CONVERTED_BYTES(). Returns the end of the result, or NULL with `text` at
 * what could not be converted. */
static char *convert(const RawCodec *codec, Slice *text, char *to) {
    size_t room = MOST_CONVERTED_BYTES(text->length);
    char *from = (char *)text->data;
    const size_t outcome = iconv(codec->converter, &from, &text->length, &to, &room);
    text->data = from;
    /* Each record starts from the initial shift state. */
    iconv(codec->converter, NULL, NULL, &to, &room);
    return outcome == (size_t)-1 ? NULL : to;
}

/* How far the byte at `index` of a number is shifted in its value. */
static size_t byte_shift(const RawCodec *codec, size_t index) {
    const size_t size = fixed_size(codec->type);
    return 8 * (codec->config->endianness == ENDIAN_LITTLE ? index : size - 1 - index);
}

/* The bits of a FLOAT or a DOUBLE. */
typedef union FloatingBits {
    float narrow;
    uint32_t narrow_bits;
    double wide;
    uint64_t wide_bits;
} FloatingBits;

/* Each reader returns the reason why the record is bad, or NULL. */
static const char *read_number(const RawCodec *codec, Arena *arena, Slice record, Vector *vector,
                               size_t row) {
    const size_t size = fixed_size(codec->type);
    if (record.length != size) {
        return arena_printf(arena, "a raw %s has %zu bytes, but %s has %zu",
                            type_kind_name(codec->type->kind), size, fault_quote(arena, record),
                            record.length);
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++) {
        bits |= (uint64_t)(uint8_t)record.data[i] << byte_shift(codec, i);
    }
    if (codec->type->kind == TYPE_BOOLEAN) {
        vector->bools[row] = bits != 0;
    } else if (codec->type->kind == TYPE_FLOAT) {
        vector->doubles[row] = (FloatingBits){.narrow_bits = (uint32_t)bits}.narrow;
    } else if (codec->type->kind == TYPE_DOUBLE) {
        vector->doubles[row] = (FloatingBits){.wide_bits = bits}.wide;
    } else {
        const uint64_t sign = (uint64_t)type_integer_max(codec->type->kind) + 1;
        vector->ints[row] = (int64_t)((bits ^ sign) - sign);
    }
    return NULL;
}

static const char *read_converted(const RawCodec *codec, Arena *arena, Slice record, Slice *value) {
    const size_t room = MOST_CONVERTED_BYTES(record.length);
    char *start = arena_bytes(arena, room);
    const char *end = convert(codec, &record, start);
    *value = (Slice){start, end == NULL ? 0 : (size_t)(end - start)};
    arena_unwind(arena, room - value->length);
    return end != NULL ? NULL
                       : arena_printf(arena, "%s is not valid %s", fault_quote(arena, record),
                                      codec->config->charset);
}

static const char *read_utf8(const ByteScanner *scanner, Arena *arena, Slice record, Slice *value) {
    if (LIKELY(scanner->is_utf8(record))) {
        *value = record;
        return NULL;
    }
    const char *not_plain = fault_not_plain_text(record);
    return not_plain != NULL
               ? not_plain
               : arena_printf(arena, "%s: set 'raw.charset', or declare the column BYTES",
                              fault_not_utf8(arena, record));
}

static void read_column(const RawCodec *codec, const Slice *records, Faults *faults,
                        Vector *vector) {
    const ByteScanner *scanner = byte_scanner_fastest();
    Arena *arena = faults->arena;
    const size_t width = layout_width(type_layout(codec->type));
    *vector = vector_new(arena, codec->type, faults->record_count);
    memset(vector->values, 0, faults->record_count * width);
    for (size_t row = 0; row < faults->record_count; row++) {
        const char *reason = NULL;
        if (records[row].data == NULL) {
            vector_ensure_nulls(arena, vector, faults->record_count)[row] = 1;
        } else if (type_is_binary(codec->type)) {
            vector->strings[row] = records[row];
        } else if (!type_is_text(codec->type)) {
            reason = read_number(codec, arena, records[row], vector, row);
        } else if (codec->converts) {
            reason = read_converted(codec, arena, records[row], &vector->strings[row]);
        } else {
            reason = read_utf8(scanner, arena, records[row], &vector->strings[row]);
        }
        if (reason != NULL) {
            faults_add(faults, row, NULL, reason);
        }
    }
}

static void raw_decode(void *untyped_codec, Arena *arena, const Slice *records, size_t record_count,
                       Decoded *decoded) {
    const RawCodec *codec = untyped_codec;
    Faults faults = {arena, record_count};
    *decoded = (Decoded){.batch = {.row_count = record_count,
                                   .column_count = codec->is_wanted,
                                   .columns = ARENA_NEW(arena, Vector, 1)}};
    if (codec->is_wanted) {
        read_column(codec, records, &faults, &decoded->batch.columns[0]);
    }
    faults_report(&faults, decoded);
}

static void *raw_decoder_open(const Format *format, const void *untyped_config,
                              const Type *declared, const Type *wanted) {
    const RawConfig *config = untyped_config;
    RawCodec *codec = open_codec(config, declared, "UTF-8", config->charset);
    codec->is_wanted = wanted->field_count > 0;
    return codec;
}

static void write_number(const RawCodec *codec, const Vector *vector, size_t row, Buffer *output) {
    uint64_t bits = 0;
    if (codec->type->kind == TYPE_BOOLEAN) {
        bits = vector->bools[row];
    } else if (codec->type->kind == TYPE_FLOAT) {
        bits = (FloatingBits){.narrow = (float)vector->doubles[row]}.narrow_bits;
    } else if (codec->type->kind == TYPE_DOUBLE) {
        bits = (FloatingBits){.wide = vector->doubles[row]}.wide_bits;
    } else {
        bits = (uint64_t)vector->ints[row];
    }
    for (size_t i = 0; i < fixed_size(codec->type); i++) {
        buffer_append_char(output, (char)(bits >> byte_shift(codec, i)));
    }
}

static bool write_value(const RawCodec *codec, const Vector *vector, size_t row, Buffer *output,
                        Error *error) {
    if (fixed_size(codec->type) > 0) {
        write_number(codec, vector, row, output);
        return true;
    }
    Slice text = vector->strings[row];
    if (!codec->converts || text.length == 0) {
        buffer_append_slice(output, text);
        return true;
    }
    const char *end =
        convert(codec, &text, buffer_reserve(output, MOST_CONVERTED_BYTES(text.length)));
    if (end == NULL) {
        return error_set(error, ERROR_DATA,
                         "'raw.charset' %s lacks the first character of \"%.*s\"",
                         codec->config->charset, SLICE_SHOWN(text));
    }
    buffer_commit(output, end);
    return true;
}

static bool raw_encode(void *untyped_codec, const Batch *batch, Buffer *output, size_t *ends,
                       Error *error) {
    const RawCodec *codec = untyped_codec;
    const Slice terminator = slice_of(codec->terminator);
    for (size_t row = 0; row < batch->row_count; row++) {
        if (!vector_is_null(&batch->columns[0], row)) {
            TRY(write_value(codec, &batch->columns[0], row, output, error));
        }
        buffer_append_slice(output, terminator);
        ends[row] = output->length;
    }
    return true;
}

static void *raw_encoder_open(const Format *format, const void *untyped_config, const Type *row,
                              const char *terminator) {
    const RawConfig *config = untyped_config;
    RawCodec *codec = open_codec(config, row, config->charset, "UTF-8");
    codec->terminator = memory_strdup(terminator);
    return codec;
}

static void raw_frame(const void *config, Framing *framing) {
    lines_frame(framing, true);
}

const Format raw_format = {
    .name = "raw",
    .help = "The whole message or line is the value of the one column: text, bytes, or a number in "
            "binary.",
    .options = raw_options,
    .config_size = sizeof(RawConfig),
    .check = raw_check,
    .frame = raw_frame,
    .is_line_based = true,
    .decoder = &(const DecoderType){raw_decoder_open, raw_decode, close_codec},
    .encoder = &(const EncoderType){raw_encoder_open, raw_encode, close_codec},
};
