#include "sql/logical/pattern.h"

/* `input` has the names that the columns are to be called by. */
static const Type *pattern_row(Arena *arena, const PatternSpec *spec, const Type *input) {
    const OrderedSpec *order = &spec->order;
    Field *head = ARENA_ARRAY(arena, Field, order->key_count + 1);
    for (size_t i = 0; i < order->key_count; i++) {
        head[i] = input->fields[order->keys[i]];
    }
    const Type *time = type_new(arena, input->fields[order->time_column].type->kind, 3, 0);
    head[order->key_count] = (Field){"MATCH_ROWTIME()", type_with_not_null(arena, time, true)};
    return row_concat(arena, type_row(arena, head, order->key_count + 1),
                      pattern_values_row(arena, spec, &spec->measured, input));
}

static bool conditions_use_zone(const PatternSpec *spec) {
    bool uses = false;
    for (size_t i = 0; i < spec->variable_count; i++) {
        const Expr *condition = spec->variables[i].condition;
        uses |= condition != NULL && identity_uses_zone(condition);
    }
    return uses;
}

static Identity pattern_identify(const Planner *planner, const Rel *rel) {
    const PatternSpec *spec = rel->details;
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    buffer_append_text(&text, "match ");
    pattern_write(spec, input->columns, &text);
    if (conditions_use_zone(spec)) {
        identity_write_zone(planner, &text);
    }
    buffer_printf(&text, " FROM (%s)", input->rows);
    return identity_with_own_columns(planner, identity_finish(planner, &text),
                                     pattern_row(planner->arena, spec, input->columns),
                                     spec->order.key_count);
}

static Demand pattern_demand(const Rel *rel) {
    const PatternSpec *spec = rel->details;
    Demand demand = rel->notes.demand;
    demand.needs_watermark |= !spec->order.is_processing_time;
    demand.needs_order = true;
    return demand;
}

static bool pattern_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const Rel *input = rel_input(rel);
    /* It uses all columns of its input, so pruning has left them. */
    const char *name = rel_name_keeping(planner, rel, input->notes.identity.columns);
    rel->notes.node = pattern_add(graph, input->notes.node, rel->details, rel->row, name);
    return true;
}

static const RelRules pattern_rules = {
    .identify = pattern_identify,
    .demand = pattern_demand,
    .require = rel_require_whole_input,
    .lower = pattern_lower,
};

Rel *rel_pattern(const Planner *planner, Rel *input, const PatternSpec *spec) {
    Rel *rel = rel_new(planner, &pattern_rules, spec, sizeof(*spec), input,
                       pattern_row(planner->arena, spec, input->row));
    rel->times[spec->order.key_count].role =
        spec->order.is_processing_time ? ROLE_NONE : ROLE_EVENT_TIME;
    return rel;
}
