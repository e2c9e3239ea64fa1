#include "connectors/formats/faults.h"
#include "connectors/formats/thrift/protocol.h"
#include "connectors/formats/thrift/thrift.h"
#include "runtime/types/number_text.h"

#include <inttypes.h>

#define NO_COLUMN SIZE_MAX

/* How one value is written. */
typedef struct Output {
    const ThriftType *type;
    const char *path;          /* For messages, such as "hops.host". */
    const ThriftField *field;  /* If it is a struct's. */
    size_t column;             /* Among the children of its parent's vector, or NO_COLUMN. */
    LIST(struct Output) parts; /* Of a struct, the fields that are written, in order of id. */
} Output;

typedef struct ThriftEncoder {
    ThriftWriter writer;
    bool writes_frames;
    Output record;
    Buffer name;
    Arena call_arena;
    Arena arena;
} ThriftEncoder;

static void plan_parts(Arena *arena, Output *output, const Type *column) {
    const ThriftStruct *structure = output->type->structure;
    for (size_t i = 0; i < thrift_part_count(output->type->kind); i++) {
        Output part = {output->type->parts[i], output->path, .column = i};
        plan_parts(arena, &part, column->fields[i].type);
        ARENA_PUSH(arena, &output->parts, part);
    }
    for (size_t i = 0; structure != NULL && i < structure->fields.count; i++) {
        const ThriftField *field = &structure->fields.items[i];
        Output part = {&field->type, field->name.text, field};
        if (output->path != NULL) {
            part.path = arena_printf(arena, "%s.%s", output->path, part.path);
        }
        if (type_find_field(column, field->name.text, &part.column)) {
            plan_parts(arena, &part, column->fields[part.column].type);
        } else if (field->is_required) {
            part.column = NO_COLUMN;
        } else {
            continue;
        }
        ARENA_PUSH(arena, &output->parts, part);
    }
}

static bool write_value(ThriftEncoder *encoder, const Output *output, const Vector *vector,
                        size_t row, Error *error);

static bool write_integer(const ThriftEncoder *encoder, const Output *output, int64_t value,
                          Error *error) {
    const ThriftKind kind = output->type->kind;
    thrift_put_integer(encoder->writer, kind, value);
    return thrift_integer_fits(kind, value) ||
           error_set(error, ERROR_DATA, "%" PRId64 " does not fit the Thrift %s \"%s\"", value,
                     thrift_kind_name(kind), output->path);
}

/* Digits are what the decoder gives for a number that the IDL lacks. */
static bool write_enum_name(ThriftEncoder *encoder, const Output *output, Slice name,
                            Error *error) {
    const ThriftEnum *enumeration = output->type->enumeration;
    encoder->name.length = 0;
    buffer_append_slice(&encoder->name, name);
    const ThriftMember *member = thrift_member_named(enumeration, buffer_string(&encoder->name));
    int64_t number = 0;
    if (member != NULL && member->text.length == name.length) {
        number = member->number;
    } else if (!integer_parse(name, &number)) {
        return error_set(error, ERROR_DATA, "%s in \"%s\" is not a name of the Thrift enum %s",
                         fault_quote(&encoder->call_arena, name), output->path,
                         enumeration->name.text);
    }
    return write_integer(encoder, output, number, error);
}

static bool write_uuid(ThriftEncoder *encoder, const Output *output, const Vector *vector,
                       size_t row, Error *error) {
    const Slice value = vector->strings[row];
    const bool is_text = type_is_text(vector->type);
    char bytes[THRIFT_UUID_BYTES];
    if (is_text ? !thrift_uuid_parse(value, bytes) : value.length != sizeof(bytes)) {
        return error_set(error, ERROR_DATA, "%s in \"%s\" is not a UUID",
                         fault_quote(&encoder->call_arena, value), output->path);
    }
    buffer_append(encoder->writer.output, is_text ? bytes : value.data, sizeof(bytes));
    return true;
}

static bool write_container(ThriftEncoder *encoder, const Output *output, const Vector *vector,
                            size_t row, Error *error) {
    const ListRange list = vector->lists[row];
    thrift_put_container(encoder->writer, output->type, list.length);
    for (size_t element = list.start; element < (size_t)list.start + list.length; element++) {
        for (size_t i = 0; i < output->parts.count; i++) {
            if (vector_is_null(&vector->children[i], element)) {
                return error_set(error, ERROR_DATA, "\"%s\" holds a NULL, which a Thrift %s cannot",
                                 output->path, thrift_kind_name(output->type->kind));
            }
            TRY(write_value(encoder, &output->parts.items[i], &vector->children[i], element,
                            error));
        }
    }
    return true;
}

static bool write_struct(ThriftEncoder *encoder, const Output *output, const Vector *columns,
                         size_t row, Error *error) {
    const ThriftWriter writer = encoder->writer;
    const ThriftStruct *structure = output->type->structure;
    int32_t last_id = 0;
    size_t written_count = 0;
    for (size_t i = 0; i < output->parts.count; i++) {
        const Output *part = &output->parts.items[i];
        if (part->column != NO_COLUMN && vector_is_null(&columns[part->column], row)) {
            TRY(!part->field->is_required ||
                error_set(error, ERROR_DATA, "the required Thrift field \"%s\" is NULL",
                          part->path));
            continue;
        }
        const size_t head = thrift_begin_field(writer, part->field, &last_id);
        if (part->column == NO_COLUMN) {
            buffer_append_slice(writer.output, part->field->default_bytes[writer.protocol]);
        } else {
            TRY(write_value(encoder, part, &columns[part->column], row, error));
        }
        thrift_end_field(writer, part->field, head);
        written_count++;
    }
    buffer_append_char(writer.output, THRIFT_STOP);
    return !structure->is_union || written_count == 1 ||
           error_set(error, ERROR_DATA,
                     "the Thrift union %s takes one field that is not NULL, but the row has %zu",
                     structure->name.text, written_count);
}

static bool write_value(ThriftEncoder *encoder, const Output *output, const Vector *vector,
                        size_t row, Error *error) {
    switch (output->type->kind) {
    case THRIFT_BOOL:
        thrift_put_bool(encoder->writer, vector->bools[row]);
        return true;
    case THRIFT_DOUBLE:
        thrift_put_double(encoder->writer, vector->doubles[row]);
        return true;
    case THRIFT_STRING:
    case THRIFT_BINARY:
        thrift_put_bytes(encoder->writer, vector->strings[row]);
        return true;
    case THRIFT_UUID:
        return write_uuid(encoder, output, vector, row, error);
    case THRIFT_LIST:
    case THRIFT_SET:
    case THRIFT_MAP:
        return write_container(encoder, output, vector, row, error);
    case THRIFT_STRUCT:
        return write_struct(encoder, output, vector->children, row, error);
    default:
        return type_is_text(vector->type)
                   ? write_enum_name(encoder, output, vector->strings[row], error)
                   : write_integer(encoder, output, vector->ints[row], error);
    }
}

static bool thrift_encode(void *untyped_encoder, const Batch *batch, Buffer *output, size_t *ends,
                          Error *error) {
    ThriftEncoder *encoder = untyped_encoder;
    encoder->writer.output = output;
    arena_reset(&encoder->call_arena);
    for (size_t row = 0; row < batch->row_count; row++) {
        const size_t start = output->length;
        if (encoder->writes_frames) {
            buffer_append(output, &(uint32_t){0}, THRIFT_FRAME_BYTES);
        }
        TRY(write_struct(encoder, &encoder->record, batch->columns, row, error));
        if (encoder->writes_frames) {
            const uint32_t length =
                __builtin_bswap32((uint32_t)(output->length - start - THRIFT_FRAME_BYTES));
            memcpy(output->data + start, &length, THRIFT_FRAME_BYTES);
        }
        ends[row] = output->length;
    }
    return true;
}

/* Any byte may be in a record, so a length before it stands in for a terminator. */
static void *thrift_encoder_open(const Format *format, const void *untyped_config, const Type *row,
                                 const char *terminator) {
    const ThriftConfig *config = untyped_config;
    ThriftEncoder *encoder = MEMORY_NEW(ThriftEncoder, 1);
    encoder->writer.protocol = config->protocol;
    encoder->writes_frames = terminator[0] != '\0';
    encoder->record.type = config->record;
    plan_parts(&encoder->arena, &encoder->record, row);
    return encoder;
}

static void thrift_encoder_close(void *untyped_encoder) {
    ThriftEncoder *encoder = untyped_encoder;
    buffer_free(&encoder->name);
    arena_free(&encoder->call_arena);
    arena_free(&encoder->arena);
    free(encoder);
}

const EncoderType thrift_encoder_type = {thrift_encoder_open, thrift_encode, thrift_encoder_close};
