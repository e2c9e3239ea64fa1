/* The parts of a table, in CREATE TABLE and ALTER TABLE. */
#include "sql/parse/grammar.h"

bool parse_comment(Parser *parser, const char **comment) {
    return !parser_accept(parser, "COMMENT") || parse_string(parser, "a comment", comment);
}

static bool parse_kept_expression(Parser *parser, const Ast **expression, TokenRange *text) {
    text->first = parser->token;
    TRY(parse_expression(parser, expression));
    text->end = parser->token;
    return true;
}

static bool at_constraint(const Parser *parser) {
    return parser_at(parser, "CONSTRAINT") || parser_at(parser, "PRIMARY KEY") ||
           parser_at(parser, "UNIQUE (");
}

/* `column` is the one that the constraint is written on, or NULL if it lists its own. */
static bool parse_constraint(Parser *parser, const Name *column, TableDefinition *table) {
    static const Unsupported constraints[] = {
        {"UNIQUE", "a UNIQUE constraint", "Use PRIMARY KEY (...) NOT ENFORCED."},
        {0},
    };
    const SqlPosition position = parser->token->position;
    Name name = {0};
    TRY(!parser_accept(parser, "CONSTRAINT") || parse_name(parser, "a constraint name", &name));
    TRY(parser_refuse(parser, constraints) && parser_expect(parser, "PRIMARY KEY"));
    if (table->primary_key.count > 0) {
        return error_at(parser->error, position, "a table can have only one primary key");
    }
    table->primary_key_name = name.text;
    if (column != NULL) {
        ARENA_PUSH(parser->arena, &table->primary_key, *column);
    } else {
        TRY(parse_name_list(parser, &table->primary_key));
    }
    if (!parser_accept(parser, "NOT ENFORCED")) {
        error_at(parser->error, position, "a primary key must be declared NOT ENFORCED");
        return error_hint(parser->error, "Write PRIMARY KEY (...) NOT ENFORCED.");
    }
    return true;
}

static bool parse_column(Parser *parser, TableDefinition *table) {
    ColumnDefinition column = {0};
    TRY(parse_name(parser, "a column name", &column.name));
    if (parser_accept(parser, "AS")) {
        column.kind = COLUMN_COMPUTED;
        TRY(parse_kept_expression(parser, &column.value, &column.value_text));
    } else {
        TRY(parse_type(parser, &column.type));
        if (parser_accept(parser, "METADATA")) {
            column.kind = COLUMN_METADATA;
            column.metadata_key = column.name.text;
            column.names_key = parser_accept(parser, "FROM");
            TRY(!column.names_key || parse_string(parser, "a metadata key", &column.metadata_key));
            column.is_virtual = parser_accept(parser, "VIRTUAL");
        } else if (at_constraint(parser)) {
            TRY(parse_constraint(parser, &column.name, table));
        }
    }
    TRY(parse_comment(parser, &column.comment));
    if (parser->statement->kind == STATEMENT_ALTER) {
        column.goes_first = parser_accept(parser, "FIRST");
        TRY(column.goes_first || !parser_accept(parser, "AFTER") ||
            parse_name(parser, "a column name", &column.goes_after));
    }
    ARENA_PUSH(parser->arena, &table->columns, column);
    return true;
}

static bool parse_element(Parser *parser, TableDefinition *table) {
    const SqlPosition position = parser->token->position;
    if (parser_accept(parser, "WATERMARK FOR")) {
        if (table->watermark != NULL) {
            return error_at(parser->error, position, "a table can have only one watermark");
        }
        return parse_name(parser, "the time column", &table->time_column) &&
               parser_expect(parser, "AS") &&
               parse_kept_expression(parser, &table->watermark, &table->watermark_text);
    }
    return at_constraint(parser) ? parse_constraint(parser, NULL, table)
                                 : parse_column(parser, table);
}

static bool parse_choice(Parser *parser, const char *const *words, size_t word_count,
                         const char *wanted, size_t *choice) {
    for (*choice = 0; *choice < word_count; (*choice)++) {
        if (parser_accept(parser, words[*choice])) {
            return true;
        }
    }
    return parser_expected(parser, wanted);
}

/* What is said of one part wins over what is said of ALL, in whichever order they stand. */
static bool parse_like(Parser *parser, LikeClause *like) {
    static const char *const modes[] = {"INCLUDING", "EXCLUDING", "OVERWRITING"};
    static const char *const parts[] = {"CONSTRAINTS", "GENERATED",  "METADATA",     "OPTIONS",
                                        "WATERMARKS",  "PARTITIONS", "DISTRIBUTION", "ALL"};
    bool is_named[LIKE_PART_COUNT] = {0};
    like->modes[LIKE_OPTIONS] = LIKE_OVERWRITING;
    TRY(parse_table_name(parser, &like->source));
    if (!parser_accept(parser, "(")) {
        return true;
    }
    do {
        size_t mode = 0;
        size_t named = 0;
        TRY(parse_choice(parser, modes, COUNT_OF(modes), "INCLUDING, EXCLUDING or OVERWRITING",
                         &mode));
        TRY(parse_choice(parser, parts, COUNT_OF(parts),
                         "ALL, CONSTRAINTS, GENERATED, METADATA, OPTIONS or WATERMARKS", &named));
        for (size_t part = 0; part < LIKE_PART_COUNT; part++) {
            is_named[part] |= part == named;
            if (part == named || (named == LIKE_PART_COUNT && !is_named[part])) {
                like->modes[part] = (LikeMode)mode;
            }
        }
        parser_accept(parser, ",");
    } while (!parser_accept(parser, ")"));
    return true;
}

/* Elements with commas between them, and the closing parenthesis. */
static bool parse_elements(Parser *parser, TableDefinition *table) {
    do {
        TRY(parse_element(parser, table));
        if (table->columns.count > ROW_MOST_COLUMNS) {
            return error_at(parser->error, parser->token->position,
                            "a table may have at most %d columns", ROW_MOST_COLUMNS);
        }
    } while (parser_accept(parser, ","));
    return parser_accept(parser, ")") || parser_expected(parser, "\",\" or \")\"");
}

static bool parse_distribution(Parser *parser, TableDefinition *table) {
    Distribution *distribution = ARENA_NEW(parser->arena, Distribution, 1);
    table->distribution = distribution;
    if (parser_accept(parser, "BY")) {
        if (parser_accept(parser, "HASH")) {
            distribution->algorithm = "HASH";
        } else if (parser_accept(parser, "RANGE")) {
            distribution->algorithm = "RANGE";
        }
        TRY(parse_name_list(parser, &distribution->keys));
        if (!parser_at(parser, "INTO")) {
            return true;
        }
    }
    return parser_expect(parser, "INTO") &&
           parse_small_integer(parser, "a number of buckets", 1, INT32_MAX,
                               &distribution->bucket_count) &&
           parser_expect(parser, "BUCKETS");
}

/* Whether names without types come next, which put the columns of a query in order. */
static bool at_column_order(const Parser *parser) {
    const Token *after_name = parser_peek(parser, 2);
    return parser_at(parser, "(") && (token_is(after_name, ",") || token_is(after_name, ")"));
}

bool parse_create_table(Parser *parser, Statement *statement) {
    TableDefinition *table = &statement->table;
    table->name = statement->name;
    if (at_column_order(parser)) {
        TRY(parse_name_list(parser, &statement->columns));
    } else if (parser_accept(parser, "(")) {
        TRY(parse_elements(parser, table));
    }
    TRY(parse_comment(parser, &statement->comment));
    TRY(!parser_accept(parser, "DISTRIBUTED") || parse_distribution(parser, table));
    TRY(!parser_accept(parser, "PARTITIONED BY") ||
        parse_name_list(parser, &table->partition_keys));
    TRY(!parser_accept(parser, "WITH") || parse_properties(parser, &table->options));
    if (parser_accept(parser, "AS")) {
        return parse_query(parser, &statement->query);
    }
    if (statement->columns.count > 0) {
        return error_at(parser->error, statement->columns.items[0].position,
                        "the column \"%s\" has no type", statement->columns.items[0].text);
    }
    return !parser_accept(parser, "LIKE") || parse_like(parser, &statement->like);
}

static bool parse_one_column(Parser *parser, NameList *columns) {
    Name column = {0};
    TRY(parse_name(parser, "a column name", &column));
    ARENA_PUSH(parser->arena, columns, column);
    return true;
}

static bool parse_dropped_part(Parser *parser, Statement *statement) {
    statement->alteration = ALTER_DROP_PRIMARY_KEY;
    if (parser_accept(parser, "PRIMARY KEY")) {
        return true;
    }
    if (parser_accept(parser, "CONSTRAINT")) {
        return parse_name(parser, "a constraint name", &statement->new_name);
    }
    if (parser_accept(parser, "WATERMARK")) {
        statement->alteration = ALTER_DROP_WATERMARK;
        return true;
    }
    if (parser_accept(parser, "DISTRIBUTION")) {
        statement->alteration = ALTER_DROP_DISTRIBUTION;
        return true;
    }
    statement->alteration = ALTER_DROP_COLUMNS;
    return parser_at(parser, "(") ? parse_name_list(parser, &statement->columns)
                                  : parse_one_column(parser, &statement->columns);
}

#define FOLDERS_HINT "A table's partitions are the folders that it has. Create or remove those."

bool parse_alter_schema(Parser *parser, Statement *statement) {
    static const Unsupported partitions[] = {
        {"ADD PARTITION", "ADD PARTITION", FOLDERS_HINT},
        {"ADD IF NOT EXISTS PARTITION", "ADD PARTITION", FOLDERS_HINT},
        {"DROP PARTITION", "DROP PARTITION", FOLDERS_HINT},
        {"DROP IF EXISTS PARTITION", "DROP PARTITION", FOLDERS_HINT},
        {0},
    };
    TRY(parser_refuse(parser, partitions));
    if (parser_accept(parser, "DROP")) {
        return parse_dropped_part(parser, statement);
    }
    if (parser_accept(parser, "RENAME")) {
        statement->alteration = ALTER_RENAME_COLUMN;
        return parse_one_column(parser, &statement->columns) && parser_expect(parser, "TO") &&
               parse_name(parser, "a column name", &statement->new_name);
    }
    statement->alteration = parser_at(parser, "ADD") ? ALTER_ADD : ALTER_MODIFY;
    TRY(parser_accept(parser, "ADD") || parser_accept(parser, "MODIFY") ||
        parser_expected(parser, "ADD, MODIFY, DROP, RENAME, SET or RESET"));
    if (parser_accept(parser, "DISTRIBUTION")) {
        return parse_distribution(parser, &statement->table);
    }
    return parser_accept(parser, "(") ? parse_elements(parser, &statement->table)
                                      : parse_element(parser, &statement->table);
}
