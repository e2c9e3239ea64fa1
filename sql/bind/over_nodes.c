/* Builds the nodes for the calls with OVER of one SELECT. */
#include "sql/bind/over.h"
#include "sql/bind/sizes.h"

static bool has_placeholder(const Expr *expr) {
    size_t call = 0;
    bool has = over_is_placeholder(expr, &call);
    for (size_t i = 0; !has && i < expr->arg_count; i++) {
        has = has_placeholder(expr->args[i]);
    }
    return has;
}

static bool rewrite_around_calls(const Planner *planner, const Grouping *grouping,
                                 const Grouped *grouped, const Expr **expr) {
    const Expr *old = *expr;
    if (old == NULL || !has_placeholder(old)) {
        return grouping_rewrite(planner, grouping, grouped, expr);
    }
    const Expr **args = ARENA_ARRAY(planner->arena, const Expr *, old->arg_count);
    for (size_t i = 0; i < old->arg_count; i++) {
        args[i] = old->args[i];
        TRY(rewrite_around_calls(planner, grouping, grouped, &args[i]));
    }
    *expr = old->arg_count == 0 ? old : expr_with_args(planner->arena, old, args);
    return true;
}

static bool rewrite_all(const Planner *planner, const Grouping *grouping, const Grouped *grouped,
                        ExprList *exprs) {
    for (size_t i = 0; i < exprs->count; i++) {
        TRY(rewrite_around_calls(planner, grouping, grouped, &exprs->items[i]));
    }
    return true;
}

bool over_rewrite_grouped(const Planner *planner, const Grouping *grouping, const Grouped *grouped,
                          OverCalls *overs, ExprList *exprs) {
    for (size_t i = 0; i < overs->calls.count; i++) {
        OverCall *call = &overs->calls.items[i];
        TRY(rewrite_all(planner, grouping, grouped, &call->aggregate.args) &&
            grouping_rewrite(planner, grouping, grouped, &call->aggregate.filter) &&
            rewrite_all(planner, grouping, grouped, &call->partition));
        for (size_t term = 0; term < call->order.count; term++) {
            TRY(grouping_rewrite(planner, grouping, grouped, &call->order.items[term].value));
        }
    }
    return rewrite_all(planner, grouping, grouped, exprs);
}

static size_t add_operand(const Planner *planner, Projection *columns, const Expr *expr) {
    for (size_t i = 0; i < columns->exprs.count; i++) {
        if (expr_equal(columns->exprs.items[i], expr)) {
            return i;
        }
    }
    const char *name = arena_printf(planner->arena, "$f%zu", columns->exprs.count);
    return projection_add(planner, columns, name, expr);
}

Ordering ordering_bind(const Planner *planner, const ExprList *partition,
                       const OrderTermList *order, Projection *columns) {
    size_t *partition_columns = ARENA_ARRAY(planner->arena, size_t, partition->count);
    for (size_t i = 0; i < partition->count; i++) {
        partition_columns[i] = add_operand(planner, columns, partition->items[i]);
    }
    SortKey *keys = ARENA_ARRAY(planner->arena, SortKey, order->count);
    for (size_t i = 0; i < order->count; i++) {
        keys[i] = order->items[i].key;
        keys[i].column = add_operand(planner, columns, order->items[i].value);
    }
    return (Ordering){partition_columns, partition->count, keys, order->count};
}

static bool share_node(const OverCall *a, const OverCall *b) {
    TRY(a->partition.count == b->partition.count && a->order.count == b->order.count &&
        a->frame.is_rows == b->frame.is_rows && a->frame.preceding == b->frame.preceding &&
        a->frame.following == b->frame.following);
    for (size_t i = 0; i < a->partition.count; i++) {
        TRY(expr_equal(a->partition.items[i], b->partition.items[i]));
    }
    for (size_t i = 0; i < a->order.count; i++) {
        const OrderTerm *left = &a->order.items[i];
        const OrderTerm *right = &b->order.items[i];
        TRY(expr_equal(left->value, right->value) &&
            left->key.is_descending == right->key.is_descending &&
            left->key.nulls_first == right->key.nulls_first);
    }
    return strcmp(a->aggregate.name, b->aggregate.name) == 0 ||
           (!is_ranking_function(a->aggregate.name) && !is_ranking_function(b->aggregate.name));
}

static AggregateCall add_call_operands(const Planner *planner, const GroupingCall *bound,
                                       Projection *operands) {
    AggregateCall call = bound->call;
    size_t *args = ARENA_ARRAY(planner->arena, size_t, bound->args.count);
    for (size_t i = 0; i < bound->args.count; i++) {
        args[i] = add_operand(planner, operands, bound->args.items[i]);
    }
    call.args = args;
    call.arg_count = bound->args.count;
    call.filter =
        bound->filter == NULL ? AGGREGATE_NO_FILTER : add_operand(planner, operands, bound->filter);
    return call;
}

/* The node for the call at `first`, and for the later ones that can share it. */
static Rel *build_node(const Planner *planner, OverCalls *overs, size_t first, Rel *input) {
    const OverCall *leader = &overs->calls.items[first];
    Projection operands = projection_of(planner, input, rel_width(input));
    const Ordering ordering = ordering_bind(planner, &leader->partition, &leader->order, &operands);
    LIST(AggregateCall) calls = {0};
    LIST(const char *) names = {0};
    LIST(OverCall *) members = {0};
    for (size_t i = first; i < overs->calls.count; i++) {
        OverCall *call = &overs->calls.items[i];
        if (!share_node(leader, call)) {
            continue;
        }
        if (calls.count == 0 || !is_ranking_function(call->aggregate.name)) {
            ARENA_PUSH(planner->arena, &calls,
                       add_call_operands(planner, &call->aggregate, &operands));
            ARENA_PUSH(planner->arena, &names, call->aggregate.name);
        }
        call->column = calls.count - 1;
        ARENA_PUSH(planner->arena, &members, call);
    }
    for (size_t i = 0; i < members.count; i++) {
        members.items[i]->column += operands.exprs.count;
    }
    const OverDetails details = {ordering,    leader->frame, calls.items,
                                 names.items, calls.count,   leader->position};
    return rel_over(planner, rel_calc(planner, input, NULL, &operands), &details);
}

static const Expr *fill_placeholders(const Planner *planner, const OverCalls *overs, const Rel *rel,
                                     const Expr *expr) {
    size_t call = 0;
    if (expr == NULL || !has_placeholder(expr)) {
        return expr;
    }
    if (over_is_placeholder(expr, &call)) {
        return rel_column(planner, rel, overs->calls.items[call].column);
    }
    const Expr **args = ARENA_ARRAY(planner->arena, const Expr *, expr->arg_count);
    for (size_t i = 0; i < expr->arg_count; i++) {
        args[i] = fill_placeholders(planner, overs, rel, expr->args[i]);
    }
    return expr_with_args(planner->arena, expr, args);
}

static bool build_nodes(const Planner *planner, OverCalls *overs, bool is_ranking, Rel **rel) {
    for (size_t i = 0; i < overs->calls.count; i++) {
        const OverCall *call = &overs->calls.items[i];
        if (call->column == SIZE_MAX && is_ranking_function(call->aggregate.name) == is_ranking) {
            *rel = build_node(planner, overs, i, *rel);
            TRY(check_plan_size(planner, *rel, call->position));
        }
    }
    return true;
}

bool over_build(const Planner *planner, OverCalls *overs, Rel **rows, ExprList *exprs) {
    /* Rankings come last, where a filter can reach them. */
    TRY(build_nodes(planner, overs, false, rows) && build_nodes(planner, overs, true, rows));
    for (size_t i = 0; i < exprs->count; i++) {
        exprs->items[i] = fill_placeholders(planner, overs, *rows, exprs->items[i]);
    }
    return true;
}
