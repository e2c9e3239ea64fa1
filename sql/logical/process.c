#include "sql/logical/process.h"

/* `input` has the names that the keys are to be called by. */
static const Type *process_row(Arena *arena, const ProcessSpec *spec, const Type *input) {
    const Type *row =
        row_concat(arena, type_row(arena, input->fields, spec->order.key_count), spec->emitted);
    if (!spec->has_time) {
        return row;
    }
    const Type *time = type_new(arena, input->fields[spec->order.time_column].type->kind, 3, 0);
    const Field rowtime = {"rowtime", type_with_not_null(arena, time, true)};
    return row_concat(arena, row, type_row(arena, &rowtime, 1));
}

static Identity process_identify(const Planner *planner, const Rel *rel) {
    const ProcessDetails *details = rel->details;
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    buffer_append_text(&text, "process ");
    process_spec_write(&details->spec, input->columns, &text);
    buffer_printf(&text, " FROM (%s)", input->rows);
    return identity_with_own_columns(planner, identity_finish(planner, &text),
                                     process_row(planner->arena, &details->spec, input->columns),
                                     details->spec.order.key_count);
}

/* Whatever the engine itself stores must keep its types: the keys, and rows that wait their turn.
 */
static const char *state_name(const Planner *planner, const Rel *rel) {
    const ProcessDetails *details = rel->details;
    const ProcessSpec *spec = &details->spec;
    const Type *input = rel_input(rel)->row;
    Buffer text = {0};
    if (details->uid == NULL) {
        buffer_append_text(&text, rel->notes.identity.rows);
    } else {
        buffer_printf(&text, "process %s UID %s%s", spec->instance->plugin->name, details->uid,
                      spec->has_time ? " ON TIME" : "");
    }
    for (size_t i = 0; i < (spec->is_in_order ? input->field_count : spec->order.key_count); i++) {
        buffer_append_text(&text, i < spec->order.key_count ? " BY " : " KEEPING ");
        type_format(input->fields[i].type, &text);
    }
    return identity_finish(planner, &text);
}

static Demand process_demand(const Rel *rel) {
    const ProcessDetails *details = rel->details;
    Demand demand = rel->notes.demand;
    demand.needs_watermark |= details->spec.has_time;
    demand.needs_order = true;
    return demand;
}

static bool process_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const ProcessDetails *details = rel->details;
    rel->notes.node = process_add(graph, rel_input(rel)->notes.node, &details->spec, rel->row,
                                  state_name(planner, rel));
    return details->uid == NULL || rel->notes.node->state_number == 1 ||
           error_at(planner->error, details->position, "another call of %s has the uid '%s' too",
                    details->spec.instance->plugin->name, details->uid);
}

static const RelRules process_rules = {
    .identify = process_identify,
    .demand = process_demand,
    .require = rel_require_whole_input,
    .lower = process_lower,
};

Rel *rel_process(const Planner *planner, Rel *input, const ProcessDetails *details) {
    const ProcessSpec *spec = &details->spec;
    Rel *rel = rel_new(planner, &process_rules, details, sizeof(*details), input,
                       process_row(planner->arena, spec, input->row));
    if (spec->has_time) {
        rel->times[rel_width(rel) - 1].role = input->times[spec->order.time_column].role;
    }
    return rel;
}
