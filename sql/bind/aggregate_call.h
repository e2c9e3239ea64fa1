/* A call of an aggregate function, wherever it stands. */
#pragma once
#include "sql/bind/scope.h"

typedef struct GroupingCall {
    const char *name;   /* In upper case. */
    AggregateCall call; /* Less its columns. */
    ExprList args;      /* As the function takes them, which need not be as they were written. */
    const Expr *filter;
} GroupingCall;

bool is_aggregate_name(const Planner *planner, const char *name);
/* `scope` is that of the arguments. */
MUST_CHECK bool bind_aggregate_call(const Planner *planner, const Scope *scope, const Ast *ast,
                                    GroupingCall *bound);
bool aggregate_calls_equal(const GroupingCall *a, const GroupingCall *b);
