#include "sql/bind/grouping.h"

#include "sql/bind/expression.h"
#include "sql/bind/grouping_sets.h"
#include "sql/bind/window.h"

static bool is_group_window(const Ast *ast) {
    const char *suffix = NULL;
    return ast->kind == AST_CALL && group_window_kind(ast->name, &suffix) != WINDOW_NONE &&
           *suffix == '\0';
}

/* Which column TUMBLE_START and its like stand for; WINDOW_COLUMN_COUNT for other functions. */
static WindowColumn window_property(const char *name) {
    static const char *const suffixes[] = {"_START", "_END", "_ROWTIME", "_PROCTIME"};
    const char *suffix = NULL;
    const bool has_prefix = group_window_kind(name, &suffix) != WINDOW_NONE;
    for (size_t i = 0; has_prefix && i < COUNT_OF(suffixes); i++) {
        if (strcasecmp(suffix, suffixes[i]) == 0) {
            return MIN(i, WINDOW_COLUMN_TIME);
        }
    }
    return WINDOW_COLUMN_COUNT;
}

bool grouping_find_key(const Grouping *grouping, const Expr *expr, size_t *index) {
    for (*index = 0; *index < grouping->keys.count; (*index)++) {
        if (expr_equal(grouping->keys.items[*index], expr)) {
            return true;
        }
    }
    return false;
}

/* The scope for what is evaluated per row of the input. */
static Scope row_scope(const Scope *scope, const char *clause) {
    Scope inner = *scope;
    inner.grouping = NULL;
    inner.overs = NULL;
    inner.aliases = NULL;
    inner.clause = clause;
    return inner;
}

bool grouping_bind_key(const Planner *planner, const Scope *scope, const Ast *ast,
                       Grouping *grouping, KeySet *set) {
    if (is_group_window(ast)) {
        ARENA_PUSH(planner->arena, set, GROUPING_WINDOW_KEY);
        return grouping->time == NULL
                   ? bind_group_window(planner, scope, grouping->input, ast, &grouping->windowing,
                                       &grouping->time)
                   : error_at(planner->error, ast->position, "GROUP BY can have only one window");
    }
    const Expr *key = NULL;
    size_t index = 0;
    TRY(bind_expression(planner, scope, ast, &key));
    if (!grouping_find_key(grouping, key, &index)) {
        ARENA_PUSH(planner->arena, &grouping->keys, key);
    }
    ARENA_PUSH(planner->arena, set, index);
    return true;
}

bool grouping_bind_keys(const Planner *planner, const Scope *scope, const AstList *keys,
                        Grouping *grouping) {
    const Scope inner = row_scope(scope, "GROUP BY");
    return grouping_sets_bind(planner, &inner, keys, grouping);
}

bool grouping_takes(const Planner *planner, const Ast *call) {
    return is_group_window(call) || window_property(call->name) != WINDOW_COLUMN_COUNT ||
           is_aggregate_name(planner, call->name) || is_grouping_function(call->name);
}

static bool bind_window_property(const Planner *planner, const Scope *scope, const Ast *call,
                                 const Expr **expr) {
    const Grouping *grouping = scope->grouping;
    const Scope inner = row_scope(scope, "a window's arguments");
    Windowing windowing = {0};
    const Expr *time = NULL;
    TRY(bind_group_window(planner, &inner, grouping->input, call, &windowing, &time));
    if (grouping->time == NULL || !expr_equal(time, grouping->time) ||
        !windowing_equal(&windowing, &grouping->windowing)) {
        return error_at(planner->error, call->position,
                        "%s needs GROUP BY %s(...) with the same arguments", call->name,
                        window_kind_name(windowing.spec.kind));
    }
    const ExprBuilder builder = planner_at(planner, call->position);
    if (strcasestr(call->name, "_PROCTIME") != NULL) {
        return expr_call(&builder, "PROCTIME", NULL, 0, expr, planner->error);
    }
    const WindowColumn property = window_property(call->name);
    if (property == WINDOW_COLUMN_TIME && windowing.spec.is_processing_time) {
        return error_at(planner->error, call->position, "%s needs a window over event time",
                        call->name);
    }
    *expr = expr_column(&builder, rel_width(grouping->input) + property,
                        windowing_row(planner->arena, &windowing)->fields[property].type);
    return true;
}

bool grouping_bind_call(const Planner *planner, const Scope *scope, const Ast *call,
                        const Expr **expr) {
    if (is_group_window(call)) {
        error_at(planner->error, call->position, "%s(...) can stand only in FROM or GROUP BY",
                 call->name);
        return error_hint(planner->error, "Select %s_START(...) or %s_END(...).", call->name,
                          call->name);
    }
    Grouping *grouping = scope->grouping;
    if (grouping == NULL) {
        error_at(planner->error, call->position, "%s is computed per group, so it cannot be in %s",
                 call->name, scope->clause);
        return error_hint(planner->error, "Use it in SELECT or HAVING, if need be of a sub-query.");
    }
    if (window_property(call->name) != WINDOW_COLUMN_COUNT) {
        return bind_window_property(planner, scope, call, expr);
    }
    const Scope inner = row_scope(scope, "the arguments of another aggregate");
    if (is_grouping_function(call->name)) {
        return grouping_sets_bind_function(planner, &inner, grouping, call, expr);
    }
    GroupingCall bound = {0};
    TRY(bind_aggregate_call(planner, &inner, call, &bound));
    size_t index = 0;
    while (index < grouping->calls.count &&
           !aggregate_calls_equal(&grouping->calls.items[index], &bound)) {
        index++;
    }
    if (index == grouping->calls.count) {
        ARENA_PUSH(planner->arena, &grouping->calls, bound);
    }
    const ExprBuilder builder = planner_at(planner, call->position);
    *expr = expr_column(&builder, rel_width(grouping->input) + GROUPING_FIRST_CALL + index,
                        bound.call.type);
    return true;
}

static bool rewrite_column(const Planner *planner, const Grouping *grouping, const Grouped *grouped,
                           const Expr **expr) {
    const size_t input_width = rel_width(grouping->input);
    if ((*expr)->index < input_width) {
        const char *name = grouping->input->row->fields[(*expr)->index].name;
        error_at(planner->error, (*expr)->position,
                 "the column \"%s\" is neither in GROUP BY nor inside an aggregate", name);
        return error_hint(planner->error, "Add it to GROUP BY, or write for example MAX(%s).",
                          name);
    }
    const size_t added = (*expr)->index - input_width;
    const size_t column = added < WINDOW_COLUMN_COUNT
                              ? rel_width(grouped->rel) - WINDOW_COLUMN_COUNT + added
                              : grouped->first_call_column + added - GROUPING_FIRST_CALL;
    *expr = rel_column(planner, grouped->rel, column);
    return true;
}

bool grouping_rewrite(const Planner *planner, const Grouping *grouping, const Grouped *grouped,
                      const Expr **expr) {
    const Expr *old = *expr;
    size_t key = 0;
    if (old == NULL || old->kind == EXPR_CONSTANT) {
        return true;
    }
    if (grouping_find_key(grouping, old, &key)) {
        *expr = rel_column(planner, grouped->rel, grouped->key_columns[key]);
        return true;
    }
    if (old->kind == EXPR_COLUMN) {
        return rewrite_column(planner, grouping, grouped, expr);
    }
    const Expr **args = ARENA_ARRAY(planner->arena, const Expr *, old->arg_count);
    for (size_t i = 0; i < old->arg_count; i++) {
        args[i] = old->args[i];
        TRY(grouping_rewrite(planner, grouping, grouped, &args[i]));
    }
    *expr = expr_with_args(planner->arena, old, args);
    return true;
}

bool bind_distinct(const Planner *planner, Rel *input, SqlPosition position, Rel **rel) {
    const Projection columns = projection_of(planner, input, rel_width(input));
    const Grouping grouping = {.input = input,
                               .keys = columns.exprs,
                               .state_ttl_ms = planner->settings->state_ttl_ms,
                               .position = position};
    Grouped grouped = {0};
    TRY(grouping_build(planner, &grouping, &grouped));
    Projection result = {0};
    for (size_t i = 0; i < rel_width(input); i++) {
        projection_add(planner, &result, input->row->fields[i].name,
                       rel_column(planner, grouped.rel, grouped.key_columns[i]));
    }
    *rel = rel_calc(planner, grouped.rel, NULL, &result);
    return true;
}
