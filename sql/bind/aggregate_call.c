#include "sql/bind/aggregate_call.h"

#include "operators/aggregate/function.h"
#include "operators/expr/function.h"
#include "sql/bind/expression.h"
#include "sql/bind/over.h"
#include "sql/bind/plugin_call.h"

#include <assert.h>

/* An exact count is as good an estimate as any. */
static bool is_approximate_count(const char *name) {
    return strcasecmp(name, "APPROX_COUNT_DISTINCT") == 0;
}

bool is_aggregate_name(const Planner *planner, const char *name) {
    return is_approximate_count(name) || aggregate_function_find(name) != NULL ||
           plugin_is_kind(planner, name, WEIR_AGGREGATE);
}

bool aggregate_calls_equal(const GroupingCall *a, const GroupingCall *b) {
    TRY(a->call.function == b->call.function && a->call.is_distinct == b->call.is_distinct &&
        a->call.parameter == b->call.parameter && a->args.count == b->args.count);
    for (size_t i = 0; i < a->args.count; i++) {
        TRY(expr_equal(a->args.items[i], b->args.items[i]));
    }
    return a->filter == NULL || b->filter == NULL ? a->filter == b->filter
                                                  : expr_equal(a->filter, b->filter);
}

static bool refuse_arguments(const ExprBuilder *builder, const GroupingCall *bound, Error *error) {
    error_at(error, builder->position, "%s cannot take these arguments", bound->name);
    return error_hint(error, "Write %s.", bound->call.function->signature);
}

/* The functions that keep NULLs leave them out by a filter. */
static bool treat_nulls(const ExprBuilder *builder, NullTreatment treatment, GroupingCall *bound,
                        Error *error) {
    const bool sees_nulls = bound->call.function->sees_nulls;
    if (treatment == NULLS_RESPECTED && !sees_nulls) {
        error_at(error, builder->position, "%s does not support RESPECT NULLS", bound->name);
        return error_hint(error, "It skips NULLs. Replace them first, for example with COALESCE.");
    }
    if (treatment != NULLS_IGNORED || !sees_nulls || bound->args.count == 0) {
        return true;
    }
    const Expr *conditions[] = {bound->filter, NULL};
    TRY(expr_call(builder, "IS NOT NULL", &bound->args.items[bound->args.count - 1], 1,
                  &conditions[1], error));
    bound->filter = conditions[1];
    return conditions[0] == NULL || expr_call(builder, "AND", conditions, 2, &bound->filter, error);
}

static bool prepare_json(const ExprBuilder *builder, GroupingCall *bound, Error *error) {
    const ExprList written = bound->args;
    bound->args = (ExprList){0};
    if (written.count == 2) {
        ARENA_PUSH(builder->arena, &bound->args, written.items[0]);
    }
    for (size_t i = 0; i < written.count; i++) {
        const Expr *json = NULL;
        TRY(expr_call(builder, "JSON_STRING", &written.items[i], 1, &json, error));
        ARENA_PUSH(builder->arena, &bound->args, json);
    }
    return true;
}

static bool are_fractions(const Expr *fractions) {
    const Vector *values = expr_value(fractions);
    ListRange range = {0, values != NULL};
    if (values != NULL && fractions->type->kind == TYPE_ARRAY) {
        range = values->lists[0];
        values = values->children;
    }
    for (size_t i = range.start; values != NULL && i < range.start + range.length; i++) {
        TRY(!vector_is_null(values, i) && values->doubles[i] >= 0 && values->doubles[i] <= 1);
    }
    return true;
}

static bool prepare_percentile(const ExprBuilder *builder, GroupingCall *bound, Error *error) {
    const ExprList written = bound->args;
    if (written.count < 2 || written.count > 3) {
        return refuse_arguments(builder, bound, error);
    }
    const Expr *args[] = {written.items[0],
                          written.count == 3 ? written.items[2]
                                             : expr_integer(builder, &type_bigint, 1),
                          written.items[1]};
    const bool has_several = args[2]->type->kind == TYPE_ARRAY;
    if (!type_is_numeric(args[0]->type) || !type_is_integer(args[1]->type) ||
        !type_is_numeric(has_several ? args[2]->type->fields[0].type : args[2]->type)) {
        return refuse_arguments(builder, bound, error);
    }
    const Type *types[] = {&type_double, &type_bigint,
                           has_several ? type_array(builder->arena, &type_double) : &type_double};
    bound->args = (ExprList){0};
    for (size_t i = 0; i < COUNT_OF(args); i++) {
        TRY(expr_cast(builder, args[i], types[i], CAST_EXPLICIT, &args[i], error));
        ARENA_PUSH(builder->arena, &bound->args, args[i]);
    }
    return are_fractions(args[2]) ||
           error_at(error, builder->position, "PERCENTILE's fractions must be between 0 and 1");
}

static bool prepare_arguments(const ExprBuilder *builder, GroupingCall *bound, Error *error) {
    const AggregateFunction *function = bound->call.function;
    const ExprList *args = &bound->args;
    if (function == &aggregate_json_array || function == &aggregate_json_object) {
        return prepare_json(builder, bound, error);
    }
    if (function == &aggregate_percentile) {
        return prepare_percentile(builder, bound, error);
    }
    if (function == &aggregate_listagg && args->count == 2 && !type_is_text(args->items[1]->type)) {
        return refuse_arguments(builder, bound, error);
    }
    /* COUNT(1) is COUNT(*), which needs no column. */
    if (function == &aggregate_count && !bound->call.is_distinct && args->count == 1 &&
        expr_value(args->items[0]) != NULL) {
        bound->args.count = 0;
    }
    return true;
}

static bool bind_element_order(const Planner *planner, const Scope *scope, const Ast *ast,
                               GroupingCall *bound) {
    if (ast->order.count > SORTED_MOST_KEYS) {
        return error_at(planner->error, ast->position,
                        "ARRAY_AGG can be ordered by at most %d keys", SORTED_MOST_KEYS);
    }
    assert(bound->args.count == 1);
    ExprList fields = {0};
    OrderTermList terms = {0};
    for (size_t i = 0; i < ast->order.count; i++) {
        const OrderItem *item = &ast->order.items[i];
        const Expr *key = NULL;
        TRY(bind_expression(planner, scope, item->value, &key) &&
            order_term_add(planner, item, key, &terms));
        if (bound->call.is_distinct && !expr_equal(key, bound->args.items[0])) {
            return error_at(planner->error, item->value->position,
                            "with DISTINCT, ARRAY_AGG can be ordered only by its argument");
        }
        ARENA_PUSH(planner->arena, &fields, key);
        const int64_t bits = (item->is_descending ? SORTED_DESCENDING : 0) |
                             (item->nulls_first ? SORTED_NULLS_FIRST : 0);
        bound->call.parameter |= bits << (i * SORTED_BITS_PER_KEY);
    }
    ARENA_PUSH(planner->arena, &fields, bound->args.items[0]);
    bound->call.function = &aggregate_sorted_array;
    bound->name = bound->call.function->name;
    const ExprBuilder builder = planner_at(planner, ast->position);
    return expr_call(&builder, "ROW", fields.items, fields.count, &bound->args.items[0],
                     planner->error);
}

static bool bind_plugin_aggregate(const Planner *planner, const Scope *scope, const Ast *ast,
                                  GroupingCall *bound) {
    PluginCall call;
    TRY(bind_plugin_call(planner, scope, ast, &call));
    bound->args = call.args;
    bound->call.function = &call.instance->aggregate;
    bound->call.is_distinct = ast->is_distinct;
    bound->call.type = call.type;
    bound->name = bound->call.function->name;
    const ExprBuilder builder = planner_at(planner, ast->position);
    return bind_condition(planner, scope, "FILTER", ast->filter, &bound->filter) &&
           treat_nulls(&builder, ast->null_treatment, bound, planner->error);
}

bool bind_aggregate_call(const Planner *planner, const Scope *scope, const Ast *ast,
                         GroupingCall *bound) {
    bound->call.position = ast->position;
    if (plugin_find(planner, ast->name) != NULL) {
        return bind_plugin_aggregate(planner, scope, ast, bound);
    }
    const bool is_approximate = is_approximate_count(ast->name);
    bound->call.function = is_approximate ? &aggregate_count : aggregate_function_find(ast->name);
    bound->call.is_distinct = ast->is_distinct || is_approximate;
    bound->name = bound->call.function->name;

    const bool counts_rows = ast_is_call(ast, "COUNT") && ast->args.count == 1 &&
                             ast->args.items[0]->kind == AST_STAR && !ast->is_distinct;
    for (size_t i = 0; !counts_rows && i < ast->args.count; i++) {
        const Expr *arg = NULL;
        TRY(bind_expression(planner, scope, ast->args.items[i], &arg));
        ARENA_PUSH(planner->arena, &bound->args, arg);
    }
    const ExprBuilder builder = planner_at(planner, ast->position);
    TRY(bind_condition(planner, scope, "FILTER", ast->filter, &bound->filter) &&
        treat_nulls(&builder, ast->null_treatment, bound, planner->error) &&
        prepare_arguments(&builder, bound, planner->error));
    TRY(ast->order.count == 0 || bind_element_order(planner, scope, ast, bound));

    const Type **types = ARENA_ARRAY(planner->arena, const Type *, bound->args.count);
    for (size_t i = 0; i < bound->args.count; i++) {
        types[i] = bound->args.items[i]->type;
    }
    return aggregate_function_bind(planner->arena, bound->call.function, types, bound->args.count,
                                   ast->position, &bound->call.type, planner->error);
}
