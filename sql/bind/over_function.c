/* The functions that OVER takes. */
#include "operators/expr/function.h"
#include "sql/bind/expression.h"
#include "sql/bind/over.h"

#define LAG_MOST_ARGUMENTS 3

static bool bind_parameter(const Planner *planner, const Scope *scope, const Ast *ast,
                           const char *what, int64_t least, int64_t *parameter) {
    const Expr *expr = NULL;
    TRY(bind_expression(planner, scope, ast, &expr));
    const Vector *value = type_is_integer(expr->type) ? expr_value(expr) : NULL;
    if (value == NULL || value->ints[0] < least || value->ints[0] > INT32_MAX) {
        return error_at(planner->error, ast->position, "%s must be a constant INT%s", what,
                        least > 0 ? " that is positive" : "");
    }
    *parameter = value->ints[0];
    return true;
}

static bool bind_lag(const Planner *planner, const Scope *scope, const Ast *ast,
                     GroupingCall *bound) {
    const AstList *written = &ast->args;
    if (written->count == 0 || written->count > LAG_MOST_ARGUMENTS) {
        error_at(planner->error, ast->position, "%s cannot take %zu arguments", bound->name,
                 written->count);
        return error_hint(planner->error, "Write %s(value [, offset [, default]]).", bound->name);
    }
    const ExprBuilder builder = planner_at(planner, ast->position);
    const Expr *value = NULL;
    const Expr *otherwise = expr_null(&builder, &type_null);
    int64_t offset = 1;
    TRY(bind_expression(planner, scope, written->items[0], &value));
    TRY(written->count < 2 ||
        bind_parameter(planner, scope, written->items[1], "the offset", INT32_MIN, &offset));
    TRY(written->count < 3 || bind_expression(planner, scope, written->items[2], &otherwise));
    bound->call.type = type_with_not_null(planner->arena, value->type,
                                          value->type->not_null && otherwise->type->not_null);
    TRY(expr_cast(&builder, otherwise, bound->call.type, CAST_EXPLICIT, &otherwise,
                  planner->error));
    ARENA_PUSH(planner->arena, &bound->args, value);
    ARENA_PUSH(planner->arena, &bound->args, otherwise);
    bound->call.parameter = ast_is_call(ast, "LEAD") ? -offset : offset;
    bound->name = "LAG";
    return true;
}

static bool bind_standing(const Planner *planner, const Scope *scope, const Ast *ast,
                          OverFunction function, GroupingCall *bound) {
    const bool is_fraction = function == OVER_PERCENT_RANK || function == OVER_CUME_DIST;
    bound->call.type =
        type_with_not_null(planner->arena, is_fraction ? &type_double : &type_bigint, true);
    if (ast->args.count != (function == OVER_NTILE ? 1 : 0)) {
        return error_at(planner->error, ast->position, "%s takes %s", bound->name,
                        function == OVER_NTILE ? "one argument" : "no arguments");
    }
    return function != OVER_NTILE ||
           bind_parameter(planner, scope, ast->args.items[0], "the number of tiles", 1,
                          &bound->call.parameter);
}

static OverFunction function_named(const char *name) {
    return strcmp(name, "LEAD") == 0 ? OVER_LAG : over_function_of(name);
}

bool over_is_needed(const Planner *planner, const Ast *call) {
    return function_named(arena_upper_case(planner->arena, call->name)) != OVER_AGGREGATE;
}

bool over_bind_function(const Planner *planner, const Scope *scope, const Ast *ast,
                        GroupingCall *bound) {
    if (is_aggregate_name(planner, ast->name)) {
        return bind_aggregate_call(planner, scope, ast, bound);
    }
    const char *name = arena_upper_case(planner->arena, ast->name);
    bound->name = name;
    const OverFunction function = function_named(name);
    if (function == OVER_AGGREGATE) {
        error_at(planner->error, ast->position, "%s is not supported with OVER", name);
        return error_hint(planner->error,
                          "OVER takes an aggregate function, LAG, LEAD, ROW_NUMBER, RANK, "
                          "DENSE_RANK, PERCENT_RANK, CUME_DIST or NTILE.");
    }
    if (ast->is_distinct || ast->filter != NULL || ast->null_treatment == NULLS_IGNORED) {
        error_at(planner->error, ast->position, "%s takes no DISTINCT, FILTER or IGNORE NULLS",
                 name);
        return error_hint(planner->error, "Leave those rows out in a sub-query.");
    }
    return function == OVER_LAG ? bind_lag(planner, scope, ast, bound)
                                : bind_standing(planner, scope, ast, function, bound);
}
