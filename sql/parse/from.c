/* The FROM clause: tables, sub-queries, calls and joins. */
#include "sql/parse/grammar.h"

From *from_new(Parser *parser, FromKind kind) {
    From *from = ARENA_NEW(parser->arena, From, 1);
    from->kind = kind;
    from->position = parser->token->position;
    return from;
}

bool parse_table_name(Parser *parser, Name *name) {
    return parse_qualified_name(parser, "a table name", 3, name);
}

bool parse_table_reference(Parser *parser, TableReference *table) {
    TRY(parse_table_name(parser, &table->name) && parse_hints(parser, &table->options, NULL));
    ARENA_PUSH(parser->arena, &parser->statement->named_tables, *table);
    return true;
}

static bool parse_unnest(Parser *parser, UnnestCall *unnest) {
    static const Unsupported more[] = {
        {",", "UNNEST of several collections",
         "Unnest one WITH ORDINALITY, and subscript the others with the position."},
        {0},
    };
    TRY(parser_expect(parser, "(") && parse_expression(parser, &unnest->collection));
    TRY(parser_refuse(parser, more) && parser_expect(parser, ")"));
    unnest->has_ordinality = parser_accept(parser, "WITH ORDINALITY");
    return true;
}

static bool parse_source(Parser *parser, From *from) {
    from->is_lateral = parser_accept(parser, "LATERAL");
    if (parser_accept(parser, "UNNEST")) {
        from->kind = FROM_UNNEST;
        return parse_unnest(parser, &from->unnest);
    }
    if (parser_accept(parser, "(")) {
        from->kind = FROM_QUERY;
        return parse_query(parser, &from->query) && parser_expect(parser, ")");
    }
    const bool is_wrapped = parser_accept(parser, "TABLE (");
    if (is_wrapped || token_is(parser_peek(parser, 1), "(")) {
        return parse_table_call(parser, from) && (!is_wrapped || parser_expect(parser, ")"));
    }
    TRY(parse_table_reference(parser, &from->table));
    return !parser_accept(parser, "FOR") ||
           (parser_expect(parser, "SYSTEM_TIME AS OF") && parse_expression(parser, &from->as_of));
}

static bool parse_aliases(Parser *parser, From *from) {
    TRY(parse_alias(parser, &from->alias));
    return from->alias.text == NULL || !parser_at(parser, "(") ||
           parse_name_list(parser, &from->column_aliases);
}

/* Wraps *item. The next token is MATCH_RECOGNIZE. */
static bool parse_pattern(Parser *parser, const From **item) {
    From *from = from_new(parser, FROM_PATTERN);
    PatternClause *clause = ARENA_NEW(parser->arena, PatternClause, 1);
    *clause = (PatternClause){.input = *item, .position = parser_take(parser)->position};
    from->pattern = clause;
    *item = from;
    return parse_pattern_clause(parser, clause) && parse_aliases(parser, from);
}

/* Wraps *item. The next token is UNPIVOT. */
static bool parse_unpivot(Parser *parser, const From **item) {
    From *from = from_new(parser, FROM_UNPIVOT);
    UnpivotClause *clause = ARENA_NEW(parser->arena, UnpivotClause, 1);
    *clause = (UnpivotClause){.input = *item, .position = parser_take(parser)->position};
    from->unpivot = clause;
    *item = from;
    return parse_unpivot_clause(parser, clause) && parse_aliases(parser, from);
}

static bool parse_from_item(Parser *parser, const From **item) {
    static const Unsupported suffixes[] = {
        {"PIVOT (", "PIVOT", "Use GROUP BY, and an aggregate with FILTER for each column."},
        {"TABLESAMPLE", "TABLESAMPLE", "Filter with WHERE RAND() < a fraction."},
        {"CROSS APPLY", "CROSS APPLY", "Write CROSS JOIN LATERAL."},
        {"OUTER APPLY", "OUTER APPLY", "Write LEFT JOIN LATERAL ... ON TRUE."},
        {0},
    };
    if (!parser_at_subquery(parser) && parser_accept(parser, "(")) {
        return parse_from(parser, item) && parser_expect(parser, ")");
    }
    From *from = from_new(parser, FROM_TABLE);
    *item = from;
    TRY(parse_source(parser, from) && parser_refuse(parser, suffixes));
    TRY(parser_at(parser, "UNPIVOT") ? parse_unpivot(parser, item) : parse_aliases(parser, from));
    TRY(!parser_at(parser, "MATCH_RECOGNIZE") || parse_pattern(parser, item));
    return parser_refuse(parser, suffixes);
}

static bool accept_join(Parser *parser, JoinKind *kind) {
    static const struct {
        const char *phrase;
        JoinKind kind;
    } joins[] = {
        {"JOIN", JOIN_INNER},       {"INNER JOIN", JOIN_INNER},
        {"LEFT JOIN", JOIN_LEFT},   {"LEFT OUTER JOIN", JOIN_LEFT},
        {"RIGHT JOIN", JOIN_RIGHT}, {"RIGHT OUTER JOIN", JOIN_RIGHT},
        {"FULL JOIN", JOIN_FULL},   {"FULL OUTER JOIN", JOIN_FULL},
        {"CROSS JOIN", JOIN_CROSS}, {",", JOIN_CROSS},
    };
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        if (parser_accept(parser, joins[i].phrase)) {
            *kind = joins[i].kind;
            return true;
        }
    }
    return false;
}

static bool parse_join_condition(Parser *parser, Join *join) {
    if (join->kind == JOIN_CROSS || join->is_natural) {
        return true;
    }
    if (parser_accept(parser, "USING")) {
        return parse_name_list(parser, &join->using);
    }
    return parser_expect(parser, "ON") && parse_expression(parser, &join->condition);
}

bool parse_from(Parser *parser, const From **from) {
    const size_t outer_depth = parser->depth;
    TRY(parser_descend(parser) && parse_from_item(parser, from));
    while (true) {
        From *joined = from_new(parser, FROM_JOIN);
        Join *join = &joined->join;
        join->is_natural = parser_accept(parser, "NATURAL");
        if (!accept_join(parser, &join->kind)) {
            parser->depth = outer_depth;
            return !join->is_natural || parser_expected(parser, "JOIN");
        }
        join->left = *from;
        *from = joined;
        TRY(parser_descend(parser) && parse_from_item(parser, &join->right));
        TRY(parse_join_condition(parser, join));
    }
}
