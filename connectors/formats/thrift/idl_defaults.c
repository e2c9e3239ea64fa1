#include "connectors/formats/thrift/idl_defaults.h"

#include "connectors/formats/faults.h"
#include "connectors/formats/thrift/protocol.h"

typedef struct DefaultWriter {
    Arena *arena;
    ThriftWriter writer;
    size_t steps_left;
    Error *error;
} DefaultWriter;

static bool write_value(DefaultWriter *defaults, const ThriftType *type, const ThriftValue *value,
                        size_t depth);

static bool refuse_value(const DefaultWriter *defaults, const ThriftType *type,
                         const ThriftValue *value) {
    return thrift_error_at(defaults->error, value->spelling.place, "%s is not a value of %s",
                           fault_quote(defaults->arena, slice_of(value->spelling.text)),
                           thrift_type_text(defaults->arena, type));
}

/* Such as Colour.RED, or a bare RED where the type says which enum is meant. */
static const ThriftMember *find_member(const ThriftType *type, ThriftName name) {
    const char *dot = strrchr(name.text, '.');
    if (dot != NULL) {
        char *enum_name = memory_printf("%.*s", (int)(dot - name.text), name.text);
        const ThriftDefinition *definition = thrift_find_type(name.place.file, enum_name);
        free(enum_name);
        type = definition == NULL ? type : definition->type;
    }
    return type->kind != THRIFT_ENUM
               ? NULL
               : thrift_member_named(type->enumeration, dot == NULL ? name.text : dot + 1);
}

static bool write_named(DefaultWriter *defaults, const ThriftType *type, ThriftName name,
                        size_t depth) {
    const ThriftDefinition *constant = thrift_find_constant(name.place.file, name.text);
    if (constant != NULL) {
        return write_value(defaults, type, constant->value, depth + 1);
    }
    const ThriftMember *member = find_member(type, name);
    if (member == NULL) {
        return thrift_error_at(defaults->error, name.place, "unknown constant \"%s\"", name.text);
    }
    const ThriftValue number = {THRIFT_VALUE_INTEGER, name, member->number, member->number};
    return write_value(defaults, type, &number, depth + 1);
}

static bool write_container(DefaultWriter *defaults, const ThriftType *type,
                            const ThriftValue *value, size_t depth) {
    const bool is_map = type->kind == THRIFT_MAP;
    const bool is_empty = value->kind >= THRIFT_VALUE_LIST && value->items.count == 0;
    TRY(is_empty || value->kind == (is_map ? THRIFT_VALUE_MAP : THRIFT_VALUE_LIST) ||
        refuse_value(defaults, type, value));
    thrift_put_container(defaults->writer, type, value->items.count / (is_map ? 2 : 1));
    for (size_t i = 0; i < value->items.count; i++) {
        TRY(write_value(defaults, type->parts[is_map ? i % 2 : 0], value->items.items[i],
                        depth + 1));
    }
    return true;
}

static bool write_struct(DefaultWriter *defaults, const ThriftType *type, const ThriftValue *value,
                         size_t depth) {
    TRY(value->kind == THRIFT_VALUE_MAP || refuse_value(defaults, type, value));
    int32_t last_id = 0;
    for (size_t i = 0; i < value->items.count; i += 2) {
        const ThriftName key = value->items.items[i]->spelling;
        const ThriftField *field = thrift_field_named(type->structure, key.text);
        if (field == NULL) {
            return thrift_error_at(defaults->error, key.place, "%s has no field %s",
                                   type->structure->name.text,
                                   fault_quote(defaults->arena, slice_of(key.text)));
        }
        const size_t head = thrift_begin_field(defaults->writer, field, &last_id);
        TRY(write_value(defaults, &field->type, value->items.items[i + 1], depth + 1));
        thrift_end_field(defaults->writer, field, head);
    }
    buffer_append_char(defaults->writer.output, THRIFT_STOP);
    return true;
}

/* False if the value is not of that kind. */
static bool write_scalar(ThriftWriter writer, ThriftKind kind, const ThriftValue *value) {
    const Slice text = slice_of(value->spelling.text);
    char uuid[THRIFT_UUID_BYTES];
    switch (kind) {
    case THRIFT_BOOL:
        thrift_put_bool(writer, value->integer != 0);
        return value->kind == THRIFT_VALUE_INTEGER;
    case THRIFT_DOUBLE:
        thrift_put_double(writer, value->real);
        return value->kind == THRIFT_VALUE_INTEGER || value->kind == THRIFT_VALUE_REAL;
    case THRIFT_STRING:
    case THRIFT_BINARY:
        thrift_put_bytes(writer, text);
        return value->kind == THRIFT_VALUE_TEXT;
    case THRIFT_UUID:
        TRY(thrift_uuid_parse(text, uuid));
        buffer_append(writer.output, uuid, sizeof(uuid));
        return true;
    default:
        thrift_put_integer(writer, kind, value->integer);
        return value->kind == THRIFT_VALUE_INTEGER && thrift_integer_fits(kind, value->integer);
    }
}

static bool write_value(DefaultWriter *defaults, const ThriftType *type, const ThriftValue *value,
                        size_t depth) {
    const size_t steps = 1 + strlen(value->spelling.text);
    if (depth > THRIFT_MOST_DEPTH || steps > defaults->steps_left) {
        return thrift_error_at(defaults->error, value->spelling.place,
                               "this value is defined by itself, or is too deep or too large");
    }
    defaults->steps_left -= steps;
    if (value->kind == THRIFT_VALUE_NAME) {
        return write_named(defaults, type, value->spelling, depth);
    }
    if (type->kind == THRIFT_STRUCT) {
        return write_struct(defaults, type, value, depth);
    }
    if (thrift_part_count(type->kind) > 0) {
        return write_container(defaults, type, value, depth);
    }
    return write_scalar(defaults->writer, type->kind, value) || refuse_value(defaults, type, value);
}

static bool write_default(DefaultWriter *defaults, ThriftField *field) {
    Buffer *bytes = defaults->writer.output;
    for (ThriftProtocol protocol = 0; protocol < THRIFT_PROTOCOL_COUNT; protocol++) {
        defaults->writer.protocol = protocol;
        bytes->length = 0;
        TRY(write_value(defaults, &field->type, field->default_value, 0));
        field->default_bytes[protocol] =
            arena_slice_padded(defaults->arena, buffer_slice(bytes), RECORD_PADDING_BYTES);
    }
    return true;
}

bool idl_write_defaults(Arena *arena, const ThriftFile *file, size_t *steps_left, Error *error) {
    Buffer bytes = {0};
    DefaultWriter defaults = {arena, {&bytes}, *steps_left, error};
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < file->structs.count; i++) {
        const ThriftStruct *structure = file->structs.items[i];
        for (size_t j = 0; succeeded && j < structure->fields.count; j++) {
            ThriftField *field = &structure->fields.items[j];
            succeeded = field->default_value == NULL || write_default(&defaults, field);
        }
    }
    *steps_left = defaults.steps_left;
    buffer_free(&bytes);
    return succeeded;
}
