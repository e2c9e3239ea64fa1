/* UNNEST. It becomes three nodes: a calc that adds the collection to the left side's columns, the
 * unnest, and a calc that takes elements of type ROW apart. A table function is an UNNEST of the
 * array of its rows. */
#include "sql/logical/unnest.h"
#include "sql/bind/expression.h"
#include "sql/bind/plugin_call.h"
#include "sql/bind/query.h"
#include "sql/bind/subquery.h"
#include "sql/logical/rewrite.h"

static bool bind_collection(Binder *binder, const Scope *left, const From *from,
                            const Expr **collection) {
    const Planner *planner = &binder->planner;
    Scope scope = scope_with_subqueries(binder, left);
    if (from->kind == FROM_CALL) {
        scope.clause = "the arguments of a table function";
        return bind_table_function(planner, &scope, &from->call, collection);
    }
    const Ast *ast = from->unnest.collection;
    scope.clause = "UNNEST";
    TRY(bind_expression(planner, &scope, ast, collection));
    const Type *type = (*collection)->type;
    if (type_layout(type) == LAYOUT_LIST) {
        return true;
    }
    error_at(planner->error, ast->position, "UNNEST needs an ARRAY, a MAP or a MULTISET, not %s",
             type_text(planner->arena, type));
    return type_is_text(type) && error_hint(planner->error, "SPLIT(text, ',') makes an ARRAY.");
}

/* A map's key and value stay whole. */
static bool is_taken_apart(const Rel *unnest, size_t first) {
    return rel_width(unnest) - first == 2 && unnest->row->fields[first].type->kind == TYPE_ROW;
}

/* The columns that the user sees, over those of the unnest node from `first` on. */
static Projection element_columns(const Planner *planner, const From *from, const Rel *unnest,
                                  size_t first) {
    const size_t position_column = rel_width(unnest) - 1;
    const bool is_map = position_column - first == 2;
    const Expr *element = rel_column(planner, unnest, first);
    Projection columns = {0};
    if (is_taken_apart(unnest, first)) {
        for (size_t i = 0; i < element->type->field_count; i++) {
            projection_add(planner, &columns, element->type->fields[i].name,
                           expr_field(PLANNER_BUILDER(planner), element, i));
        }
    } else {
        /* In `UNNEST(tags) AS tag`, the alias names the element too. */
        const bool takes_alias = !is_map && from->alias.text != NULL;
        for (size_t i = first; i < position_column; i++) {
            const char *name = takes_alias ? from->alias.text : unnest->row->fields[i].name;
            projection_add(planner, &columns, name, rel_column(planner, unnest, i));
        }
    }
    if (from->kind == FROM_UNNEST && from->unnest.has_ordinality) {
        projection_add(planner, &columns, unnest->row->fields[position_column].name,
                       rel_column(planner, unnest, position_column));
    }
    return columns;
}

/* `on` is over the columns of `unnest`, and may be NULL. As in Flink, an element that is a NULL row
 * is left out, unless its position is asked for. */
static bool element_condition(const Planner *planner, const From *from, const Rel *unnest,
                              size_t first, const Expr *on, const Expr **condition) {
    ExprList conjuncts = {0};
    const Expr *element = rel_column(planner, unnest, first);
    if (from->kind == FROM_UNNEST && is_taken_apart(unnest, first) &&
        !from->unnest.has_ordinality) {
        const Expr *is_present = NULL;
        TRY(expr_call(PLANNER_BUILDER(planner), "IS NOT NULL", &element, 1, &is_present,
                      planner->error));
        ARENA_PUSH(planner->arena, &conjuncts, is_present);
    }
    if (on != NULL && !(on->kind == EXPR_CONSTANT && vector_is_true(on->constant, 0))) {
        split_conjuncts(planner, on, &conjuncts);
    }
    return join_conjuncts(planner, &conjuncts, condition);
}

bool bind_unnest_join(Binder *binder, const Join *join, Source *source) {
    const Planner *planner = &binder->planner;
    const From *from = join->right;
    if (join->kind == JOIN_RIGHT || join->kind == JOIN_FULL) {
        error_at(planner->error, from->position, "%s cannot follow RIGHT JOIN or FULL JOIN",
                 from->kind == FROM_UNNEST ? "UNNEST" : "a table function");
        return error_hint(planner->error, "Use CROSS JOIN, or LEFT JOIN with ON TRUE.");
    }
    const Expr *collection = NULL;
    TRY(bind_collection(binder, &source->scope, from, &collection));
    const size_t left_width = rel_width(source->rel);
    Projection extended = projection_of(planner, source->rel, left_width);
    UnnestSpec spec = {.is_left = join->kind == JOIN_LEFT};
    spec.collection = collection->kind == EXPR_COLUMN
                          ? collection->index
                          : projection_add(planner, &extended, "$collection", collection);
    Rel *input = NULL;
    TRY(bind_calc(planner, source->rel, NULL, &extended, &input));

    const Rel *unconditional = rel_unnest(planner, input, &spec);
    const Projection elements = element_columns(planner, from, unconditional, rel_width(input));
    Scope right = {0};
    TRY(bind_aliases(planner, from, projection_row(planner, &elements), &right));
    TRY(scope_concat(planner, &source->scope, &right, from->position, &source->scope));
    Projection columns = projection_of(planner, input, left_width);
    for (size_t i = 0; i < elements.exprs.count; i++) {
        projection_add(planner, &columns, right.row->fields[i].name, elements.exprs.items[i]);
    }

    const Expr *condition = NULL;
    TRY(bind_condition(planner, &source->scope, "ON", join->condition, &condition) &&
        refuse_watermark_in_on(planner, condition));
    TRY(element_condition(planner, from, unconditional, rel_width(input),
                          rewrite_columns(planner, condition, columns.exprs.items),
                          &spec.condition));
    source->rel = rel_calc(planner, rel_unnest(planner, input, &spec), NULL, &columns);
    return true;
}

bool bind_unnest(Binder *binder, const From *from, Source *source) {
    source->rel = bind_single_row(binder);
    source->scope = scope_of(&binder->planner, source->rel->row, NULL, NULL);
    return bind_unnest_join(binder, &(Join){.kind = JOIN_CROSS, .right = from}, source);
}
