/* Places the parts of ON and WHERE around a join while it is bound. This cannot wait for the
 * optimizer, since it decides which kind of join it is, and whether its result is updating. */
#include "operators/expr/function.h"
#include "sql/logical/calc.h"
#include "sql/logical/join.h"
#include "sql/logical/kinds.h"
#include "sql/logical/rank.h"
#include "sql/logical/rewrite.h"

/* Keeps a condition from growing with each view that it passes. */
#define MOST_MOVED_NODES 500

/* The operands of a condition, by where they go. */
typedef struct Placement {
    ExprList sides[SIDE_COUNT];
    ExprList in_join;
    ExprList above;
} Placement;

static bool is_null_with_side(const JoinDetails *details, Side side, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN) {
        return join_reads_only(details, side, expr);
    }
    TRY(expr->kind != EXPR_CALL || !(expr->function->traits & (SEES_NULLS | IS_LAZY)));
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (is_null_with_side(details, side, expr->args[i])) {
            return true;
        }
    }
    return false;
}

/* Whether the condition cannot be true when all columns of the side are NULL. */
static bool rejects_padding(const JoinDetails *details, Side side, const Expr *condition) {
    const bool is_and = expr_is_call(condition, "AND");
    if (is_and || expr_is_call(condition, "OR")) {
        size_t count = 0;
        for (size_t i = 0; i < condition->arg_count; i++) {
            count += rejects_padding(details, side, condition->args[i]);
        }
        return is_and ? count > 0 : count == condition->arg_count;
    }
    if (expr_is_call(condition, "IS TRUE")) {
        return rejects_padding(details, side, condition->args[0]);
    }
    if (expr_is_call(condition, "NOT") && expr_is_call(condition->args[0], "IS NULL")) {
        return is_null_with_side(details, side, condition->args[0]->args[0]);
    }
    const bool needs_value =
        expr_is_call(condition, "IS NOT NULL") || expr_is_call(condition, "IS FALSE");
    return is_null_with_side(details, side, needs_value ? condition->args[0] : condition);
}

static JoinType type_under(const JoinDetails *details, const Expr *where) {
    const bool pads_left =
        join_pads_side(details->type, SIDE_LEFT) && !rejects_padding(details, SIDE_LEFT, where);
    const bool pads_right =
        join_pads_side(details->type, SIDE_RIGHT) && !rejects_padding(details, SIDE_RIGHT, where);
    if (pads_left) {
        return pads_right ? JOIN_TYPE_FULL : JOIN_TYPE_RIGHT;
    }
    return pads_right ? JOIN_TYPE_LEFT : JOIN_TYPE_INNER;
}

/* What can fail may not be shown rows that have no match. A side that is a join takes it even so,
 * since it may hold that join's key. As in Flink, CURRENT_WATERMARK is that of the side. */
static bool place_in_side(const Planner *planner, const Rel *join, Side side, const Expr *conjunct,
                          Placement *placement) {
    const JoinDetails *details = rel_as_join(join);
    const JoinDetails *below = rel_as_join(join->inputs.items[side]);
    const bool drops_late_rows =
        expr_reads_watermark(conjunct) && !join->inputs.items[side]->is_updating;
    TRY(join_reads_only(details, side, conjunct) && join_can_filter_side(details, side));
    TRY(drops_late_rows || expr_is_deterministic(conjunct));
    const Expr *filter = join_rewrite_for_side(planner, details, side, conjunct);
    TRY(drops_late_rows || !expr_can_fail(filter) || below != NULL);
    ARENA_PUSH(planner->arena, &placement->sides[side], filter);
    return true;
}

static void place_on(const Planner *planner, const Rel *join, Placement *placement) {
    const JoinDetails *details = rel_as_join(join);
    ExprList conjuncts = {0};
    split_conjuncts(planner, details->condition, &conjuncts);
    for (size_t i = 0; i < conjuncts.count; i++) {
        const Expr *conjunct = conjuncts.items[i];
        bool is_placed = expr_value(conjunct) != NULL && conjunct->constant->bools[0];
        for (Side side = SIDE_LEFT; !is_placed && side < SIDE_COUNT; side++) {
            is_placed = !join_type_keeps_unmatched(details->type, side) &&
                        place_in_side(planner, join, side, conjunct, placement);
        }
        if (!is_placed) {
            ARENA_PUSH(planner->arena, &placement->in_join, conjunct);
        }
    }
}

static void place_where(const Planner *planner, const Rel *join, const Expr *where,
                        Placement *placement) {
    const JoinType type = rel_as_join(join)->type;
    ExprList conjuncts = {0};
    split_conjuncts(planner, where, &conjuncts);
    for (size_t i = 0; i < conjuncts.count; i++) {
        const Expr *conjunct = conjuncts.items[i];
        bool is_placed = false;
        for (Side side = SIDE_LEFT; !is_placed && side < SIDE_COUNT; side++) {
            is_placed = !join_pads_side(type, side) &&
                        place_in_side(planner, join, side, conjunct, placement);
        }
        if (!is_placed) {
            const bool joins = type == JOIN_TYPE_INNER && expr_is_deterministic(conjunct);
            ExprList *list = joins ? &placement->in_join : &placement->above;
            ARENA_PUSH(planner->arena, list, conjunct);
        }
    }
}

static bool build(const Planner *planner, Rel *left, Rel *right, const JoinDetails *written,
                  const Expr *where, Rel **rel) {
    const Rel *unplaced = rel_join(planner, left, right, written);
    Placement placement = {0};
    place_on(planner, unplaced, &placement);
    place_where(planner, unplaced, where, &placement);

    Rel *sides[SIDE_COUNT] = {left, right};
    const Expr *filter = NULL;
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        TRY(join_conjuncts(planner, &placement.sides[side], &filter) &&
            join_apply_where(planner, sides[side], filter, &sides[side]));
    }
    JoinDetails details = *written;
    TRY(join_conjuncts(planner, &placement.in_join, &details.condition) &&
        join_conjuncts(planner, &placement.above, &filter));
    TRY(refuse_watermark_in_on(planner, details.condition));
    *rel = rel_join(planner, sides[SIDE_LEFT], sides[SIDE_RIGHT], &details);
    *rel = filter == NULL ? *rel : rel_filter(planner, *rel, filter);
    return true;
}

bool join_build(const Planner *planner, Rel *left, Rel *right, const JoinDetails *details,
                Rel **rel) {
    if (details->timing.method != JOIN_TEMPORAL) {
        left = rel_with_repeatable_rows(planner, left);
        right = rel_with_repeatable_rows(planner, right);
    }
    return build(planner, left, right, details, NULL, rel);
}

/* The same rows, or fewer, with what can move of `conjuncts` applied to the join that lies under
 * calcs. NULL if there is none. */
static bool apply_under_calcs(const Planner *planner, Rel *input, const ExprList *conjuncts,
                              Rel **rel) {
    const CalcDetails *calc = rel_as_calc(input);
    *rel = NULL;
    if (calc == NULL) {
        const Expr *condition = NULL;
        return rel_as_join(input) == NULL || (join_conjuncts(planner, conjuncts, &condition) &&
                                              join_apply_where(planner, input, condition, rel));
    }
    ExprList moving = {0};
    for (size_t i = 0; i < conjuncts->count; i++) {
        const Expr *moved =
            rewrite_columns(planner, conjuncts->items[i], calc->projection.exprs.items);
        size_t budget = MOST_MOVED_NODES;
        if (fits_budget(moved, &budget) && expr_is_deterministic(moved) && !expr_can_fail(moved)) {
            ARENA_PUSH(planner->arena, &moving, moved);
        }
    }
    TRY(moving.count == 0 || apply_under_calcs(planner, rel_input(input), &moving, rel));
    *rel = *rel == NULL ? NULL : rel_calc(planner, *rel, calc->condition, &calc->projection);
    return true;
}

/* A view may have other readers, so its join is copied only if that makes it append-only. */
static bool filter_view(const Planner *planner, Rel *input, const Expr *condition, Rel **rel) {
    Rel *copy = NULL;
    if (input->is_updating && rel_as_calc(input) != NULL) {
        ExprList conjuncts = {0};
        split_conjuncts(planner, condition, &conjuncts);
        TRY(apply_under_calcs(planner, input, &conjuncts, &copy));
    }
    input = copy != NULL && !copy->is_updating ? copy : input;
    const Projection all = projection_of(planner, input, rel_width(input));
    return rank_filter(planner, input, condition, &all, rel);
}

bool join_apply_where(const Planner *planner, Rel *input, const Expr *condition, Rel **rel) {
    const JoinDetails *join = rel_as_join(input);
    if (condition == NULL) {
        *rel = input;
        return true;
    }
    if (join == NULL || !join_type_has_pairs(join->type)) {
        return filter_view(planner, input, condition, rel);
    }
    JoinDetails details = *join;
    details.type = type_under(join, condition);
    return build(planner, input->inputs.items[SIDE_LEFT], input->inputs.items[SIDE_RIGHT], &details,
                 condition, rel);
}
