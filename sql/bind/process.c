/* A call of a plug-in's operator. It becomes a calc of the keys, the time and the columns that the
 * plug-in reads, and then the operator. */
#include "sql/logical/process.h"

#include "sql/bind/plugin_call.h"
#include "sql/bind/query.h"
#include "sql/logical/final.h"

typedef struct ProcessBinding {
    const Planner *planner;
    const UserFunction *function;
    Rel *table;
    const Type *table_row; /* With the names that the query knows. */
    Projection input;
} ProcessBinding;

/* Adds a column of the table to the operator's input, as `type` unless that is NULL. */
static bool add_column(ProcessBinding *binding, Name name, const Type *type, size_t *place) {
    const Planner *planner = binding->planner;
    size_t column = 0;
    TRY(resolve_column(planner, binding->table_row, name, &column));
    const Expr *value = rel_column(planner, binding->table, column);
    const char *what = arena_printf(planner->arena, "the column %s", name.text);
    TRY(plugin_convert(planner, binding->function, what, type, name.position, &value));
    *place = projection_add(planner, &binding->input, name.text, value);
    return true;
}

/* The columns that have been added from `first` on. */
static ProcessArgument row_since(const ProcessBinding *binding, size_t first) {
    const size_t count = binding->input.fields.count - first;
    const Field *fields = count == 0 ? NULL : binding->input.fields.items + first;
    return (ProcessArgument){.column = first,
                             .row = type_row(binding->planner->arena, fields, count)};
}

static bool bind_table_columns(ProcessBinding *binding, const Parameter *parameter,
                               SqlPosition position, ProcessArgument *bound) {
    const Planner *planner = binding->planner;
    const size_t first = binding->input.fields.count;
    for (size_t i = 0; parameter->type == NULL && i < rel_width(binding->table); i++) {
        projection_add(planner, &binding->input, binding->table_row->fields[i].name,
                       rel_column(planner, binding->table, i));
    }
    for (size_t i = 0; parameter->type != NULL && i < parameter->type->field_count; i++) {
        const Field *field = &parameter->type->fields[i];
        if (!type_find_field(binding->table_row, field->name, &(size_t){0})) {
            error_at(planner->error, position, "%s needs a table that has a column \"%s\"",
                     binding->function->plugin.name, field->name);
            return error_hint(planner->error, "Give a column that name in a view or a sub-query.");
        }
        TRY(add_column(binding, (Name){field->name, position}, field->type, &(size_t){0}));
    }
    *bound = row_since(binding, first);
    return true;
}

static bool bind_descriptor(ProcessBinding *binding, const Parameter *parameter,
                            const NameList *columns, ProcessArgument *bound) {
    const size_t first = binding->input.fields.count;
    for (size_t i = 0; i < columns->count; i++) {
        TRY(add_column(binding, columns->items[i], parameter->type, &(size_t){0}));
    }
    if (parameter->kind == PARAMETER_DESCRIPTORS) {
        *bound = row_since(binding, first);
    } else if (columns->count == 0) {
        bound->constant = expr_null(PLANNER_BUILDER(binding->planner),
                                    parameter->type == NULL ? &type_null : parameter->type);
    } else {
        bound->column = first;
    }
    return true;
}

static bool bind_constant(const ProcessBinding *binding, const Parameter *parameter,
                          const CallArgument *argument, const Expr **constant) {
    const Planner *planner = binding->planner;
    const char *callee = binding->function->plugin.name;
    const Scope empty =
        scope_of(planner, type_row(planner->arena, NULL, 0), NULL, "an operator's arguments");
    const bool is_name = argument->kind == ARGUMENT_VALUE && argument->value->kind == AST_NAME;
    TRY(is_name ||
        plugin_bind_value(planner, &empty, binding->function, parameter, argument, constant));
    return (!is_name && (*constant)->kind == EXPR_CONSTANT) ||
           error_at(planner->error, argument->name.position,
                    "the argument %s of %s must be a constant", parameter->name, callee);
}

static bool bind_argument(ProcessBinding *binding, const Parameter *parameter,
                          const CallArgument *argument, ProcessArgument *bound) {
    switch (parameter->kind) {
    case PARAMETER_VALUE:
        return bind_constant(binding, parameter, argument, &bound->constant);
    case PARAMETER_TABLE:
        return bind_table_columns(binding, parameter, argument->name.position, bound);
    default:
        return bind_descriptor(binding, parameter, &argument->columns, bound);
    }
}

static bool bind_keys(ProcessBinding *binding, const NameList *partition, OrderedSpec *order) {
    size_t *keys = ARENA_ARRAY(binding->planner->arena, size_t, partition->count);
    for (size_t i = 0; i < partition->count; i++) {
        TRY(add_column(binding, partition->items[i], NULL, &keys[i]));
    }
    order->keys = keys;
    order->key_count = partition->count;
    return true;
}

static bool bind_time_column(ProcessBinding *binding, Name name, size_t *place) {
    const Planner *planner = binding->planner;
    TRY(add_column(binding, name, NULL, place));
    const Expr *time = binding->input.exprs.items[*place];
    if (planner_is_batch_time(planner, time->type) ||
        time_attribute_of(binding->table, time).role == ROLE_EVENT_TIME) {
        return true;
    }
    error_at(planner->error, name.position, "\"%s\" is not an event time", name.text);
    return error_hint(planner->error, "Use a column that has a WATERMARK, and pass it on "
                                      "unchanged. In batch mode any TIMESTAMP(3) will do.");
}

/* ORDER BY begins with the time, and the rest of it orders rows of equal time. */
static bool bind_order(ProcessBinding *binding, const NameList *columns, Name time,
                       OrderedSpec *order) {
    const Planner *planner = binding->planner;
    if (time.text == NULL || strcmp(columns->items[0].text, time.text) != 0) {
        return error_at(planner->error, columns->items[0].position,
                        "ORDER BY must begin with the column that " ON_TIME_PARAMETER " names");
    }
    SortKey *ties = ARENA_NEW(planner->arena, SortKey, columns->count - 1);
    for (size_t i = 1; i < columns->count; i++) {
        ties[i - 1].nulls_first = true;
        TRY(add_column(binding, columns->items[i], NULL, &ties[i - 1].column));
    }
    order->ties = ties;
    order->tie_count = columns->count - 1;
    return true;
}

static bool bind_time(ProcessBinding *binding, const CallArgument *table,
                      const CallArgument *on_time, ProcessSpec *spec) {
    const Plugin *plugin = &binding->function->plugin;
    const uint32_t flags = plugin->function->flags;
    spec->has_time = on_time->kind != ARGUMENT_DEFAULT;
    spec->is_in_order = (flags & WEIR_IN_TIME_ORDER) || table->order.count > 0;
    if (!spec->has_time && (flags & (WEIR_NEEDS_TIME | WEIR_IN_TIME_ORDER))) {
        error_at(binding->planner->error, on_time->name.position, "%s needs the rows' time",
                 plugin->name);
        return error_hint(binding->planner->error,
                          "Add " ON_TIME_PARAMETER " => DESCRIPTOR(a column with a WATERMARK).");
    }
    const Name time = spec->has_time ? on_time->columns.items[0] : (Name){0};
    TRY(!spec->has_time || bind_time_column(binding, time, &spec->order.time_column));
    return table->order.count == 0 || bind_order(binding, &table->order, time, &spec->order);
}

static bool bind_table(Binder *binder, const CallArgument *argument, ProcessBinding *binding) {
    const Planner *planner = &binder->planner;
    Source source = {0};
    TRY(bind_from(binder, argument->table, &source));
    binding->table = rel_settled(planner, source.rel);
    binding->table_row = source.scope.row;
    if (binding->table->is_updating) {
        error_at(planner->error, argument->table->position,
                 "%s needs an append-only table, and this one has updates",
                 binding->function->plugin.name);
        return error_hint(planner->error, "Give it the rows before they are aggregated or joined, "
                                          "or aggregate them by window.");
    }
    return true;
}

static ParameterList all_parameters(Arena *arena, const UserFunction *function) {
    static const Ast absent = {.kind = AST_NULL};
    ParameterList all = {0};
    for (size_t i = 0; i < function->parameters.count; i++) {
        ARENA_PUSH(arena, &all, function->parameters.items[i]);
    }
    ARENA_PUSH(arena, &all, (Parameter){ON_TIME_PARAMETER, PARAMETER_DESCRIPTOR, NULL, &absent});
    ARENA_PUSH(arena, &all, (Parameter){UID_PARAMETER, PARAMETER_VALUE, &type_string, &absent});
    return all;
}

/* As in Flink, a name that is taken gets a number. */
static Rel *with_distinct_names(const Planner *planner, Rel *rel) {
    Projection columns = {0};
    for (size_t i = 0; i < rel_width(rel); i++) {
        const Type earlier = {.field_count = i, .fields = columns.fields.items};
        const char *name = rel->row->fields[i].name;
        for (size_t number = 0; type_find_field(&earlier, name, &(size_t){0}); number++) {
            name = arena_printf(planner->arena, "%s%zu", rel->row->fields[i].name, number);
        }
        projection_add(planner, &columns, name, rel_column(planner, rel, i));
    }
    return rel_calc(planner, rel, NULL, &columns);
}

bool bind_process(Binder *binder, const TableCall *call, Rel **rel) {
    const Planner *planner = &binder->planner;
    const UserFunction *function = plugin_find(planner, call->function.text);
    const ParameterList parameters = all_parameters(planner->arena, function);
    const size_t count = function->parameters.count;
    const CallArgument *arguments = NULL;
    TRY(plugin_match_arguments(planner, function, &parameters, call, &arguments));
    const CallArgument *table = arguments;
    while (table->kind != ARGUMENT_TABLE) {
        table++;
    }

    ProcessBinding binding = {planner, function};
    ProcessArgument *args = ARENA_NEW(planner->arena, ProcessArgument, count);
    ProcessDetails details = {.spec = {.instance = plugin_use(planner, function),
                                       .args = args,
                                       .arg_count = count,
                                       .emitted = function->returns},
                              .position = call->function.position};
    TRY(bind_table(binder, table, &binding) &&
        bind_keys(&binding, &table->columns, &details.spec.order) &&
        bind_time(&binding, table, &arguments[count], &details.spec));
    for (size_t i = 0; i < count; i++) {
        TRY(bind_argument(&binding, &parameters.items[i], &arguments[i], &args[i]));
    }
    const Expr *uid = NULL;
    TRY(bind_constant(&binding, &parameters.items[count + 1], &arguments[count + 1], &uid));
    if (expr_value(uid) != NULL) {
        details.uid = arena_string(planner->arena, expr_value(uid)->strings[0]);
    }
    Rel *input = rel_calc(planner, binding.table, NULL, &binding.input);
    *rel = with_distinct_names(planner, rel_process(planner, input, &details));
    return true;
}
