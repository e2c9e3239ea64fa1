#include "connectors/formats/json.h"
#include "runtime/data/scalar_text.h"
#include "runtime/text/json_text.h"
#include "runtime/types/time_text.h"

#include <math.h>

/* A label has room for this many bytes, so that most are copied with one move of fixed size. */
#define LABEL_BLOCK_BYTES 32

typedef struct JsonEncoder JsonEncoder;
typedef struct JsonWriter JsonWriter;

/* Appends a value that is not NULL. */
typedef void WriteValue(const JsonWriter *writer, const Vector *vector, size_t row, Buffer *output);

/* How one column or nested field is written; chosen once from its type. */
struct JsonWriter {
    WriteValue *write;
    ScalarWriter *write_scalar;
    Slice label; /* In a ROW: `,"name":`. */
    JsonWriter *children;
    WrittenMinute *minute;
    const char *column_name;
    JsonEncoder *encoder;
};

struct JsonEncoder {
    const JsonConfig *config;
    const Type *row;
    JsonWriter row_writer;
    Slice terminator;
    const char *column_with_null_key;
    Arena arena;
};

static void write_bare(const JsonWriter *writer, const Vector *vector, size_t row, Buffer *output) {
    char *to = buffer_reserve(output, SCALAR_TEXT_BYTES);
    buffer_commit(output, writer->write_scalar(to, vector, row));
}

static void write_quoted(const JsonWriter *writer, const Vector *vector, size_t row,
                         Buffer *output) {
    char *to = buffer_reserve(output, SCALAR_TEXT_BYTES + 2);
    *to++ = '"';
    to = writer->write_scalar(to, vector, row);
    *to++ = '"';
    buffer_commit(output, to);
}

static void write_integer(const JsonWriter *writer, const Vector *vector, size_t row,
                          Buffer *output) {
    buffer_commit(output,
                  integer_write(buffer_reserve(output, SCALAR_TEXT_BYTES), vector->ints[row]));
}

static void write_timestamp(const JsonWriter *writer, const Vector *vector, size_t row,
                            Buffer *output) {
    char *to = buffer_reserve(output, SCALAR_TEXT_BYTES + 2);
    *to++ = '"';
    to = timestamp_write_next(to, vector_timestamp(vector, row),
                              json_timestamp_separator(writer->encoder->config), writer->minute);
    *to = 'Z';
    to += vector->type->kind == TYPE_TIMESTAMP_LTZ;
    *to++ = '"';
    buffer_commit(output, to);
}

/* JSON has no number for NaN or an infinity. */
static void write_floating(const JsonWriter *writer, const Vector *vector, size_t row,
                           Buffer *output) {
    if (isfinite(vector->doubles[row])) {
        write_bare(writer, vector, row, output);
    } else {
        write_quoted(writer, vector, row, output);
    }
}

static void write_text(const JsonWriter *writer, const Vector *vector, size_t row, Buffer *output) {
    json_write_string(output, vector->strings[row]);
}

static void write_bytes(const JsonWriter *writer, const Vector *vector, size_t row,
                        Buffer *output) {
    json_write_bytes(output, vector->strings[row]);
}

ALWAYS_INLINE void write_value(const JsonWriter *writer, const Vector *vector, size_t row,
                               Buffer *output) {
    if (vector_is_null(vector, row)) {
        buffer_append_slice(output, SLICE("null"));
    } else {
        writer->write(writer, vector, row, output);
    }
}

/* Every item is written with a comma before it. The first of those becomes the opening bracket. */
ALWAYS_INLINE void enclose(Buffer *output, size_t start, char opening, char closing) {
    if (output->length == start) {
        buffer_append_char(output, opening);
    }
    output->data[start] = opening;
    buffer_append_char(output, closing);
}

ALWAYS_INLINE void write_label(Slice label, Buffer *output) {
    char *to = buffer_reserve(output, label.length + LABEL_BLOCK_BYTES);
    memcpy(to, label.data, LABEL_BLOCK_BYTES);
    if (UNLIKELY(label.length > LABEL_BLOCK_BYTES)) {
        memcpy(to, label.data, label.length);
    }
    buffer_commit(output, to + label.length);
}

static void write_row(const JsonWriter *writer, const Vector *vector, size_t row, Buffer *output) {
    const bool omits_nulls = writer->encoder->config->omits_null_fields;
    const size_t start = output->length;
    const JsonWriter *field_writer = writer->children;
    const Vector *field = vector->children;
    for (size_t left = vector->type->field_count; left > 0; left--, field++, field_writer++) {
        if (!vector_is_null(field, row)) {
            write_label(field_writer->label, output);
            field_writer->write(field_writer, field, row, output);
        } else if (!omits_nulls) {
            write_label(field_writer->label, output);
            buffer_append_slice(output, SLICE("null"));
        }
    }
    enclose(output, start, '{', '}');
}

static void write_array(const JsonWriter *writer, const Vector *vector, size_t row,
                        Buffer *output) {
    const ListRange list = vector->lists[row];
    const size_t start = output->length;
    for (size_t element = list.start; element < list.start + list.length; element++) {
        buffer_append_char(output, ',');
        write_value(&writer->children[0], &vector->children[0], element, output);
    }
    enclose(output, start, '[', ']');
}

/* The json format's check refuses keys that are not text, but a query's result may have them. */
static void write_key(const JsonWriter *writer, const Vector *keys, size_t entry, Buffer *output) {
    const size_t start = output->length;
    writer->write(writer, keys, entry, output);
    if (output->data[start] != '"') {
        Buffer bare = {0};
        buffer_append(&bare, output->data + start, output->length - start);
        output->length = start;
        json_write_string(output, buffer_slice(&bare));
        buffer_free(&bare);
    }
}

static void write_map(const JsonWriter *writer, const Vector *vector, size_t row, Buffer *output) {
    const JsonConfig *config = writer->encoder->config;
    const ListRange map = vector->lists[row];
    const size_t start = output->length;
    for (size_t entry = map.start; entry < map.start + map.length; entry++) {
        const bool has_key = !vector_is_null(&vector->children[0], entry);
        if (!has_key && config->null_keys != JSON_NULL_KEYS_LITERAL) {
            if (config->null_keys == JSON_NULL_KEYS_FAIL) {
                writer->encoder->column_with_null_key = writer->column_name;
            }
            continue;
        }
        buffer_append_char(output, ',');
        if (has_key) {
            write_key(&writer->children[0], &vector->children[0], entry, output);
        } else {
            json_write_string(output, slice_of(config->null_key_literal));
        }
        buffer_append_char(output, ':');
        write_value(&writer->children[1], &vector->children[1], entry, output);
    }
    enclose(output, start, '{', '}');
}

static WriteValue *choose_write(const Type *type) {
    if (type_is_integer(type)) {
        return write_integer;
    }
    if (type_is_timestamp(type)) {
        return write_timestamp;
    }
    switch (type_layout(type)) {
    case LAYOUT_ROW:
        return write_row;
    case LAYOUT_LIST:
        return type->kind == TYPE_ARRAY ? write_array : write_map;
    case LAYOUT_STRING:
        return type_is_text(type) ? write_text : write_bytes;
    case LAYOUT_DOUBLE:
        return write_floating;
    default:
        return scalar_is_temporal(type) ? write_quoted : write_bare;
    }
}

static Slice make_label(Arena *arena, const char *name) {
    Buffer text = {0};
    buffer_append_char(&text, ',');
    json_write_string(&text, slice_of(name));
    buffer_append_char(&text, ':');
    const Slice label = {arena_grow(arena, text.data, text.length, text.length + LABEL_BLOCK_BYTES),
                         text.length};
    buffer_free(&text);
    return label;
}

/* `column_name` is NULL for the row as a whole. */
static JsonWriter make_writer(JsonEncoder *encoder, const Type *type, const char *column_name) {
    const JsonWriter writer = {
        .write = choose_write(type),
        .write_scalar = scalar_writer(type, json_timestamp_separator(encoder->config)),
        .children = ARENA_NEW(&encoder->arena, JsonWriter, type->field_count),
        .minute = ARENA_NEW(&encoder->arena, WrittenMinute, 1),
        .column_name = column_name,
        .encoder = encoder,
    };
    for (size_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        writer.children[i] =
            make_writer(encoder, field->type, column_name == NULL ? field->name : column_name);
        if (type->kind == TYPE_ROW) {
            writer.children[i].label = make_label(&encoder->arena, field->name);
        }
    }
    return writer;
}

static void *json_encoder_open(const Format *format, const void *config, const Type *row,
                               const char *terminator) {
    JsonEncoder *encoder = MEMORY_NEW(JsonEncoder, 1);
    encoder->config = config;
    encoder->row = row;
    encoder->terminator = arena_slice(&encoder->arena, slice_of(terminator));
    encoder->row_writer = make_writer(encoder, row, NULL);
    return encoder;
}

static bool json_encode(void *untyped_encoder, const Batch *batch, Buffer *output, size_t *ends,
                        Error *error) {
    JsonEncoder *encoder = untyped_encoder;
    const Vector rows = {.type = encoder->row, .children = batch->columns};
    encoder->column_with_null_key = NULL;
    for (size_t row = 0; row < batch->row_count; row++) {
        write_row(&encoder->row_writer, &rows, row, output);
        buffer_append_slice(output, encoder->terminator);
        ends[row] = output->length;
    }
    if (encoder->column_with_null_key != NULL) {
        error_set(error, ERROR_DATA, "cannot write column \"%s\" as JSON: a map has a NULL key",
                  encoder->column_with_null_key);
        return error_hint(error, "Set 'json.map-null-key.mode' to 'DROP' or 'LITERAL'.");
    }
    return true;
}

static void json_encoder_close(void *untyped_encoder) {
    JsonEncoder *encoder = untyped_encoder;
    arena_free(&encoder->arena);
    free(encoder);
}

const EncoderType json_encoder_type = {json_encoder_open, json_encode, json_encoder_close};
