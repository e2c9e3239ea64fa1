/* The productions that the parser's files share. */
#pragma once
#include "sql/parse/parser.h"

/* Calcite's order, in which || binds as tightly as * does. */
typedef enum Precedence {
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_NOT,
    PRECEDENCE_IS,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_MEMBERSHIP, /* BETWEEN, IN, LIKE */
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_SIGN,
} Precedence;

/* expression.c */
MUST_CHECK bool parse_expression(Parser *parser, const Ast **expression);
/* Stops at an operator that binds less tightly than `least`, and adds what it read to `parent`. */
MUST_CHECK bool parse_operand(Parser *parser, Precedence least, Ast *parent);
/* One or more expressions with commas between them, and the symbol `closing`. */
MUST_CHECK bool parse_operands(Parser *parser, const char *closing, Ast *parent);

/* subquery.c */
/* Whether "(" comes next, and holds a query and nothing else. */
bool parser_at_subquery(const Parser *parser);
/* Makes `ast` a sub-query of the query in parentheses. */
MUST_CHECK bool parse_subquery(Parser *parser, SubqueryKind kind, Ast *ast);
/* Whether SOME, ANY or ALL comes next, with a sub-query or a list. */
bool parser_at_quantifier(const Parser *parser);
/* Those, after one of the six comparisons, which has its left operand. */
MUST_CHECK bool parse_quantified(Parser *parser, Ast *comparison);

/* primary.c: an operand without operators, but with its subscripts and fields. */
MUST_CHECK bool parse_primary(Parser *parser, const Ast **primary);
/* call.c: the next tokens are a name, which stands for `function`, and "(". */
MUST_CHECK bool parse_call(Parser *parser, const char *function, const Ast **call);
/* escape.c: what follows "{". */
MUST_CHECK bool parse_escape(Parser *parser, SqlPosition position, const Ast **escape);
/* aggregate.c */
MUST_CHECK bool parse_group_by(Parser *parser, AstList *elements);
MUST_CHECK bool parse_array_aggregate(Parser *parser, Ast *call);
/* IGNORE NULLS or RESPECT NULLS, if it is there. */
void parse_null_treatment(Parser *parser, Ast *call);
/* json.c: the arguments of each function. */
MUST_CHECK bool parse_json_exists(Parser *parser, Ast *call);
MUST_CHECK bool parse_json_value(Parser *parser, Ast *call);
MUST_CHECK bool parse_json_query(Parser *parser, Ast *call);
MUST_CHECK bool parse_json_object(Parser *parser, Ast *call);
MUST_CHECK bool parse_json_array(Parser *parser, Ast *call);
MUST_CHECK bool parse_json_object_aggregate(Parser *parser, Ast *call);
MUST_CHECK bool parse_json_array_aggregate(Parser *parser, Ast *call);
/* What follows IS JSON. Gives the name of that test. */
const char *parse_json_test(Parser *parser);
/* literal.c: gives NULL if none comes next. */
MUST_CHECK bool parse_literal(Parser *parser, const Ast **literal);
/* The quoted text of a date, a time or a timestamp. */
MUST_CHECK bool parse_temporal(Parser *parser, const Type *type, SqlPosition position,
                               const Ast **literal);
/* interval.c: what follows the word INTERVAL, in a literal and in a type. */
MUST_CHECK bool parse_interval(Parser *parser, SqlPosition position, const Ast **literal);
MUST_CHECK bool parse_interval_type(Parser *parser, const Type **type);
/* Makes *expression, which stood in parentheses, an interval if it is a - b and a unit follows. */
MUST_CHECK bool parse_time_difference(Parser *parser, const Ast **expression);
/* type.c */
MUST_CHECK bool parse_type(Parser *parser, const Type **type);
/* Names with their types, as a ROW. */
MUST_CHECK bool parse_fields(Parser *parser, const Type **row);

/* query.c */
MUST_CHECK bool parse_query(Parser *parser, const Query **query);
/* Whether a query comes next, inside any number of parentheses. */
bool parser_at_query(const Parser *parser);
/* [AS] name, if it is there. */
MUST_CHECK bool parse_alias(Parser *parser, Name *alias);
/* order.c */
/* What follows ORDER BY. */
MUST_CHECK bool parse_order_items(Parser *parser, OrderItemList *items);
/* Wraps *query if ORDER BY, LIMIT, OFFSET or FETCH comes next. */
MUST_CHECK bool parse_sort_clause(Parser *parser, const Query **query);
/* The next token is OVER. */
MUST_CHECK bool parse_over(Parser *parser, Ast *call);
/* What follows WINDOW. */
MUST_CHECK bool parse_window_clause(Parser *parser, NamedWindowList *windows);
/* from.c */
From *from_new(Parser *parser, FromKind kind);
MUST_CHECK bool parse_from(Parser *parser, const From **from);
MUST_CHECK bool parse_table_name(Parser *parser, Name *name);
MUST_CHECK bool parse_table_reference(Parser *parser, TableReference *table);

/* table_call.c: the next tokens are a name and "(". */
MUST_CHECK bool parse_table_call(Parser *parser, From *from);
/* unpivot.c: what follows UNPIVOT. */
MUST_CHECK bool parse_unpivot_clause(Parser *parser, UnpivotClause *clause);

/* pattern.c */
/* What follows MATCH_RECOGNIZE. */
MUST_CHECK bool parse_pattern_clause(Parser *parser, PatternClause *clause);
/* RUNNING or FINAL before a call. With one row per match they mean the same. */
void skip_pattern_semantics(Parser *parser);

/* properties.c */
MUST_CHECK bool parse_property_value(Parser *parser, Property *property);
/* ('key' = 'value', ...) */
MUST_CHECK bool parse_properties(Parser *parser, PropertyList *properties);

/* hints.c */
typedef struct LookupHint LookupHint;

typedef struct SelectHints {
    PropertyList state_ttls; /* By the name of an item of FROM. */
    LIST(const LookupHint *) lookups;
} SelectHints;

/* Any hints. `options` is given after the name of a table, and `select` after SELECT. */
MUST_CHECK bool parse_hints(Parser *parser, PropertyList *options, SelectHints *select);
/* Gives each item of `from`, which may be NULL, the hints that name it. */
MUST_CHECK bool attach_hints(Parser *parser, const SelectHints *hints, const From *from);

/* statement.c */
bool parser_at_statement_end(const Parser *parser);
/* declaration.c and show.c: each from after the statement's first word. */
MUST_CHECK bool parse_create(Parser *parser, Statement *statement);
MUST_CHECK bool parse_replace(Parser *parser, Statement *statement);
MUST_CHECK bool parse_alter(Parser *parser, Statement *statement);
MUST_CHECK bool parse_drop(Parser *parser, Statement *statement);
MUST_CHECK bool parse_use(Parser *parser, Statement *statement);
MUST_CHECK bool parse_show(Parser *parser, Statement *statement);
MUST_CHECK bool parse_describe(Parser *parser, Statement *statement);
/* function.c: from after the function's name. `position` is that of the word FUNCTION. */
MUST_CHECK bool parse_function_source(Parser *parser, SqlPosition position, Statement *statement);
/* table.c: both from after the table's name. */
MUST_CHECK bool parse_create_table(Parser *parser, Statement *statement);
MUST_CHECK bool parse_alter_schema(Parser *parser, Statement *statement);
/* COMMENT '...', if it is there. */
MUST_CHECK bool parse_comment(Parser *parser, const char **comment);
