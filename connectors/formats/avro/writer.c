#include "connectors/formats/avro/writer.h"

#include "connectors/formats/avro/binary.h"
#include "runtime/data/value_text.h"
#include "runtime/types/decimal.h"

#include <ctype.h>

#define NO_BRANCH (-1)
#define SHOWN_VALUE_BYTES 100

struct AvroWriter {
    const AvroSchema *schema; /* No union. NULL for a field that has no column. */
    int64_t value_branch;     /* The two branches of the union around it. */
    int64_t null_branch;
    size_t column;        /* Of a record's field. */
    Slice default_bytes;  /* Of one that has no column. */
    AvroWriter *children; /* One per field of a record, or one for a list's items. */
};

static bool plan_value(Arena *arena, const AvroSchema *schema, const Type *type, AvroWriter *writer,
                       Error *error);

static bool plan_field(Arena *arena, const AvroField *field, const Type *row, AvroWriter *writer,
                       Error *error) {
    if (type_find_field(row, field->name, &writer->column)) {
        return plan_value(arena, field->schema, row->fields[writer->column].type, writer, error) ||
               error_context(error, "in \"%s\"", field->name);
    }
    return avro_default_bytes(arena, field, &writer->default_bytes) ||
           error_set(error, ERROR_SQL,
                     "the schema's field \"%s\" has neither a column nor a valid default",
                     field->name);
}

static bool plan_record(Arena *arena, const Type *row, AvroWriter *writer, Error *error) {
    const AvroSchema *record = writer->schema;
    for (size_t i = 0; i < row->field_count; i++) {
        if (avro_find_field(record, row->fields[i].name) == NULL) {
            return error_set(error, ERROR_SQL, "the schema has no field for the column \"%s\"",
                             row->fields[i].name);
        }
    }
    writer->children = ARENA_NEW(arena, AvroWriter, record->fields.count);
    for (size_t i = 0; i < record->fields.count; i++) {
        TRY(plan_field(arena, &record->fields.items[i], row, &writer->children[i], error));
    }
    return true;
}

static bool plan_branch(Arena *arena, const AvroSchema *schema, const Type *type,
                        AvroWriter *writer, Error *error) {
    if (!avro_can_write(schema, type)) {
        return error_set(error, ERROR_SQL, "%s cannot be written as an Avro %s",
                         type_text(arena, type), avro_schema_text(arena, schema));
    }
    writer->schema = schema;
    if (schema->item != NULL) {
        writer->children = ARENA_NEW(arena, AvroWriter, 1);
        return plan_value(arena, schema->item, type->fields[type->field_count - 1].type,
                          writer->children, error);
    }
    return schema->kind != AVRO_RECORD || plan_record(arena, type, writer, error);
}

/* Whether a later branch takes every value of the column, where an earlier one takes only some. */
static bool is_wider(const AvroSchema *later, const AvroSchema *earlier, const Type *type) {
    return (later->kind == AVRO_STRING && type_is_text(type)) ||
           (later->kind == AVRO_BYTES && earlier->kind == AVRO_FIXED) ||
           (later->kind == AVRO_LONG && type->kind == TYPE_BIGINT);
}

static bool plan_value(Arena *arena, const AvroSchema *schema, const Type *type, AvroWriter *writer,
                       Error *error) {
    writer->value_branch = NO_BRANCH;
    writer->null_branch = NO_BRANCH;
    if (schema->branches.count == 0) {
        return plan_branch(arena, schema, type, writer, error);
    }
    error_set(error, ERROR_SQL, "%s cannot be written as null", type_text(arena, type));
    for (size_t i = 0; i < schema->branches.count; i++) {
        const AvroSchema *branch = schema->branches.items[i];
        const bool is_chosen = writer->value_branch != NO_BRANCH;
        if (branch->kind == AVRO_NULL) {
            writer->null_branch = (int64_t)i;
        } else if ((!is_chosen || is_wider(branch, writer->schema, type)) &&
                   plan_branch(arena, branch, type, writer, error)) {
            writer->value_branch = (int64_t)i;
        }
    }
    return writer->value_branch != NO_BRANCH;
}

bool avro_writer_create(Arena *arena, const AvroSchema *schema, const Type *type,
                        const AvroWriter **writer, Error *error) {
    AvroWriter *planned = ARENA_NEW(arena, AvroWriter, 1);
    Error problem = {0};
    if (!plan_value(arena, schema, type, planned, &problem)) {
        *error = problem;
        return false;
    }
    *writer = planned;
    return true;
}

/* Each of the next functions is false for a value that the schema cannot hold. */
static bool put_integer(const AvroSchema *schema, const Vector *vector, size_t row,
                        Buffer *output) {
    const Type *type = vector->type;
    Int128 value = 0;
    if (type_is_timestamp(type) || type->kind == TYPE_TIME) {
        const Timestamp time = type->kind == TYPE_TIME ? (Timestamp){vector->ints[row]}
                                                       : vector_timestamp(vector, row);
        const int64_t unit = avro_nanos_per_unit(schema);
        value = unit == NANOS_PER_MILLI
                    ? time.millis
                    : (Int128)time.millis * (NANOS_PER_MILLI / unit) + time.nanos / unit;
    } else {
        value = vector->ints[row];
    }
    wire_put_signed(output, (int64_t)value);
    return value == (schema->kind == AVRO_INT ? (int32_t)value : (int64_t)value);
}

/* In big-endian two's complement. */
static bool put_decimal(const AvroSchema *schema, const Vector *vector, size_t row,
                        Buffer *output) {
    const int32_t scale = avro_decimal_scale(schema, vector->type);
    Int128 value = vector->wides[row];
    TRY(scale == vector->type->scale || decimal_rescale(value, vector->type->scale, scale, &value));
    TRY(schema->meaning != AVRO_DECIMAL ||
        decimal_fits(value, MIN(schema->precision, DECIMAL_MAX_PRECISION)));
    size_t size = 1;
    while (size < sizeof(value) && (value < 0 ? ~value : value) >> (8 * size - 1) != 0) {
        size++;
    }
    if (schema->kind == AVRO_FIXED) {
        TRY(size <= schema->size);
        size = schema->size;
    } else {
        wire_put_signed(output, (int64_t)size);
    }
    while (size-- > 0) {
        buffer_append_char(output, (char)(value >> MIN(8 * size, 127)));
    }
    return true;
}

static bool put_uuid(Slice text, Buffer *output) {
    size_t at = 0;
    for (size_t i = 0; i < AVRO_UUID_BYTES; i++) {
        at += at < text.length && text.data[at] == '-';
        TRY(at + 2 <= text.length && isxdigit((uint8_t)text.data[at]) &&
            isxdigit((uint8_t)text.data[at + 1]));
        const char digits[] = {text.data[at], text.data[at + 1], '\0'};
        buffer_append_char(output, (char)strtol(digits, NULL, 16));
        at += 2;
    }
    return at == text.length;
}

static bool put_string(const AvroSchema *schema, const Vector *vector, size_t row, Buffer *output) {
    const Slice value = vector->strings[row];
    size_t symbol = 0;
    if (schema->kind == AVRO_ENUM) {
        TRY(avro_find_symbol(schema, value, &symbol));
        wire_put_signed(output, (int64_t)symbol);
    } else if (schema->kind != AVRO_FIXED) {
        avro_put_sized(output, value);
    } else if (type_is_text(vector->type)) {
        return put_uuid(value, output);
    } else {
        TRY(value.length == schema->size);
        buffer_append_slice(output, value);
    }
    return true;
}

static bool put_scalar(const AvroSchema *schema, const Vector *vector, size_t row, Buffer *output) {
    switch (schema->kind) {
    case AVRO_BOOLEAN:
        buffer_append_char(output, (char)vector->bools[row]);
        return true;
    case AVRO_INT:
    case AVRO_LONG:
        return put_integer(schema, vector, row, output);
    case AVRO_FLOAT:
        buffer_append(output, &(float){(float)vector->doubles[row]}, sizeof(float));
        return true;
    case AVRO_DOUBLE:
        buffer_append(output, &vector->doubles[row], sizeof(double));
        return true;
    default:
        return vector->type->kind == TYPE_DECIMAL ? put_decimal(schema, vector, row, output)
                                                  : put_string(schema, vector, row, output);
    }
}

static bool refuse_value(const AvroSchema *schema, const Vector *vector, size_t row, Error *error) {
    Arena arena = {0};
    Buffer value = {0};
    value_display(vector, row, time_zone_utc(), &value);
    error_set(error, ERROR_DATA, "an Avro %s cannot hold %s", avro_schema_text(&arena, schema),
              value_excerpt(&arena, buffer_slice(&value), SHOWN_VALUE_BYTES));
    buffer_free(&value);
    arena_free(&arena);
    return false;
}

static bool write_record(const AvroWriter *writer, const Vector *vector, size_t row, Buffer *output,
                         Error *error) {
    for (size_t i = 0; i < writer->schema->fields.count; i++) {
        const AvroWriter *field = &writer->children[i];
        if (field->schema == NULL) {
            buffer_append_slice(output, field->default_bytes);
        } else if (!avro_write(field, &vector->children[field->column], row, output, error)) {
            return error_context(error, "in \"%s\"", writer->schema->fields.items[i].name);
        }
    }
    return true;
}

static bool write_list(const AvroWriter *writer, const Vector *vector, size_t row, Buffer *output,
                       Error *error) {
    const ListRange range = vector->lists[row];
    const bool is_map = writer->schema->kind == AVRO_MAP;
    if (range.length > 0) {
        wire_put_signed(output, range.length);
    }
    for (size_t i = range.start; i < range.start + range.length; i++) {
        if (is_map && vector_is_null(&vector->children[0], i)) {
            return error_set(error, ERROR_DATA, "an Avro map cannot hold the key NULL");
        }
        if (is_map) {
            avro_put_sized(output, vector->children[0].strings[i]);
        }
        TRY(avro_write(writer->children, &vector->children[is_map], i, output, error));
    }
    wire_put_signed(output, 0);
    return true;
}

bool avro_write(const AvroWriter *writer, const Vector *vector, size_t row, Buffer *output,
                Error *error) {
    const AvroSchema *schema = writer->schema;
    if (vector_is_null(vector, row)) {
        wire_put_signed(output, writer->null_branch);
        return writer->null_branch != NO_BRANCH || refuse_value(schema, vector, row, error);
    }
    if (writer->value_branch != NO_BRANCH) {
        wire_put_signed(output, writer->value_branch);
    }
    if (schema->kind == AVRO_RECORD) {
        return write_record(writer, vector, row, output, error);
    }
    if (schema->item != NULL) {
        return write_list(writer, vector, row, output, error);
    }
    return put_scalar(schema, vector, row, output) || refuse_value(schema, vector, row, error);
}
