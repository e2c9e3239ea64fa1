/* Function calls, among them those that have keywords between their arguments. */
#include "sql/parse/grammar.h"

static bool parse_argument(Parser *parser, Ast *call) {
    return parse_operand(parser, PRECEDENCE_OR, call);
}

static bool parse_optional(Parser *parser, const char *keyword, Ast *call) {
    return !(parser_accept(parser, keyword) || parser_accept(parser, ",")) ||
           parse_argument(parser, call);
}

static bool parse_time_unit(Parser *parser, Ast *call) {
    if (parser->token->kind != TOKEN_WORD) {
        return parser_expected(parser, "a unit of time such as DAY");
    }
    const Token *word = parser_take(parser);
    const char *unit = arena_upper_case(parser->arena, word->text);
    const Slice odbc_prefix = SLICE("SQL_TSI_");
    const size_t skipped = slice_starts_with(slice_of(unit), odbc_prefix) ? odbc_prefix.length : 0;
    ast_add(parser, call, ast_text(parser, word->position, unit + skipped));
    return true;
}

static bool parse_cast(Parser *parser, Ast *call) {
    call->kind = AST_CAST;
    return parse_argument(parser, call) && parser_expect(parser, "AS") &&
           parse_type(parser, &call->type);
}

static bool parse_try_cast(Parser *parser, Ast *call) {
    TRY(parse_cast(parser, call));
    call->kind = AST_TRY_CAST;
    return true;
}

static bool parse_extract(Parser *parser, Ast *call) {
    return parse_time_unit(parser, call) && parser_expect(parser, "FROM") &&
           parse_argument(parser, call);
}

static bool parse_unit_first(Parser *parser, Ast *call) {
    return parse_time_unit(parser, call) && parser_expect(parser, ",") &&
           parse_argument(parser, call) && parser_expect(parser, ",") &&
           parse_argument(parser, call);
}

static bool parse_rounding(Parser *parser, Ast *call) {
    TRY(parse_argument(parser, call));
    return !parser_accept(parser, "TO") || parse_time_unit(parser, call);
}

static bool parse_substring(Parser *parser, Ast *call) {
    return parse_argument(parser, call) && parse_optional(parser, "FROM", call) &&
           (call->args.count == 1 || parse_optional(parser, "FOR", call));
}

static bool parse_position(Parser *parser, Ast *call) {
    return parse_operand(parser, PRECEDENCE_SUM, call) && parser_expect(parser, "IN") &&
           parse_argument(parser, call) && parse_optional(parser, "FROM", call);
}

static bool parse_overlay(Parser *parser, Ast *call) {
    return parse_argument(parser, call) && parser_expect(parser, "PLACING") &&
           parse_argument(parser, call) && parser_expect(parser, "FROM") &&
           parse_argument(parser, call) && parse_optional(parser, "FOR", call);
}

/* TRIM([side] [characters] [FROM] text) */
static bool parse_trim(Parser *parser, Ast *call) {
    static const char *const sides[] = {"BOTH", "LEADING", "TRAILING"};
    const char *side = NULL;
    for (size_t i = 0; side == NULL && i < COUNT_OF(sides); i++) {
        side = parser_accept(parser, sides[i]) ? sides[i] : NULL;
    }
    const Ast *characters = ast_text(parser, call->position, " ");
    const Ast *text = NULL;
    const bool has_no_characters = parser_accept(parser, "FROM");
    TRY(parse_expression(parser, &text));
    if (!has_no_characters && parser_accept(parser, "FROM")) {
        characters = text;
        TRY(parse_expression(parser, &text));
    }
    ast_add(parser, call, ast_text(parser, call->position, side == NULL ? "BOTH" : side));
    ast_add(parser, call, characters);
    ast_add(parser, call, text);
    return true;
}

static bool parse_plain_arguments(Parser *parser, Ast *call) {
    if (parser_at(parser, ")")) {
        return true;
    }
    if (parser_at(parser, "* )")) {
        ast_add(parser, call, ast_new(parser, AST_STAR, parser_take(parser)->position, NULL));
        return true;
    }
    call->is_distinct = !parser_accept(parser, "ALL") && parser_accept(parser, "DISTINCT");
    do {
        TRY(parse_argument(parser, call));
        parse_null_treatment(parser, call);
    } while (parser_accept(parser, ","));
    return true;
}

static const struct {
    const char *name;
    bool (*parse_arguments)(Parser *parser, Ast *call);
} special_forms[] = {
    {"CAST", parse_cast},
    {"TRY_CAST", parse_try_cast},
    {"EXTRACT", parse_extract},
    {"TIMESTAMPADD", parse_unit_first},
    {"TIMESTAMPDIFF", parse_unit_first},
    {"FLOOR", parse_rounding},
    {"CEIL", parse_rounding},
    {"CEILING", parse_rounding},
    {"SUBSTRING", parse_substring},
    {"POSITION", parse_position},
    {"OVERLAY", parse_overlay},
    {"TRIM", parse_trim},
    {"JSON_EXISTS", parse_json_exists},
    {"JSON_VALUE", parse_json_value},
    {"JSON_QUERY", parse_json_query},
    {"JSON_ARRAY", parse_json_array},
    {"JSON_OBJECT", parse_json_object},
    {"ARRAY_AGG", parse_array_aggregate},
    {"JSON_ARRAYAGG", parse_json_array_aggregate},
    {"JSON_OBJECTAGG", parse_json_object_aggregate},
};

bool has_special_syntax(const char *function) {
    for (size_t i = 0; i < COUNT_OF(special_forms); i++) {
        if (strcasecmp(function, special_forms[i].name) == 0) {
            return true;
        }
    }
    return false;
}

bool parse_call(Parser *parser, const char *function, const Ast **call) {
    static const Unsupported clauses[] = {
        {"WITHIN GROUP", "WITHIN GROUP", "For a sorted list, use ARRAY_AGG(... ORDER BY ...)."},
        {0},
    };
    const Token *name = parser_take(parser);
    Ast *node = ast_call(parser, function, name->position, NULL);
    *call = node;
    ARENA_PUSH(parser->arena, &parser->statement->calls, node);
    bool (*parse_arguments)(Parser *, Ast *) = parse_plain_arguments;
    for (size_t i = 0; i < COUNT_OF(special_forms); i++) {
        if (token_is(name, special_forms[i].name)) {
            parse_arguments = special_forms[i].parse_arguments;
        }
    }
    TRY(parser_expect(parser, "(") && parse_arguments(parser, node) &&
        parser_refuse(parser, clauses));
    if (!parser_accept(parser, ")")) {
        return parser_expected(
            parser, arena_printf(parser->arena, "\")\" after the arguments of %s", name->text));
    }
    parse_null_treatment(parser, node);
    if (node->kind == AST_CALL && parser_accept(parser, "FILTER (")) {
        TRY(parser_expect(parser, "WHERE") && parse_expression(parser, &node->filter) &&
            parser_expect(parser, ")"));
        node->height = MAX(node->height, node->filter->height + 1);
    }
    TRY(parser_refuse(parser, clauses));
    return node->kind != AST_CALL || !parser_at(parser, "OVER") || parse_over(parser, node);
}
