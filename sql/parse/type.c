/* Data types. */
#include "runtime/base/suggest.h"
#include "sql/parse/grammar.h"

typedef struct TypeSpelling {
    const char *phrase;
    TypeKind kind;
    int32_t precision;      /* If none is written. */
    int32_t most_precision; /* 0 if none may be. */
} TypeSpelling;

/* A phrase comes before any that it begins with. */
static const TypeSpelling spellings[] = {
    {"BOOLEAN", TYPE_BOOLEAN},
    {"TINYINT", TYPE_TINYINT},
    {"SMALLINT", TYPE_SMALLINT},
    {"INT", TYPE_INT},
    {"INTEGER", TYPE_INT},
    {"BIGINT", TYPE_BIGINT},
    {"DECIMAL", TYPE_DECIMAL, 10, DECIMAL_MAX_PRECISION},
    {"DEC", TYPE_DECIMAL, 10, DECIMAL_MAX_PRECISION},
    {"NUMERIC", TYPE_DECIMAL, 10, DECIMAL_MAX_PRECISION},
    {"FLOAT", TYPE_FLOAT},
    {"REAL", TYPE_FLOAT},
    {"DOUBLE PRECISION", TYPE_DOUBLE},
    {"DOUBLE", TYPE_DOUBLE},
    {"STRING", TYPE_VARCHAR, TYPE_MAX_LENGTH},
    {"VARCHAR", TYPE_VARCHAR, TYPE_MAX_LENGTH, TYPE_MAX_LENGTH},
    {"CHARACTER VARYING", TYPE_VARCHAR, TYPE_MAX_LENGTH, TYPE_MAX_LENGTH},
    {"CHAR VARYING", TYPE_VARCHAR, TYPE_MAX_LENGTH, TYPE_MAX_LENGTH},
    {"CHARACTER", TYPE_CHAR, 1, TYPE_MAX_LENGTH},
    {"CHAR", TYPE_CHAR, 1, TYPE_MAX_LENGTH},
    {"BYTES", TYPE_VARBINARY, TYPE_MAX_LENGTH},
    {"VARBINARY", TYPE_VARBINARY, TYPE_MAX_LENGTH, TYPE_MAX_LENGTH},
    {"BINARY VARYING", TYPE_VARBINARY, TYPE_MAX_LENGTH, TYPE_MAX_LENGTH},
    {"BINARY", TYPE_BINARY, 1, TYPE_MAX_LENGTH},
    {"DATE", TYPE_DATE},
    {"TIME", TYPE_TIME, 0, 9},
    {"TIMESTAMP", TYPE_TIMESTAMP, 6, 9},
    {"TIMESTAMP_LTZ", TYPE_TIMESTAMP_LTZ, 6, 9},
};

static bool parse_scalar(Parser *parser, const TypeSpelling *spelling, const Type **type) {
    static const Unsupported zones[] = {
        {"WITH TIME ZONE", "WITH TIME ZONE", "Use TIMESTAMP_LTZ."},
        {0},
    };
    TypeKind kind = spelling->kind;
    const bool has_clock = kind >= TYPE_TIME;
    int32_t precision = spelling->precision;
    int32_t scale = 0;
    if (spelling->most_precision > 0 && parser_accept(parser, "(")) {
        const char *what = has_clock || kind == TYPE_DECIMAL ? "a precision" : "a length";
        TRY(parse_small_integer(parser, what, !has_clock, spelling->most_precision, &precision));
        if (kind == TYPE_DECIMAL && parser_accept(parser, ",")) {
            TRY(parse_small_integer(parser, "a scale", 0, precision, &scale));
        }
        TRY(parser_expect(parser, ")"));
    }
    if (kind == TYPE_TIMESTAMP && parser_accept(parser, "WITH LOCAL TIME ZONE")) {
        kind = TYPE_TIMESTAMP_LTZ;
    } else if (has_clock) {
        parser_accept(parser, "WITHOUT TIME ZONE");
    }
    *type = type_new(parser->arena, kind, precision, scale);
    Name charset = {0}; /* Text can hold any character, whichever is named. */
    TRY(!type_is_text(*type) || !parser_accept(parser, "CHARACTER SET") ||
        parse_name(parser, "a character set", &charset));
    return parser_refuse(parser, zones);
}

bool parse_fields(Parser *parser, const Type **row) {
    LIST(Field) fields = {0};
    do {
        Name name = {0};
        const Type *field_type = NULL;
        TRY(parse_name(parser, "a field name", &name) && parse_type(parser, &field_type));
        const Type so_far = {.field_count = fields.count, .fields = fields.items};
        size_t index = 0;
        if (type_find_field(&so_far, name.text, &index)) {
            return error_at(parser->error, name.position, "the field \"%s\" is declared twice",
                            name.text);
        }
        ARENA_PUSH(parser->arena, &fields, (Field){name.text, field_type});
        if (parser->token->kind == TOKEN_TEXT) {
            parser_take(parser); /* The field's description. */
        }
    } while (parser_accept(parser, ","));
    *row = type_row(parser->arena, fields.items, fields.count);
    return true;
}

static bool parse_row_type(Parser *parser, const Type **type) {
    const bool has_parentheses = parser_accept(parser, "(");
    TRY(has_parentheses || parser_expect(parser, "<"));
    return parse_fields(parser, type) && parser_expect(parser, has_parentheses ? ")" : ">");
}

static bool refuse_type(const Parser *parser) {
    if (parser->token->kind != TOKEN_WORD) {
        return parser_expected(parser, "a type");
    }
    Suggestion suggestion = {.typed = parser->token->text};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        suggestion_offer(&suggestion, spellings[i].phrase);
    }
    error_at(parser->error, parser->token->position, "unknown type \"%s\"", parser->token->text);
    suggestion_hint(&suggestion, parser->error);
    return false;
}

static bool parse_plain_type(Parser *parser, const Type **type) {
    static const Unsupported types[] = {
        {"RAW", "the type RAW", "Use BYTES."},
        {"VARIANT", "the type VARIANT", "Use STRING."},
        {"STRUCTURED", "the type STRUCTURED", "Use ROW."},
        {0},
    };
    const Type *first = NULL;
    const Type *second = NULL;
    if (parser_accept(parser, "ARRAY <")) {
        TRY(parse_type(parser, &first));
        *type = type_array(parser->arena, first);
        return parser_expect(parser, ">");
    }
    if (parser_accept(parser, "MULTISET <")) {
        TRY(parse_type(parser, &first));
        *type = type_multiset(parser->arena, first);
        return parser_expect(parser, ">");
    }
    if (parser_accept(parser, "MAP <")) {
        TRY(parse_type(parser, &first) && parser_expect(parser, ",") &&
            parse_type(parser, &second));
        *type = type_map(parser->arena, first, second);
        return parser_expect(parser, ">");
    }
    if (parser_accept(parser, "ROW")) {
        return parse_row_type(parser, type);
    }
    if (parser_accept(parser, "INTERVAL")) {
        return parse_interval_type(parser, type);
    }
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (parser_accept(parser, spellings[i].phrase)) {
            return parse_scalar(parser, &spellings[i], type);
        }
    }
    return parser_refuse(parser, types) && refuse_type(parser);
}

bool parse_type(Parser *parser, const Type **type) {
    const size_t outer_depth = parser->depth;
    TRY(parser_descend(parser) && parse_plain_type(parser, type));
    while (true) {
        if (parser_accept(parser, "NOT NULL")) {
            *type = type_with_not_null(parser->arena, *type, true);
        } else {
            parser_accept(parser, "NULL");
        }
        if (parser_accept(parser, "ARRAY")) {
            *type = type_array(parser->arena, *type);
        } else if (parser_accept(parser, "MULTISET")) {
            *type = type_multiset(parser->arena, *type);
        } else {
            parser->depth = outer_depth;
            return true;
        }
        TRY(parser_descend(parser));
    }
}
