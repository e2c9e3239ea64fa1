#include "sql/logical/rewrite.h"

const Expr *rewrite_columns(const Planner *planner, const Expr *expr, const Expr *const *columns) {
    if (expr == NULL || expr->kind == EXPR_COLUMN) {
        return expr == NULL ? NULL : columns[expr->index];
    }
    if (expr->arg_count == 0) {
        return expr;
    }
    const Expr **args = ARENA_ARRAY(planner->arena, const Expr *, expr->arg_count);
    for (size_t i = 0; i < expr->arg_count; i++) {
        args[i] = rewrite_columns(planner, expr->args[i], columns);
    }
    if (expr->kind != EXPR_FIELD) {
        return expr_with_args(planner->arena, expr, args);
    }
    size_t index = expr->index;
    type_find_field(args[0]->type, expr->args[0]->type->fields[index].name, &index);
    const ExprBuilder builder = planner_at(planner, expr->position);
    return expr_field(&builder, args[0], index);
}

ExprList row_columns(const Planner *planner, const Type *row) {
    return row_columns_from(planner, row, 0);
}

ExprList row_columns_from(const Planner *planner, const Type *row, size_t first) {
    ExprList columns = {0};
    for (size_t i = 0; i < row->field_count; i++) {
        ARENA_PUSH(planner->arena, &columns,
                   expr_column(PLANNER_BUILDER(planner), first + i, row->fields[i].type));
    }
    return columns;
}

void split_conjuncts(const Planner *planner, const Expr *condition, ExprList *conjuncts) {
    if (condition == NULL) {
        return;
    }
    if (!expr_is_call(condition, "AND")) {
        ARENA_PUSH(planner->arena, conjuncts, condition);
        return;
    }
    for (size_t i = 0; i < condition->arg_count; i++) {
        split_conjuncts(planner, condition->args[i], conjuncts);
    }
}

bool join_conjuncts(const Planner *planner, const ExprList *conjuncts, const Expr **condition) {
    if (conjuncts->count < 2) {
        *condition = conjuncts->count == 0 ? NULL : conjuncts->items[0];
        return true;
    }
    const ExprBuilder builder = planner_at(planner, conjuncts->items[0]->position);
    return expr_call(&builder, "AND", conjuncts->items, conjuncts->count, condition,
                     planner->error);
}

void count_column_reads(const Expr *expr, size_t *counts) {
    if (expr == NULL) {
        return;
    }
    if (expr->kind == EXPR_COLUMN) {
        counts[expr->index]++;
    }
    for (size_t i = 0; i < expr->arg_count; i++) {
        count_column_reads(expr->args[i], counts);
    }
}

bool reads_columns(const Expr *expr, size_t first, size_t end) {
    if (expr == NULL) {
        return false;
    }
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (reads_columns(expr->args[i], first, end)) {
            return true;
        }
    }
    return expr->kind == EXPR_COLUMN && expr->index >= first && expr->index < end;
}

bool is_free_to_repeat(const Expr *expr) {
    return expr->kind == EXPR_FIELD ? is_free_to_repeat(expr->args[0]) : expr->kind != EXPR_CALL;
}

bool fits_budget(const Expr *expr, size_t *budget) {
    TRY(*budget > 0);
    (*budget)--;
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(fits_budget(expr->args[i], budget));
    }
    return true;
}

const Expr *find_subquery(const Expr *expr) {
    if (expr == NULL || expr_is_call(expr, SUBQUERY_CALL_NAME)) {
        return expr;
    }
    const Expr *found = NULL;
    for (size_t i = 0; found == NULL && i < expr->arg_count; i++) {
        found = find_subquery(expr->args[i]);
    }
    return found;
}

bool refuse_watermark_in_on(const Planner *planner, const Expr *condition) {
    if (condition == NULL || !expr_reads_watermark(condition)) {
        return true;
    }
    error_at(planner->error, condition->position, "a join cannot test CURRENT_WATERMARK");
    return error_hint(planner->error, "Filter by it, or select it, in a sub-query in FROM.");
}
