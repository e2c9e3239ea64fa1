/* Lays out the nodes that plan.h shows. Whatever decides the form of stored state here depends on
 * the query alone, and not on the number of workers. */
#include "operators/aggregate/keyed_rows.h"
#include "operators/aggregate/plan.h"
#include "operators/aggregate/window_clock.h"
#include "operators/aggregate/window_grid.h"
#include "operators/expr/calc.h"
#include "runtime/exec/expiry.h"

/* A window's start, end and time. */
#define BOUND_COUNT 3

typedef LIST(DistinctPlan *) DistinctPlans;

/* The place of `column` in the list, to which it is added if need be. */
static size_t place_in(Arena *arena, ColumnList *list, size_t column) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == column) {
            return i;
        }
    }
    ARENA_PUSH(arena, list, column);
    return list->count - 1;
}

/* Makes the call read keyed rows. */
static void carry_columns(Arena *arena, AggregatePlan *plan, AggregateCall *call) {
    size_t *args = ARENA_ARRAY(arena, size_t, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = KEYED_HEAD_COUNT + place_in(arena, &plan->carried, call->args[i]);
    }
    call->args = args;
    if (call->filter != AGGREGATE_NO_FILTER) {
        call->filter = KEYED_HEAD_COUNT + place_in(arena, &plan->carried, call->filter);
    }
}

/* The index of the plan for the call's arguments, which is added if need be. */
static size_t find_distinct(Arena *arena, const AggregatePlan *plan, DistinctPlans *distincts,
                            const AggregateCall *call) {
    for (size_t i = 0; i < distincts->count; i++) {
        const DistinctPlan *distinct = distincts->items[i];
        if (distinct->arg_count == call->arg_count &&
            memcmp(distinct->args, call->args, call->arg_count * sizeof(size_t)) == 0) {
            return i;
        }
    }
    Field *fields = ARENA_ARRAY(arena, Field, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        fields[i] = plan->input_row->fields[plan->carried.items[call->args[i] - KEYED_HEAD_COUNT]];
    }
    const DistinctPlan distinct = {plan, call->args, fields, call->arg_count};
    ARENA_PUSH(arena, distincts, arena_copy(arena, &distinct, sizeof(distinct)));
    return distincts->count - 1;
}

/* Makes a DISTINCT call read what its distinct node emits, once all filters are known. */
static void read_distinct_args(Arena *arena, DistinctPlan *distinct, AggregateCall *call) {
    call->arg_count = call->function->ignores_values ? 0 : call->arg_count;
    distinct->emits_args |= call->arg_count > 0;
    size_t *args = ARENA_ARRAY(arena, size_t, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = KEYED_HEAD_COUNT + distinct->filters.count + i;
    }
    call->args = args;
}

static DistinctPlans add_keyed_calls(Arena *arena, AggregatePlan *plan) {
    DistinctPlans distincts = {0};
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        BoundCall bound = call_bind(plan->spec.calls[i], plan->input_row, plan->has_retractions);
        carry_columns(arena, plan, &bound.call);
        if (bound.call.is_distinct && !bound.is_summarized) {
            const size_t index = find_distinct(arena, plan, &distincts, &bound.call);
            ColumnList *filters = &distincts.items[index]->filters;
            bound.input = 1 + index;
            bound.call.filter = KEYED_HEAD_COUNT + place_in(arena, filters, bound.call.filter);
        }
        aggregator_add_call(&plan->aggregator, arena, bound);
    }
    for (size_t i = 0; i < plan->aggregator.calls.count; i++) {
        BoundCall *bound = &plan->aggregator.calls.items[i];
        if (bound->input > 0 && bound->input <= distincts.count) {
            read_distinct_args(arena, distincts.items[bound->input - 1], &bound->call);
        }
    }
    return distincts;
}

static Node *add_last_node(Graph *graph, const AggregatePlan *plan, const OperatorType *type,
                           Node *const *inputs, size_t input_count) {
    const StateVersions versions =
        calls_state_versions(graph->arena, plan->spec.calls, plan->spec.call_count);
    return graph_add(graph,
                     (Node){.type = type,
                            .plan = plan,
                            .row = plan->spec.row,
                            .is_updating = plan->spec.window.kind == WINDOW_NONE,
                            .state_name = plan->spec.state_name,
                            .state_versions = versions},
                     inputs, input_count);
}

static const Type *key_type_of(Arena *arena, const AggregatePlan *plan) {
    Field *fields = ARENA_ARRAY(arena, Field, plan->spec.key_count);
    for (size_t i = 0; i < plan->spec.key_count; i++) {
        fields[i] = plan->input_row->fields[plan->spec.keys[i]];
    }
    return type_row(arena, fields, plan->spec.key_count);
}

static Node *add_keyed_nodes(Graph *graph, Node *input, AggregatePlan *plan) {
    const DistinctPlans distincts = add_keyed_calls(graph->arena, plan);
    const WindowKind kind = plan->spec.window.kind;
    const bool can_merge = plan->aggregator.can_merge && !plan->aggregator.has_held_calls;
    const bool counts_values = plan->has_retractions && distincts.count > 0;
    plan->pre_reduces =
        can_merge && graph->settings->worker_count > 1 && !aggregate_forgets_rows(plan);
    plan->splits_slices =
        (kind == WINDOW_HOP || kind == WINDOW_CUMULATE) && (!can_merge || counts_values);

    Node *keyed = group_keys_add(graph, input, plan);
    const Type *key = key_type_of(graph->arena, plan);
    Node **inputs = ARENA_ARRAY(graph->arena, Node *, 1 + distincts.count);
    for (size_t i = 0; i <= distincts.count; i++) {
        Node *rows = keyed;
        if (i > 0) {
            const char *name =
                arena_printf(graph->arena, "%s, distinct %zu", plan->spec.state_name, i);
            rows = distinct_add(graph, keyed, distincts.items[i - 1], name);
        }
        rows = plan->pre_reduces ? pre_reduce_add(graph, rows, plan, i) : rows;
        inputs[i] = graph_add_exchange_by_hash(graph, rows, KEYED_HASH, KEYED_KEY, key);
    }
    return add_last_node(graph, plan,
                         kind == WINDOW_NONE ? &group_aggregate_type : &window_aggregate_type,
                         inputs, 1 + distincts.count);
}

static Node *add_session_nodes(Graph *graph, Node *input, AggregatePlan *plan) {
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        BoundCall bound = call_bind(plan->spec.calls[i], plan->input_row, plan->has_retractions);
        /* A session's values are fed to an ordinary accumulator once, when it closes. */
        bound.is_held |= bound.call.is_distinct;
        bound.is_summarized = false;
        aggregator_add_call(&plan->aggregator, graph->arena, bound);
    }
    Node *rows = graph_add_exchange(graph, input, plan->spec.keys, plan->spec.key_count);
    return add_last_node(graph, plan, &session_aggregate_type, &rows, 1);
}

static bool check_window(const AggregateSpec *spec, Error *error) {
    const WindowSpec *window = &spec->window;
    const bool has_slide = window->kind == WINDOW_HOP || window->kind == WINDOW_CUMULATE;
    if (window->kind != WINDOW_NONE &&
        (window->size_ms <= 0 || (has_slide && window->slide_ms <= 0))) {
        return error_at(error, spec->position, "a window's intervals must be positive");
    }
    if (window->kind == WINDOW_CUMULATE && window->size_ms % window->slide_ms != 0) {
        return error_at(error, spec->position, "CUMULATE's size must be a multiple of its step");
    }
    return true;
}

static AggregatePlan *plan_new(Graph *graph, const Node *input, const AggregateSpec *spec) {
    AggregatePlan *plan = ARENA_NEW(graph->arena, AggregatePlan, 1);
    *plan = (AggregatePlan){.spec = *spec,
                            .input_row = input->row,
                            .has_retractions = input->is_updating,
                            .zone = window_zone(graph, input, &spec->window),
                            .aggregator = aggregator_new(graph->arena)};
    return plan;
}

Node *session_expand_add(Graph *graph, Node *input, const AggregateSpec *spec) {
    AggregatePlan *plan = plan_new(graph, input, spec);
    plan->spec.call_count = 0;
    plan->emits_rows = true;
    Node *node = add_session_nodes(graph, input, plan);
    node->is_updating = input->is_updating;
    return node;
}

static bool can_merge_sessions(const AggregateSpec *spec) {
    for (size_t i = 0; i < spec->call_count; i++) {
        const AggregateFunction *function = spec->calls[i].function;
        TRY((function->choose != NULL || function->accumulator != NULL) &&
            !function->is_by_arrival);
    }
    return true;
}

/* The fields of `row`, and then the last `count` of `other`. */
static const Type *with_last_fields(Arena *arena, const Type *row, const Type *other,
                                    size_t count) {
    Field *fields = arena_grow(arena, row->fields, row->field_count * sizeof(Field),
                               (row->field_count + count) * sizeof(Field));
    memcpy(fields + row->field_count, other->fields + other->field_count - count,
           count * sizeof(Field));
    return type_row(arena, fields, row->field_count + count);
}

/* Groups rows that have their sessions by the keys and the bounds. A group is complete when a
 * tumbling window of its session's last millisecond closes. */
static Node *add_grouping_by_session(Graph *graph, Node *rows, const AggregateSpec *spec) {
    Arena *arena = graph->arena;
    const size_t width = rows->row->field_count;
    ColumnList keys = {0};
    LIST(Field) fields = {0};
    for (size_t i = 0; i < BOUND_COUNT + spec->key_count; i++) {
        ARENA_PUSH(arena, &keys,
                   i < BOUND_COUNT ? width - BOUND_COUNT + i : spec->keys[i - BOUND_COUNT]);
        ARENA_PUSH(arena, &fields, rows->row->fields[keys.items[i]]);
    }
    AggregateSpec grouped = *spec;
    grouped.keys = keys.items;
    grouped.key_count = keys.count;
    grouped.row = with_last_fields(arena, type_row(arena, fields.items, fields.count), spec->row,
                                   spec->call_count + BOUND_COUNT);
    grouped.window = (WindowSpec){.kind = WINDOW_TUMBLE,
                                  .time_column = width - 1,
                                  .is_processing_time = spec->window.is_processing_time,
                                  .size_ms = 1};
    return add_keyed_nodes(graph, rows, plan_new(graph, rows, &grouped));
}

/* For calls that cannot merge: the sessions keep their rows, which are aggregated afterwards. */
static Node *add_session_row_nodes(Graph *graph, Node *input, const AggregateSpec *spec) {
    AggregateSpec sessions = *spec;
    sessions.row = with_last_fields(graph->arena, input->row, spec->row, BOUND_COUNT);
    sessions.state_name = arena_printf(graph->arena, "%s, rows", spec->state_name);
    Node *groups =
        add_grouping_by_session(graph, session_expand_add(graph, input, &sessions), spec);

    const size_t width = spec->row->field_count;
    const Expr **columns = ARENA_ARRAY(graph->arena, const Expr *, width);
    for (size_t i = 0; i < width; i++) {
        columns[i] = expr_column(&(ExprBuilder){graph->arena, graph->settings},
                                 (i + BOUND_COUNT) % width, spec->row->fields[i].type);
    }
    return calc_add(graph, groups, NULL, columns, spec->row);
}

bool aggregate_add(Graph *graph, Node *input, const AggregateSpec *spec, Node **output,
                   Error *error) {
    TRY(check_window(spec, error));
    TRY(!input->is_updating ||
        calls_check_retractions(spec->calls, spec->call_count, "its input has updates", error));
    if (spec->window.kind != WINDOW_SESSION) {
        *output = add_keyed_nodes(graph, input, plan_new(graph, input, spec));
    } else if (can_merge_sessions(spec)) {
        *output = add_session_nodes(graph, input, plan_new(graph, input, spec));
    } else {
        *output = add_session_row_nodes(graph, input, spec);
    }
    return true;
}

void aggregate_describe_lifetime(const AggregatePlan *plan, Buffer *text) {
    if (plan->has_retractions) {
        buffer_append_text(text, "until its rows are retracted, and otherwise ");
    }
    expiry_describe(plan->spec.state_ttl_ms, text);
}

void aggregate_describe(const Node *node, Buffer *text) {
    const AggregatePlan *plan = node->plan;
    const AggregateSpec *spec = &plan->spec;
    buffer_append_text(text, spec->call_count > 0 ? "" : plan->emits_rows ? "all rows" : "one row");
    for (size_t i = 0; i < spec->call_count; i++) {
        buffer_append_text(text, i == 0 ? "" : ", ");
        call_describe(&spec->calls[i], plan->input_row, text);
    }
    for (size_t i = 0; i < spec->key_count; i++) {
        buffer_printf(text, "%s %s", i == 0 ? " by" : ",",
                      plan->input_row->fields[spec->keys[i]].name);
    }
    if (spec->window.kind != WINDOW_NONE) {
        buffer_append_text(text, " per ");
        window_format(&spec->window, text);
    }
}
