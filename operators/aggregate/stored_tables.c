#include "operators/aggregate/stored_tables.h"

#include "operators/aggregate/kept_value.h"
#include "operators/aggregate/plan.h"

void accumulator_describe(const Aggregator *aggregator, size_t index, const char *name,
                          Buffer *parts) {
    const BoundCall *call = &aggregator->calls.items[index];
    if (call->accumulator->describe != NULL) {
        call->accumulator->describe(name, parts);
    } else if (index == 0 || call->offset != 0) {
        /* A plain COUNT(*) is not stored apart from the first call. */
        layout_add_accumulator(parts, name, call->call.type,
                               call->is_summarized ? NULL : call->call.function->name,
                               call->value_type);
    }
}

bool accumulator_read_result(const LayoutPart *part, Arena *arena, WireReader *bytes,
                             Vector *result) {
    BoundCall call = {.call = {.type = part->type},
                      .value_type = part->argument,
                      .accumulator = &summary_accumulator};
    if (part->function[0] != '\0') {
        call.call.function = aggregate_function_find(part->function);
        TRY(call.call.function != NULL && call.call.function->choose != NULL);
        call.accumulator = call.call.function->choose(part->argument);
    }
    void *record = arena_zeroed(arena, call.accumulator->size);
    call.accumulator->decode(&call, bytes, record);
    Vector borrowed = vector_all_null(arena, part->type, 1);
    uint8_t has_overflowed = 0;
    call.accumulator->finish(&call,
                             &(AccumulatorOutput){1, &record, arena, &borrowed, &has_overflowed});
    *result = has_overflowed ? vector_all_null(arena, part->type, 1)
                             : vector_copy(arena, &borrowed, NULL, 1);
    if (call.accumulator->release != NULL) {
        call.accumulator->release(&call, record);
    }
    return true;
}

/* In a window, a held call has no result until that closes. */
static void add_accumulators(const AggregatePlan *plan, Buffer *parts) {
    accumulator_describe(&plan->aggregator, 0, "COUNT(*)", parts);
    for (size_t i = 1; i < plan->aggregator.calls.count; i++) {
        const bool has_result =
            !plan->aggregator.calls.items[i].is_held || plan->spec.window.kind == WINDOW_NONE;
        Buffer name = {0};
        call_describe(&plan->spec.calls[i - 1], plan->input_row, &name);
        accumulator_describe(&plan->aggregator, i, has_result ? buffer_string(&name) : NULL, parts);
        buffer_free(&name);
    }
}

static void add_keys(const AggregatePlan *plan, Buffer *parts) {
    layout_add_columns(parts, plan->input_row, plan->spec.keys, plan->spec.key_count);
}

static void add_arguments(const AggregatePlan *plan, size_t index, Buffer *parts) {
    const AggregateCall *call = &plan->spec.calls[index - 1];
    layout_add(parts, PART_GROUP, "arguments");
    layout_add_columns(parts, plan->input_row, call->args, call->arg_count);
    layout_end(parts);
}

static void describe_call_values(const AggregatePlan *plan, const char *table,
                                 TableLayout *layout) {
    const size_t index = strtoul(strrchr(table, ' '), NULL, 10);
    const bool is_order = slice_starts_with(slice_of(table), SLICE("order"));
    layout_add(&layout->key, PART_SLICE, NULL);
    add_keys(plan, &layout->key);
    layout_add(&layout->key, PART_TIME_WORD,
               plan->spec.window.kind == WINDOW_NONE ? NULL : "window_end");
    layout_end(&layout->key);
    if (is_order) {
        layout_add(&layout->key, PART_ORDINAL, "arrival");
    }
    add_arguments(plan, index, &layout->key);
    if (!is_order && plan->spec.calls[index - 1].function->is_by_arrival) {
        layout_add(&layout->key, PART_ORDINAL, "arrival");
    }
    layout_add(&layout->value, PART_SIGNED, "count");
}

/* Of several calls, each has arguments of its own types. */
static void add_session_arguments(const AggregatePlan *plan, Buffer *parts) {
    size_t held_count = 0;
    size_t last_held = 0;
    for (size_t i = 1; i < plan->aggregator.calls.count; i++) {
        held_count += plan->aggregator.calls.items[i].is_held;
        last_held = plan->aggregator.calls.items[i].is_held ? i : last_held;
    }
    layout_add(parts, PART_VARINT, "call");
    if (held_count == 1) {
        add_arguments(plan, last_held, parts);
    } else {
        layout_add(parts, PART_BYTES, "arguments");
    }
}

static void describe_sessions(const AggregatePlan *plan, const char *table, TableLayout *layout) {
    if (strcmp(table, "latest sessions") == 0) {
        add_keys(plan, &layout->key);
    } else {
        layout_add(&layout->key, PART_SLICE, NULL);
        add_keys(plan, &layout->key);
        layout_end(&layout->key);
        layout_add(&layout->key, PART_TIME_WORD, "session_anchor");
    }
    if (strcmp(table, "rows") == 0) {
        layout_add(&layout->key, PART_VARINT, "arrival");
        layout_add_row(&layout->key, PART_GROUP, "row", plan->input_row);
        layout_add(&layout->value, PART_SIGNED, "change");
    } else if (strcmp(table, "values") == 0) {
        add_session_arguments(plan, &layout->key);
        layout_add(&layout->value, PART_SIGNED, "count");
    } else {
        layout_add(&layout->value, PART_TIME, "window_start");
        layout_add(&layout->value, PART_TIME_OFFSET, "window_end");
        layout_add(&layout->value, PART_TIME_OFFSET, "session_anchor");
        layout_add(&layout->value, PART_FLAG, NULL);
        add_accumulators(plan, &layout->value);
    }
}

void aggregate_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const AggregatePlan *plan = node->plan;
    if (node->type == &session_aggregate_type) {
        describe_sessions(plan, table, layout);
    } else if (strstr(table, " of call ") != NULL) {
        describe_call_values(plan, table, layout);
    } else if (strcmp(table, "progress") == 0) {
        layout_add(&layout->key, PART_BYTES, "key_group");
        layout_add(&layout->value, PART_TIME, "fired_until");
    } else {
        if (plan->spec.window.kind != WINDOW_NONE) {
            layout_add(&layout->scope, PART_TIME, "first_window_end");
            layout_add(&layout->scope, PART_TIME, "last_window_end");
        }
        add_keys(plan, &layout->key);
        add_accumulators(plan, &layout->value);
    }
}

void distinct_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const DistinctPlan *plan = node->plan;
    if (plan->aggregate->spec.window.kind != WINDOW_NONE) {
        layout_add(&layout->scope, PART_TIME, "last_window_end");
    }
    add_keys(plan->aggregate, &layout->key);
    const Type arguments = {.field_count = plan->arg_count, .fields = plan->arg_fields};
    layout_add_row(&layout->key, PART_GROUP, "arguments", &arguments);
    /* The value only says for which filters and windows it counts. */
    layout_add(&layout->value, PART_BYTES, NULL);
}
