/* Calls of plug-ins: finds each parameter's argument, and brings it to the parameter's type. */
#pragma once
#include "sql/bind/scope.h"
#include "sql/catalog/functions.h"

/* NULL if the script has declared none of this name. */
const UserFunction *plugin_find(const Planner *planner, const char *name);
bool plugin_is_kind(const Planner *planner, const char *name, WeirKind kind);
const PluginInstance *plugin_use(const Planner *planner, const UserFunction *function);

typedef struct PluginCall {
    const PluginInstance *instance;
    ExprList args; /* One per parameter. */
    const Type *type;
} PluginCall;

/* `ast` is a call of a declared function. */
MUST_CHECK bool bind_plugin_call(const Planner *planner, const Scope *scope, const Ast *ast,
                                 PluginCall *call);
MUST_CHECK bool bind_plugin_scalar(const Planner *planner, const Scope *scope, const Ast *ast,
                                   const Expr **expr);
/* Gives an ARRAY of its rows. */
MUST_CHECK bool bind_table_function(const Planner *planner, const Scope *scope,
                                    const TableCall *call, const Expr **rows);

/* The rest is for operators too. */

/* Gives one argument per parameter, of the parameter's kind, or ARGUMENT_DEFAULT where that has a
 * default. */
MUST_CHECK bool plugin_match_arguments(const Planner *planner, const UserFunction *function,
                                       const ParameterList *parameters, const TableCall *call,
                                       const CallArgument **matched);
MUST_CHECK bool plugin_bind_value(const Planner *planner, const Scope *scope,
                                  const UserFunction *function, const Parameter *parameter,
                                  const CallArgument *argument, const Expr **value);
/* Casts *value to `type`, unless that is NULL. `what` is for the error: "the argument n". */
MUST_CHECK bool plugin_convert(const Planner *planner, const UserFunction *function,
                               const char *what, const Type *type, SqlPosition position,
                               const Expr **value);
