/* JDBC's escapes, which tools that write SQL put in braces: {d '2024-01-31'}, {fn UCASE(name)}. */
#include "sql/parse/grammar.h"

/* The other functions have their usual names. */
static const char *usual_name(const char *name) {
    static const struct {
        const char *escaped;
        const char *usual;
    } names[] = {
        {"CHAR", "CHR"},    {"CURDATE", "CURRENT_DATE"}, {"CURTIME", "LOCALTIME"},
        {"LCASE", "LOWER"}, {"LENGTH", "CHAR_LENGTH"},   {"LOG", "LN"},
        {"UCASE", "UPPER"}, {"IFNULL", "COALESCE"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i].escaped) == 0) {
            return names[i].usual;
        }
    }
    return name;
}

/* JDBC's own names for types, or else SQL's. */
static bool parse_target_type(Parser *parser, const Type **type) {
    static const struct {
        const char *name;
        TypeKind kind;
        int32_t precision;
    } types[] = {
        {"SQL_BOOLEAN", TYPE_BOOLEAN},
        {"SQL_TINYINT", TYPE_TINYINT},
        {"SQL_SMALLINT", TYPE_SMALLINT},
        {"SQL_INTEGER", TYPE_INT},
        {"SQL_BIGINT", TYPE_BIGINT},
        {"SQL_DECIMAL", TYPE_DECIMAL, 10},
        {"SQL_NUMERIC", TYPE_DECIMAL, 10},
        {"SQL_FLOAT", TYPE_FLOAT},
        {"SQL_REAL", TYPE_FLOAT},
        {"SQL_DOUBLE", TYPE_DOUBLE},
        {"SQL_CHAR", TYPE_CHAR, 1},
        {"SQL_VARCHAR", TYPE_VARCHAR, TYPE_MAX_LENGTH},
        {"SQL_BINARY", TYPE_BINARY, 1},
        {"SQL_VARBINARY", TYPE_VARBINARY, TYPE_MAX_LENGTH},
        {"SQL_DATE", TYPE_DATE},
        {"SQL_TIME", TYPE_TIME},
        {"SQL_TIMESTAMP", TYPE_TIMESTAMP, 6},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (parser_accept(parser, types[i].name)) {
            *type = type_new(parser->arena, types[i].kind, types[i].precision, 0);
            return true;
        }
    }
    return parse_type(parser, type);
}

/* CONVERT(value, type) is a cast. */
static bool parse_convert(Parser *parser, SqlPosition position, const Ast **escape) {
    Ast *cast = ast_new(parser, AST_CAST, position, NULL);
    *escape = cast;
    return parse_operand(parser, PRECEDENCE_OR, cast) && parser_expect(parser, ",") &&
           parse_target_type(parser, &cast->type) && parser_expect(parser, ")");
}

/* INSERT(text, start, length, replacement) is OVERLAY, with its arguments in another order. */
static bool parse_insert(Parser *parser, SqlPosition position, const Ast **escape) {
    static const size_t order[] = {0, 3, 1, 2};
    Ast *written = ast_call(parser, "INSERT", position, NULL);
    TRY(parse_operands(parser, ")", written));
    if (written->args.count != COUNT_OF(order)) {
        return error_at(parser->error, position,
                        "INSERT takes a text, a start, a length and a replacement");
    }
    Ast *overlay = ast_call(parser, "OVERLAY", position, NULL);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        ast_add(parser, overlay, written->args.items[order[i]]);
    }
    *escape = overlay;
    return true;
}

static bool parse_function(Parser *parser, const Ast **escape) {
    const Token *name = parser->token;
    if (name->kind != TOKEN_WORD) {
        return parser_expected(parser, "the name of a function");
    }
    if (parser_accept(parser, "CONVERT (")) {
        return parse_convert(parser, name->position, escape);
    }
    if (parser_accept(parser, "INSERT (")) {
        return parse_insert(parser, name->position, escape);
    }
    return parse_call(parser, usual_name(name->text), escape);
}

bool parse_escape(Parser *parser, SqlPosition position, const Ast **escape) {
    static const struct {
        const char *letters;
        const Type *type;
    } literals[] = {{"D", &type_date}, {"T", &type_time}, {"TS", &type_timestamp}};
    if (parser_accept(parser, "FN")) {
        return parse_function(parser, escape) && parser_expect(parser, "}");
    }
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        if (parser_accept(parser, literals[i].letters)) {
            return parse_temporal(parser, literals[i].type, position, escape) &&
                   parser_expect(parser, "}");
        }
    }
    return parser_expected(parser, "fn, d, t or ts");
}
