#include "sql/logical/over.h"

#include "operators/aggregate/aggregator.h"
#include "sql/logical/unique.h"

#include <inttypes.h>

bool is_ranking_function(const char *name) {
    return strcmp(name, "ROW_NUMBER") == 0 || strcmp(name, "RANK") == 0 ||
           strcmp(name, "DENSE_RANK") == 0;
}

static void write_call(const OverDetails *details, size_t index, const Type *input, Buffer *text) {
    const AggregateCall *call = &details->calls[index];
    buffer_printf(text, "%s(%s", details->call_names[index], call->is_distinct ? "DISTINCT " : "");
    for (size_t i = 0; i < call->arg_count; i++) {
        buffer_printf(text, "%s%s ", i == 0 ? "" : ", ", input->fields[call->args[i]].name);
        type_format(input->fields[call->args[i]].type, text);
    }
    if (call->parameter != 0) {
        buffer_printf(text, "; %" PRId64, call->parameter);
    }
    buffer_append_char(text, ')');
    if (call->filter != AGGREGATE_NO_FILTER) {
        buffer_printf(text, " FILTER (%s)", input->fields[call->filter].name);
    }
}

static const Type *result_row(const Planner *planner, const OverDetails *details,
                              const Type *input) {
    Field *calls = ARENA_ARRAY(planner->arena, Field, details->call_count);
    for (size_t i = 0; i < details->call_count; i++) {
        Buffer text = {0};
        write_call(details, i, input, &text);
        calls[i] = (Field){identity_finish(planner, &text), details->calls[i].type};
    }
    return row_concat(planner->arena, input, type_row(planner->arena, calls, details->call_count));
}

static Identity over_identify(const Planner *planner, const Rel *rel) {
    const OverDetails *details = rel->details;
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    buffer_append_text(&text, "over ");
    for (size_t i = 0; i < details->call_count; i++) {
        write_call(details, i, input->columns, &text);
        buffer_append_text(&text, i + 1 < details->call_count ? ", " : " ");
    }
    ordering_write(&details->ordering, input->columns, &text);
    buffer_printf(&text, " %s %" PRId64 " %" PRId64 "%s FROM (%s)",
                  details->frame.is_rows ? "ROWS" : "RANGE", details->frame.preceding,
                  details->frame.following, details->order == OVER_BY_VALUE ? "" : " IN TIME",
                  input->rows);
    return identity_with_own_columns(planner, identity_finish(planner, &text),
                                     result_row(planner, details, input->columns),
                                     input->columns->field_count);
}

static OverOrder order_of(const OverDetails *details, const Rel *input) {
    bool is_final =
        ordering_follows_time(&details->ordering, input) && details->frame.following == 0;
    for (size_t i = 0; i < details->call_count; i++) {
        is_final &=
            !over_call_looks_ahead(over_function_of(details->call_names[i]), &details->calls[i]);
    }
    if (!is_final) {
        return OVER_BY_VALUE;
    }
    return ordering_time_role(&details->ordering, input) == ROLE_EVENT_TIME
               ? OVER_BY_EVENT_TIME
               : OVER_BY_PROCESSING_TIME;
}

static Demand over_demand(const Rel *rel) {
    Demand demand = rel->notes.demand;
    demand.needs_order = true;
    const OverDetails *details = rel_as_over(rel);
    if (details->order == OVER_BY_EVENT_TIME) {
        demand.needs_watermark = true;
        demand.needs_row_watermarks |=
            !details->frame.is_rows && details->frame.preceding != FRAME_UNBOUNDED;
    }
    return demand;
}

static void over_require(const Planner *planner, Rel *rel) {
    const OverDetails *details = rel->details;
    Rel *input = rel_input(rel);
    rel_pass_usage(planner, rel, rel_width(rel) - details->call_count);
    ordering_require(planner, &details->ordering, input);
    for (size_t i = 0; i < details->call_count; i++) {
        const AggregateCall *call = &details->calls[i];
        for (size_t arg = 0; arg < call->arg_count; arg++) {
            rel_use_column(planner, input, call->args[arg]);
        }
        if (call->filter != AGGREGATE_NO_FILTER) {
            rel_use_column(planner, input, call->filter);
        }
    }
}

static Rel *over_prune(const Planner *planner, Rel *rel) {
    OverDetails details = *rel_as_over(rel);
    Rel *input = rel_input(rel);
    details.ordering = ordering_prune(planner, &details.ordering, input);
    AggregateCall *calls = ARENA_ARRAY(planner->arena, AggregateCall, details.call_count);
    for (size_t i = 0; i < details.call_count; i++) {
        calls[i] = details.calls[i];
        calls[i].args = rel_survivors(planner, input, calls[i].args, calls[i].arg_count);
        if (calls[i].filter != AGGREGATE_NO_FILTER) {
            calls[i].filter = rel_survivor(input, calls[i].filter);
        }
    }
    details.calls = calls;
    details.kept = rel_kept_columns(planner, input, details.kept);
    Rel *pruned = rel_over(planner, input, &details);
    rel_pass_survivors(rel, rel_width(rel) - details.call_count);
    rel_keep_last(planner, rel, pruned, details.call_count);
    return pruned;
}

static bool over_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const OverDetails *details = rel->details;
    const OverSpec spec = {
        .partition = details->ordering.partition,
        .partition_count = details->ordering.partition_count,
        .keys = details->ordering.keys,
        .key_count = details->ordering.key_count,
        .order = details->order,
        .frame = details->frame,
        .calls = details->calls,
        .call_names = details->call_names,
        .call_count = details->call_count,
        .row = rel->row,
        .state_name = rel_name_keeping(planner, rel, details->kept),
        .may_emit_per_checkpoint = !rel->notes.demand.is_seen_at_once,
    };
    TRY(spec.frame.preceding == FRAME_UNBOUNDED ||
        calls_check_retractions(spec.calls, spec.call_count, "rows leave its frame",
                                planner->error));
    rel->notes.node = over_add(graph, rel_input(rel)->notes.node, &spec);
    return true;
}

static const RelRules over_rules = {
    .stores_rows = true,
    .identify = over_identify,
    .demand = over_demand,
    .require = over_require,
    .prune = over_prune,
    .lower = over_lower,
};

Rel *rel_over(const Planner *planner, Rel *input, const OverDetails *details) {
    OverDetails own = *details;
    /* It is settled while the input has its watermark, which the optimizer may drop. */
    own.order = details->kept == NULL ? order_of(details, input) : details->order;
    Rel *rel = rel_new(planner, &over_rules, &own, sizeof(own), input,
                       result_row(planner, details, input->row));
    rel->is_updating = own.order == OVER_BY_VALUE;
    /* Updates come behind the watermark. A ranking may yet become a node that keeps up with it. */
    if (!rel->is_updating || is_ranking_function(own.call_names[0])) {
        rel_pass_times(rel);
    }
    rel_pass_keys(planner, rel);
    return rel;
}

const OverDetails *rel_as_over(const Rel *rel) {
    return rel->rules == &over_rules ? rel->details : NULL;
}
