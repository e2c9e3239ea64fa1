/* UNPIVOT. It unnests an array that has a ROW per group: the labels, and then the measures. */
#include "sql/bind/expression.h"
#include "sql/bind/query.h"
#include "sql/logical/unnest.h"

/* Marks the columns that the group takes. */
static bool bind_group(const Planner *planner, const Source *source, const UnpivotGroup *group,
                       bool *is_taken, const Expr **row) {
    Scope scope = source->scope;
    scope.clause = "UNPIVOT";
    ExprList fields = {0};
    for (size_t i = 0; i < group->labels.count; i++) {
        const Expr *label = NULL;
        TRY(bind_expression(planner, &scope, group->labels.items[i], &label));
        ARENA_PUSH(planner->arena, &fields, label);
    }
    for (size_t i = 0; i < group->columns.count; i++) {
        size_t column = 0;
        TRY(scope_resolve_bare(planner, &scope, group->columns.items[i], &column));
        is_taken[column] = true;
        ARENA_PUSH(planner->arena, &fields, rel_column(planner, source->rel, column));
    }
    return expr_call(PLANNER_BUILDER(planner), "ROW", fields.items, fields.count, row,
                     planner->error);
}

/* The columns that no group takes, and then the array. */
static bool bind_groups(const Planner *planner, const UnpivotClause *clause, const Source *source,
                        Projection *columns) {
    bool *is_taken = ARENA_NEW(planner->arena, bool, rel_width(source->rel));
    const Expr **rows = ARENA_ARRAY(planner->arena, const Expr *, clause->groups.count);
    for (size_t i = 0; i < clause->groups.count; i++) {
        TRY(bind_group(planner, source, &clause->groups.items[i], is_taken, &rows[i]));
    }
    for (size_t i = 0; i < rel_width(source->rel); i++) {
        if (!is_taken[i]) {
            projection_add(planner, columns, source->scope.row->fields[i].name,
                           rel_column(planner, source->rel, i));
        }
    }
    const ExprBuilder builder = planner_at(planner, clause->position);
    const Expr *array = NULL;
    TRY(expr_call(&builder, "ARRAY", rows, clause->groups.count, &array, planner->error));
    projection_add(planner, columns, "$collection", array);
    return true;
}

static bool any_is_present(const Planner *planner, const Expr *const *values, size_t count,
                           const Expr **condition) {
    const ExprBuilder *builder = PLANNER_BUILDER(planner);
    const Expr **tests = ARENA_ARRAY(planner->arena, const Expr *, count);
    for (size_t i = 0; i < count; i++) {
        TRY(expr_call(builder, "IS NOT NULL", &values[i], 1, &tests[i], planner->error));
    }
    *condition = tests[0];
    return count == 1 || expr_call(builder, "OR", tests, count, condition, planner->error);
}

bool bind_unpivot(const Planner *planner, const UnpivotClause *clause, Source *source) {
    Projection extended = {0};
    TRY(bind_groups(planner, clause, source, &extended));
    const size_t kept_count = extended.exprs.count - 1;
    Rel *unnest = rel_unnest(planner, rel_calc(planner, source->rel, NULL, &extended),
                             &(UnnestSpec){.collection = kept_count});

    const Expr *element = rel_column(planner, unnest, kept_count + 1);
    const size_t label_count = clause->labels.count;
    Projection columns = projection_of(planner, unnest, kept_count);
    for (size_t i = 0; i < element->type->field_count; i++) {
        const Name name =
            i < label_count ? clause->labels.items[i] : clause->measures.items[i - label_count];
        projection_add(planner, &columns, name.text,
                       expr_field(PLANNER_BUILDER(planner), element, i));
    }
    const Expr *condition = NULL;
    TRY(clause->keeps_nulls ||
        any_is_present(planner, columns.exprs.items + kept_count + label_count,
                       clause->measures.count, &condition));
    source->rel = rel_calc(planner, unnest, condition, &columns);
    return true;
}
