/* GROUP BY and aggregate calls.
 *
 * SELECT and HAVING are first bound over the input's columns. There, what only the aggregate can
 * give appears as further columns: those of the window, the set, and one per call. Once all calls
 * are known, the expressions are rewritten over the aggregate's result. */
#pragma once
#include "sql/bind/aggregate_call.h"
#include "sql/logical/window.h"

/* The further columns after those of the window. */
enum {
    GROUPING_SET_COLUMN = WINDOW_COLUMN_COUNT, /* The number of the row's grouping set, from 1. */
    GROUPING_FIRST_CALL
};

/* Indexes of keys, which may repeat. */
typedef LIST(size_t) KeySet;
typedef LIST(KeySet) KeySets;

/* Stands in a KeySet for TUMBLE(...) and the like. */
#define GROUPING_WINDOW_KEY SIZE_MAX

struct Grouping {
    Rel *input;
    ExprList keys;
    KeySets sets; /* Fewer than two for a plain GROUP BY. */
    LIST(GroupingCall) calls;
    Windowing windowing; /* Of GROUP BY TUMBLE(...) and the like. */
    const Expr *time;    /* Its time. */
    int64_t state_ttl_ms;
    SqlPosition position;
};

/* An aggregate, and where the columns of a Grouping are in its result. */
typedef struct Grouped {
    Rel *rel;
    size_t *key_columns;
    size_t first_call_column; /* With several sets, the one before it has the set's number. */
} Grouped;

/* `scope` has the input's columns. */
MUST_CHECK bool grouping_bind_keys(const Planner *planner, const Scope *scope, const AstList *keys,
                                   Grouping *grouping);
/* Adds one key, or a window, to the grouping and to `set`. */
MUST_CHECK bool grouping_bind_key(const Planner *planner, const Scope *scope, const Ast *ast,
                                  Grouping *grouping, KeySet *set);
bool grouping_find_key(const Grouping *grouping, const Expr *expr, size_t *index);
/* Whether the call is of an aggregate function, or of one that belongs to a group window. */
bool grouping_takes(const Planner *planner, const Ast *call);
MUST_CHECK bool grouping_bind_call(const Planner *planner, const Scope *scope, const Ast *call,
                                   const Expr **expr);

/* Chooses among the kinds of aggregate, by what the keys have to do with time. */
MUST_CHECK bool grouping_build(const Planner *planner, const Grouping *grouping, Grouped *grouped);
/* Moves *expr from the input to the aggregate's result. A column that is no key is an error. */
MUST_CHECK bool grouping_rewrite(const Planner *planner, const Grouping *grouping,
                                 const Grouped *grouped, const Expr **expr);
/* One of each of the input's rows. */
MUST_CHECK bool bind_distinct(const Planner *planner, Rel *input, SqlPosition position, Rel **rel);
