/* A script, and the statements that are no declarations. */
#include "sql/parse/grammar.h"

#define NO_MODULES_HINT "weir has its built-in functions alone. Remove the statement."
#define NO_JARS_HINT \
    "The connectors and formats are built in, and weir runs no Java. Remove the statement."
#define NO_ROW_CHANGES_HINT "Write the rows that you want to another table, with INSERT INTO."

static const Unsupported unsupported_statements[] = {
    {"UPDATE", "UPDATE", NO_ROW_CHANGES_HINT},
    {"DELETE", "DELETE", NO_ROW_CHANGES_HINT},
    {"TRUNCATE", "TRUNCATE", "Empty the table with the tools of the system that holds it."},
    {"ANALYZE", "ANALYZE", "Plans do not depend on statistics. Remove the statement."},
    {"CALL", "CALL", "weir's catalogs have no procedures. Remove the statement."},
    {"COMPILE", "COMPILE PLAN", "Run the INSERT itself. Its state is found by what it computes."},
    {"EXECUTE PLAN", "EXECUTE PLAN", "Run the INSERT that the plan was compiled from."},
    {"STOP JOB", "STOP JOB", "Send SIGTERM to the job's process."},
    {"LOAD MODULE", "LOAD MODULE", NO_MODULES_HINT},
    {"UNLOAD MODULE", "UNLOAD MODULE", NO_MODULES_HINT},
    {"USE MODULES", "USE MODULES", NO_MODULES_HINT},
    {"ADD JAR", "ADD JAR", NO_JARS_HINT},
    {"REMOVE JAR", "REMOVE JAR", NO_JARS_HINT},
    {0},
};

bool parser_at_statement_end(const Parser *parser) {
    return parser->token->kind == TOKEN_END || parser_at(parser, ";");
}

/* Keeps the error, and goes on from the end of the statement that began at `start`. */
static void recover(Parser *parser, const Parser *start) {
    ARENA_PUSH(parser->arena, &parser->statement->syntax_errors, *parser->error);
    *parser = *start;
    while (!parser_at_statement_end(parser)) {
        parser_take(parser);
    }
}

static bool parse_setting_key(Parser *parser, Statement *statement) {
    statement->setting.position = parser->token->position;
    return parse_string(parser, "a setting's key", &statement->setting.key);
}

static bool parse_set(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_SET;
    return parse_setting_key(parser, statement) && parser_expect(parser, "=") &&
           parse_property_value(parser, &statement->setting);
}

static bool parse_reset(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_RESET;
    return parser_at_statement_end(parser) || parse_setting_key(parser, statement);
}

static bool parse_static_partition(Parser *parser, Insert *insert) {
    TRY(parser_expect(parser, "("));
    do {
        StaticPartition partition = {0};
        TRY(parse_name(parser, "a partition column", &partition.column) &&
            parser_expect(parser, "=") && parse_expression(parser, &partition.value));
        ARENA_PUSH(parser->arena, &insert->partition, partition);
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

static bool parse_insert(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_INSERT;
    Insert insert = {.overwrites = parser_accept(parser, "OVERWRITE")};
    if (insert.overwrites) {
        parser_accept(parser, "TABLE");
    }
    TRY(insert.overwrites || parser_expect(parser, "INTO"));
    TRY(parse_table_reference(parser, &insert.target));
    TRY(!parser_accept(parser, "PARTITION") || parse_static_partition(parser, &insert));
    if (parser_at(parser, "(") && !parser_at_query(parser)) {
        TRY(parse_name_list(parser, &insert.columns));
    }
    TRY(parse_query(parser, &insert.query));
    ARENA_PUSH(parser->arena, &statement->inserts, insert);
    return true;
}

static bool parse_set_member(Parser *parser, Statement *statement) {
    TRY(parser_refuse(parser, unsupported_statements));
    if (!parser_accept(parser, "INSERT")) {
        return parser_expected(parser, statement->inserts.count == 0
                                           ? "INSERT INTO"
                                           : "INSERT INTO, or the END of the statement set");
    }
    return parse_insert(parser, statement) && parser_expect(parser, ";");
}

static bool parse_statement_set(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_INSERT;
    parser_accept(parser, ";");
    do {
        const Parser start = *parser;
        if (parse_set_member(parser, statement)) {
            continue;
        }
        recover(parser, &start);
        /* Anything else suggests that the set's END is missing, and the rest is not part of it. */
        const Token *next = parser_peek(parser, 1);
        if ((!token_is(next, "INSERT") && !token_is(next, "END")) ||
            statement->syntax_errors.count >= SCRIPT_MOST_ERRORS) {
            return true;
        }
        parser_take(parser);
    } while (!parser_accept(parser, "END"));
    return true;
}

static const struct {
    const char *phrase;
    bool (*parse_rest)(Parser *parser, Statement *statement);
} statement_forms[] = {
    {"CREATE", parse_create},
    {"REPLACE", parse_replace},
    {"ALTER", parse_alter},
    {"DROP", parse_drop},
    {"USE", parse_use},
    {"SHOW", parse_show},
    {"DESCRIBE", parse_describe},
    {"DESC", parse_describe},
    {"SET", parse_set},
    {"RESET", parse_reset},
    {"INSERT", parse_insert},
    {"EXECUTE INSERT", parse_insert},
    {"EXECUTE STATEMENT SET BEGIN", parse_statement_set},
    {"STATEMENT SET BEGIN", parse_statement_set},
    {"BEGIN STATEMENT SET", parse_statement_set},
};

static bool parse_by_form(Parser *parser, Statement *statement) {
    TRY(parser_refuse(parser, unsupported_statements));
    for (size_t i = 0; i < COUNT_OF(statement_forms); i++) {
        if (parser_accept(parser, statement_forms[i].phrase)) {
            return statement_forms[i].parse_rest(parser, statement);
        }
    }
    statement->kind = STATEMENT_QUERY;
    parser_accept(parser, "EXECUTE");
    return parser_at_query(parser) ? parse_query(parser, &statement->query)
                                   : parser_expected(parser, "a statement");
}

/* There is one form of plan, whichever details are asked for. */
static bool skip_explain_details(Parser *parser) {
    static const char *const details[] = {"PLAN FOR", "ESTIMATED_COST", "CHANGELOG_MODE",
                                          "PLAN_ADVICE"};
    static const Unsupported others[] = {
        {"JSON_EXECUTION_PLAN", "a plan as JSON", "Leave this word out for the plan as text."},
        {0},
    };
    do {
        TRY(parser_refuse(parser, others));
        for (size_t i = 0; i < COUNT_OF(details); i++) {
            parser_accept(parser, details[i]);
        }
    } while (parser_accept(parser, ","));
    return true;
}

static bool parse_statement(Parser *parser, Statement *statement) {
    statement->is_explained = parser_accept(parser, "EXPLAIN");
    TRY(!statement->is_explained || skip_explain_details(parser));
    TRY(parse_by_form(parser, statement));
    TRY(parser_at_statement_end(parser) || parser_expected(parser, "\";\" to end the statement"));
    return !statement->is_explained || statement->kind == STATEMENT_INSERT ||
           statement->query != NULL ||
           error_at(parser->error, statement->position,
                    "EXPLAIN takes a query, an INSERT, a statement set or CREATE TABLE AS");
}

bool parse_script(Arena *arena, Slice text, Variables *variables, StatementList *statements,
                  Error *error) {
    if (text.length > SCRIPT_MOST_BYTES) {
        error_set(error, ERROR_SQL, "the script is longer than %zu MiB, the limit for a script",
                  SCRIPT_MOST_BYTES / MIB);
        return error_hint(error, "Check that this is the SQL file. Put long lists into a table.");
    }
    Parser parser = {.arena = arena, .error = error, .variables = variables};
    TRY(lexer_run(arena, text, &parser.first_token, error));
    parser.token = parser.first_token;
    size_t error_count = 0;
    while (parser.token->kind != TOKEN_END && error_count < SCRIPT_MOST_ERRORS) {
        if (parser_accept(&parser, ";")) {
            continue;
        }
        Statement *statement = ARENA_NEW(arena, Statement, 1);
        statement->position = parser.token->position;
        parser.statement = statement;
        Parser start = parser;
        statement->text.first = parser.token;
        if (!parse_statement(&parser, statement)) {
            start.token = parser.token;
            recover(&parser, &start);
        }
        statement->text.end = parser.token;
        error_count += statement->syntax_errors.count;
        ARENA_PUSH(arena, statements, statement);
    }
    return true;
}
