#include "sql/logical/calc_identity.h"

#include "sql/logical/calc.h"
#include "sql/logical/rewrite.h"

/* Keeps an expression from growing with each view that it passes. It is a part of state names, so
 * it may not change. */
#define MOST_SPELT_NODES 100

static Derivation derivation_of(const Planner *planner, const Rel *rel) {
    const Identity *identity = &rel->notes.identity;
    if (identity->derivation.base != NULL) {
        return identity->derivation;
    }
    return (Derivation){rel, identity->columns, row_columns(planner, identity->columns).items};
}

static const char *text_of(const Planner *planner, const Derivation *from, const Expr *expr) {
    Buffer text = {0};
    identity_write_expr(planner, &(Identity){.columns = from->operands}, expr, &text);
    return identity_finish(planner, &text);
}

static int compare_filters(const void *a, const void *b) {
    return strcmp(((const IdentityFilter *)a)->text, ((const IdentityFilter *)b)->text);
}

/* Gives the text of the rows that pass. */
static const char *add_filters(const Planner *planner, const Expr *condition, Derivation *chain) {
    ExprList conjuncts = {0};
    split_conjuncts(planner, rewrite_columns(planner, condition, chain->columns), &conjuncts);
    /* The list is the input's too, so it is copied. */
    chain->filters.capacity = chain->filters.count;
    for (size_t i = 0; i < conjuncts.count; i++) {
        const Expr *conjunct = conjuncts.items[i];
        const IdentityFilter filter = {text_of(planner, chain, conjunct), conjunct};
        ARENA_PUSH(planner->arena, &chain->filters, filter);
    }
    LIST_SORT(&chain->filters, compare_filters);
    Buffer text = {0};
    buffer_append_text(&text, chain->base->notes.identity.rows);
    for (size_t i = 0; i < chain->filters.count; i++) {
        const IdentityFilter filter = chain->filters.items[i];
        const bool is_choice = expr_is_call(filter.expr, "OR");
        buffer_printf(&text, " %s %s%s%s", i == 0 ? "WHERE" : "AND", is_choice ? "(" : "",
                      filter.text, is_choice ? ")" : "");
    }
    return identity_finish(planner, &text);
}

/* The expression, or if it is large a new operand that stands for it. */
static const Expr *abridge(const Planner *planner, const Expr *expr, const Field *column,
                           Derivation *chain) {
    size_t budget = MOST_SPELT_NODES;
    if (fits_budget(expr, &budget)) {
        return expr;
    }
    const size_t index = chain->operands->field_count;
    chain->operands =
        row_concat(planner->arena, chain->operands, type_row(planner->arena, column, 1));
    return expr_column(PLANNER_BUILDER(planner), index, column->type);
}

Identity calc_identify(const Planner *planner, const Rel *rel) {
    const CalcDetails *calc = rel_as_calc(rel);
    const Identity *input = &rel_input(rel)->notes.identity;
    Derivation chain = derivation_of(planner, rel_input(rel));
    const char *rows =
        calc->condition == NULL ? input->rows : add_filters(planner, calc->condition, &chain);
    Field *fields = ARENA_ARRAY(planner->arena, Field, rel_width(rel));
    const Expr **columns = ARENA_ARRAY(planner->arena, const Expr *, rel_width(rel));
    for (size_t i = 0; i < rel_width(rel); i++) {
        const Expr *written = calc->projection.exprs.items[i];
        const Expr *expr = rewrite_columns(planner, written, chain.columns);
        fields[i] =
            (Field){written->kind == EXPR_COLUMN ? input->columns->fields[written->index].name
                                                 : text_of(planner, &chain, expr),
                    written->type};
        columns[i] = abridge(planner, expr, &fields[i], &chain);
    }
    chain.columns = columns;
    return (Identity){rows, type_row(planner->arena, fields, rel_width(rel)), chain};
}

static bool exprs_agree(const Derivation *chain, const Expr *a, const Expr *b) {
    return expr_equal(a, b) && expr_is_deterministic(a) &&
           !reads_columns(a, rel_width(chain->base), SIZE_MAX);
}

bool calc_columns_agree(const Identity *calc, size_t a, size_t b) {
    const Derivation *chain = &calc->derivation;
    return a == b ||
           (chain->base != NULL && exprs_agree(chain, chain->columns[a], chain->columns[b]));
}

bool calcs_agree(const Identity *a, const Identity *b) {
    const Derivation *first = &a->derivation;
    const Derivation *second = &b->derivation;
    TRY(first->base == second->base && first->filters.count == second->filters.count &&
        a->columns->field_count == b->columns->field_count);
    for (size_t i = 0; i < first->filters.count; i++) {
        TRY(exprs_agree(first, first->filters.items[i].expr, second->filters.items[i].expr));
    }
    for (size_t i = 0; i < a->columns->field_count; i++) {
        TRY(exprs_agree(first, first->columns[i], second->columns[i]));
    }
    return true;
}
