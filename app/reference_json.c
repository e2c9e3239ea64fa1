#include "app/reference_json.h"

#include "connectors/registry.h"
#include "operators/aggregate/function.h"
#include "operators/expr/function.h"
#include "sql/catalog/connection.h"

#include <ctype.h>

static json_t *choices_of(const Option *option) {
    json_t *choices = json_array();
    for (size_t i = 0; option->type == OPTION_CHOICE && option->choices[i] != NULL; i++) {
        json_array_append_new(choices, json_string(option->choices[i]));
    }
    for (size_t i = 0; option->type == OPTION_FORMAT && registry_formats[i] != NULL; i++) {
        json_array_append_new(choices, json_string(registry_formats[i]->name));
    }
    if (option->type == OPTION_BOOLEAN) {
        json_array_append_new(choices, json_string("true"));
        json_array_append_new(choices, json_string("false"));
    }
    return choices;
}

/* Returns `names`. */
static json_t *add_options(json_t *names, const char *prefix, const Option *options) {
    for (const Option *option = options; option->name != NULL; option++) {
        if (option->type != OPTION_IGNORED) {
            json_array_append_new(names,
                                  json_pack("{ss+ ss* so}", "name", prefix, option->name, "help",
                                            option->help, "choices", choices_of(option)));
        }
    }
    return names;
}

static void add_function(json_t *functions, const char *name, const char *syntax,
                         const char *help) {
    /* The others are operators, or have no name of their own. */
    if (syntax != NULL && isupper((unsigned char)name[0]) && strchr(name, ' ') == NULL) {
        json_array_append_new(functions,
                              json_pack("{ss ss++}", "name", name, "help", syntax, ": ", help));
    }
}

static json_t *functions_json(void) {
    json_t *functions = json_array();
    for (const FunctionFamily *family = function_families; family->title != NULL; family++) {
        for (const ScalarFunction *known = family->functions; known->name != NULL; known++) {
            add_function(functions, known->name, known->syntax, known->help);
        }
    }
    for (const AggregateFunction *const *known = aggregate_functions; *known != NULL; known++) {
        add_function(functions, (*known)->name, (*known)->signature, (*known)->help);
    }
    return functions;
}

json_t *reference_json(Arena *arena) {
    json_t *connectors = json_array();
    for (const Connector *const *known = registry_connectors; *known != NULL; known++) {
        json_t *options =
            add_options(add_options(json_array(), "", (*known)->options), "", watermark_options);
        json_array_append_new(connectors, json_pack("{ss ss so}", "name", (*known)->name, "help",
                                                    (*known)->help, "options", options));
    }
    json_t *formats = json_array();
    for (const Format *const *known = registry_formats; *known != NULL; known++) {
        json_t *options = add_options(json_array(), arena_printf(arena, "%s.", (*known)->name),
                                      (*known)->options);
        json_array_append_new(formats, json_pack("{ss ss so}", "name", (*known)->name, "help",
                                                 (*known)->help, "options", options));
    }
    return json_pack("{so so so so}", "functions", functions_json(), "settings",
                     add_options(json_array(), "", settings_options), "connectors", connectors,
                     "formats", formats);
}
