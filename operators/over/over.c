#include "operators/over/plan.h"

#include <inttypes.h>

OverFunction over_function_of(const char *name) {
    static const char *const names[] = {[OVER_ROW_NUMBER] = "ROW_NUMBER",
                                        [OVER_RANK] = "RANK",
                                        [OVER_DENSE_RANK] = "DENSE_RANK",
                                        [OVER_PERCENT_RANK] = "PERCENT_RANK",
                                        [OVER_CUME_DIST] = "CUME_DIST",
                                        [OVER_NTILE] = "NTILE",
                                        [OVER_LAG] = "LAG"};
    for (OverFunction function = OVER_ROW_NUMBER; function <= OVER_LAG; function++) {
        if (strcmp(name, names[function]) == 0) {
            return function;
        }
    }
    return OVER_AGGREGATE;
}

bool over_call_looks_ahead(OverFunction function, const AggregateCall *call) {
    return function == OVER_PERCENT_RANK || function == OVER_CUME_DIST || function == OVER_NTILE ||
           (function == OVER_LAG && call->parameter < 0);
}

static void add_aggregate(Arena *arena, OverPlan *plan, const AggregateCall *call) {
    BoundCall bound = call_bind(*call, plan->input_row, over_slides(plan));
    bound.is_held |= bound.call.is_distinct;
    /* Calls are run one by one, so none may share the row count of the first input. */
    bound.input = 1;
    aggregator_add_call(&plan->aggregator, arena, bound);
}

static OverFunction choose_function(const OverPlan *plan, size_t index) {
    const OverFunction function = over_function_of(plan->spec.call_names[index]);
    const bool is_sliding_extreme = function == OVER_AGGREGATE && over_slides(plan) &&
                                    plan->spec.order != OVER_BY_VALUE &&
                                    plan->spec.calls[index].function->extreme != 0;
    return is_sliding_extreme ? OVER_SLIDING_EXTREME : function;
}

static void lay_out_record(Arena *arena, OverPlan *plan) {
    size_t *offsets = ARENA_ARRAY(arena, size_t, plan->spec.call_count);
    plan->offsets = offsets;
    plan->record_size = plan->aggregator.record_size;
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        offsets[i] = plan->record_size;
        if (plan->functions[i] == OVER_SLIDING_EXTREME) {
            plan->record_size += sizeof(Candidates);
        } else if (plan->functions[i] == OVER_LAG) {
            plan->record_size += sizeof(uint64_t);
        }
    }
}

Node *over_add(Graph *graph, Node *input, const OverSpec *spec) {
    OverFunction *functions = ARENA_ARRAY(graph->arena, OverFunction, spec->call_count);
    OverPlan *plan = ARENA_NEW(graph->arena, OverPlan, 1);
    *plan = (OverPlan){.spec = *spec,
                       .input_row = input->row,
                       .functions = functions,
                       .aggregator = aggregator_new(graph->arena),
                       .state_ttl_ms = graph->settings->state_ttl_ms};
    for (size_t i = 0; i < spec->call_count; i++) {
        functions[i] = choose_function(plan, i);
        if (functions[i] == OVER_AGGREGATE) {
            add_aggregate(graph->arena, plan, &spec->calls[i]);
        } else if (functions[i] == OVER_LAG) {
            plan->longest_lag = MAX(plan->longest_lag, spec->calls[i].parameter);
        }
    }
    lay_out_record(graph->arena, plan);
    const bool is_by_value = spec->order == OVER_BY_VALUE;
    Node *rows = graph_add_exchange(graph, input, spec->partition, spec->partition_count);
    return graph_add(
        graph,
        (Node){.type = is_by_value ? &over_sorted_type : &over_time_type,
               .plan = plan,
               .row = spec->row,
               .is_updating = is_by_value,
               .state_name = spec->state_name,
               .state_versions = calls_state_versions(graph->arena, spec->calls, spec->call_count)},
        &rows, 1);
}

static void describe_edge(int64_t reach, const char *outwards, const char *inwards, Buffer *text) {
    if (reach == FRAME_UNBOUNDED) {
        buffer_printf(text, "UNBOUNDED %s", outwards);
    } else if (reach == 0) {
        buffer_append_text(text, "CURRENT ROW");
    } else {
        buffer_printf(text, "%" PRId64 " %s", imaxabs(reach), reach > 0 ? outwards : inwards);
    }
}

void over_describe(const Node *node, Buffer *text) {
    const OverPlan *plan = node->plan;
    const OverSpec *spec = &plan->spec;
    const Field *fields = plan->input_row->fields;
    for (size_t i = 0; i < spec->call_count; i++) {
        buffer_append_text(text, i == 0 ? "" : ", ");
        if (plan->functions[i] == OVER_AGGREGATE || plan->functions[i] == OVER_SLIDING_EXTREME) {
            call_describe(&spec->calls[i], plan->input_row, text);
        } else if (plan->functions[i] == OVER_LAG) {
            const int64_t distance = spec->calls[i].parameter;
            buffer_printf(text, "%s(%s, %" PRId64 ")", distance < 0 ? "LEAD" : "LAG",
                          fields[spec->calls[i].args[0]].name, imaxabs(distance));
        } else {
            buffer_append_text(text, spec->call_names[i]);
        }
    }
    for (size_t i = 0; i < spec->partition_count; i++) {
        buffer_printf(text, "%s %s", i == 0 ? " by" : ",", fields[spec->partition[i]].name);
    }
    for (size_t i = 0; i < spec->key_count; i++) {
        buffer_printf(text, "%s %s%s", i == 0 ? " in order of" : ",",
                      fields[spec->keys[i].column].name,
                      spec->keys[i].is_descending ? " DESC" : "");
    }
    buffer_printf(text, ", %s BETWEEN ", spec->frame.is_rows ? "ROWS" : "RANGE");
    describe_edge(spec->frame.preceding, "PRECEDING", "FOLLOWING", text);
    buffer_append_text(text, " AND ");
    describe_edge(spec->frame.following, "FOLLOWING", "PRECEDING", text);
}
