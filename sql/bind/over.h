/* Calls with OVER. They are computed after GROUP BY and HAVING, and before QUALIFY.
 *
 * While a SELECT is bound, each stands in its expressions as a column that no row has. Once all are
 * known, their nodes are built and the expressions are rewritten over the last. */
#pragma once
#include "sql/bind/grouping.h"
#include "sql/logical/over.h"

/* What to order by. `key.column` is set once a node computes the value. */
typedef struct OrderTerm {
    const Expr *value;
    SortKey key;
} OrderTerm;

typedef LIST(OrderTerm) OrderTermList;

typedef struct OverCall {
    GroupingCall aggregate;
    ExprList partition;
    OrderTermList order;
    OverFrame frame;
    SqlPosition position;
    size_t column; /* Of its result, or SIZE_MAX until it has a node. */
} OverCall;

struct OverCalls {
    const NamedWindowList *windows;
    LIST(OverCall) calls;
};

/* over_call.c */
MUST_CHECK bool over_bind_call(const Planner *planner, const Scope *scope, const Ast *call,
                               const Expr **expr);
/* Whether the expression stands for a call, and for which. */
bool over_is_placeholder(const Expr *expr, size_t *call);
/* Checks that the value has an order. */
MUST_CHECK bool order_term_add(const Planner *planner, const OrderItem *item, const Expr *value,
                               OrderTermList *terms);

/* over_function.c: the call, less its window. `scope` is that of its arguments. */
MUST_CHECK bool over_bind_function(const Planner *planner, const Scope *scope, const Ast *ast,
                                   GroupingCall *bound);
/* Whether the function is one that exists only with OVER. */
bool over_is_needed(const Planner *planner, const Ast *call);

/* over_nodes.c */
/* grouping_rewrite() for the operands of the calls, and for the parts of `exprs` outside them. */
MUST_CHECK bool over_rewrite_grouped(const Planner *planner, const Grouping *grouping,
                                     const Grouped *grouped, OverCalls *overs, ExprList *exprs);
/* Makes `rows` a node with more columns, and rewrites `exprs` over it. */
MUST_CHECK bool over_build(const Planner *planner, OverCalls *overs, Rel **rows, ExprList *exprs);
/* Adds to `columns` the values that it lacks. */
Ordering ordering_bind(const Planner *planner, const ExprList *partition,
                       const OrderTermList *order, Projection *columns);
