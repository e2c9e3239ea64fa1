#include "sql/bind/expression.h"

#include "sql/bind/over.h"
#include "sql/bind/plugin_call.h"
#include "sql/bind/subquery.h"
#include "sql/logical/rewrite.h"

/* BETWEEN and the simple CASE repeat their first operand, which doubles with every nesting. */
#define MOST_REPEATED_NODES 2000

static bool bind_args(const Planner *planner, const Scope *scope, const Ast *ast, ExprList *args) {
    for (size_t i = 0; i < ast->args.count; i++) {
        const Expr *arg = NULL;
        TRY(bind_expression(planner, scope, ast->args.items[i], &arg));
        ARENA_PUSH(planner->arena, args, arg);
    }
    return true;
}

static bool call_list(const Planner *planner, const Ast *ast, const char *name,
                      const ExprList *args, const Expr **expr) {
    const ExprBuilder builder = planner_at(planner, ast->position);
    return expr_call(&builder, name, args->items, args->count, expr, planner->error);
}

static bool call_pair(const Planner *planner, const Ast *ast, const char *name, const Expr *left,
                      const Expr *right, const Expr **expr) {
    ExprList args = {0};
    ARENA_PUSH(planner->arena, &args, left);
    ARENA_PUSH(planner->arena, &args, right);
    return call_list(planner, ast, name, &args, expr);
}

static bool bind_repeated(const Planner *planner, const Scope *scope, const Ast *ast,
                          const Expr **expr) {
    size_t budget = MOST_REPEATED_NODES;
    TRY(bind_expression(planner, scope, ast, expr));
    if (!fits_budget(*expr, &budget)) {
        error_at(planner->error, ast->position,
                 "an operand of BETWEEN or CASE may have at most %d terms", MOST_REPEATED_NODES);
        return error_hint(planner->error, "Compute it as a column of a sub-query.");
    }
    return true;
}

static bool call_between(const Planner *planner, const Ast *ast, const Expr *value, const Expr *low,
                         const Expr *high, const Expr **expr) {
    const Expr *above = NULL;
    const Expr *below = NULL;
    return call_pair(planner, ast, ">=", value, low, &above) &&
           call_pair(planner, ast, "<=", value, high, &below) &&
           call_pair(planner, ast, "AND", above, below, expr);
}

static bool bind_between(const Planner *planner, const Scope *scope, const Ast *ast,
                         const Expr **expr) {
    const Expr *args[3] = {0};
    for (size_t i = 0; i < COUNT_OF(args); i++) {
        TRY(bind_repeated(planner, scope, ast->args.items[i], &args[i]));
    }
    TRY(call_between(planner, ast, args[0], args[1], args[2], expr));
    const Expr *reversed = NULL;
    return !ast->is_symmetric ||
           (call_between(planner, ast, args[0], args[2], args[1], &reversed) &&
            call_pair(planner, ast, "OR", *expr, reversed, expr));
}

static bool bind_some_of(const Planner *planner, const Scope *scope, const Ast *ast,
                         const Expr **expr) {
    const Expr *value = NULL;
    ExprList comparisons = {0};
    TRY(bind_repeated(planner, scope, ast->args.items[0], &value));
    for (size_t i = 1; i < ast->args.count; i++) {
        const Expr *candidate = NULL;
        TRY(bind_expression(planner, scope, ast->args.items[i], &candidate) &&
            call_pair(planner, ast, ast->name, value, candidate, expr));
        ARENA_PUSH(planner->arena, &comparisons, *expr);
    }
    return comparisons.count == 1 || call_list(planner, ast, "OR", &comparisons, expr);
}

static bool bind_simple_case(const Planner *planner, const Scope *scope, const Ast *ast,
                             const Expr **expr) {
    const Expr *value = NULL;
    TRY(bind_repeated(planner, scope, ast->args.items[0], &value));
    ExprList args = {0};
    for (size_t i = 1; i < ast->args.count; i++) {
        const Ast *part = ast->args.items[i];
        const Expr *arg = NULL;
        if (i % 2 == 1 && i + 1 < ast->args.count) {
            ExprList operands = {0};
            ARENA_PUSH(planner->arena, &operands, value);
            TRY(bind_args(planner, scope, part, &operands));
            TRY(call_list(planner, part, operands.count == 2 ? "=" : "IN", &operands, &arg));
        } else {
            TRY(bind_expression(planner, scope, part, &arg));
        }
        ARENA_PUSH(planner->arena, &args, arg);
    }
    return call_list(planner, ast, "CASE", &args, expr);
}

static bool bind_call(const Planner *planner, const Scope *scope, const Ast *ast,
                      const Expr **expr) {
    if (ast->over != NULL) {
        return over_bind_call(planner, scope, ast, expr);
    }
    if (over_is_needed(planner, ast)) {
        error_at(planner->error, ast->position, "%s needs OVER", ast->name);
        return error_hint(planner->error, "Add OVER (PARTITION BY ... ORDER BY ...).");
    }
    if (ast_is_call(ast, CURRENT_DATABASE_NAME) && ast->args.count == 0) {
        const ExprBuilder builder = planner_at(planner, ast->position);
        return expr_cast(&builder, expr_text(&builder, slice_of(*planner->database)), &type_string,
                         CAST_IMPLICIT, expr, planner->error);
    }
    if (grouping_takes(planner, ast)) {
        return grouping_bind_call(planner, scope, ast, expr);
    }
    ExprList args = {0};
    TRY(plugin_find(planner, ast->name) != NULL
            ? bind_plugin_scalar(planner, scope, ast, expr)
            : bind_args(planner, scope, ast, &args) &&
                  call_list(planner, ast, ast->name, &args, expr));
    if (ast->null_treatment != NULLS_UNSAID) {
        return error_at(planner->error, ast->position,
                        "%s takes neither IGNORE NULLS nor RESPECT NULLS", ast->name);
    }
    return (!ast->is_distinct && ast->filter == NULL) ||
           error_at(planner->error, ast->position,
                    "%s is not an aggregate function, so it takes neither DISTINCT nor FILTER",
                    ast->name);
}

bool bind_expression(const Planner *planner, const Scope *scope, const Ast *ast,
                     const Expr **expr) {
    const ExprBuilder builder = planner_at(planner, ast->position);
    const Expr *operand = NULL;
    switch (ast->kind) {
    case AST_NAME:
        return correlation_resolve(planner, scope, &ast->path, expr);
    case AST_FIELD:
        return bind_expression(planner, scope, ast->args.items[0], &operand) &&
               resolve_field(planner, operand, (Name){ast->name, ast->position}, expr);
    case AST_NULL:
        *expr = expr_null(&builder, &type_null);
        return true;
    case AST_BOOLEAN:
        *expr = expr_boolean(&builder, ast->number != 0);
        return true;
    case AST_NUMBER:
        return expr_number(&builder, ast->text, expr, planner->error);
    case AST_TEXT:
        *expr = expr_text(&builder, ast->text);
        return true;
    case AST_BYTES:
        *expr = expr_bytes(&builder, ast->text);
        return true;
    case AST_TEMPORAL:
        return expr_temporal(&builder, ast->type->kind, ast->text, expr, planner->error);
    case AST_INTERVAL:
        *expr = expr_integer(&builder, ast->type, ast->number);
        return true;
    case AST_CALL:
        return bind_call(planner, scope, ast, expr);
    case AST_CAST:
    case AST_TRY_CAST:
        return bind_expression(planner, scope, ast->args.items[0], &operand) &&
               expr_cast(&builder, operand, ast->type,
                         ast->kind == AST_CAST ? CAST_EXPLICIT : CAST_TRY, expr, planner->error);
    case AST_SOME_OF:
        return bind_some_of(planner, scope, ast, expr);
    case AST_SUBQUERY:
        return bind_subquery(planner, scope, ast, expr);
    case AST_BETWEEN:
        return bind_between(planner, scope, ast, expr);
    case AST_SIMPLE_CASE:
        return bind_simple_case(planner, scope, ast, expr);
    default:
        return error_at(planner->error, ast->position,
                        "* can stand only as an item of SELECT, or in COUNT(*)");
    }
}

bool bind_condition(const Planner *planner, const Scope *scope, const char *clause, const Ast *ast,
                    const Expr **condition) {
    *condition = NULL;
    if (ast == NULL) {
        return true;
    }
    Scope inside = *scope;
    inside.clause = clause;
    TRY(bind_expression(planner, &inside, ast, condition));
    const Type *type = (*condition)->type;
    if (type->kind == TYPE_NULL) {
        *condition = expr_null(PLANNER_BUILDER(planner), &type_boolean);
        return true;
    }
    return type->kind == TYPE_BOOLEAN ||
           error_at(planner->error, ast->position, "the condition of %s must be BOOLEAN, not %s",
                    clause, type_text(planner->arena, type));
}
