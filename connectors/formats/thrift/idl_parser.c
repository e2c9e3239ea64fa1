#include "connectors/formats/thrift/idl_parser.h"

#include "connectors/formats/faults.h"
#include "connectors/formats/thrift/idl_lexer.h"

typedef struct IdlParser {
    IdlLexer lexer;
    Arena *arena;
    ThriftFile *file;
    Error *error;
} IdlParser;

static bool advance(IdlParser *parser) {
    return idl_lexer_next(&parser->lexer, parser->error);
}

/* For a keyword or a symbol. */
static bool is_at(const IdlParser *parser, const char *text) {
    const IdlToken *token = &parser->lexer.token;
    return token->kind != IDL_TEXT && strcmp(token->spelling.text, text) == 0;
}

static bool refuse_token(const IdlParser *parser, const char *expected) {
    const IdlToken *token = &parser->lexer.token;
    return thrift_error_at(
        parser->error, token->spelling.place, "expected %s, but found %s", expected,
        token->kind == IDL_END ? "the end of the file"
                               : fault_quote(parser->arena, slice_of(token->spelling.text)));
}

static bool expect(IdlParser *parser, const char *text) {
    return is_at(parser, text) ? advance(parser)
                               : refuse_token(parser, arena_printf(parser->arena, "\"%s\"", text));
}

static bool skip_optional(IdlParser *parser, const char *text) {
    return !is_at(parser, text) || advance(parser);
}

static bool skip_separator(IdlParser *parser) {
    return !(is_at(parser, ",") || is_at(parser, ";")) || advance(parser);
}

/* `spelling` may be NULL. */
static bool take(IdlParser *parser, IdlTokenKind kind, const char *what, ThriftName *spelling) {
    TRY(parser->lexer.token.kind == kind || refuse_token(parser, what));
    if (spelling != NULL) {
        *spelling = parser->lexer.token.spelling;
    }
    return advance(parser);
}

static bool check_depth(const IdlParser *parser, size_t depth) {
    return depth < THRIFT_MOST_DEPTH ||
           thrift_error_at(parser->error, parser->lexer.token.spelling.place,
                           "this is nested more than %d deep", THRIFT_MOST_DEPTH);
}

static bool skip_brackets(IdlParser *parser, const char *open, const char *close) {
    const ThriftPlace start = parser->lexer.token.spelling.place;
    TRY(expect(parser, open));
    for (size_t depth = 1; depth > 0;) {
        if (parser->lexer.token.kind == IDL_END) {
            return thrift_error_at(parser->error, start, "this \"%s\" has no \"%s\"", open, close);
        }
        depth += is_at(parser, open);
        depth -= is_at(parser, close);
        TRY(advance(parser));
    }
    return true;
}

static bool skip_annotations(IdlParser *parser) {
    return !is_at(parser, "(") || skip_brackets(parser, "(", ")");
}

/* What may follow a definition, a field or a member of an enum. */
static bool skip_ending(IdlParser *parser) {
    return skip_annotations(parser) && skip_separator(parser);
}

static bool skip_cpp_type(IdlParser *parser) {
    return !is_at(parser, "cpp_type") ||
           (advance(parser) && take(parser, IDL_TEXT, "a C++ type in quotes", NULL));
}

static ThriftKind kind_named(const char *word) {
    for (ThriftKind kind = THRIFT_BOOL; kind <= THRIFT_MAP; kind++) {
        if (strcmp(word, thrift_kind_name(kind)) == 0) {
            return kind;
        }
    }
    return strcmp(word, "byte") == 0 ? THRIFT_I8 : THRIFT_NONE;
}

static bool parse_type(IdlParser *parser, size_t depth, ThriftType *type) {
    TRY(check_depth(parser, depth) && take(parser, IDL_WORD, "a type", &type->name));
    type->kind = kind_named(type->name.text);
    const size_t part_count = thrift_part_count(type->kind);
    TRY(skip_cpp_type(parser));
    for (size_t i = 0; i < part_count; i++) {
        type->parts[i] = ARENA_NEW(parser->arena, ThriftType, 1);
        TRY(expect(parser, i == 0 ? "<" : ",") && parse_type(parser, depth + 1, type->parts[i]));
    }
    TRY(part_count == 0 || expect(parser, ">"));
    return skip_cpp_type(parser) && skip_annotations(parser);
}

static bool parse_value(IdlParser *parser, size_t depth, const ThriftValue **parsed);

static bool parse_item(IdlParser *parser, size_t depth, ThriftValue *container) {
    const ThriftValue *item = NULL;
    TRY(parse_value(parser, depth + 1, &item));
    ARENA_PUSH(parser->arena, &container->items, item);
    return true;
}

static bool parse_items(IdlParser *parser, size_t depth, ThriftValue *value) {
    const bool is_map = is_at(parser, "{");
    value->kind = is_map ? THRIFT_VALUE_MAP : THRIFT_VALUE_LIST;
    TRY(check_depth(parser, depth) && advance(parser));
    while (!is_at(parser, is_map ? "}" : "]")) {
        TRY(parse_item(parser, depth, value));
        TRY(!is_map || (expect(parser, ":") && parse_item(parser, depth, value)));
        TRY(skip_separator(parser));
    }
    return advance(parser);
}

static bool parse_value(IdlParser *parser, size_t depth, const ThriftValue **parsed) {
    static const ThriftValueKind kinds[] = {
        [IDL_WORD] = THRIFT_VALUE_NAME,
        [IDL_INTEGER] = THRIFT_VALUE_INTEGER,
        [IDL_REAL] = THRIFT_VALUE_REAL,
        [IDL_TEXT] = THRIFT_VALUE_TEXT,
    };
    const IdlToken *token = &parser->lexer.token;
    ThriftValue *value = ARENA_NEW(parser->arena, ThriftValue, 1);
    *value = (ThriftValue){THRIFT_VALUE_INTEGER, token->spelling, token->integer, token->real};
    *parsed = value;
    if (is_at(parser, "[") || is_at(parser, "{")) {
        return parse_items(parser, depth, value);
    }
    if (token->kind == IDL_END || token->kind == IDL_SYMBOL) {
        return refuse_token(parser, "a value");
    }
    if (is_at(parser, "true") || is_at(parser, "false")) {
        value->integer = is_at(parser, "true");
        value->real = (double)value->integer;
    } else {
        value->kind = kinds[token->kind];
    }
    return advance(parser);
}

/* As in Thrift's compiler, fields without a positive id count down from -1. */
static bool parse_field_id(IdlParser *parser, int32_t *last_implicit_id, int32_t *id) {
    const IdlToken token = parser->lexer.token;
    const bool is_given = token.kind == IDL_INTEGER;
    if (is_given && token.integer > INT16_MAX) {
        return thrift_error_at(parser->error, token.spelling.place, "a field id is at most %d",
                               INT16_MAX);
    }
    *id = is_given && token.integer > 0 ? (int32_t)token.integer : --*last_implicit_id;
    return !is_given || (advance(parser) && expect(parser, ":"));
}

static bool parse_field(IdlParser *parser, int32_t *last_implicit_id, ThriftField *field) {
    const IdlTokenKind first = parser->lexer.token.kind;
    TRY(first == IDL_INTEGER || first == IDL_WORD || refuse_token(parser, "a field or \"}\""));
    TRY(parse_field_id(parser, last_implicit_id, &field->id));
    field->is_required = is_at(parser, "required");
    TRY(skip_optional(parser, field->is_required ? "required" : "optional"));
    TRY(parse_type(parser, 0, &field->type) && skip_optional(parser, "&"));
    TRY(take(parser, IDL_WORD, "the field's name", &field->name));
    TRY(!is_at(parser, "=") || (advance(parser) && parse_value(parser, 0, &field->default_value)));
    TRY(skip_optional(parser, "xsd_optional") && skip_optional(parser, "xsd_nillable"));
    TRY(!is_at(parser, "xsd_attrs") || (advance(parser) && skip_brackets(parser, "{", "}")));
    return skip_ending(parser);
}

static void define_type(IdlParser *parser, ThriftName name, ThriftType type) {
    const ThriftDefinition definition = {name, arena_copy(parser->arena, &type, sizeof(type))};
    ARENA_PUSH(parser->arena, &parser->file->types, definition);
}

static bool parse_fields(IdlParser *parser, bool is_union) {
    ThriftStruct *structure = ARENA_NEW(parser->arena, ThriftStruct, 1);
    structure->is_union = is_union;
    TRY(take(parser, IDL_WORD, "a name", &structure->name));
    TRY(skip_optional(parser, "xsd_all") && expect(parser, "{"));
    for (int32_t last_implicit_id = 0; !is_at(parser, "}");) {
        ThriftField field = {0};
        TRY(parse_field(parser, &last_implicit_id, &field));
        TRY(structure->fields.count < THRIFT_MOST_FIELDS ||
            thrift_error_at(parser->error, field.name.place, "a struct has at most %d fields",
                            THRIFT_MOST_FIELDS));
        /* A union holds the one field that was written, whatever the others say. */
        if (is_union) {
            field.is_required = false;
            field.default_value = NULL;
        }
        ARENA_PUSH(parser->arena, &structure->fields, field);
    }
    ARENA_PUSH(parser->arena, &parser->file->structs, structure);
    define_type(parser, structure->name, (ThriftType){THRIFT_STRUCT, .structure = structure});
    return advance(parser);
}

static bool parse_struct(IdlParser *parser) {
    return parse_fields(parser, false);
}

static bool parse_union(IdlParser *parser) {
    return parse_fields(parser, true);
}

static bool parse_enum(IdlParser *parser) {
    ThriftEnum *enumeration = ARENA_NEW(parser->arena, ThriftEnum, 1);
    TRY(take(parser, IDL_WORD, "a name", &enumeration->name) && expect(parser, "{"));
    for (int64_t number = 0; !is_at(parser, "}"); number++) {
        ThriftName name;
        TRY(take(parser, IDL_WORD, "a name or \"}\"", &name));
        if (is_at(parser, "=")) {
            TRY(advance(parser));
            number = parser->lexer.token.integer;
            TRY(take(parser, IDL_INTEGER, "an integer", NULL));
        }
        TRY(thrift_integer_fits(THRIFT_ENUM, number) ||
            thrift_error_at(parser->error, name.place, "the number of %s does not fit 32 bits",
                            name.text));
        ARENA_PUSH(parser->arena, &enumeration->members,
                   (ThriftMember){name, (int32_t)number, slice_of(name.text)});
        TRY(skip_ending(parser));
    }
    define_type(parser, enumeration->name, (ThriftType){THRIFT_ENUM, .enumeration = enumeration});
    return advance(parser);
}

static bool parse_typedef(IdlParser *parser) {
    ThriftType type = {0};
    ThriftName name;
    TRY(parse_type(parser, 0, &type) && take(parser, IDL_WORD, "a name", &name));
    define_type(parser, name, type);
    return true;
}

static bool parse_constant(IdlParser *parser) {
    ThriftDefinition constant = {.type = ARENA_NEW(parser->arena, ThriftType, 1)};
    TRY(parse_type(parser, 0, constant.type) && take(parser, IDL_WORD, "a name", &constant.name));
    TRY(expect(parser, "=") && parse_value(parser, 0, &constant.value));
    ARENA_PUSH(parser->arena, &parser->file->constants, constant);
    return true;
}

static bool parse_include(IdlParser *parser) {
    ThriftInclude include = {0};
    TRY(take(parser, IDL_TEXT, "a path in quotes", &include.path));
    const char *slash = strrchr(include.path.text, '/');
    const char *name = slash == NULL ? include.path.text : slash + 1;
    const char *dot = strrchr(name, '.');
    const size_t stem_length = dot == NULL ? strlen(name) : (size_t)(dot - name);
    include.prefix = arena_printf(parser->arena, "%.*s.", (int)stem_length, name);
    ARENA_PUSH(parser->arena, &parser->file->includes, include);
    return true;
}

static bool skip_cpp_include(IdlParser *parser) {
    return take(parser, IDL_TEXT, "a path in quotes", NULL);
}

static bool skip_namespace(IdlParser *parser) {
    TRY(is_at(parser, "*") ? advance(parser) : take(parser, IDL_WORD, "a language", NULL));
    return parser->lexer.token.kind == IDL_TEXT ? advance(parser)
                                                : take(parser, IDL_WORD, "a namespace", NULL);
}

static bool skip_service(IdlParser *parser) {
    TRY(take(parser, IDL_WORD, "a name", NULL));
    TRY(!is_at(parser, "extends") || (advance(parser) && take(parser, IDL_WORD, "a name", NULL)));
    return skip_brackets(parser, "{", "}");
}

static bool parse_statement(IdlParser *parser) {
    static const struct {
        const char *keyword;
        bool (*parse)(IdlParser *parser);
    } statements[] = {
        {"include", parse_include},    {"cpp_include", skip_cpp_include},
        {"namespace", skip_namespace}, {"const", parse_constant},
        {"typedef", parse_typedef},    {"enum", parse_enum},
        {"struct", parse_struct},      {"exception", parse_struct},
        {"union", parse_union},        {"service", skip_service},
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        if (is_at(parser, statements[i].keyword)) {
            return advance(parser) && statements[i].parse(parser) && skip_ending(parser);
        }
    }
    return refuse_token(
        parser, "struct, union, exception, enum, typedef, const, service, include or namespace");
}

bool idl_parse(Arena *arena, Slice text, ThriftFile *file, Error *error) {
    IdlParser parser = {.arena = arena, .file = file, .error = error};
    TRY(idl_lexer_start(&parser.lexer, arena, file, text, error));
    while (parser.lexer.token.kind != IDL_END) {
        TRY(parse_statement(&parser));
    }
    return true;
}
