/* The names of functions, apart from any call's arguments. */
#include "operators/aggregate/function.h"
#include "operators/expr/function.h"
#include "sql/bind/expression.h"
#include "sql/bind/grouping.h"
#include "sql/bind/over.h"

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
static bool belongs_to_a_clause(const Ast *call) {
    static const char *const in_patterns[] = {"FIRST",         "LAST",          "PREV",
                                              "NEXT",          "CLASSIFIER",    "MATCH_NUMBER",
                                              "MATCH_ROWTIME", "MATCH_PROCTIME"};
    for (size_t i = 0; i < COUNT_OF(in_patterns); i++) {
        if (ast_is_call(call, in_patterns[i])) {
            return true;
        }
    }
    return call->over != NULL || grouping_takes(call);
}

bool check_function_name(const Planner *planner, const Ast *call) {
    if (belongs_to_a_clause(call) || ast_is_call(call, CURRENT_DATABASE_NAME) ||
        is_scalar_function(call->name) || over_is_needed(planner, call)) {
        return true;
    }
    const ExprBuilder builder = planner_at(planner, call->position);
    const Expr *unknown = NULL;
    return expr_call(&builder, call->name, NULL, 0, &unknown, planner->error);
}
