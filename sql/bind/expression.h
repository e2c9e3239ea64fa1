/* From a written expression to a typed one. */
#pragma once
#include "sql/bind/scope.h"

MUST_CHECK bool bind_expression(const Planner *planner, const Scope *scope, const Ast *ast,
                                const Expr **expr);
/* It must be a BOOLEAN. `clause` is for messages. Gives NULL for NULL. */
MUST_CHECK bool bind_condition(const Planner *planner, const Scope *scope, const char *clause,
                               const Ast *ast, const Expr **condition);

/* It depends on the script's USE statements, so it is no scalar function of the usual kind. */
#define CURRENT_DATABASE_NAME "CURRENT_DATABASE"

/* function_names.c */
/* In no order, and some more than once. */
NameList function_names(Arena *arena);
/* Fails if no function has the call's name. */
MUST_CHECK bool check_function_name(const Planner *planner, const Ast *call);
/* Whether a plug-in cannot have this name. */
bool is_built_in_name(const Planner *planner, const char *name);
