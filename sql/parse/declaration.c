/* CREATE, ALTER, DROP and USE, but for what is peculiar to tables. */
#include "sql/parse/grammar.h"

static const Unsupported unsupported_objects[] = {
    {"MATERIALIZED TABLE", "a materialized table", "Use CREATE TABLE and INSERT INTO."},
    {"OR ALTER MATERIALIZED TABLE", "a materialized table", "Use CREATE TABLE and INSERT INTO."},
    {"MODEL", "a model", "Put its predictions into Redis or MySQL, and use a lookup join."},
    {0},
};

/* [TEMPORARY], the kind of object, `condition` if it is there, and the name. */
static bool parse_object(Parser *parser, const char *condition, Statement *statement) {
    static const struct {
        const char *keyword;
        const char *what;
        size_t most_parts;
    } objects[] = {
        [OBJECT_TABLE] = {"TABLE", "a table name", 3},
        [OBJECT_VIEW] = {"VIEW", "a view name", 3},
        [OBJECT_DATABASE] = {"DATABASE", "a database name", 2},
        [OBJECT_CATALOG] = {"CATALOG", "a catalog name", 1},
        [OBJECT_FUNCTION] = {"FUNCTION", "a function name", 3},
    };
    statement->is_temporary = parser_accept(parser, "TEMPORARY");
    if (parser_at(parser, "SYSTEM FUNCTION")) {
        parser_take(parser);
    }
    TRY(parser_refuse(parser, unsupported_objects));
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        if (parser_accept(parser, objects[i].keyword)) {
            statement->object = (ObjectKind)i;
            statement->is_conditional = parser_accept(parser, condition);
            return parse_qualified_name(parser, objects[i].what, objects[i].most_parts,
                                        &statement->name);
        }
    }
    return parser_expected(parser, "TABLE, VIEW, FUNCTION, DATABASE or CATALOG");
}

static bool parse_view_query(Parser *parser, Statement *statement) {
    statement->view.name = statement->name;
    TRY(parser_expect(parser, "AS"));
    statement->view_text.first = parser->token;
    TRY(parse_query(parser, &statement->view.query));
    statement->view_text.end = parser->token;
    return true;
}

static bool parse_creation(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_CREATE;
    const SqlPosition position = parser->token->position;
    const SqlPosition kind_position = parser_peek(parser, parser_at(parser, "TEMPORARY"))->position;
    TRY(parse_object(parser, "IF NOT EXISTS", statement));
    if (statement->object == OBJECT_TABLE) {
        TRY(parse_create_table(parser, statement));
    } else if (statement->object == OBJECT_FUNCTION) {
        TRY(parse_function_source(parser, kind_position, statement));
    } else if (statement->object == OBJECT_VIEW) {
        TRY(!parser_at(parser, "(") || parse_name_list(parser, &statement->view.columns));
        TRY(parse_comment(parser, &statement->comment) && parse_view_query(parser, statement));
    } else {
        TRY(parse_comment(parser, &statement->comment));
        TRY(!parser_accept(parser, "WITH") || parse_properties(parser, &statement->options));
    }
    if (statement->replacement != REPLACE_NEVER && statement->query == NULL) {
        error_at(parser->error, position, "only a table that has AS and a query can be replaced");
        return error_hint(parser->error, "Use DROP ... IF EXISTS, and then CREATE.");
    }
    return true;
}

bool parse_create(Parser *parser, Statement *statement) {
    statement->replacement =
        parser_accept(parser, "OR REPLACE") ? REPLACE_IF_EXISTS : REPLACE_NEVER;
    return parse_creation(parser, statement);
}

bool parse_replace(Parser *parser, Statement *statement) {
    statement->replacement = REPLACE_ALWAYS;
    return parse_creation(parser, statement);
}

static bool parse_option_keys(Parser *parser, PropertyList *options) {
    TRY(parser_expect(parser, "("));
    do {
        Property option = {.position = parser->token->position};
        TRY(parse_string(parser, "an option's key", &option.key));
        ARENA_PUSH(parser->arena, options, option);
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

bool parse_alter(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_ALTER;
    TRY(parse_object(parser, "IF EXISTS", statement));
    const ObjectKind object = statement->object;
    if (object == OBJECT_FUNCTION) {
        return parse_function_source(parser, statement->position, statement);
    }
    if (object <= OBJECT_VIEW && parser_accept(parser, "RENAME TO")) {
        statement->alteration = ALTER_RENAME;
        return parse_table_name(parser, &statement->new_name);
    }
    if (object == OBJECT_VIEW) {
        statement->alteration = ALTER_QUERY;
        return parse_view_query(parser, statement);
    }
    if (parser_accept(parser, "SET")) {
        statement->alteration = ALTER_SET;
        return parse_properties(parser, &statement->options);
    }
    if (parser_accept(parser, "RESET")) {
        statement->alteration = ALTER_RESET;
        return parse_option_keys(parser, &statement->options);
    }
    if (object == OBJECT_TABLE) {
        return parse_alter_schema(parser, statement);
    }
    statement->alteration = ALTER_COMMENT;
    return parser_at(parser, "COMMENT") ? parse_comment(parser, &statement->comment)
                                        : parser_expected(parser, "SET, RESET or COMMENT");
}

bool parse_drop(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_DROP;
    TRY(parse_object(parser, "IF EXISTS", statement));
    if (statement->object == OBJECT_DATABASE && !parser_accept(parser, "RESTRICT")) {
        statement->is_cascading = parser_accept(parser, "CASCADE");
    }
    return true;
}

bool parse_use(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_USE;
    if (parser_accept(parser, "CATALOG")) {
        statement->object = OBJECT_CATALOG;
        return parse_name(parser, "a catalog name", &statement->name);
    }
    statement->object = OBJECT_DATABASE;
    return parse_qualified_name(parser, "a database name", 2, &statement->name);
}
