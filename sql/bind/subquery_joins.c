/* Turns sub-queries into joins. An operand of WHERE's AND becomes a semi or an anti join. Anywhere
 * else EXISTS and SOME are read from the marks of joins, and a value comes from a left join.
 *
 * `x = SOME (...)` is true if a row compares true, NULL if failing that one compares NULL, and
 * otherwise false. The two questions take a join each, so that the first keeps its key. */
#include "sql/bind/decorrelate.h"
#include "sql/bind/sizes.h"
#include "sql/bind/subquery.h"
#include "sql/logical/join.h"
#include "sql/logical/rank.h"
#include "sql/logical/rewrite.h"

/* One sub-query, on its way into the outer rows. */
typedef struct Joiner {
    const Planner *planner;
    const Expr *call; /* Its arguments hold no sub-query. */
    const Subquery *subquery;
    ExprBuilder builder;
    Rel *rows;
    Decorrelated inner;
} Joiner;

/* What is joined: the inner rows, perhaps with one more column, and what a match is. */
typedef struct Question {
    Rel *right;
    const Expr *test; /* Over the joined row. It comes on top of the correlation. May be NULL. */
} Question;

typedef struct KnownValue {
    const Expr *call;
    const Expr *value;
} KnownValue;

typedef LIST(KnownValue) KnownValues;

static bool make_call(const Joiner *joiner, const char *name, const Expr *const *args, size_t count,
                      const Expr **expr) {
    return expr_call(&joiner->builder, name, args, count, expr, joiner->planner->error);
}

static bool choose(const Joiner *joiner, const Expr *condition, const Expr *then,
                   const Expr *otherwise, const Expr **expr) {
    const Expr *args[] = {condition, then, otherwise};
    *expr = then;
    return condition == NULL || make_call(joiner, "CASE", args, COUNT_OF(args), expr);
}

/* From the inner rows to the row that joining `right` to the outer ones gives. */
static const Expr *over_joined(const Joiner *joiner, const Rel *right, const Expr *expr) {
    const Planner *planner = joiner->planner;
    const ExprList columns = row_columns_from(planner, right->row, rel_width(joiner->rows));
    const Expr *moved = rewrite_columns(planner, expr, columns.items);
    if (joiner->call->arg_count == 0) {
        return moved;
    }
    return correlation_substitute(planner, joiner->subquery->correlation, moved,
                                  joiner->call->args + joiner->subquery->operand_count);
}

static Rel *with_column(const Joiner *joiner, const char *name, const Expr *value) {
    Rel *rel = joiner->inner.rel;
    Projection columns = projection_of(joiner->planner, rel, rel_width(rel));
    projection_add(joiner->planner, &columns, name, value);
    return rel_calc(joiner->planner, rel, NULL, &columns);
}

/* Over the joined row. */
static const Expr *last_column(const Joiner *joiner, const Rel *right) {
    return over_joined(joiner, right, rel_column(joiner->planner, right, rel_width(right) - 1));
}

static bool plan_join(const Joiner *joiner, JoinType type, Question question, Rel **rel) {
    const Planner *planner = joiner->planner;
    const Expr *condition = NULL;
    ExprList conjuncts = {0};
    TRY(join_conjuncts(planner, &joiner->inner.conditions, &condition));
    split_conjuncts(planner, over_joined(joiner, question.right, condition), &conjuncts);
    split_conjuncts(planner, question.test, &conjuncts);
    TRY(join_conjuncts(planner, &conjuncts, &condition));
    const JoinDetails details = join_details_of(planner, type, condition, joiner->call->position);
    return join_build(planner, joiner->rows, question.right, &details, rel);
}

static bool add_join(Joiner *joiner, JoinType type, Question question) {
    return plan_join(joiner, type, question, &joiner->rows);
}

static bool add_mark(Joiner *joiner, Question question, const Expr **mark) {
    TRY(add_join(joiner, JOIN_TYPE_MARK, question));
    *mark = rel_column(joiner->planner, joiner->rows, rel_width(joiner->rows) - 1);
    return true;
}

/* Whether there is a row, and for SOME one that compares true. */
static bool ask_for_match(const Joiner *joiner, Question *question) {
    *question = (Question){joiner->inner.rel};
    ExprList comparisons = {0};
    for (size_t i = 0; i < joiner->subquery->operand_count; i++) {
        const Expr *args[] = {joiner->call->args[i],
                              over_joined(joiner, question->right, joiner->inner.columns.items[i])};
        const Expr *comparison = NULL;
        TRY(make_call(joiner, joiner->subquery->comparison, args, COUNT_OF(args), &comparison));
        ARENA_PUSH(joiner->planner->arena, &comparisons, comparison);
    }
    return join_conjuncts(joiner->planner, &comparisons, &question->test);
}

/* Whether a row compares NULL. Of a single column only its being NULL matters, so the right side
 * comes down to two distinct rows. */
static bool ask_for_unknown(const Joiner *joiner, Question *question) {
    const Expr *column = joiner->inner.columns.items[0];
    if (joiner->subquery->operand_count > 1 || type_is_nested(column->type) ||
        correlation_is_read(joiner->subquery->correlation, column)) {
        TRY(ask_for_match(joiner, question));
        const Expr *comparison = question->test;
        return make_call(joiner, "IS NULL", &comparison, 1, &question->test);
    }
    const Expr *tests[2] = {0};
    TRY(make_call(joiner, "IS NULL", joiner->call->args, 1, &tests[0]) &&
        make_call(joiner, "IS NULL", &column, 1, &tests[1]));
    question->right = with_column(joiner, "$is_null", tests[1]);
    tests[1] = last_column(joiner, question->right);
    return make_call(joiner, "OR", tests, COUNT_OF(tests), &question->test);
}

static bool join_for_truth(Joiner *joiner, const Expr **value) {
    Question question = {0};
    const Expr *is_true = NULL;
    TRY(ask_for_match(joiner, &question) && add_mark(joiner, question, &is_true));
    *value = is_true;
    if (joiner->subquery->kind == SUBQUERY_EXISTS) {
        return true;
    }
    const Expr *is_unknown = NULL;
    return ask_for_unknown(joiner, &question) && add_mark(joiner, question, &is_unknown) &&
           choose(joiner, is_unknown, expr_null(&joiner->builder, &type_boolean),
                  expr_boolean(&joiner->builder, false), value) &&
           choose(joiner, is_true, expr_boolean(&joiner->builder, true), *value, value);
}

/* There is one inner row for each outer one, so every kind is a plain expression of it. */
static bool join_total(Joiner *joiner, const Expr **value) {
    const Decorrelated *inner = &joiner->inner;
    const bool is_scalar = joiner->subquery->kind == SUBQUERY_SCALAR;
    const Expr *having = NULL;
    Question match = {0};
    TRY(join_conjuncts(joiner->planner, &inner->having, &having) && ask_for_match(joiner, &match));
    const Expr *found = is_scalar ? over_joined(joiner, inner->rel, inner->columns.items[0])
                        : match.test != NULL ? match.test
                                             : expr_boolean(&joiner->builder, true);
    const Expr *absent = is_scalar ? expr_null(&joiner->builder, joiner->call->type)
                                   : expr_boolean(&joiner->builder, false);
    return choose(joiner, over_joined(joiner, inner->rel, having), found, absent, value) &&
           add_join(joiner, JOIN_TYPE_LEFT, (Question){inner->rel});
}

static bool join_scalar(Joiner *joiner, const Expr **value) {
    Question question = {joiner->inner.rel};
    Rel *trial = NULL;
    TRY(plan_join(joiner, JOIN_TYPE_AT_MOST_ONE, question, &trial));
    if (rel_as_join(trial) == NULL || !join_matches_once(joiner->planner, trial, SIDE_RIGHT)) {
        joiner->rows = trial;
    }
    const Expr *column = joiner->inner.columns.items[0];
    const Expr *has_row = NULL;
    if (column->kind != EXPR_COLUMN) {
        question.right = with_column(joiner, "$has_row", expr_boolean(&joiner->builder, true));
        has_row = last_column(joiner, question.right);
    }
    TRY(choose(joiner, has_row, over_joined(joiner, question.right, column),
               expr_null(&joiner->builder, joiner->call->type), value));
    TRY(add_join(joiner, JOIN_TYPE_LEFT, question));
    if (has_row == NULL) {
        *value = rel_column(joiner->planner, joiner->rows, (*value)->index);
    }
    return true;
}

static bool replace_subqueries(const Planner *planner, KnownValues *known, Rel **rows,
                               const Expr **expr);

static bool replace_in_arguments(const Planner *planner, KnownValues *known, Rel **rows,
                                 const Expr **expr) {
    const Expr **args = ARENA_ARRAY(planner->arena, const Expr *, (*expr)->arg_count);
    for (size_t i = 0; i < (*expr)->arg_count; i++) {
        args[i] = (*expr)->args[i];
        TRY(replace_subqueries(planner, known, rows, &args[i]));
    }
    *expr = expr_with_args(planner->arena, *expr, args);
    return true;
}

static bool joiner_begin(const Planner *planner, KnownValues *known, Rel *rows, const Expr *call,
                         Joiner *joiner) {
    const Subquery *subquery = expr_as_subquery(call);
    TRY(replace_in_arguments(planner, known, &rows, &call));
    *joiner = (Joiner){planner, call, subquery, planner_at(planner, call->position), rows};
    const OuterQuery outer = {subquery->correlation, rows, call->args + subquery->operand_count,
                              call->position};
    return decorrelate(planner, &outer, subquery->query, &joiner->inner);
}

static bool join_for_value(Joiner *joiner, const Expr **value) {
    if (joiner->inner.is_total) {
        return join_total(joiner, value);
    }
    return joiner->subquery->kind == SUBQUERY_SCALAR ? join_scalar(joiner, value)
                                                     : join_for_truth(joiner, value);
}

static bool replace_subqueries(const Planner *planner, KnownValues *known, Rel **rows,
                               const Expr **expr) {
    const Expr *call = *expr;
    if (find_subquery(call) == NULL) {
        return true;
    }
    if (expr_as_subquery(call) == NULL) {
        return replace_in_arguments(planner, known, rows, expr);
    }
    for (size_t i = 0; i < known->count; i++) {
        if (expr_equal(known->items[i].call, call)) {
            *expr = known->items[i].value;
            return true;
        }
    }
    Joiner joiner = {0};
    TRY(joiner_begin(planner, known, *rows, call, &joiner) && join_for_value(&joiner, expr));
    *rows = joiner.rows;
    ARENA_PUSH(planner->arena, known, (KnownValue){call, *expr});
    return check_plan_size(planner, *rows, call->position);
}

/* Keeps the rows for which EXISTS or SOME has the wanted value. */
static bool join_as_filter(Joiner *joiner, bool wanted) {
    Question question = {0};
    if (joiner->inner.is_total) {
        const Expr *value = NULL;
        const Expr *test = NULL;
        return join_total(joiner, &value) &&
               make_call(joiner, wanted ? "IS TRUE" : "IS FALSE", &value, 1, &test) &&
               join_apply_where(joiner->planner, joiner->rows, test, &joiner->rows);
    }
    TRY(ask_for_match(joiner, &question) &&
        add_join(joiner, wanted ? JOIN_TYPE_SEMI : JOIN_TYPE_ANTI, question));
    return wanted || joiner->subquery->kind == SUBQUERY_EXISTS ||
           (ask_for_unknown(joiner, &question) && add_join(joiner, JOIN_TYPE_ANTI, question));
}

static bool filter_by_conjunct(const Planner *planner, const Expr *conjunct, Rel **rows) {
    const Expr *call = conjunct;
    bool wanted = true;
    while (expr_is_call(call, "NOT")) {
        call = call->args[0];
        wanted = !wanted;
    }
    const Subquery *subquery = expr_as_subquery(call);
    if (subquery == NULL || subquery->kind == SUBQUERY_SCALAR) {
        return replace_subqueries(planner, &(KnownValues){0}, rows, &conjunct) &&
               join_apply_where(planner, *rows, conjunct, rows);
    }
    Joiner joiner = {0};
    TRY(joiner_begin(planner, &(KnownValues){0}, *rows, call, &joiner) &&
        join_as_filter(&joiner, wanted));
    *rows = joiner.rows;
    return check_plan_size(planner, *rows, call->position);
}

bool bind_filter(const Planner *planner, Rel *input, const Expr *condition, Rel **rel) {
    if (find_subquery(condition) == NULL) {
        return join_apply_where(planner, input, condition, rel);
    }
    ExprList conjuncts = {0};
    ExprList plain = {0};
    split_conjuncts(planner, condition, &conjuncts);
    for (size_t i = 0; i < conjuncts.count; i++) {
        if (find_subquery(conjuncts.items[i]) == NULL) {
            ARENA_PUSH(planner->arena, &plain, conjuncts.items[i]);
        }
    }
    TRY(join_conjuncts(planner, &plain, &condition) &&
        join_apply_where(planner, input, condition, rel));
    for (size_t i = 0; i < conjuncts.count; i++) {
        TRY(find_subquery(conjuncts.items[i]) == NULL ||
            filter_by_conjunct(planner, conjuncts.items[i], rel));
    }
    if (rel_width(*rel) > rel_width(input)) {
        const Projection columns = projection_of(planner, *rel, rel_width(input));
        *rel = rel_calc(planner, *rel, NULL, &columns);
    }
    return true;
}

bool bind_calc(const Planner *planner, Rel *input, const Expr *condition,
               const Projection *projection, Rel **rel) {
    bool has_subquery = find_subquery(condition) != NULL;
    for (size_t i = 0; i < projection->exprs.count; i++) {
        has_subquery |= find_subquery(projection->exprs.items[i]) != NULL;
    }
    if (!has_subquery) {
        return rank_filter(planner, input, condition, projection, rel);
    }
    TRY(bind_filter(planner, input, condition, &input));
    KnownValues known = {0};
    Projection columns = {0};
    for (size_t i = 0; i < projection->exprs.count; i++) {
        const Expr *expr = projection->exprs.items[i];
        TRY(replace_subqueries(planner, &known, &input, &expr));
        projection_add(planner, &columns, projection->fields.items[i].name, expr);
    }
    *rel = rel_calc(planner, input, NULL, &columns);
    return true;
}
