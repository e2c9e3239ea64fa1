/* Operands: names, parentheses, CASE and the constructors, with their subscripts and fields. */
#include "sql/parse/grammar.h"

static bool parse_case(Parser *parser, SqlPosition position, const Ast **primary) {
    Ast *choice = ast_call(parser, "CASE", position, NULL);
    *primary = choice;
    if (!parser_at(parser, "WHEN")) {
        choice->kind = AST_SIMPLE_CASE;
        TRY(parse_operand(parser, PRECEDENCE_OR, choice));
    }
    do {
        TRY(parser_expect(parser, "WHEN"));
        if (choice->kind == AST_SIMPLE_CASE) {
            Ast *candidates = ast_call(parser, "IN", parser->token->position, NULL);
            TRY(parse_operands(parser, "THEN", candidates));
            ast_add(parser, choice, candidates);
        } else {
            TRY(parse_operand(parser, PRECEDENCE_OR, choice) && parser_expect(parser, "THEN"));
        }
        TRY(parse_operand(parser, PRECEDENCE_OR, choice));
    } while (parser_at(parser, "WHEN"));
    if (parser_accept(parser, "ELSE")) {
        TRY(parse_operand(parser, PRECEDENCE_OR, choice));
    } else {
        ast_add(parser, choice, ast_new(parser, AST_NULL, position, NULL));
    }
    return parser_expect(parser, "END");
}

static bool parse_constructor(Parser *parser, const char *name, const char *closing,
                              SqlPosition position, const Ast **primary) {
    Ast *call = ast_call(parser, name, position, NULL);
    *primary = call;
    return parse_operands(parser, closing, call);
}

/* After a dot a reserved word can only be a name. */
static bool parse_member(Parser *parser, Name *name) {
    if (parser->token->kind != TOKEN_WORD) {
        return parse_name(parser, "a name", name);
    }
    const Token *word = parser_take(parser);
    *name = (Name){word->text, word->position};
    return true;
}

static bool parse_path(Parser *parser, const Ast **primary) {
    Ast *path = ast_new(parser, AST_NAME, parser->token->position, NULL);
    *primary = path;
    Name part = {0};
    TRY(parse_name(parser, "an expression", &part));
    ARENA_PUSH(parser->arena, &path->path, part);
    while (path->kind == AST_NAME && parser_accept(parser, ".")) {
        if (parser_accept(parser, "*")) {
            path->kind = AST_STAR;
        } else {
            TRY(parse_member(parser, &part));
            ARENA_PUSH(parser->arena, &path->path, part);
        }
    }
    return true;
}

static bool at_call(const Parser *parser) {
    static const char *const reserved_functions[] = {"CAST", "LEFT", "RIGHT"};
    bool is_function = token_is_name(parser->token);
    for (size_t i = 0; i < COUNT_OF(reserved_functions); i++) {
        is_function |= parser_at(parser, reserved_functions[i]);
    }
    return is_function && token_is(parser_peek(parser, 1), "(");
}

static bool parse_atom(Parser *parser, const Ast **primary) {
    static const char *const bare_functions[] = {
        "CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIME", "PI"};
    const SqlPosition position = parser->token->position;
    *primary = NULL;
    const bool is_exists = parser_accept(parser, "EXISTS");
    if (is_exists || parser_at_subquery(parser)) {
        Ast *subquery = ast_new(parser, AST_SUBQUERY, position, NULL);
        *primary = subquery;
        return parse_subquery(parser, is_exists ? SUBQUERY_EXISTS : SUBQUERY_SCALAR, subquery);
    }
    TRY(parse_literal(parser, primary));
    if (*primary != NULL) {
        return true;
    }
    if (parser_accept(parser, "(")) {
        TRY(parse_constructor(parser, "ROW", ")", position, primary));
        if ((*primary)->args.count > 1) {
            return true;
        }
        *primary = (*primary)->args.items[0];
        return parse_time_difference(parser, primary);
    }
    if (parser_accept(parser, "{")) {
        return parse_escape(parser, position, primary);
    }
    if (parser_accept(parser, "ROW (") || parser_accept(parser, "PERIOD (")) {
        return parse_constructor(parser, "ROW", ")", position, primary);
    }
    if (parser_accept(parser, "ARRAY [")) {
        return parse_constructor(parser, "ARRAY", "]", position, primary);
    }
    if (parser_accept(parser, "MAP [")) {
        return parse_constructor(parser, "MAP", "]", position, primary);
    }
    if (parser_accept(parser, "CASE")) {
        return parse_case(parser, position, primary);
    }
    if (at_call(parser)) {
        return parse_call(parser, parser->token->text, primary);
    }
    for (size_t i = 0; i < COUNT_OF(bare_functions); i++) {
        if (parser_accept(parser, bare_functions[i])) {
            Ast *call = ast_call(parser, bare_functions[i], position, NULL);
            call->is_bare = true;
            *primary = call;
            return true;
        }
    }
    return parse_path(parser, primary);
}

bool parse_primary(Parser *parser, const Ast **primary) {
    skip_pattern_semantics(parser);
    TRY(parse_atom(parser, primary));
    while (true) {
        const SqlPosition position = parser->token->position;
        if (parser_accept(parser, "[")) {
            Ast *item = ast_call(parser, "ITEM", position, *primary);
            TRY(parse_operand(parser, PRECEDENCE_OR, item) && parser_expect(parser, "]"));
            *primary = item;
        } else if (parser_accept(parser, ".")) {
            Name name = {0};
            TRY(parse_member(parser, &name));
            Ast *field = ast_new(parser, AST_FIELD, name.position, *primary);
            field->name = name.text;
            *primary = field;
        } else {
            return true;
        }
    }
}
