/* The names of functions, apart from any call's arguments. */
#include "operators/aggregate/function.h"
#include "operators/expr/function.h"
#include "sql/bind/expression.h"
#include "sql/bind/grouping.h"
#include "sql/bind/over.h"
#include "sql/bind/plugin_call.h"

#include <ctype.h>

NameList function_names(Arena *arena) {
    NameList names = {0};
    for (const FunctionFamily *family = function_families; family->title != NULL; family++) {
        for (const ScalarFunction *row = family->functions; row->name != NULL; row++) {
            if (isalpha((unsigned char)row->name[0]) && strchr(row->name, ' ') == NULL) {
                ARENA_PUSH(arena, &names, (Name){row->name});
            }
        }
    }
    for (const AggregateFunction *const *row = aggregate_functions; *row != NULL; row++) {
        ARENA_PUSH(arena, &names, (Name){(*row)->name});
    }
    return names;
}

static bool is_scalar_function(const char *name) {
    for (const FunctionFamily *family = function_families; family->title != NULL; family++) {
        for (const ScalarFunction *row = family->functions; row->name != NULL; row++) {
            if (strcasecmp(row->name, name) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* These are no functions of their own, but parts of a clause, which checks them. */
static bool belongs_to_a_clause(const Planner *planner, const Ast *call) {
    static const char *const in_patterns[] = {"FIRST",         "LAST",          "PREV",
                                              "NEXT",          "CLASSIFIER",    "MATCH_NUMBER",
                                              "MATCH_ROWTIME", "MATCH_PROCTIME"};
    for (size_t i = 0; i < COUNT_OF(in_patterns); i++) {
        if (ast_is_call(call, in_patterns[i])) {
            return true;
        }
    }
    return call->over != NULL || grouping_takes(planner, call);
}

static bool is_known(const Planner *planner, const Ast *call) {
    return belongs_to_a_clause(planner, call) || ast_is_call(call, CURRENT_DATABASE_NAME) ||
           is_scalar_function(call->name) || over_is_needed(planner, call);
}

bool is_built_in_name(const Planner *planner, const char *name) {
    return plugin_find(planner, name) == NULL &&
           (is_known(planner, &(Ast){.kind = AST_CALL, .name = name}) || has_special_syntax(name) ||
            is_window_function_name(name));
}

bool check_function_name(const Planner *planner, const Ast *call) {
    if (is_known(planner, call) || plugin_find(planner, call->name) != NULL) {
        return true;
    }
    const ExprBuilder builder = planner_at(planner, call->position);
    const Expr *unknown = NULL;
    return expr_call(&builder, call->name, NULL, 0, &unknown, planner->error);
}
