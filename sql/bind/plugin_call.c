#include "sql/bind/plugin_call.h"

#include "sql/bind/expression.h"

const UserFunction *plugin_find(const Planner *planner, const char *name) {
    return user_function_find(planner->functions->declared, name);
}

bool plugin_is_kind(const Planner *planner, const char *name, WeirKind kind) {
    const UserFunction *function = plugin_find(planner, name);
    return function != NULL && function->plugin.function->kind == kind;
}

const PluginInstance *plugin_use(const Planner *planner, const UserFunction *function) {
    return job_functions_use(planner->arena, planner->functions, function, planner->settings);
}

/* False. */
static bool hint_parameters(const Planner *planner, const UserFunction *function) {
    const char *parameters = function->plugin.function->parameters;
    return error_hint(planner->error, "It takes (%s).", parameters == NULL ? "" : parameters);
}

static size_t find_parameter(const ParameterList *parameters, const char *name) {
    size_t index = 0;
    while (index < parameters->count && strcasecmp(parameters->items[index].name, name) != 0) {
        index++;
    }
    return index;
}

static bool check_kind(const Planner *planner, const UserFunction *function,
                       const Parameter *parameter, const CallArgument *argument) {
    static const struct {
        ArgumentKind kind;
        const char *spelling;
    } wanted[] = {
        [PARAMETER_VALUE] = {ARGUMENT_VALUE, "a value"},
        [PARAMETER_TABLE] = {ARGUMENT_TABLE, "TABLE and a name, or a query in parentheses"},
        [PARAMETER_DESCRIPTOR] = {ARGUMENT_DESCRIPTOR, "a DESCRIPTOR of one column"},
        [PARAMETER_DESCRIPTORS] = {ARGUMENT_DESCRIPTOR, "a DESCRIPTOR"},
    };
    const SqlPosition position = argument->name.position;
    if (argument->kind == ARGUMENT_DEFAULT) {
        return parameter->default_value != NULL ||
               error_at(planner->error, position, "%s needs the argument %s", function->plugin.name,
                        parameter->name);
    }
    if (parameter->kind == PARAMETER_VALUE && argument->value != NULL) {
        return true;
    }
    return (argument->kind == wanted[parameter->kind].kind &&
            (parameter->kind != PARAMETER_DESCRIPTOR || argument->columns.count == 1)) ||
           error_at(planner->error, position, "the argument %s of %s must be %s", parameter->name,
                    function->plugin.name, wanted[parameter->kind].spelling);
}

static bool place_argument(const Planner *planner, const UserFunction *function,
                           const ParameterList *parameters, const TableCall *call, size_t number,
                           bool *is_given, size_t *index) {
    const Name name = call->arguments.items[number].name;
    const char *callee = function->plugin.name;
    if (name.text == NULL && number > 0 && call->arguments.items[number - 1].name.text != NULL) {
        return error_at(planner->error, name.position,
                        "an argument that follows a named one needs a name too");
    }
    *index = name.text == NULL ? number : find_parameter(parameters, name.text);
    if (*index >= parameters->count) {
        return name.text == NULL
                   ? error_at(planner->error, name.position, "%s cannot take %zu arguments", callee,
                              call->arguments.count)
                   : error_at(planner->error, name.position, "%s has no parameter \"%s\"", callee,
                              name.text);
    }
    TRY(!is_given[*index] ||
        error_at(planner->error, name.position, "the argument %s is given twice", name.text));
    is_given[*index] = true;
    return true;
}

bool plugin_match_arguments(const Planner *planner, const UserFunction *function,
                            const ParameterList *parameters, const TableCall *call,
                            const CallArgument **matched) {
    CallArgument *arguments = ARENA_ARRAY(planner->arena, CallArgument, parameters->count);
    bool *is_given = ARENA_NEW(planner->arena, bool, parameters->count);
    *matched = arguments;
    for (size_t i = 0; i < parameters->count; i++) {
        arguments[i] = (CallArgument){.name.position = call->function.position};
    }
    for (size_t i = 0; i < call->arguments.count; i++) {
        size_t index = 0;
        TRY(place_argument(planner, function, parameters, call, i, is_given, &index) ||
            hint_parameters(planner, function));
        arguments[index] = call->arguments.items[i];
    }
    for (size_t i = 0; i < parameters->count; i++) {
        TRY(check_kind(planner, function, &parameters->items[i], &arguments[i]) ||
            hint_parameters(planner, function));
    }
    return true;
}

bool plugin_convert(const Planner *planner, const UserFunction *function, const char *what,
                    const Type *type, SqlPosition position, const Expr **value) {
    const ExprBuilder builder = planner_at(planner, position);
    const Type *given = (*value)->type;
    if (type == NULL || expr_cast(&builder, *value, type, CAST_IMPLICIT, value, planner->error)) {
        return true;
    }
    const char *wanted = type_text(planner->arena, type);
    error_at(planner->error, position, "%s of %s must be %s, not %s", what, function->plugin.name,
             wanted, type_text(planner->arena, given));
    return error_hint(planner->error, "CAST(... AS %s) converts a value.", wanted);
}

bool plugin_bind_value(const Planner *planner, const Scope *scope, const UserFunction *function,
                       const Parameter *parameter, const CallArgument *argument,
                       const Expr **value) {
    const char *what = arena_printf(planner->arena, "the argument %s", parameter->name);
    const SqlPosition position = argument->name.position;
    if (argument->kind != ARGUMENT_DEFAULT) {
        return bind_expression(planner, scope, argument->value, value) &&
               plugin_convert(planner, function, what, parameter->type, position, value);
    }
    /* A default can name no column, and no plug-in, which might be this one. */
    Planner apart = *planner;
    apart.functions = &(JobFunctions){&(UserFunctions){0}};
    const Scope empty = scope_of(planner, type_row(planner->arena, NULL, 0), NULL, "a default");
    if (!bind_expression(&apart, &empty, parameter->default_value, value)) {
        planner->error->position = position;
        return error_context(planner->error, "the default for %s of %s", what,
                             function->plugin.name);
    }
    return plugin_convert(planner, function, what, parameter->type, position, value);
}

static bool bind_value_arguments(const Planner *planner, const Scope *scope,
                                 const UserFunction *function, const TableCall *written,
                                 PluginCall *call) {
    const ParameterList *parameters = &function->parameters;
    const CallArgument *arguments = NULL;
    TRY(plugin_match_arguments(planner, function, parameters, written, &arguments));
    *call = (PluginCall){plugin_use(planner, function), .type = function->returns};
    for (size_t i = 0; i < parameters->count; i++) {
        const Expr *value = NULL;
        TRY(plugin_bind_value(planner, scope, function, &parameters->items[i], &arguments[i],
                              &value));
        ARENA_PUSH(planner->arena, &call->args, value);
        if (call->type == NULL && parameters->items[i].type == NULL) {
            call->type = plugin_result_type(planner->arena, value->type);
        }
    }
    return true;
}

bool bind_plugin_call(const Planner *planner, const Scope *scope, const Ast *ast,
                      PluginCall *call) {
    TableCall written = {{ast->name, ast->position}};
    for (size_t i = 0; i < ast->args.count; i++) {
        const Ast *value = ast->args.items[i];
        const CallArgument argument = {{.position = value->position}, ARGUMENT_VALUE, value};
        ARENA_PUSH(planner->arena, &written.arguments, argument);
    }
    return bind_value_arguments(planner, scope, plugin_find(planner, ast->name), &written, call);
}

static const Expr *call_expression(const Planner *planner, const PluginCall *call, const Type *type,
                                   SqlPosition position) {
    const Expr expr = {.kind = EXPR_CALL,
                       .type = type,
                       .position = position,
                       .function = &call->instance->scalar,
                       .args = call->args.items,
                       .arg_count = call->args.count};
    return arena_copy(planner->arena, &expr, sizeof(expr));
}

static bool refuse_place(const Planner *planner, const UserFunction *function,
                         SqlPosition position) {
    static const char *const usages[] = {
        [WEIR_SCALAR] = "Call it in an expression.",
        [WEIR_TABLE] = "Write FROM t, LATERAL TABLE(f(...)).",
        [WEIR_AGGREGATE] = "Call it in SELECT or HAVING.",
        [WEIR_OPERATOR] = "Write FROM f(TABLE t PARTITION BY k, ...).",
    };
    const WeirKind kind = function->plugin.function->kind;
    error_at(planner->error, position, "%s is %s, and cannot stand here", function->plugin.name,
             plugin_kind_name(kind));
    return error_hint(planner->error, "%s", usages[kind]);
}

bool bind_plugin_scalar(const Planner *planner, const Scope *scope, const Ast *ast,
                        const Expr **expr) {
    TRY(plugin_is_kind(planner, ast->name, WEIR_SCALAR) ||
        refuse_place(planner, plugin_find(planner, ast->name), ast->position));
    PluginCall call;
    TRY(bind_plugin_call(planner, scope, ast, &call));
    *expr = call_expression(planner, &call, call.type, ast->position);
    return true;
}

bool bind_table_function(const Planner *planner, const Scope *scope, const TableCall *call,
                         const Expr **rows) {
    const Name name = call->function;
    const UserFunction *function = plugin_find(planner, name.text);
    if (function == NULL) {
        error_at(planner->error, name.position, "unknown table function \"%s\"", name.text);
        return error_hint(planner->error,
                          "There are TUMBLE, HOP, CUMULATE and SESSION, and CREATE FUNCTION "
                          "declares a plug-in. CROSS JOIN UNNEST makes rows of an array.");
    }
    TRY(function->plugin.function->kind == WEIR_TABLE ||
        refuse_place(planner, function, name.position));
    PluginCall bound;
    TRY(bind_value_arguments(planner, scope, function, call, &bound));
    *rows = call_expression(planner, &bound, type_array(planner->arena, bound.type), name.position);
    return true;
}
