#include "sql/logical/calc.h"

#include "operators/expr/calc.h"
#include "sql/logical/calc_identity.h"
#include "sql/logical/rewrite.h"
#include "sql/logical/unique.h"

size_t projection_add(const Planner *planner, Projection *projection, const char *name,
                      const Expr *expr) {
    ARENA_PUSH(planner->arena, &projection->exprs, expr);
    ARENA_PUSH(planner->arena, &projection->fields, (Field){name, expr->type});
    return projection->exprs.count - 1;
}

Projection projection_of(const Planner *planner, const Rel *input, size_t count) {
    Projection projection = {0};
    for (size_t i = 0; i < count; i++) {
        projection_add(planner, &projection, input->row->fields[i].name,
                       rel_column(planner, input, i));
    }
    return projection;
}

const Type *projection_row(const Planner *planner, const Projection *projection) {
    return type_row(planner->arena, projection->fields.items, projection->fields.count);
}

Projection projection_rewrite(const Planner *planner, const Projection *projection,
                              const Expr *const *columns) {
    Projection rewritten = {0};
    for (size_t i = 0; i < projection->exprs.count; i++) {
        projection_add(planner, &rewritten, projection->fields.items[i].name,
                       rewrite_columns(planner, projection->exprs.items[i], columns));
    }
    return rewritten;
}

static const Expr *calc_filter_origin(const Planner *planner, const Rel *rel, size_t column) {
    const Expr *expr = rel_as_calc(rel)->projection.exprs.items[column];
    return is_free_to_repeat(expr) ? expr : NULL;
}

static Demand calc_demand(const Rel *rel) {
    const CalcDetails *calc = rel->details;
    bool reads_watermark = calc->condition != NULL && expr_reads_watermark(calc->condition);
    for (size_t i = 0; i < rel_width(rel); i++) {
        reads_watermark |= expr_reads_watermark(calc->projection.exprs.items[i]);
    }
    Demand demand = rel->notes.demand;
    demand.needs_watermark |= reads_watermark;
    demand.needs_row_watermarks |= reads_watermark;
    return demand;
}

static void calc_require(const Planner *planner, Rel *rel) {
    const CalcDetails *calc = rel->details;
    Rel *input = rel_input(rel);
    usage_add_expr(planner->arena, &input->notes.usage, input->row, calc->condition, NULL);
    for (size_t i = 0; i < rel_width(rel); i++) {
        const Usage *usage = rel_usage(planner, rel, i);
        if (usage_is_used(usage)) {
            usage_add_expr(planner->arena, &input->notes.usage, input->row,
                           calc->projection.exprs.items[i], usage);
        }
    }
}

/* It keeps just the columns that are used, which unions and sinks rely on. */
static Rel *calc_prune(const Planner *planner, Rel *rel) {
    const CalcDetails *calc = rel->details;
    const Expr *const *columns = rel_input(rel)->notes.survivors;
    Projection kept = {0};
    for (size_t i = 0; i < rel_width(rel); i++) {
        if (usage_is_used(rel_usage(planner, rel, i))) {
            const Expr *expr = rewrite_columns(planner, calc->projection.exprs.items[i], columns);
            const size_t index = projection_add(planner, &kept, rel->row->fields[i].name, expr);
            rel->notes.survivors[i] = expr_column(PLANNER_BUILDER(planner), index, expr->type);
        }
    }
    return rel_calc(planner, rel_input(rel), rewrite_columns(planner, calc->condition, columns),
                    &kept);
}

static bool only_renames(const Rel *rel) {
    const CalcDetails *calc = rel->details;
    TRY(calc->condition == NULL && rel_width(rel) == rel_width(rel_input(rel)));
    for (size_t i = 0; i < rel_width(rel); i++) {
        const Expr *expr = calc->projection.exprs.items[i];
        TRY(expr->kind == EXPR_COLUMN && expr->index == i);
    }
    return true;
}

/* The binder leaves one where a join would take away what the node above needs. */
static bool refuse_subquery(const Planner *planner, const Expr *expr) {
    const Expr *subquery = find_subquery(expr);
    if (subquery == NULL) {
        return true;
    }
    error_at(planner->error, subquery->position,
             "a sub-query is not supported in what a window or OVER computes from");
    return error_hint(planner->error, SUBQUERY_HINT);
}

static bool check_watermark_reads(const Planner *planner, const Rel *input, const Expr *expr) {
    if (expr_is_call(expr, "CURRENT_WATERMARK") &&
        time_attribute_of(input, expr->args[0]).role != ROLE_EVENT_TIME) {
        error_at(planner->error, expr->position, "CURRENT_WATERMARK takes an event time");
        return error_hint(planner->error, "Pass the column that WATERMARK FOR names.");
    }
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(check_watermark_reads(planner, input, expr->args[i]));
    }
    return true;
}

/* `expr` may be NULL. */
static bool check_expression(const Planner *planner, const Rel *input, const Expr *expr) {
    return expr == NULL ||
           (refuse_subquery(planner, expr) && check_watermark_reads(planner, input, expr));
}

static bool calc_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const CalcDetails *calc = rel->details;
    Node *input = rel_input(rel)->notes.node;
    TRY(check_expression(planner, rel_input(rel), calc->condition));
    for (size_t i = 0; i < rel_width(rel); i++) {
        TRY(check_expression(planner, rel_input(rel), calc->projection.exprs.items[i]));
    }
    rel->notes.node = only_renames(rel) ? input
                                        : calc_add(graph, input, calc->condition,
                                                   calc->projection.exprs.items, rel->row);
    return true;
}

static const RelRules calc_rules = {
    .identify = calc_identify,
    .filter_origin = calc_filter_origin,
    .demand = calc_demand,
    .require = calc_require,
    .prune = calc_prune,
    .lower = calc_lower,
};

TimeAttribute time_attribute_of(const Rel *input, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN) {
        return input->times[expr->index];
    }
    return (TimeAttribute){expr_is_call(expr, "PROCTIME") ? ROLE_PROCESSING_TIME : ROLE_NONE};
}

static void derive_keys(const Planner *planner, Rel *rel) {
    const Rel *input = rel_input(rel);
    size_t *moved = ARENA_ARRAY(planner->arena, size_t, rel_width(input));
    for (size_t i = 0; i < rel_width(input); i++) {
        moved[i] = SIZE_MAX;
    }
    for (size_t i = rel_width(rel); i-- > 0;) {
        const size_t source = column_kept_distinct(rel_as_calc(rel)->projection.exprs.items[i]);
        if (source != SIZE_MAX) {
            moved[source] = i;
        }
    }
    rel_move_keys(planner, rel, input, moved);
}

Rel *rel_calc(const Planner *planner, Rel *input, const Expr *condition,
              const Projection *projection) {
    const CalcDetails calc = {condition, *projection};
    Rel *rel = rel_new(planner, &calc_rules, &calc, sizeof(calc), input,
                       projection_row(planner, projection));
    for (size_t i = 0; i < projection->exprs.count; i++) {
        rel->times[i] = time_attribute_of(input, projection->exprs.items[i]);
    }
    derive_keys(planner, rel);
    return rel;
}

Rel *rel_filter(const Planner *planner, Rel *input, const Expr *condition) {
    const Projection all = projection_of(planner, input, rel_width(input));
    return rel_calc(planner, input, condition, &all);
}

const CalcDetails *rel_as_calc(const Rel *rel) {
    return rel->rules == &calc_rules ? rel->details : NULL;
}
