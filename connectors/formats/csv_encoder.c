/* Writes CSV with the quotes that Flink writes, which are more than are needed: around a text of
 * over 24 UTF-16 units, and around one with a backslash or with any character up to the greater of
 * the delimiter and the quote. */
#include "connectors/formats/csv.h"
#include "runtime/data/scalar_text.h"
#include "runtime/text/base64.h"
#include "runtime/text/text_search.h"
#include "runtime/text/utf8.h"

#define LONGEST_PLAIN_UNITS 24

typedef struct CsvEncoder CsvEncoder;
typedef struct CsvWriter CsvWriter;

/* Appends a value that is not NULL. */
typedef void WriteValue(const CsvWriter *writer, const Vector *vector, size_t row, Buffer *output);

/* How one column, or one part of it, is written; chosen once from its type. */
struct CsvWriter {
    WriteValue *write;      /* As a field. */
    WriteValue *write_bare; /* Without quotes or escapes. */
    ScalarWriter *write_scalar;
    CsvWriter *children;
    CsvEncoder *encoder;
};

struct CsvEncoder {
    /* Each in every lane. */
    TextLanes least_plain;
    TextLanes quote;
    TextLanes escape; /* The quote if there is none. */
    TextLanes escape_or_backslash;
    CsvDialect dialect;
    Slice null_literal;
    Slice element_delimiter;
    Slice terminator;
    CsvWriter *writers;
    Buffer scratch;
    Arena arena;
};

ALWAYS_INLINE TextLanes is_unsafe(TextLanes bytes, const void *context) {
    const CsvEncoder *encoder = context;
    return (TextLanes)((bytes < encoder->least_plain) | (bytes == encoder->escape_or_backslash));
}

ALWAYS_INLINE TextLanes is_doubled(TextLanes bytes, const void *context) {
    const CsvEncoder *encoder = context;
    return (TextLanes)((bytes == encoder->quote) | (bytes == encoder->escape));
}

static bool is_long(Slice text) {
    size_t units = 0;
    for (size_t at = 0; at < text.length && units <= LONGEST_PLAIN_UNITS; at++) {
        units += (size_t)!utf8_is_continuation(text.data[at]) + ((uint8_t)text.data[at] >= 0xf0);
    }
    return units > LONGEST_PLAIN_UNITS;
}

ALWAYS_INLINE TextLanes is_not_ascii(TextLanes bytes, const void *context) {
    return bytes & 0x80;
}

ALWAYS_INLINE bool needs_quotes(const CsvEncoder *encoder, Slice text) {
    if (text_has_special(text, is_unsafe, encoder) || csv_is_comment(&encoder->dialect, text, 0)) {
        return true;
    }
    return text.length > LONGEST_PLAIN_UNITS &&
           (!text_has_special(text, is_not_ascii, NULL) || is_long(text));
}

static char *copy_doubling(const CsvDialect *dialect, char *to, Slice text) {
    for (size_t at = 0; at < text.length; at++) {
        const int byte = (uint8_t)text.data[at];
        to[0] = (char)byte;
        to[1] = (char)byte;
        to += 1 + (byte == dialect->quote || byte == dialect->escape);
    }
    return to;
}

static void append_field(const CsvEncoder *encoder, Slice text, Buffer *output) {
    const CsvDialect *dialect = &encoder->dialect;
    if (dialect->quote == CSV_NO_CHARACTER || !needs_quotes(encoder, text)) {
        buffer_append_slice(output, text);
        return;
    }
    char *to = buffer_reserve(output, text.length * 2 + 2);
    *to++ = (char)dialect->quote;
    to = text_has_special(text, is_doubled, encoder) ? copy_doubling(dialect, to, text)
                                                     : bytes_copy(to, text.data, text.length);
    *to++ = (char)dialect->quote;
    buffer_commit(output, to);
}

static void write_text(const CsvWriter *writer, const Vector *vector, size_t row, Buffer *output) {
    append_field(writer->encoder, vector->strings[row], output);
}

/* For values that Flink turns into a text first, and then quotes like any other. */
static void write_as_text(const CsvWriter *writer, const Vector *vector, size_t row,
                          Buffer *output) {
    Buffer *scratch = &writer->encoder->scratch;
    scratch->length = 0;
    writer->write_bare(writer, vector, row, scratch);
    append_field(writer->encoder, buffer_slice(scratch), output);
}

static void write_bare_scalar(const CsvWriter *writer, const Vector *vector, size_t row,
                              Buffer *output) {
    char *to = buffer_reserve(output, SCALAR_TEXT_BYTES);
    buffer_commit(output, writer->write_scalar(to, vector, row));
}

static void write_bare_string(const CsvWriter *writer, const Vector *vector, size_t row,
                              Buffer *output) {
    const Slice value = vector->strings[row];
    if (type_is_text(vector->type)) {
        buffer_append_slice(output, value);
    } else {
        buffer_commit(output,
                      base64_write(buffer_reserve(output, base64_length(value.length)), value));
    }
}

/* An ARRAY's elements, or a ROW's fields. */
static void write_bare_parts(const CsvWriter *writer, const Vector *vector, size_t row,
                             Buffer *output) {
    const bool is_row = vector->type->kind == TYPE_ROW;
    const size_t count = is_row ? vector->type->field_count : vector->lists[row].length;
    for (size_t i = 0; i < count; i++) {
        const size_t child = is_row ? i : 0;
        const size_t child_row = is_row ? row : vector->lists[row].start + i;
        if (i > 0) {
            buffer_append_slice(output, writer->encoder->element_delimiter);
        }
        if (vector_is_null(&vector->children[child], child_row)) {
            buffer_append_slice(output, writer->encoder->null_literal);
        } else {
            const CsvWriter *part = &writer->children[child];
            part->write_bare(part, &vector->children[child], child_row, output);
        }
    }
}

/* One writer per field of `parent`. */
static CsvWriter *make_writers(CsvEncoder *encoder, const Type *parent) {
    CsvWriter *writers = ARENA_NEW(&encoder->arena, CsvWriter, parent->field_count);
    for (size_t i = 0; i < parent->field_count; i++) {
        const Type *type = parent->fields[i].type;
        CsvWriter *writer = &writers[i];
        *writer = (CsvWriter){.write = write_as_text, .encoder = encoder};
        if (type_is_nested(type)) {
            writer->write_bare = write_bare_parts;
            writer->children = make_writers(encoder, type);
        } else if (type_layout(type) == LAYOUT_STRING) {
            writer->write_bare = write_bare_string;
            writer->write = type_is_text(type) ? write_text : write_as_text;
        } else {
            writer->write_scalar = scalar_writer(type, ' ');
            writer->write_bare = write_bare_scalar;
            writer->write = scalar_is_temporal(type) ? write_as_text : write_bare_scalar;
        }
    }
    return writers;
}

static TextLanes in_every_lane(int byte) {
    return (TextLanes){0} + (uint8_t)byte;
}

static void *csv_encoder_open(const Format *format, const void *untyped_config, const Type *row,
                              const char *terminator) {
    const CsvConfig *config = untyped_config;
    CsvEncoder *encoder = MEMORY_NEW(CsvEncoder, 1);
    const CsvDialect dialect = csv_dialect(config);
    const bool has_escape = dialect.escape != CSV_NO_CHARACTER;
    const int greatest = MAX((uint8_t)dialect.delimiter[0], dialect.quote);
    encoder->least_plain = in_every_lane(MAX(greatest, '\r') + 1);
    encoder->quote = in_every_lane(dialect.quote);
    encoder->escape = in_every_lane(has_escape ? dialect.escape : dialect.quote);
    encoder->escape_or_backslash = in_every_lane(has_escape ? dialect.escape : '\\');
    encoder->dialect = dialect;
    encoder->null_literal = slice_of(config->null_literal == NULL ? "" : config->null_literal);
    encoder->element_delimiter = slice_of(config->element_delimiter);
    encoder->terminator = arena_slice(&encoder->arena, slice_of(terminator));
    encoder->writers = make_writers(encoder, row);
    return encoder;
}

static bool csv_encode(void *untyped_encoder, const Batch *batch, Buffer *output, size_t *ends,
                       Error *error) {
    const CsvEncoder *encoder = untyped_encoder;
    const CsvDialect *dialect = &encoder->dialect;
    for (size_t row = 0; row < batch->row_count; row++) {
        for (size_t i = 0; i < batch->column_count; i++) {
            if (i > 0) {
                memcpy(buffer_reserve(output, sizeof(dialect->delimiter)), dialect->delimiter,
                       sizeof(dialect->delimiter));
                output->length += dialect->delimiter_length;
            }
            if (vector_is_null(&batch->columns[i], row)) {
                buffer_append_slice(output, encoder->null_literal);
            } else {
                encoder->writers[i].write(&encoder->writers[i], &batch->columns[i], row, output);
            }
        }
        buffer_append_slice(output, encoder->terminator);
        ends[row] = output->length;
    }
    return true;
}

static void csv_encoder_close(void *untyped_encoder) {
    CsvEncoder *encoder = untyped_encoder;
    buffer_free(&encoder->scratch);
    arena_free(&encoder->arena);
    free(encoder);
}

const EncoderType csv_encoder_type = {csv_encoder_open, csv_encode, csv_encoder_close};
