#include "sql/logical/aggregate.h"

#include "operators/aggregate/aggregator.h"
#include "operators/aggregate/function.h"
#include "sql/logical/final.h"
#include "sql/logical/unique.h"
#include "sql/logical/window.h"

#include <inttypes.h>

static bool has_window(const AggregateDetails *details) {
    return details->windowing.spec.kind != WINDOW_NONE;
}

static void write_columns(const Type *row, const size_t *columns, size_t count, bool with_types,
                          Buffer *text) {
    for (size_t i = 0; i < count; i++) {
        buffer_printf(text, "%s%s", i == 0 ? "" : ", ", row->fields[columns[i]].name);
        if (with_types) {
            buffer_append_char(text, ' ');
            type_format(row->fields[columns[i]].type, text);
        }
    }
}

static void write_call(const AggregateDetails *details, size_t index, const Type *input,
                       bool with_types, Buffer *text) {
    const AggregateCall *call = &details->calls[index];
    buffer_printf(text, "%s(%s", details->call_names[index], call->is_distinct ? "DISTINCT " : "");
    write_columns(input, call->args, call->arg_count, with_types, text);
    if (call->parameter != 0) {
        buffer_printf(text, "; %" PRId64, call->parameter);
    }
    buffer_append_text(text, call->arg_count == 0 ? "*)" : ")");
    if (call->filter != AGGREGATE_NO_FILTER) {
        buffer_printf(text, " FILTER (%s)", input->fields[call->filter].name);
    }
}

/* The result's columns, named after those of `input`. */
static const Type *result_row(const Planner *planner, const AggregateDetails *details,
                              const Type *input) {
    LIST(Field) fields = {0};
    for (size_t i = 0; i < details->key_count; i++) {
        ARENA_PUSH(planner->arena, &fields, input->fields[details->keys[i]]);
    }
    for (size_t i = 0; i < details->call_count; i++) {
        Buffer text = {0};
        write_call(details, i, input, false, &text);
        const Field field = {identity_finish(planner, &text), details->calls[i].type};
        ARENA_PUSH(planner->arena, &fields, field);
    }
    const Type *row = type_row(planner->arena, fields.items, fields.count);
    if (!has_window(details)) {
        return row;
    }
    return row_concat(planner->arena, row, windowing_row(planner->arena, &details->windowing));
}

/* The text of its rows is the name of its state. */
static Identity aggregate_identify(const Planner *planner, const Rel *rel) {
    const AggregateDetails *details = rel->details;
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    buffer_append_text(&text, "aggregate ");
    for (size_t i = 0; i < details->call_count; i++) {
        write_call(details, i, input->columns, true, &text);
        buffer_append_text(&text, i + 1 < details->call_count ? ", " : " ");
    }
    buffer_append_text(&text, "BY (");
    write_columns(input->columns, details->keys, details->key_count, true, &text);
    buffer_append_text(&text, ") ");
    if (has_window(details)) {
        windowing_write(planner, &details->windowing, input, &text);
        buffer_append_char(&text, ' ');
    }
    buffer_printf(&text, "FROM (%s)", input->rows);
    return identity_with_own_columns(planner, identity_finish(planner, &text),
                                     result_row(planner, details, input->columns),
                                     details->key_count);
}

const char *aggregate_call_text(const Planner *planner, const Rel *rel, size_t index) {
    Buffer text = {0};
    write_call(rel->details, index, rel_input(rel)->notes.identity.columns, true, &text);
    return identity_finish(planner, &text);
}

static Demand aggregate_demand(const Rel *rel) {
    const AggregateDetails *details = rel->details;
    Demand demand = {
        .needs_watermark = has_window(details) && !details->windowing.spec.is_processing_time,
        .is_seen_at_once = rel->notes.demand.is_seen_at_once,
    };
    for (size_t i = 0; i < details->call_count; i++) {
        demand.needs_order |= details->calls[i].function->is_by_arrival;
    }
    return demand;
}

static void aggregate_require(const Planner *planner, Rel *rel) {
    const AggregateDetails *details = rel->details;
    Rel *input = rel_input(rel);
    for (size_t i = 0; i < details->key_count; i++) {
        rel_use_column(planner, input, details->keys[i]);
    }
    for (size_t i = 0; i < details->call_count; i++) {
        const AggregateCall *call = &details->calls[i];
        for (size_t arg = 0; arg < call->arg_count; arg++) {
            rel_use_column(planner, input, call->args[arg]);
        }
        if (call->filter != AGGREGATE_NO_FILTER) {
            rel_use_column(planner, input, call->filter);
        }
    }
    if (has_window(details)) {
        rel_use_column(planner, input, details->windowing.spec.time_column);
    }
}

static Rel *aggregate_prune(const Planner *planner, Rel *rel) {
    AggregateDetails details = *(const AggregateDetails *)rel->details;
    Rel *input = rel_input(rel);
    details.keys = rel_survivors(planner, input, details.keys, details.key_count);
    AggregateCall *calls = ARENA_ARRAY(planner->arena, AggregateCall, details.call_count);
    for (size_t i = 0; i < details.call_count; i++) {
        calls[i] = details.calls[i];
        calls[i].args = rel_survivors(planner, input, calls[i].args, calls[i].arg_count);
        if (calls[i].filter != AGGREGATE_NO_FILTER) {
            calls[i].filter = rel_survivor(input, calls[i].filter);
        }
    }
    details.calls = calls;
    if (has_window(&details)) {
        WindowSpec *window = &details.windowing.spec;
        window->time_column = rel_survivor(input, window->time_column);
    }
    Rel *pruned = rel_aggregate(planner, input, &details);
    rel_keep_last(planner, rel, pruned, rel_width(rel));
    return pruned;
}

static bool aggregate_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const AggregateDetails *details = rel->details;
    const AggregateSpec spec = {
        .keys = details->keys,
        .key_count = details->key_count,
        .calls = details->calls,
        .call_count = details->call_count,
        .window = details->windowing.spec,
        .row = rel->row,
        .state_name = rel->notes.identity.rows,
        .may_emit_per_checkpoint = !rel->notes.demand.is_seen_at_once,
        .state_ttl_ms = has_window(details) ? 0 : details->state_ttl_ms,
        .position = details->position,
    };
    return aggregate_add(graph, rel_input(rel)->notes.node, &spec, &rel->notes.node,
                         planner->error);
}

static const RelRules aggregate_rules = {
    .identify = aggregate_identify,
    .demand = aggregate_demand,
    .require = aggregate_require,
    .prune = aggregate_prune,
    .lower = aggregate_lower,
};

static void derive_key(const Planner *planner, const AggregateDetails *details, Rel *rel) {
    LIST(size_t) columns = {0};
    for (size_t i = 0; i < details->key_count; i++) {
        ARENA_PUSH(planner->arena, &columns, i);
    }
    if (has_window(details) && !details->keys_hold_window) {
        const size_t first = rel_width(rel) - WINDOW_COLUMN_COUNT;
        ARENA_PUSH(planner->arena, &columns, first + WINDOW_COLUMN_START);
        ARENA_PUSH(planner->arena, &columns, first + WINDOW_COLUMN_END);
    }
    rel_add_key(planner, rel, columns.items, columns.count);
}

Rel *rel_aggregate(const Planner *planner, Rel *input, const AggregateDetails *details) {
    /* An outer join retracts even in batch mode. Other calls take that in without keeping rows. */
    if (calls_find_add_only(details->calls, details->call_count) != NULL) {
        input = rel_settled(planner, input);
    }
    Rel *rel = rel_new(planner, &aggregate_rules, details, sizeof(*details), input,
                       result_row(planner, details, input->row));
    details = rel->details;
    derive_key(planner, details, rel);
    rel->is_updating = !has_window(details);
    if (!has_window(details)) {
        return rel;
    }
    windowing_mark(&details->windowing, rel);
    /* Rows that had their windows already are grouped by keys that still stand for those. */
    for (size_t i = 0; i < details->key_count; i++) {
        const TimeAttribute key = input->times[details->keys[i]];
        rel->times[i] = details->keys_hold_window && key.window != NULL ? key : rel->times[i];
    }
    return rel;
}

const AggregateDetails *rel_as_aggregate(const Rel *rel) {
    return rel->rules == &aggregate_rules ? rel->details : NULL;
}
