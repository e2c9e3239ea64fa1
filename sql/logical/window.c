#include "sql/logical/window.h"

#include <inttypes.h>

const char *window_kind_name(WindowKind kind) {
    static const char *const names[] = {"", "TUMBLE", "HOP", "CUMULATE", "SESSION"};
    return names[kind];
}

const Type *windowing_row(Arena *arena, const Windowing *windowing) {
    const Type *bound = type_with_not_null(arena, &type_timestamp, true);
    const Type *time = type_new(arena, windowing->time_type->kind, 3, 0);
    const Field fields[] = {
        {"window_start", bound},
        {"window_end", bound},
        {"window_time", type_with_not_null(arena, time, true)},
    };
    return type_row(arena, fields, COUNT_OF(fields));
}

void windowing_mark(const Windowing *windowing, Rel *rel) {
    TimeAttribute *times = rel->times + rel_width(rel) - WINDOW_COLUMN_COUNT;
    const TimeRole role =
        windowing->spec.is_processing_time ? ROLE_PROCESSING_TIME : ROLE_EVENT_TIME;
    times[WINDOW_COLUMN_START] = (TimeAttribute){ROLE_WINDOW_START, windowing};
    times[WINDOW_COLUMN_END] = (TimeAttribute){ROLE_WINDOW_END, windowing};
    times[WINDOW_COLUMN_TIME] = (TimeAttribute){role, windowing};
}

bool windowing_equal(const Windowing *a, const Windowing *b) {
    return a->spec.kind == b->spec.kind && a->spec.size_ms == b->spec.size_ms &&
           a->spec.slide_ms == b->spec.slide_ms && a->spec.offset_ms == b->spec.offset_ms &&
           a->spec.is_processing_time == b->spec.is_processing_time &&
           a->time_type->kind == b->time_type->kind;
}

void windowing_write(const Planner *planner, const Windowing *windowing, const Identity *input,
                     Buffer *text) {
    const WindowSpec *spec = &windowing->spec;
    buffer_printf(text, "%s%s(%s, size %" PRId64 " ms", spec->is_legacy ? "GROUP " : "",
                  window_kind_name(spec->kind), input->columns->fields[spec->time_column].name,
                  spec->size_ms);
    if (spec->slide_ms != 0) {
        buffer_printf(text, ", slide %" PRId64 " ms", spec->slide_ms);
    }
    if (spec->offset_ms != 0) {
        buffer_printf(text, ", offset %" PRId64 " ms", spec->offset_ms);
    }
    buffer_append_char(text, ')');
    if (windowing->time_type->kind == TYPE_TIMESTAMP_LTZ) {
        identity_write_zone(planner, text);
    }
}

static Identity window_identify(const Planner *planner, const Rel *rel) {
    const WindowDetails *details = rel->details;
    const Windowing *windowing = &details->windowing;
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    buffer_printf(&text, "%s EXPAND ", input->rows);
    windowing_write(planner, windowing, input, &text);
    for (size_t i = 0; i < details->partition_count; i++) {
        buffer_printf(&text, "%s %s", i == 0 ? " BY" : ",",
                      input->columns->fields[details->partition[i]].name);
    }
    const Type *added = windowing_row(planner->arena, windowing);
    return identity_with_own_columns(planner, identity_finish(planner, &text),
                                     row_concat(planner->arena, input->columns, added),
                                     input->columns->field_count);
}

static bool is_session(const WindowDetails *details) {
    return details->windowing.spec.kind == WINDOW_SESSION;
}

static Demand window_demand(const Rel *rel) {
    const WindowDetails *details = rel->details;
    Demand demand = rel->notes.demand;
    demand.needs_watermark |= is_session(details) && !details->windowing.spec.is_processing_time;
    return demand;
}

/* A row that a filter drops still holds its session open. */
static const Expr *window_filter_origin(const Planner *planner, const Rel *rel, size_t column) {
    return column < rel_width(rel_input(rel)) && !is_session(rel->details)
               ? rel_column(planner, rel, column)
               : NULL;
}

static void window_require(const Planner *planner, Rel *rel) {
    rel_pass_usage(planner, rel, rel_width(rel) - WINDOW_COLUMN_COUNT);
    const WindowDetails *details = rel->details;
    rel_use_column(planner, rel_input(rel), details->windowing.spec.time_column);
    for (size_t i = 0; i < details->partition_count; i++) {
        rel_use_column(planner, rel_input(rel), details->partition[i]);
    }
}

static Rel *window_prune(const Planner *planner, Rel *rel) {
    const WindowDetails *old = rel->details;
    WindowDetails details = *old;
    details.kept = rel_kept_columns(planner, rel_input(rel), old->kept);
    details.partition =
        rel_survivors(planner, rel_input(rel), old->partition, old->partition_count);
    details.windowing.spec.time_column =
        rel_survivor(rel_input(rel), old->windowing.spec.time_column);
    Rel *pruned = rel_window(planner, rel_input(rel), &details);
    rel_pass_survivors(rel, rel_width(rel) - WINDOW_COLUMN_COUNT);
    rel_keep_last(planner, rel, pruned, WINDOW_COLUMN_COUNT);
    return pruned;
}

static bool window_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const WindowDetails *details = rel->details;
    Node *input = rel_input(rel)->notes.node;
    if (!is_session(details)) {
        rel->notes.node = window_expand_add(graph, input, &details->windowing.spec, rel->row);
        return true;
    }
    const AggregateSpec spec = {
        .keys = details->partition,
        .key_count = details->partition_count,
        .window = details->windowing.spec,
        .row = rel->row,
        .state_name = rel_name_keeping(planner, rel, details->kept),
    };
    rel->notes.node = session_expand_add(graph, input, &spec);
    return true;
}

static const RelRules window_rules = {
    .stores_rows = true,
    .identify = window_identify,
    .demand = window_demand,
    .filter_origin = window_filter_origin,
    .require = window_require,
    .prune = window_prune,
    .lower = window_lower,
};

Rel *rel_window(const Planner *planner, Rel *input, const WindowDetails *details) {
    const Type *added = windowing_row(planner->arena, &details->windowing);
    Rel *rel = rel_new(planner, &window_rules, details, sizeof(*details), input,
                       row_concat(planner->arena, input->row, added));
    /* As in Flink, window_time takes over from the input's time attributes. */
    windowing_mark(&rel_as_window(rel)->windowing, rel);
    return rel;
}

const WindowDetails *rel_as_window(const Rel *rel) {
    return rel->rules == &window_rules ? rel->details : NULL;
}
