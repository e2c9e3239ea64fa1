#include "sql/parse/grammar.h"

static bool refuse_language(Parser *parser, SqlPosition position, const Statement *statement) {
    error_at(parser->error, position, "the user-defined function \"%s\" is not written in C",
             statement->name.text);
    return error_hint(parser->error,
                      "weir runs no Java or Python. Write it as a plug-in, and declare that with "
                      "AS 'symbol' LANGUAGE C USING ARTIFACT 'library.so'.");
}

static bool parse_located_string(Parser *parser, const char *what, const char **text,
                                 SqlPosition *position) {
    *position = parser->token->position;
    return parse_string(parser, what, text) &&
           variables_expand(parser->variables, parser->arena, *text, *position, text,
                            parser->error);
}

bool parse_function_source(Parser *parser, SqlPosition position, Statement *statement) {
    FunctionSource *source = &statement->function;
    TRY(parser_expect(parser, "AS") &&
        parse_located_string(parser, "a symbol", &source->symbol, &source->symbol_position));
    TRY(parser_accept(parser, "LANGUAGE C") || refuse_language(parser, position, statement));
    return parser_expect(parser, "USING ARTIFACT") &&
           parse_located_string(parser, "the path of a shared object", &source->path,
                                &source->path_position);
}

static bool parse_type_or_any(Parser *parser, const Type **type) {
    *type = NULL;
    return parser_accept(parser, "ANY") || parse_type(parser, type);
}

static bool parse_parameter(Parser *parser, Parameter *parameter) {
    Name name = {0};
    TRY(parse_name(parser, "a parameter's name", &name));
    *parameter = (Parameter){name.text};
    if (parser_accept(parser, "TABLE")) {
        parameter->kind = PARAMETER_TABLE;
        if (parser_accept(parser, "( )")) {
            parameter->type = type_row(parser->arena, NULL, 0);
            return true;
        }
        return !parser_accept(parser, "(") ||
               (parse_fields(parser, &parameter->type) && parser_expect(parser, ")"));
    }
    if (parser_accept(parser, "DESCRIPTOR (")) {
        parameter->kind = PARAMETER_DESCRIPTOR;
    } else if (parser_accept(parser, "DESCRIPTORS (")) {
        parameter->kind = PARAMETER_DESCRIPTORS;
    }
    TRY(parse_type_or_any(parser, &parameter->type));
    if (parameter->kind == PARAMETER_VALUE) {
        return !parser_accept(parser, "DEFAULT") ||
               parse_expression(parser, &parameter->default_value);
    }
    TRY(parser_expect(parser, ")"));
    if (parser_accept(parser, "DEFAULT NULL")) {
        parameter->default_value = ast_new(parser, AST_NULL, name.position, NULL);
    }
    return true;
}

static bool begin_text(Arena *arena, const char *text, Parser *parser, Error *error) {
    static const PropertyList no_variables = {0};
    Variables *variables = ARENA_NEW(arena, Variables, 1);
    *variables = (Variables){&no_variables};
    *parser = (Parser){arena, error, variables, ARENA_NEW(arena, Statement, 1)};
    TRY(lexer_run(arena, slice_of(text), &parser->first_token, error));
    parser->token = parser->first_token;
    return true;
}

static bool at_end(const Parser *parser) {
    return parser->token->kind == TOKEN_END;
}

static bool expect_end(const Parser *parser) {
    return at_end(parser) || parser_expected(parser, "the end");
}

bool parse_parameters_text(Arena *arena, const char *text, ParameterList *parameters,
                           Error *error) {
    Parser parser;
    TRY(begin_text(arena, text, &parser, error));
    for (bool has_more = !at_end(&parser); has_more; has_more = parser_accept(&parser, ",")) {
        Parameter parameter;
        TRY(parse_parameter(&parser, &parameter));
        ARENA_PUSH(arena, parameters, parameter);
    }
    return expect_end(&parser);
}

bool parse_type_text(Arena *arena, const char *text, const Type **type, Error *error) {
    Parser parser;
    return begin_text(arena, text, &parser, error) && parse_type_or_any(&parser, type) &&
           expect_end(&parser);
}

bool parse_columns_text(Arena *arena, const char *text, const Type **row, Error *error) {
    Parser parser;
    return begin_text(arena, text, &parser, error) && parse_fields(&parser, row) &&
           expect_end(&parser);
}

bool parse_names_text(Arena *arena, const char *text, NameList *names, Error *error) {
    Parser parser;
    TRY(begin_text(arena, text, &parser, error));
    for (bool has_more = !at_end(&parser); has_more; has_more = parser_accept(&parser, ",")) {
        Name name = {0};
        TRY(parse_name(&parser, "a name", &name));
        ARENA_PUSH(arena, names, name);
    }
    return expect_end(&parser);
}
