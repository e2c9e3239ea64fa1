/* Calls in FROM: the window table functions, and those of plug-ins. */
#include "sql/parse/grammar.h"

/* Without parentheses, a list of columns ends where the next argument begins. */
static bool at_another_column(const Parser *parser) {
    const Token *name = parser_peek(parser, 1);
    const Token *after = parser_peek(parser, 2);
    return parser_at(parser, ",") && token_is_name(name) && !token_is(name, "DEFAULT") &&
           (token_is(after, ",") || token_is(after, ")") || token_is(after, "ORDER"));
}

static bool parse_columns(Parser *parser, NameList *names) {
    if (parser_at(parser, "(")) {
        return parse_name_list(parser, names);
    }
    do {
        Name column = {0};
        TRY(parse_name(parser, "a column name", &column));
        ARENA_PUSH(parser->arena, names, column);
    } while (at_another_column(parser) && parser_accept(parser, ","));
    return true;
}

static bool parse_table_argument(Parser *parser, const From **table) {
    const bool has_keyword = parser_accept(parser, "TABLE");
    From *data = from_new(parser, FROM_TABLE);
    *table = data;
    if (parser_at(parser, "(") && parser_at_query(parser)) {
        data->kind = FROM_QUERY;
        TRY(parse_query(parser, &data->query));
    } else if (has_keyword) {
        const bool has_parentheses = parser_accept(parser, "(");
        TRY(parse_table_reference(parser, &data->table));
        TRY(!has_parentheses || parser_expect(parser, ")"));
    } else {
        return parser_expected(parser, "TABLE and the name of a table");
    }
    return true;
}

static bool parse_clause(Parser *parser, const char *phrase, NameList *columns) {
    return !parser_accept(parser, phrase) || parse_columns(parser, columns);
}

/* name =>, if it is there. */
static Name accept_argument_name(Parser *parser) {
    if (!token_is(parser_peek(parser, 1), "=>")) {
        return (Name){.position = parser->token->position};
    }
    const Token *name = parser_take(parser);
    parser_take(parser);
    return (Name){name->text, name->position};
}

static bool parse_window_argument(Parser *parser, size_t index, WindowCall *window) {
    WindowArgument argument = {accept_argument_name(parser)};
    const char *name = argument.name.text;
    if (name == NULL ? index == 0 : strcasecmp(name, "DATA") == 0) {
        return parse_table_argument(parser, &window->data) &&
               parse_clause(parser, "PARTITION BY", &window->partition);
    }
    if (name == NULL ? index == 1 : strcasecmp(name, "TIMECOL") == 0) {
        return parser_expect(parser, "DESCRIPTOR (") &&
               parse_name(parser, "the time column", &window->time_column) &&
               parser_expect(parser, ")");
    }
    TRY(parse_expression(parser, &argument.value));
    ARENA_PUSH(parser->arena, &window->intervals, argument);
    return true;
}

static bool parse_window_arguments(Parser *parser, WindowCall *window) {
    size_t index = 0;
    do {
        TRY(parse_window_argument(parser, index++, window));
    } while (parser_accept(parser, ","));
    TRY(parser_expect(parser, ")"));
    return (window->data != NULL && window->time_column.text != NULL) ||
           error_at(parser->error, window->function.position,
                    "%s needs a table and the DESCRIPTOR of its time column",
                    window->function.text);
}

static bool parse_table_clauses(Parser *parser, CallArgument *argument) {
    argument->kind = ARGUMENT_TABLE;
    return parse_clause(parser, "PARTITION BY", &argument->columns) &&
           parse_clause(parser, "ORDER BY", &argument->order);
}

/* A query in parentheses is a table, and unless a clause follows it may be a value too. */
static bool parse_value_or_query(Parser *parser, CallArgument *argument) {
    argument->kind = ARGUMENT_VALUE;
    From *table = from_new(parser, FROM_QUERY);
    TRY(parse_expression(parser, &argument->value));
    if (argument->value->kind != AST_SUBQUERY || argument->value->subquery != SUBQUERY_SCALAR) {
        return true;
    }
    table->query = argument->value->query;
    argument->table = table;
    TRY(parse_table_clauses(parser, argument));
    argument->value = argument->columns.count + argument->order.count > 0 ? NULL : argument->value;
    return true;
}

static bool parse_call_argument(Parser *parser, CallArgument *argument) {
    *argument = (CallArgument){accept_argument_name(parser)};
    if (parser_at(parser, "TABLE")) {
        return parse_table_argument(parser, &argument->table) &&
               parse_table_clauses(parser, argument);
    }
    if (parser_at(parser, "DESCRIPTOR (")) {
        argument->kind = ARGUMENT_DESCRIPTOR;
        parser_take(parser);
        return parser_accept(parser, "( )") || parse_name_list(parser, &argument->columns);
    }
    return parser_accept(parser, "DEFAULT") || parse_value_or_query(parser, argument);
}

static bool parse_call_arguments(Parser *parser, TableCall *call) {
    for (bool has_more = !parser_at(parser, ")"); has_more; has_more = parser_accept(parser, ",")) {
        CallArgument argument;
        TRY(parse_call_argument(parser, &argument));
        ARENA_PUSH(parser->arena, &call->arguments, argument);
    }
    return parser_expect(parser, ")");
}

bool is_window_function_name(const char *name) {
    return strcasecmp(name, "TUMBLE") == 0 || strcasecmp(name, "HOP") == 0 ||
           strcasecmp(name, "CUMULATE") == 0 || strcasecmp(name, "SESSION") == 0;
}

bool parse_table_call(Parser *parser, From *from) {
    Name function = {0};
    TRY(parse_name(parser, "a table function", &function) && parser_expect(parser, "("));
    if (is_window_function_name(function.text)) {
        from->kind = FROM_WINDOW;
        from->window.function = function;
        return parse_window_arguments(parser, &from->window);
    }
    from->kind = FROM_CALL;
    from->call.function = function;
    return parse_call_arguments(parser, &from->call);
}
