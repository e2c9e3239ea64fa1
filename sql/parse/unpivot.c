/* UNPIVOT [INCLUDE NULLS] (measures FOR labels IN (columns [AS values], ...)) */
#include "sql/parse/grammar.h"

static bool parse_columns(Parser *parser, NameList *names) {
    if (parser_at(parser, "(")) {
        return parse_name_list(parser, names);
    }
    Name name = {0};
    TRY(parse_name(parser, "a column name", &name));
    ARENA_PUSH(parser->arena, names, name);
    return true;
}

/* Without AS, the one label is the columns' names, with _ between them. */
static bool parse_labels(Parser *parser, UnpivotGroup *group) {
    const SqlPosition position = parser->token->position;
    Ast *labels = ast_call(parser, "ROW", position, NULL);
    if (!parser_accept(parser, "AS")) {
        const char *text = group->columns.items[0].text;
        for (size_t i = 1; i < group->columns.count; i++) {
            text = arena_printf(parser->arena, "%s_%s", text, group->columns.items[i].text);
        }
        ast_add(parser, labels, ast_text(parser, position, text));
    } else if (parser_accept(parser, "(")) {
        TRY(parse_operands(parser, ")", labels));
    } else {
        TRY(parse_operand(parser, PRECEDENCE_OR, labels));
    }
    group->labels = labels->args;
    return true;
}

static bool parse_group(Parser *parser, UnpivotClause *clause) {
    const SqlPosition position = parser->token->position;
    UnpivotGroup group = {0};
    TRY(parse_columns(parser, &group.columns) && parse_labels(parser, &group));
    ARENA_PUSH(parser->arena, &clause->groups, group);
    const bool fits =
        group.columns.count == clause->measures.count && group.labels.count == clause->labels.count;
    return fits || error_at(parser->error, position,
                            "this needs a column for each name before FOR, and a value for each "
                            "name after it");
}

bool parse_unpivot_clause(Parser *parser, UnpivotClause *clause) {
    clause->keeps_nulls =
        !parser_accept(parser, "EXCLUDE NULLS") && parser_accept(parser, "INCLUDE NULLS");
    TRY(parser_expect(parser, "(") && parse_columns(parser, &clause->measures));
    TRY(parser_expect(parser, "FOR") && parse_columns(parser, &clause->labels));
    TRY(parser_expect(parser, "IN ("));
    do {
        TRY(parse_group(parser, clause));
    } while (parser_accept(parser, ","));
    TRY(parser_expect(parser, ")")); /* That of IN. */
    return parser_expect(parser, ")");
}
