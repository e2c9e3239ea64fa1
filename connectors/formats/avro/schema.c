#include "connectors/formats/avro/schema.h"

#include "runtime/text/json_values.h"

#include <stdlib.h>

#define MOST_FIXED_BYTES INT32_MAX
/* A larger scale or precision makes a decimal invalid, and so plain bytes. */
#define MOST_DECIMAL_DIGITS 1000

typedef struct Parser {
    Arena *arena;
    AvroDefinitions *definitions;
    int depth;
    Error *error;
} Parser;

typedef struct LogicalType {
    const char *name;
    AvroKind kind;
    AvroMeaning meaning;
    int64_t nanos_per_unit;
} LogicalType;

static const char *const kind_names[] = {
    "null",   "boolean", "int",  "long",   "float", "double", "bytes",
    "string", "fixed",   "enum", "record", "array", "map",    "union",
};

static const LogicalType logical_types[] = {
    {"decimal", AVRO_BYTES, AVRO_DECIMAL},
    {"decimal", AVRO_FIXED, AVRO_DECIMAL},
    {"uuid", AVRO_FIXED, AVRO_UUID},
    {"date", AVRO_INT, AVRO_DATE},
    {"time-millis", AVRO_INT, AVRO_TIME, 1000000},
    {"time-micros", AVRO_LONG, AVRO_TIME, 1000},
    {"timestamp-millis", AVRO_LONG, AVRO_TIMESTAMP, 1000000},
    {"timestamp-micros", AVRO_LONG, AVRO_TIMESTAMP, 1000},
    {"timestamp-nanos", AVRO_LONG, AVRO_TIMESTAMP, 1},
    {"local-timestamp-millis", AVRO_LONG, AVRO_TIMESTAMP, 1000000},
    {"local-timestamp-micros", AVRO_LONG, AVRO_TIMESTAMP, 1000},
    {"local-timestamp-nanos", AVRO_LONG, AVRO_TIMESTAMP, 1},
    /* Debezium tells its units by "connect.name" alone. */
    {"io.debezium.time.MicroTime", AVRO_LONG, AVRO_TIME, 1000},
    {"io.debezium.time.NanoTime", AVRO_LONG, AVRO_TIME, 1},
    {"io.debezium.time.MicroTimestamp", AVRO_LONG, AVRO_TIMESTAMP, 1000},
    {"io.debezium.time.NanoTimestamp", AVRO_LONG, AVRO_TIMESTAMP, 1},
};

static bool parse_type(Parser *parser, const json_t *json, const char *space,
                       const AvroSchema **schema);

static bool find_kind(const char *name, AvroKind last, AvroKind *kind) {
    for (AvroKind known = AVRO_NULL; known <= last; known++) {
        if (strcmp(name, kind_names[known]) == 0) {
            *kind = known;
            return true;
        }
    }
    return false;
}

static AvroSchema *new_schema(const Parser *parser, AvroKind kind) {
    AvroSchema *schema = ARENA_NEW(parser->arena, AvroSchema, 1);
    schema->kind = kind;
    schema->is_empty = kind == AVRO_NULL;
    return schema;
}

static const char *full_name(Arena *arena, const char *space, const char *name) {
    return strchr(name, '.') != NULL || space[0] == '\0'
               ? arena_strdup(arena, name)
               : arena_printf(arena, "%s.%s", space, name);
}

/* Sets `place` to where the name is, or would go. */
static bool find_definition(const AvroDefinitions *definitions, const char *name, size_t *place) {
    size_t end = definitions->count;
    *place = 0;
    while (*place < end) {
        const size_t middle = (*place + end) / 2;
        if (strcmp(definitions->items[middle]->name, name) < 0) {
            *place = middle + 1;
        } else {
            end = middle;
        }
    }
    return *place < definitions->count && strcmp(definitions->items[*place]->name, name) == 0;
}

static bool parse_reference(const Parser *parser, const char *name, const char *space,
                            const AvroSchema **schema) {
    AvroKind kind = AVRO_NULL;
    size_t place = 0;
    if (find_kind(name, AVRO_STRING, &kind)) {
        *schema = new_schema(parser, kind);
        return true;
    }
    if (!find_definition(parser->definitions, full_name(parser->arena, space, name), &place) &&
        !find_definition(parser->definitions, name, &place)) {
        return error_set(parser->error, ERROR_DATA, "the type \"%s\" is not defined", name);
    }
    *schema = parser->definitions->items[place];
    return true;
}

/* Changes `space` to the namespace of the types within. */
static bool define(const Parser *parser, const json_t *json, const char **space,
                   AvroSchema *schema) {
    const char *name = json_text_at(json, "name");
    const char *own_space = json_text_at(json, "namespace");
    if (name == NULL) {
        return error_set(parser->error, ERROR_DATA, "a type \"%s\" lacks its \"name\"",
                         kind_names[schema->kind]);
    }
    schema->name = full_name(parser->arena, own_space != NULL ? own_space : *space, name);
    AvroDefinitions *definitions = parser->definitions;
    size_t place = 0;
    if (find_definition(definitions, schema->name, &place)) {
        return error_set(parser->error, ERROR_DATA, "\"%s\" is defined twice", schema->name);
    }
    ARENA_PUSH(parser->arena, definitions, schema);
    for (size_t i = definitions->count - 1; i > place; i--) {
        definitions->items[i] = definitions->items[i - 1];
    }
    definitions->items[place] = schema;
    const char *dot = strrchr(schema->name, '.');
    *space = arena_string(parser->arena,
                          (Slice){schema->name, dot == NULL ? 0 : (size_t)(dot - schema->name)});
    return true;
}

static bool parse_names(Arena *arena, const json_t *list, AvroNames *names) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        TRY(name != NULL);
        ARENA_PUSH(arena, names, arena_strdup(arena, name));
    }
    return json_is_array(list);
}

static bool refuse_member(const Parser *parser, const char *owner, const char *member) {
    return error_set(parser->error, ERROR_DATA, "\"%s\" lacks a valid \"%s\"", owner, member);
}

/* `seen` is an object of the names so far. */
static bool parse_field(Parser *parser, const json_t *json, const char *space, json_t *seen,
                        AvroSchema *record) {
    const char *name = json_text_at(json, "name");
    if (name == NULL || json_object_get(seen, name) != NULL) {
        return error_set(parser->error, ERROR_DATA, "each field of \"%s\" needs a name of its own",
                         record->name);
    }
    json_object_set_new(seen, name, json_null());
    AvroField field = {arena_strdup(parser->arena, name)};
    const json_t *type = json_object_get(json, "type");
    const json_t *aliases = json_object_get(json, "aliases");
    const json_t *fallback = json_object_get(json, "default");
    TRY(type != NULL || refuse_member(parser, name, "type"));
    TRY(parse_type(parser, type, space, &field.schema));
    TRY(aliases == NULL || parse_names(parser->arena, aliases, &field.aliases) ||
        refuse_member(parser, name, "aliases"));
    if (fallback != NULL) {
        char *text = memory_checked(json_dumps(fallback, JSON_ENCODE_ANY));
        field.default_json = arena_strdup(parser->arena, text);
        free(text);
    }
    ARENA_PUSH(parser->arena, &record->fields, field);
    return true;
}

static bool parse_record(Parser *parser, const json_t *json, const char *space,
                         AvroSchema *record) {
    const json_t *fields = json_object_get(json, "fields");
    TRY(json_is_array(fields) || refuse_member(parser, record->name, "fields"));
    json_t *seen = json_object();
    bool succeeded = true;
    bool is_empty = true;
    for (size_t i = 0; succeeded && i < json_array_size(fields); i++) {
        succeeded = parse_field(parser, json_array_get(fields, i), space, seen, record);
        is_empty = is_empty && succeeded && record->fields.items[i].schema->is_empty;
    }
    json_decref(seen);
    record->is_empty = is_empty;
    return succeeded;
}

static bool parse_enum(const Parser *parser, const json_t *json, AvroSchema *schema) {
    const char *fallback = json_text_at(json, "default");
    schema->default_symbol = fallback == NULL ? NULL : arena_strdup(parser->arena, fallback);
    return parse_names(parser->arena, json_object_get(json, "symbols"), &schema->symbols) ||
           refuse_member(parser, schema->name, "symbols");
}

static bool parse_fixed(const Parser *parser, const json_t *json, AvroSchema *schema) {
    const json_int_t size = json_integer_at(json, "size");
    TRY((json_is_integer(json_object_get(json, "size")) && size >= 0 && size <= MOST_FIXED_BYTES) ||
        refuse_member(parser, schema->name, "size"));
    schema->size = (size_t)size;
    schema->is_empty = size == 0;
    return true;
}

static bool parse_item(Parser *parser, const json_t *json, const char *member, const char *space,
                       AvroSchema *schema) {
    const json_t *item = json_object_get(json, member);
    TRY(item != NULL || refuse_member(parser, kind_names[schema->kind], member));
    return parse_type(parser, item, space, &schema->item);
}

static bool take_digits(const json_t *json, AvroSchema *schema) {
    const json_int_t precision = json_integer_at(json, "precision");
    const json_int_t scale = json_integer_at(json, "scale");
    TRY(precision > 0 && precision <= MOST_DECIMAL_DIGITS && scale >= 0 && scale <= precision);
    schema->precision = (int32_t)precision;
    schema->scale = (int32_t)scale;
    return true;
}

/* As the specification says, one that is unknown or invalid is ignored. */
static void take_logical_type(const json_t *json, AvroSchema *schema) {
    const char *name = json_text_at(json, "logicalType");
    name = name != NULL ? name : json_text_at(json, "connect.name");
    for (size_t i = 0; name != NULL && i < COUNT_OF(logical_types); i++) {
        const LogicalType *known = &logical_types[i];
        if (known->kind == schema->kind && strcmp(known->name, name) == 0 &&
            (known->meaning != AVRO_DECIMAL || take_digits(json, schema)) &&
            (known->meaning != AVRO_UUID || schema->size == AVRO_UUID_BYTES)) {
            schema->meaning = known->meaning;
            schema->logical_name = known->name;
            schema->nanos_per_unit = known->nanos_per_unit;
        }
    }
}

static bool parse_members(Parser *parser, const json_t *json, const char *space,
                          AvroSchema *schema) {
    switch (schema->kind) {
    case AVRO_FIXED:
        return define(parser, json, &space, schema) && parse_fixed(parser, json, schema);
    case AVRO_ENUM:
        return define(parser, json, &space, schema) && parse_enum(parser, json, schema);
    case AVRO_RECORD:
        return define(parser, json, &space, schema) && parse_record(parser, json, space, schema);
    case AVRO_ARRAY:
        return parse_item(parser, json, "items", space, schema);
    case AVRO_MAP:
        return parse_item(parser, json, "values", space, schema);
    default:
        return true;
    }
}

static bool parse_object(Parser *parser, const json_t *json, const char *space,
                         const AvroSchema **result) {
    const json_t *type = json_object_get(json, "type");
    const char *name = json_string_value(type);
    AvroKind kind = AVRO_RECORD;
    if (name == NULL || (strcmp(name, "error") != 0 && !find_kind(name, AVRO_MAP, &kind))) {
        return parse_type(parser, type, space, result);
    }
    AvroSchema *schema = new_schema(parser, kind);
    TRY(parse_members(parser, json, space, schema));
    take_logical_type(json, schema);
    *result = schema;
    return true;
}

static bool parse_union(Parser *parser, const json_t *json, const char *space,
                        const AvroSchema **result) {
    AvroSchema *schema = new_schema(parser, AVRO_UNION);
    for (size_t i = 0; i < json_array_size(json); i++) {
        const AvroSchema *branch = NULL;
        TRY(parse_type(parser, json_array_get(json, i), space, &branch));
        if (branch->kind == AVRO_UNION) {
            return error_set(parser->error, ERROR_DATA, "a union holds another union");
        }
        ARENA_PUSH(parser->arena, &schema->branches, branch);
    }
    *result = schema;
    return true;
}

static bool parse_type(Parser *parser, const json_t *json, const char *space,
                       const AvroSchema **schema) {
    if (json_is_string(json)) {
        return parse_reference(parser, json_string_value(json), space, schema);
    }
    if (!json_is_object(json) && !json_is_array(json)) {
        return error_set(parser->error, ERROR_DATA,
                         "a type must be a name, a list, or an object with a \"type\"");
    }
    if (++parser->depth > AVRO_MOST_DEPTH) {
        return error_set(parser->error, ERROR_DATA, "its types nest more than %d deep",
                         AVRO_MOST_DEPTH);
    }
    TRY(json_is_array(json) ? parse_union(parser, json, space, schema)
                            : parse_object(parser, json, space, schema));
    parser->depth--;
    return true;
}

bool avro_schema_parse(Arena *arena, const char *text, AvroDefinitions *definitions,
                       const AvroSchema **schema, Error *error) {
    json_error_t problem;
    json_t *json = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (json == NULL) {
        return error_set(error, ERROR_DATA, "it is not JSON: %s", problem.text);
    }
    Parser parser = {arena, definitions, .error = error};
    const bool succeeded = parse_type(&parser, json, "", schema);
    json_decref(json);
    return succeeded;
}

const char *avro_schema_text(Arena *arena, const AvroSchema *schema) {
    const char *detail = schema->logical_name != NULL ? schema->logical_name : schema->name;
    return detail == NULL ? kind_names[schema->kind]
                          : arena_printf(arena, "%s (%s)", kind_names[schema->kind], detail);
}

const AvroField *avro_find_field(const AvroSchema *record, const char *name) {
    for (size_t i = 0; i < record->fields.count; i++) {
        if (strcmp(record->fields.items[i].name, name) == 0) {
            return &record->fields.items[i];
        }
    }
    return NULL;
}

bool avro_find_symbol(const AvroSchema *enumeration, Slice symbol, size_t *index) {
    for (size_t i = 0; i < enumeration->symbols.count; i++) {
        if (slice_equal(slice_of(enumeration->symbols.items[i]), symbol)) {
            *index = i;
            return true;
        }
    }
    return false;
}

const AvroSchema *avro_record_of(const AvroSchema *schema) {
    for (size_t i = 0; i < schema->branches.count; i++) {
        if (schema->branches.items[i]->kind == AVRO_RECORD) {
            return schema->branches.items[i];
        }
    }
    return schema->kind == AVRO_RECORD ? schema : NULL;
}
