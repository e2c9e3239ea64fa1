#include "sql/catalog/functions.h"

#include "runtime/base/local_path.h"

static size_t place_of(const UserFunctions *functions, const char *name) {
    size_t place = 0;
    while (place < functions->count && strcasecmp(functions->items[place]->name.text, name) != 0) {
        place++;
    }
    return place;
}

const UserFunction *user_function_find(const UserFunctions *functions, const char *name) {
    const size_t place = place_of(functions, name);
    return place < functions->count ? functions->items[place] : NULL;
}

static bool locate(Error *error, SqlPosition position) {
    error->position = position;
    return false;
}

static bool find_path(Arena *arena, const char *written, PluginPlace place, const char **path,
                      Error *error) {
    if (place.folder == NULL) {
        error_set(error, ERROR_SQL, "plug-ins cannot be loaded here");
        return error_hint(error,
                          "A server loads them only from the folder that its --plugin-dir names.");
    }
    TRY(local_path_strip_scheme("ARTIFACT", &written, error));
    *path = written[0] == '/' ? written : arena_printf(arena, "%s/%s", place.folder, written);
    if (place.is_confined && !folders_hold(&(Folders){&place.folder, 1}, *path)) {
        error_set(error, ERROR_SQL, "ARTIFACT leads out of this server's folder of plug-ins");
        return error_hint(error, "Give the name of a file in %s.", place.folder);
    }
    return true;
}

static bool read_counters(Arena *arena, const char *text, Plugin *plugin, Error *error) {
    NameList names = {0};
    TRY(parse_names_text(arena, text, &names, error));
    TRY(names.count <= PLUGIN_MOST_COUNTERS ||
        error_set(error, ERROR_SQL, "there may be at most %d", PLUGIN_MOST_COUNTERS));
    for (size_t i = 0; i < names.count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            TRY(strcmp(names.items[earlier].text, names.items[i].text) != 0 ||
                error_set(error, ERROR_SQL, "\"%s\" is there twice", names.items[i].text));
        }
        ARENA_PUSH(arena, &plugin->counter_names, names.items[i].text);
    }
    return true;
}

static bool check_parameter(const ParameterList *parameters, size_t index, WeirKind kind,
                            Error *error) {
    const Parameter *parameter = &parameters->items[index];
    for (size_t earlier = 0; earlier < index; earlier++) {
        TRY(strcasecmp(parameters->items[earlier].name, parameter->name) != 0 ||
            error_set(error, ERROR_SQL, "\"%s\" is there twice", parameter->name));
    }
    if (kind != WEIR_OPERATOR) {
        return parameter->kind == PARAMETER_VALUE ||
               error_set(error, ERROR_SQL, "only an operator takes a TABLE or a DESCRIPTOR");
    }
    return (strcasecmp(parameter->name, ON_TIME_PARAMETER) != 0 &&
            strcasecmp(parameter->name, UID_PARAMETER) != 0) ||
           error_set(error, ERROR_SQL, "every operator has \"%s\" already", parameter->name);
}

static bool read_parameters(Arena *arena, const char *text, UserFunction *function, Error *error) {
    const WeirKind kind = function->plugin.function->kind;
    const ParameterList *parameters = &function->parameters;
    TRY(parse_parameters_text(arena, text, &function->parameters, error));
    size_t table_count = 0;
    for (size_t i = 0; i < parameters->count; i++) {
        TRY(check_parameter(parameters, i, kind, error));
        table_count += parameters->items[i].kind == PARAMETER_TABLE;
    }
    TRY(kind != WEIR_OPERATOR || table_count == 1 ||
        error_set(error, ERROR_SQL, "an operator takes one TABLE"));
    return kind != WEIR_AGGREGATE || parameters->count > 0 ||
           error_set(error, ERROR_SQL, "an aggregate function needs at least one");
}

static bool takes_any(const ParameterList *parameters) {
    bool has_any = false;
    for (size_t i = 0; i < parameters->count; i++) {
        has_any |= parameters->items[i].type == NULL;
    }
    return has_any;
}

const Type *plugin_result_type(Arena *arena, const Type *type) {
    Type *copy = arena_copy(arena, type, sizeof(*type));
    Field *fields = ARENA_ARRAY(arena, Field, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = (Field){type->fields[i].name, plugin_result_type(arena, type->fields[i].type)};
    }
    copy->not_null = false;
    copy->fields = fields;
    return copy;
}

static bool read_returns(Arena *arena, const char *text, UserFunction *function, Error *error) {
    const WeirKind kind = function->plugin.function->kind;
    const Type *type = NULL;
    TRY(kind == WEIR_TABLE || kind == WEIR_OPERATOR ? parse_columns_text(arena, text, &type, error)
                                                    : parse_type_text(arena, text, &type, error));
    function->returns = type == NULL ? NULL : plugin_result_type(arena, type);
    return type != NULL || takes_any(&function->parameters) ||
           error_set(error, ERROR_SQL, "ANY needs a parameter that is ANY");
}

static bool blame(const Plugin *plugin, const char *member, const char *text, Error *error) {
    return error_context(error, "%s in %s has .%s = \"%.*s\"", plugin->name, plugin->path, member,
                         SLICE_SHOWN(slice_of(text)));
}

static bool read_declaration(Arena *arena, UserFunction *function, Error *error) {
    Plugin *plugin = &function->plugin;
    TRY(plugin_check(plugin, error));
    const char *returns = plugin->function->returns;
    const char *parameters =
        plugin->function->parameters == NULL ? "" : plugin->function->parameters;
    const char *counters = plugin->function->counters == NULL ? "" : plugin->function->counters;
    TRY(read_parameters(arena, parameters, function, error) ||
        blame(plugin, "parameters", parameters, error));
    TRY(read_returns(arena, returns, function, error) || blame(plugin, "returns", returns, error));
    return read_counters(arena, counters, plugin, error) ||
           blame(plugin, "counters", counters, error);
}

static bool load(Arena *arena, const Statement *statement, PluginPlace place,
                 UserFunction *function, Error *error) {
    const FunctionSource *source = &statement->function;
    *function = (UserFunction){statement->name, {arena_upper_case(arena, statement->name.text)}};
    void *library = NULL;
    TRY((find_path(arena, source->path, place, &function->plugin.path, error) &&
         plugin_open_library(&function->plugin, &library, error)) ||
        locate(error, source->path_position));
    return (plugin_find_function(&function->plugin, library, source->symbol, error) &&
            read_declaration(arena, function, error)) ||
           locate(error, source->symbol_position);
}

bool user_functions_apply(Arena *arena, UserFunctions *functions, const Statement *statement,
                          PluginPlace libraries, Error *error) {
    const Name name = statement->name;
    const size_t place = place_of(functions, name.text);
    const bool exists = place < functions->count;
    if (exists == (statement->kind == STATEMENT_CREATE)) {
        if (statement->is_conditional) {
            return true;
        }
        return exists ? error_at(error, name.position,
                                 "the function \"%s\" is already declared, on line %u", name.text,
                                 functions->items[place]->name.position.line)
                      : error_at(error, name.position, "the script declares no function \"%s\"",
                                 name.text);
    }
    if (exists) {
        LIST_REMOVE(functions, place);
    }
    if (statement->kind != STATEMENT_DROP) {
        UserFunction *function = ARENA_NEW(arena, UserFunction, 1);
        TRY(load(arena, statement, libraries, function, error));
        ARENA_PUSH(arena, functions, function);
    }
    return true;
}

JobFunctions *job_functions_new(Arena *arena, const UserFunctions *declared) {
    return arena_copy(arena, &(JobFunctions){declared}, sizeof(JobFunctions));
}

const PluginInstance *job_functions_use(Arena *arena, JobFunctions *functions,
                                        const UserFunction *function, const Settings *settings) {
    for (size_t i = 0; i < functions->used.count; i++) {
        const PluginInstance *used = (const PluginInstance *)functions->used.items[i];
        if (used->plugin == &function->plugin) {
            return used;
        }
    }
    const char **names = ARENA_ARRAY(arena, const char *, function->parameters.count);
    for (size_t i = 0; i < function->parameters.count; i++) {
        names[i] = function->parameters.items[i].name;
    }
    PluginInstance *instance = plugin_instance_new(arena, &function->plugin, names, settings);
    ARENA_PUSH(arena, &functions->used, &instance->extension);
    return instance;
}
