/* Turns a field's default into Avro's binary form, so that it is read or written like any value. */
#include "connectors/formats/avro/binary.h"
#include "connectors/formats/avro/schema.h"
#include "runtime/io/format.h"
#include "runtime/text/json_values.h"

#include <math.h>

/* Defaults may leave out fields that have defaults, so a short one can stand for any amount. */
#define MOST_VALUES 100000

typedef struct DefaultWriter {
    Buffer output;
    size_t value_count;
} DefaultWriter;

static bool put_value(DefaultWriter *writer, const AvroSchema *schema, const json_t *json,
                      int depth);

static Slice text_of(const json_t *json) {
    return (Slice){json_string_value(json), json_string_length(json)};
}

static bool put_default(DefaultWriter *writer, const AvroField *field, int depth) {
    TRY(field->default_json != NULL);
    json_t *json = json_loads(field->default_json, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    const bool fits = put_value(writer, field->schema, json, depth);
    json_decref(json);
    return fits;
}

/* Each character up to U+00FF stands for a byte. */
static bool put_bytes(Buffer *output, const AvroSchema *schema, Slice text) {
    size_t length = 0;
    for (size_t at = 0; at < text.length; at++) {
        TRY((uint8_t)text.data[at] <= 0xc3);
        length += (uint8_t)text.data[at] < 0xc0;
    }
    if (schema->kind == AVRO_BYTES) {
        wire_put_signed(output, (int64_t)length);
    }
    for (size_t at = 0; at < text.length; at++) {
        const uint8_t lead = (uint8_t)text.data[at];
        buffer_append_char(output,
                           (char)(lead < 0x80 ? lead : lead << 6 | (text.data[++at] & 0x3f)));
    }
    return schema->kind == AVRO_BYTES || length == schema->size;
}

static bool put_floating(Buffer *output, const AvroSchema *schema, const json_t *json) {
    /* Java writes the values that JSON lacks as strings. */
    char *rest = NULL;
    const double wide =
        json_is_string(json) ? strtod(json_string_value(json), &rest) : json_number_value(json);
    const float narrow = (float)wide;
    if (schema->kind == AVRO_FLOAT) {
        buffer_append(output, &narrow, sizeof(narrow));
    } else {
        buffer_append(output, &wide, sizeof(wide));
    }
    return json_is_number(json) || (rest != NULL && *rest == '\0' && !isfinite(wide));
}

static bool put_record(DefaultWriter *writer, const AvroSchema *schema, const json_t *json,
                       int depth) {
    for (size_t i = 0; i < schema->fields.count; i++) {
        const AvroField *field = &schema->fields.items[i];
        const json_t *member = json_object_get(json, field->name);
        TRY(member != NULL ? put_value(writer, field->schema, member, depth)
                           : put_default(writer, field, depth));
    }
    return true;
}

/* Each item is a block of its own. */
static bool put_array(DefaultWriter *writer, const AvroSchema *schema, const json_t *json,
                      int depth) {
    for (size_t i = 0; i < json_array_size(json); i++) {
        wire_put_signed(&writer->output, 1);
        TRY(put_value(writer, schema->item, json_array_get(json, i), depth));
    }
    wire_put_signed(&writer->output, 0);
    return true;
}

static bool put_map(DefaultWriter *writer, const AvroSchema *schema, const json_t *json,
                    int depth) {
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)json, key, value) {
        wire_put_signed(&writer->output, 1);
        avro_put_sized(&writer->output, slice_of(key));
        TRY(put_value(writer, schema->item, value, depth));
    }
    wire_put_signed(&writer->output, 0);
    return true;
}

static bool put_union(DefaultWriter *writer, const AvroSchema *schema, const json_t *json,
                      int depth) {
    const size_t length_before = writer->output.length;
    for (size_t i = 0; i < schema->branches.count; i++) {
        writer->output.length = length_before;
        wire_put_signed(&writer->output, (int64_t)i);
        if (put_value(writer, schema->branches.items[i], json, depth)) {
            return true;
        }
    }
    return false;
}

static bool put_value(DefaultWriter *writer, const AvroSchema *schema, const json_t *json,
                      int depth) {
    Buffer *output = &writer->output;
    const json_int_t integer = json_integer_value(json);
    size_t symbol = 0;
    TRY(depth < AVRO_MOST_DEPTH && writer->value_count++ < MOST_VALUES &&
        output->length < RECORD_MOST_BYTES);
    switch (schema->kind) {
    case AVRO_NULL:
        return json_is_null(json);
    case AVRO_BOOLEAN:
        buffer_append_char(output, json_is_true(json));
        return json_is_boolean(json);
    case AVRO_INT:
    case AVRO_LONG:
        wire_put_signed(output, integer);
        return json_is_integer(json) && (schema->kind == AVRO_LONG || integer == (int32_t)integer);
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        return put_floating(output, schema, json);
    case AVRO_BYTES:
    case AVRO_FIXED:
        return json_is_string(json) && put_bytes(output, schema, text_of(json));
    case AVRO_STRING:
        avro_put_sized(output, text_of(json));
        return json_is_string(json);
    case AVRO_ENUM:
        TRY(json_is_string(json) && avro_find_symbol(schema, text_of(json), &symbol));
        wire_put_signed(output, (int64_t)symbol);
        return true;
    case AVRO_RECORD:
        return json_is_object(json) && put_record(writer, schema, json, depth + 1);
    case AVRO_ARRAY:
        return json_is_array(json) && put_array(writer, schema, json, depth + 1);
    case AVRO_MAP:
        return json_is_object(json) && put_map(writer, schema, json, depth + 1);
    default:
        return put_union(writer, schema, json, depth + 1);
    }
}

bool avro_default_bytes(Arena *arena, const AvroField *field, Slice *bytes) {
    DefaultWriter writer = {0};
    const bool fits = put_default(&writer, field, 0);
    *bytes = arena_slice_padded(arena, buffer_slice(&writer.output), RECORD_PADDING_BYTES);
    buffer_free(&writer.output);
    return fits;
}
