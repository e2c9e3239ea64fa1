#include "sql/bind/window.h"

#include "sql/bind/expression.h"
#include "sql/logical/final.h"

#define MOST_PARAMETERS 3
#define MOST_WINDOWS_PER_ROW 1000000
/* Ten thousand years, which keeps the arithmetic on a window's bounds far from overflow. */
#define LONGEST_MS (3652425 * MILLIS_PER_DAY)

/* The parameters after the time column, in order. Only OFFSET may be left out. */
static const char *const parameters[][MOST_PARAMETERS + 1] = {
    [WINDOW_TUMBLE] = {"SIZE", "OFFSET"},
    [WINDOW_HOP] = {"SLIDE", "SIZE", "OFFSET"},
    [WINDOW_CUMULATE] = {"STEP", "SIZE", "OFFSET"},
    [WINDOW_SESSION] = {"GAP"},
};

/* Those of the form in GROUP BY, whose OFFSET may also be a TIME. */
static const char *const group_parameters[][MOST_PARAMETERS + 1] = {
    [WINDOW_TUMBLE] = {"SIZE", "OFFSET"},
    [WINDOW_HOP] = {"SLIDE", "SIZE", "OFFSET"},
    [WINDOW_SESSION] = {"GAP"},
};

static const char *const *parameters_of(const WindowSpec *spec) {
    return spec->is_legacy ? group_parameters[spec->kind] : parameters[spec->kind];
}

static bool is_offset(const char *parameter) {
    return strcmp(parameter, "OFFSET") == 0;
}

static int64_t *parameter_field(WindowSpec *spec, const char *parameter) {
    if (is_offset(parameter)) {
        return &spec->offset_ms;
    }
    const bool is_size = strcmp(parameter, "SIZE") == 0 || strcmp(parameter, "GAP") == 0;
    return is_size ? &spec->size_ms : &spec->slide_ms;
}

static bool bind_length(const Planner *planner, const Ast *ast, const char *parameter,
                        WindowSpec *spec) {
    const Scope no_columns =
        scope_of(planner, type_row(planner->arena, NULL, 0), NULL, "a window's arguments");
    const Expr *length = NULL;
    TRY(bind_expression(planner, &no_columns, ast, &length));

    const bool is_time = spec->is_legacy && is_offset(parameter) && length->type->kind == TYPE_TIME;
    if (length->kind != EXPR_CONSTANT || vector_is_null(length->constant, 0) ||
        (length->type->kind != TYPE_INTERVAL_MILLIS && !is_time)) {
        error_at(planner->error, ast->position,
                 "a window's %s must be a constant interval of days, hours, minutes or seconds",
                 parameter);
        return error_hint(planner->error, "Write it like INTERVAL '10' MINUTE.");
    }
    const int64_t value = length->constant->ints[0];
    if (value <= 0 && !is_offset(parameter)) {
        return error_at(planner->error, ast->position, "a window's %s must be positive", parameter);
    }
    *parameter_field(spec, parameter) = value;
    return (value <= LONGEST_MS && value >= -LONGEST_MS) ||
           error_at(planner->error, ast->position, "a window's %s must be under 10,000 years",
                    parameter);
}

static bool refuse_arguments(const Planner *planner, const WindowSpec *spec, SqlPosition position) {
    Buffer list = {0};
    for (const char *const *name = parameters_of(spec); *name != NULL; name++) {
        buffer_printf(&list, is_offset(*name) ? " [, %s]" : ", %s", *name);
    }
    error_at(planner->error, position, "the arguments of %s are (%s%s)",
             window_kind_name(spec->kind), spec->is_legacy ? "time" : "DATA, TIMECOL",
             buffer_string(&list));
    buffer_free(&list);
    return false;
}

static bool bind_lengths(const Planner *planner, const WindowArgument *arguments, size_t count,
                         SqlPosition position, WindowSpec *spec) {
    const char *const *names = parameters_of(spec);
    bool is_given[MOST_PARAMETERS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        const char *written = arguments[i].name.text;
        size_t index = written == NULL ? MIN(i, MOST_PARAMETERS) : 0;
        while (written != NULL && names[index] != NULL && strcasecmp(names[index], written) != 0) {
            index++;
        }
        if (names[index] == NULL || is_given[index]) {
            return refuse_arguments(planner, spec, arguments[i].value->position);
        }
        is_given[index] = true;
        TRY(bind_length(planner, arguments[i].value, names[index], spec));
    }
    for (size_t i = 0; names[i] != NULL; i++) {
        TRY(is_given[i] || is_offset(names[i]) || refuse_arguments(planner, spec, position));
    }
    if (spec->kind == WINDOW_CUMULATE && spec->size_ms % spec->slide_ms != 0) {
        return error_at(planner->error, position, "CUMULATE's size must be a multiple of its step");
    }
    if ((spec->kind == WINDOW_HOP || spec->kind == WINDOW_CUMULATE) &&
        (spec->size_ms - 1) / spec->slide_ms >= MOST_WINDOWS_PER_ROW) {
        return error_at(planner->error, position, "a row may lie in at most %d windows",
                        MOST_WINDOWS_PER_ROW);
    }
    return true;
}

bool keep_timed_rows(const Planner *planner, const Expr *time, Rel **input) {
    if (!planner_is_batch(planner)) {
        return true;
    }
    const ExprBuilder builder = planner_at(planner, time->position);
    const Expr *has_time = NULL;
    TRY(expr_call(&builder, "IS NOT NULL", &time, 1, &has_time, planner->error));
    *input = rel_filter(planner, rel_settled(planner, *input), has_time);
    return true;
}

/* Windows count milliseconds, and in batch mode a time may be finer. */
static bool cut_to_millis(const Planner *planner, const Expr **time) {
    const Type *type = (*time)->type;
    const ExprBuilder builder = planner_at(planner, (*time)->position);
    return type->precision <= 3 ||
           expr_cast(&builder, *time, type_new(planner->arena, type->kind, 3, 0), CAST_EXPLICIT,
                     time, planner->error);
}

/* A time that is too fine is cut in a column of its own, which the result does not show. */
static bool build_window(const Planner *planner, WindowDetails *details, Rel *input, Rel **rel) {
    size_t *time_column = &details->windowing.spec.time_column;
    const Expr *time = rel_column(planner, input, *time_column);
    TRY(keep_timed_rows(planner, time, &input) && cut_to_millis(planner, &time));
    if (time->kind == EXPR_COLUMN) {
        *rel = rel_window(planner, input, details);
        return true;
    }
    Projection extended = projection_of(planner, input, rel_width(input));
    *time_column = projection_add(planner, &extended, "$time", time);
    Rel *window = rel_window(planner, rel_calc(planner, input, NULL, &extended), details);
    Projection shown = projection_of(planner, window, rel_width(input));
    for (size_t i = rel_width(input) + 1; i < rel_width(window); i++) {
        projection_add(planner, &shown, window->row->fields[i].name,
                       rel_column(planner, window, i));
    }
    *rel = rel_calc(planner, window, NULL, &shown);
    return true;
}

static bool bind_time(const Planner *planner, const Rel *input, const Expr *time,
                      SqlPosition position, Windowing *windowing) {
    const TimeRole role = time_attribute_of(input, time).role;
    windowing->spec.is_processing_time = role == ROLE_PROCESSING_TIME;
    windowing->time_type = time->type;
    if (role == ROLE_EVENT_TIME || role == ROLE_PROCESSING_TIME) {
        return true;
    }
    if (planner_is_batch(planner)) {
        return type_is_timestamp(time->type) ||
               error_at(planner->error, position, "%s needs a timestamp, not %s",
                        window_kind_name(windowing->spec.kind),
                        type_text(planner->arena, time->type));
    }
    error_at(planner->error, position, "%s needs a time attribute, and %s is an ordinary %s",
             window_kind_name(windowing->spec.kind),
             time->kind == EXPR_COLUMN
                 ? arena_printf(planner->arena, "\"%s\"", input->row->fields[time->index].name)
                 : "this",
             type_text(planner->arena, time->type));
    return error_hint(planner->error,
                      "Use a column that has a WATERMARK, one declared AS PROCTIME(), or the "
                      "window_time of an earlier window, and pass it on unchanged.");
}

bool bind_window_function(const Planner *planner, const WindowCall *call, Rel *input, Rel **rel) {
    WindowDetails details = {.position = call->function.position};
    WindowSpec *spec = &details.windowing.spec;
    spec->kind = WINDOW_TUMBLE;
    while (spec->kind < WINDOW_SESSION &&
           strcasecmp(window_kind_name(spec->kind), call->function.text) != 0) {
        spec->kind++;
    }
    TRY(resolve_column(planner, input->row, call->time_column, &spec->time_column));
    TRY(bind_time(planner, input, rel_column(planner, input, spec->time_column),
                  call->time_column.position, &details.windowing));
    TRY(bind_lengths(planner, call->intervals.items, call->intervals.count, details.position,
                     spec));

    size_t *partition = ARENA_ARRAY(planner->arena, size_t, call->partition.count);
    for (size_t i = 0; i < call->partition.count; i++) {
        const Name name = call->partition.items[i];
        if (spec->kind != WINDOW_SESSION) {
            return error_at(planner->error, name.position, "only SESSION takes PARTITION BY");
        }
        TRY(resolve_column(planner, input->row, name, &partition[i]));
    }
    details.partition = partition;
    details.partition_count = call->partition.count;
    return build_window(planner, &details, input, rel);
}

WindowKind group_window_kind(const char *name, const char **suffix) {
    static const WindowKind kinds[] = {WINDOW_TUMBLE, WINDOW_HOP, WINDOW_SESSION};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *prefix = window_kind_name(kinds[i]);
        if (strncasecmp(name, prefix, strlen(prefix)) == 0) {
            *suffix = name + strlen(prefix);
            return kinds[i];
        }
    }
    *suffix = name;
    return WINDOW_NONE;
}

bool bind_group_window(const Planner *planner, const Scope *scope, const Rel *input,
                       const Ast *call, Windowing *windowing, const Expr **time) {
    const char *suffix = NULL;
    WindowSpec *spec = &windowing->spec;
    *spec = (WindowSpec){.kind = group_window_kind(call->name, &suffix), .is_legacy = true};
    if (call->args.count == 0) {
        return refuse_arguments(planner, spec, call->position);
    }
    TRY(bind_expression(planner, scope, call->args.items[0], time));
    TRY(bind_time(planner, input, *time, call->args.items[0]->position, windowing) &&
        cut_to_millis(planner, time));
    const size_t count = call->args.count - 1;
    WindowArgument *arguments = ARENA_NEW(planner->arena, WindowArgument, count);
    for (size_t i = 0; i < count; i++) {
        arguments[i].value = call->args.items[i + 1];
    }
    return bind_lengths(planner, arguments, count, call->position, spec);
}
