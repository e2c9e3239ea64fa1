/* Flink's mapping from SQL types to Avro's, with its names for records. */
#include "connectors/formats/avro/schema.h"
#include "runtime/text/json_text.h"

#define NAMESPACE "org.apache.flink.avro.generated"

typedef struct Derivation {
    Arena *arena;
    bool has_legacy_timestamps;
    Buffer text;
    AvroNames record_names;
    Error *error;
} Derivation;

static bool put_type(Derivation *derivation, const Type *type, const char *name);

/* The field a_b and the field b of a would give their records one name. */
static const char *unused_name(Derivation *derivation, const char *name) {
    for (size_t i = 0; i < derivation->record_names.count; i++) {
        if (strcmp(derivation->record_names.items[i], name) == 0) {
            return unused_name(derivation, arena_printf(derivation->arena, "%s_", name));
        }
    }
    ARENA_PUSH(derivation->arena, &derivation->record_names, name);
    return name;
}

static bool put_record(Derivation *derivation, const Type *row, const char *name) {
    Buffer *text = &derivation->text;
    const bool is_outermost = derivation->record_names.count == 0;
    buffer_append_text(text, "{\"type\":\"record\",\"name\":");
    json_write_text(text, slice_of(unused_name(derivation, name)));
    buffer_append_text(text, is_outermost ? ",\"namespace\":\"" NAMESPACE "\"" : "");
    buffer_append_text(text, ",\"fields\":[");
    for (size_t i = 0; i < row->field_count; i++) {
        const Field *field = &row->fields[i];
        buffer_append_text(text, i == 0 ? "{\"name\":" : ",{\"name\":");
        json_write_text(text, slice_of(field->name));
        buffer_append_text(text, ",\"type\":");
        TRY(put_type(derivation, field->type,
                     arena_printf(derivation->arena, "%s_%s", name, field->name)) ||
            error_context(derivation->error, "in \"%s\"", field->name));
        buffer_append_text(text, field->type->not_null ? "}" : ",\"default\":null}");
    }
    buffer_append_text(text, "]}");
    return true;
}

static bool put_list(Derivation *derivation, const Type *type, const char *name) {
    static const Type count = {.kind = TYPE_INT};
    const Type *first = type->fields[0].type;
    const bool is_array = type->kind == TYPE_ARRAY;
    if (!is_array && !type_is_text(first)) {
        return error_set(derivation->error, ERROR_SQL, "the keys of an Avro map are text, not %s",
                         type_text(derivation->arena, first));
    }
    buffer_append_text(&derivation->text, is_array ? "{\"type\":\"array\",\"items\":"
                                                   : "{\"type\":\"map\",\"values\":");
    const Type *item = type->fields[type->field_count - 1].type;
    TRY(put_type(derivation, type->kind == TYPE_MULTISET ? &count : item, name));
    buffer_append_char(&derivation->text, '}');
    return true;
}

static void put_point(Derivation *derivation, const Type *type) {
    const char *units[] = {"millis", "micros", "nanos"};
    const char *unit = units[type->precision <= 3 ? 0 : (type->precision - 1) / 3];
    Buffer *text = &derivation->text;
    if (type->kind == TYPE_DATE) {
        buffer_append_text(text, "{\"type\":\"int\",\"logicalType\":\"date\"}");
    } else if (type->kind == TYPE_TIME) {
        /* weir holds no finer time. */
        buffer_append_text(text, "{\"type\":\"int\",\"logicalType\":\"time-millis\"}");
    } else {
        const bool is_local = type->kind == TYPE_TIMESTAMP && !derivation->has_legacy_timestamps;
        buffer_printf(text, "{\"type\":\"long\",\"logicalType\":\"%stimestamp-%s\"}",
                      is_local ? "local-" : "", unit);
    }
}

static bool put_value_type(Derivation *derivation, const Type *type, const char *name) {
    static const char *const primitives[TYPE_ROW + 1] = {
        [TYPE_BOOLEAN] = "boolean", [TYPE_TINYINT] = "int",     [TYPE_SMALLINT] = "int",
        [TYPE_INT] = "int",         [TYPE_BIGINT] = "long",     [TYPE_FLOAT] = "float",
        [TYPE_DOUBLE] = "double",   [TYPE_CHAR] = "string",     [TYPE_VARCHAR] = "string",
        [TYPE_BINARY] = "bytes",    [TYPE_VARBINARY] = "bytes",
    };
    if (type_is_nested(type)) {
        return type->kind == TYPE_ROW ? put_record(derivation, type, name)
                                      : put_list(derivation, type, name);
    }
    if (primitives[type->kind] != NULL) {
        buffer_printf(&derivation->text, "\"%s\"", primitives[type->kind]);
    } else if (type->kind == TYPE_DECIMAL) {
        buffer_printf(&derivation->text,
                      "{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":%d,"
                      "\"scale\":%d}",
                      type->precision, type->scale);
    } else if (type_is_point(type)) {
        put_point(derivation, type);
    } else {
        return error_set(derivation->error, ERROR_SQL, "Avro has no type for %s",
                         type_text(derivation->arena, type));
    }
    return true;
}

static bool put_type(Derivation *derivation, const Type *type, const char *name) {
    buffer_append_text(&derivation->text, type->not_null ? "" : "[\"null\",");
    TRY(put_value_type(derivation, type, name));
    buffer_append_text(&derivation->text, type->not_null ? "" : "]");
    return true;
}

bool avro_schema_of_row(Arena *arena, const Type *row, bool has_legacy_timestamps,
                        const char **text, Error *error) {
    Derivation derivation = {arena, has_legacy_timestamps, .error = error};
    const bool succeeded = put_type(&derivation, row, "record");
    *text = arena_string(arena, buffer_slice(&derivation.text));
    buffer_free(&derivation.text);
    return succeeded;
}
