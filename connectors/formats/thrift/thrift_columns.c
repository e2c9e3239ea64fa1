/* Which SQL types go with which of Thrift's. */
#include "connectors/formats/thrift/thrift.h"
#include "runtime/base/suggest.h"

#define KIND_BIT(kind) (1U << (kind))
#define FROM_BIGINT KIND_BIT(TYPE_BIGINT)
#define FROM_INT (KIND_BIT(TYPE_INT) | FROM_BIGINT)
#define FROM_SMALLINT (KIND_BIT(TYPE_SMALLINT) | FROM_INT)
#define ANY_TEXT (KIND_BIT(TYPE_CHAR) | KIND_BIT(TYPE_VARCHAR))
#define TEXT_OR_BYTES (ANY_TEXT | KIND_BIT(TYPE_BINARY) | KIND_BIT(TYPE_VARBINARY))

typedef struct ColumnCheck {
    Arena arena;
    bool is_written;
    Error *error;
} ColumnCheck;

static const struct {
    unsigned kinds;
    const char *advice;
} fitting[THRIFT_KIND_COUNT] = {
    [THRIFT_BOOL] = {KIND_BIT(TYPE_BOOLEAN), "BOOLEAN"},
    [THRIFT_I8] = {KIND_BIT(TYPE_TINYINT) | FROM_SMALLINT, "TINYINT, or a wider integer"},
    [THRIFT_I16] = {FROM_SMALLINT, "SMALLINT, or a wider integer"},
    [THRIFT_I32] = {FROM_INT, "INT or BIGINT"},
    [THRIFT_I64] = {FROM_BIGINT, "BIGINT"},
    [THRIFT_DOUBLE] = {KIND_BIT(TYPE_DOUBLE), "DOUBLE"},
    [THRIFT_STRING] = {TEXT_OR_BYTES, "STRING or BYTES"},
    [THRIFT_BINARY] = {TEXT_OR_BYTES, "BYTES or STRING"},
    [THRIFT_UUID] = {TEXT_OR_BYTES, "STRING or BYTES"},
    [THRIFT_LIST] = {KIND_BIT(TYPE_ARRAY), "ARRAY<...>"},
    [THRIFT_SET] = {KIND_BIT(TYPE_ARRAY), "ARRAY<...>"},
    [THRIFT_MAP] = {KIND_BIT(TYPE_MAP), "MAP<..., ...>"},
    [THRIFT_ENUM] = {ANY_TEXT | FROM_INT, "STRING for the names, or INT for the numbers"},
    [THRIFT_STRUCT] = {KIND_BIT(TYPE_ROW), "ROW<...>"},
};

static bool check_row(ColumnCheck *check, const ThriftStruct *structure, const Type *row,
                      const char *prefix);

static bool check_type(ColumnCheck *check, const ThriftType *type, const Type *column,
                       const char *path) {
    static const char *const part_names[] = {"element", "key", "value"};
    Arena *arena = &check->arena;
    if ((fitting[type->kind].kinds & KIND_BIT(column->kind)) == 0) {
        error_set(check->error, ERROR_SQL,
                  "the column \"%s\" is %s, which does not fit the Thrift type %s", path,
                  type_text(arena, column), thrift_type_text(arena, type));
        return error_hint(check->error, "Declare it as %s.%s", fitting[type->kind].advice,
                          type->kind == THRIFT_I64 && type_is_timestamp(column)
                              ? " If it counts milliseconds, a computed column with "
                                "TO_TIMESTAMP_LTZ(..., 3) gives the time."
                              : "");
    }
    if (type->kind == THRIFT_STRUCT) {
        return check_row(check, type->structure, column, arena_printf(arena, "%s.", path));
    }
    for (size_t i = 0; i < column->field_count; i++) {
        const char *part = part_names[column->field_count - 1 + i];
        TRY(check_type(check, type->parts[i], column->fields[i].type,
                       arena_printf(arena, "%s.%s", path, part)));
    }
    return true;
}

static bool refuse_column(const ThriftStruct *structure, const char *prefix, const char *name,
                          Error *error) {
    error_set(error, ERROR_SQL, "the Thrift struct %s has no field for the column \"%s%s\"",
              structure->name.text, prefix, name);
    Suggestion suggestion = {.typed = name};
    Buffer names = {0};
    for (size_t i = 0; i < structure->fields.count; i++) {
        const char *known = structure->fields.items[i].name.text;
        suggestion_offer(&suggestion, known);
        buffer_printf(&names, "%s%s", i == 0 ? "" : ", ", known);
    }
    if (!suggestion_hint(&suggestion, error) && names.length > 0) {
        error_hint(error, "Its fields are: %s.", buffer_string(&names));
    }
    buffer_free(&names);
    return false;
}

static bool check_row(ColumnCheck *check, const ThriftStruct *structure, const Type *row,
                      const char *prefix) {
    for (size_t i = 0; i < row->field_count; i++) {
        const Field *column = &row->fields[i];
        const ThriftField *field = thrift_field_named(structure, column->name);
        if (field == NULL) {
            return refuse_column(structure, prefix, column->name, check->error);
        }
        TRY(check_type(check, &field->type, column->type,
                       arena_printf(&check->arena, "%s%s", prefix, column->name)));
    }
    for (size_t i = 0; check->is_written && i < structure->fields.count; i++) {
        const ThriftField *field = &structure->fields.items[i];
        size_t index = 0;
        if (field->is_required && field->default_value == NULL &&
            !type_find_field(row, field->name.text, &index)) {
            return error_set(check->error, ERROR_SQL,
                             "the Thrift struct %s cannot be written without a column for its "
                             "required field \"%s%s\"",
                             structure->name.text, prefix, field->name.text);
        }
    }
    return true;
}

bool thrift_check_columns(const ThriftConfig *config, const Type *row, Error *error) {
    ColumnCheck check = {.is_written = config->is_written, .error = error};
    const bool fits = check_row(&check, config->record->structure, row, "");
    arena_free(&check.arena);
    return fits;
}
