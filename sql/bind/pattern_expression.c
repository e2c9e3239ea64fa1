#include "sql/bind/pattern_expression.h"

#include "runtime/types/number_text.h"
#include "sql/bind/aggregate_call.h"
#include "sql/bind/expression.h"
#include "sql/bind/plugin_call.h"

/* FIRST, LAST, PREV or an aggregate, whose arguments are being rewritten. */
typedef struct Enclosing {
    const Ast *call;
    bool is_aggregate;
    bool has_variable;
    RowChoice choice;
} Enclosing;

static bool rewrite(PatternScope *scope, Enclosing *enclosing, const Ast *ast, const Ast **result);

size_t pattern_store(const PatternScope *scope, const Expr *expr) {
    for (size_t i = 0; i < scope->stored->exprs.count; i++) {
        if (expr_equal(scope->stored->exprs.items[i], expr)) {
            return i;
        }
    }
    Buffer name = {0};
    expr_format(expr, scope->source->scope.row, &name);
    return projection_add(scope->planner, scope->stored, identity_finish(scope->planner, &name),
                          expr);
}

size_t pattern_find_variable(const PatternSpec *spec, const char *name) {
    for (size_t i = 0; i < spec->variable_count; i++) {
        if (strcmp(spec->variables[i].name, name) == 0) {
            return i;
        }
    }
    return PATTERN_WHOLE;
}

bool pattern_resolve_variable(const Planner *planner, const PatternSpec *spec, Name name,
                              size_t *variable) {
    *variable = pattern_find_variable(spec, name.text);
    return *variable != PATTERN_WHOLE ||
           error_at(planner->error, name.position, "unknown pattern variable \"%s\"", name.text);
}

static const Ast *name_ast(const PatternScope *scope, const char *name, SqlPosition position) {
    Ast *ast = ARENA_NEW(scope->planner->arena, Ast, 1);
    *ast = (Ast){.kind = AST_NAME, .position = position, .height = 1};
    ARENA_PUSH(scope->planner->arena, &ast->path, (Name){name, position});
    return ast;
}

static bool values_equal(const PatternValue *a, const PatternValue *b) {
    TRY(a->kind == b->kind && a->column == b->column && a->choice.variable == b->choice.variable &&
        a->choice.counts_from_first == b->choice.counts_from_first &&
        a->choice.offset == b->choice.offset && a->choice.steps_back == b->choice.steps_back &&
        a->call.function == b->call.function && a->call.arg_count == b->call.arg_count);
    for (size_t i = 0; i < a->call.arg_count; i++) {
        TRY(expr_equal(a->args[i], b->args[i]));
    }
    return true;
}

static const Ast *value_ast(PatternScope *scope, const PatternValue *value, SqlPosition position) {
    Arena *arena = scope->planner->arena;
    const size_t first = scope->columns.count - scope->values->count;
    size_t index = 0;
    while (index < scope->values->count && !values_equal(&scope->values->items[index], value)) {
        index++;
    }
    if (index == scope->values->count) {
        ARENA_PUSH(arena, scope->values, *value);
        ARENA_PUSH(arena, &scope->columns,
                   (Field){arena_printf(arena, "$%zu", index), value->type});
    }
    return name_ast(scope, scope->columns.items[first + index].name, position);
}

static bool choose_row(const PatternScope *scope, Enclosing *enclosing, size_t variable,
                       RowChoice *choice) {
    if (enclosing == NULL) {
        *choice = (RowChoice){.variable = variable};
        return true;
    }
    if (enclosing->has_variable && enclosing->choice.variable != variable) {
        error_at(scope->planner->error, enclosing->call->position,
                 "the columns in %s must all be of one pattern variable", enclosing->call->name);
        return error_hint(scope->planner->error, "Call it once for each variable.");
    }
    enclosing->has_variable = true;
    enclosing->choice.variable = variable;
    *choice = enclosing->choice;
    return true;
}

static bool rewrite_name(PatternScope *scope, Enclosing *enclosing, const Ast *ast,
                         const Ast **result) {
    NameList path = ast->path;
    const size_t variable =
        path.count > 1 ? pattern_find_variable(scope->spec, path.items[0].text) : PATTERN_WHOLE;
    if (variable != PATTERN_WHOLE) {
        path = (NameList){path.items + 1, path.count - 1};
    }
    const Expr *column = NULL;
    PatternValue value = {.kind = PATTERN_CELL};
    TRY(scope_resolve(scope->planner, &scope->source->scope, &path, &column) &&
        choose_row(scope, enclosing, variable, &value.choice));
    value.column = pattern_store(scope, column);
    value.type = type_with_not_null(scope->planner->arena, column->type, false);
    *result = enclosing != NULL && enclosing->is_aggregate
                  ? name_ast(scope, scope->stored->fields.items[value.column].name, ast->position)
                  : value_ast(scope, &value, ast->position);
    return true;
}

static bool refuse_nesting(const PatternScope *scope, const Enclosing *enclosing, const Ast *call) {
    return error_at(scope->planner->error, call->position, "%s cannot stand inside %s", call->name,
                    enclosing->call->name);
}

static bool read_offset(const PatternScope *scope, const Ast *call, uint32_t *offset) {
    Error *error = scope->planner->error;
    if (call->args.count < 1 || call->args.count > 2 || call->is_distinct || call->filter != NULL) {
        return error_at(error, call->position, "%s takes a value, and optionally an offset",
                        call->name);
    }
    int64_t number = ast_is_call(call, "PREV");
    const Ast *written = call->args.count == 2 ? call->args.items[1] : NULL;
    if (written != NULL && (written->kind != AST_NUMBER || !integer_parse(written->text, &number) ||
                            number < 0 || number > INT32_MAX)) {
        return error_at(error, written->position,
                        "the offset of %s must be a whole number that is not negative", call->name);
    }
    *offset = (uint32_t)number;
    return true;
}

/* Flink reads PREV(A.x, n) as LAST(A.x, n) in the condition of another variable than A. */
static bool is_previous_of_other(const PatternScope *scope, const Ast *call) {
    const Ast *operand = call->args.items[0];
    TRY(!scope->is_measure && operand->kind == AST_NAME && operand->path.count > 1);
    const size_t variable = pattern_find_variable(scope->spec, operand->path.items[0].text);
    return variable != PATTERN_WHOLE && &scope->spec->variables[variable].values != scope->values;
}

static bool rewrite_navigation(PatternScope *scope, const Enclosing *outer, const Ast *call,
                               const Ast **result) {
    const bool is_previous = ast_is_call(call, "PREV");
    if (outer != NULL && (is_previous || !ast_is_call(outer->call, "PREV"))) {
        return refuse_nesting(scope, outer, call);
    }
    uint32_t offset = 0;
    TRY(read_offset(scope, call, &offset));
    Enclosing inner = {.call = call, .choice.counts_from_first = ast_is_call(call, "FIRST")};
    if (is_previous && !is_previous_of_other(scope, call)) {
        inner.choice.steps_back = offset;
    } else {
        inner.choice.offset = offset;
        inner.choice.steps_back = outer == NULL ? 0 : outer->choice.steps_back;
    }
    return rewrite(scope, &inner, call->args.items[0], result);
}

static bool rewrite_args(PatternScope *scope, Enclosing *enclosing, const Ast *ast,
                         const Ast **result) {
    Arena *arena = scope->planner->arena;
    Ast *copy = arena_copy(arena, ast, sizeof(*ast));
    copy->args = (AstList){0};
    for (size_t i = 0; i < ast->args.count; i++) {
        const Ast *arg = NULL;
        TRY(rewrite(scope, enclosing, ast->args.items[i], &arg));
        ARENA_PUSH(arena, &copy->args, arg);
    }
    *result = copy;
    return true;
}

static bool rewrite_aggregate(PatternScope *scope, const Ast *call, const Ast **result) {
    const Planner *planner = scope->planner;
    if (call->is_distinct || call->filter != NULL) {
        error_at(planner->error, call->position, "%s is not supported in MATCH_RECOGNIZE",
                 call->is_distinct ? "DISTINCT" : "FILTER");
        return error_hint(planner->error, call->is_distinct
                                              ? "Aggregate all the variable's rows."
                                              : "Put the condition in a CASE, as the argument.");
    }
    if (call->order.count > 0) {
        error_at(planner->error, call->position,
                 "ORDER BY in an aggregate is not supported in MATCH_RECOGNIZE");
        return error_hint(planner->error, "Leave it out: the rows are in the pattern's order.");
    }
    Enclosing inner = {.call = call, .is_aggregate = true, .choice.variable = PATTERN_WHOLE};
    const Ast *rewritten = NULL;
    TRY(rewrite_args(scope, &inner, call, &rewritten));
    const Scope rows = scope_of(planner, projection_row(planner, scope->stored), NULL,
                                "the arguments of another aggregate");
    GroupingCall bound = {0};
    TRY(bind_aggregate_call(planner, &rows, rewritten, &bound));
    /* A variable may have no row, and then only a count has a value. */
    if (!ast_is_call(call, "COUNT")) {
        bound.call.type = type_with_not_null(planner->arena, bound.call.type, false);
    }
    /* Leaving out NULLs takes a filter, which is evaluated as one more argument. */
    bound.call.filter = bound.filter == NULL ? AGGREGATE_NO_FILTER : bound.args.count;
    if (bound.filter != NULL) {
        ARENA_PUSH(planner->arena, &bound.args, bound.filter);
    }
    bound.call.arg_count = bound.args.count;
    const PatternValue value = {.kind = PATTERN_AGGREGATE,
                                .type = bound.call.type,
                                .choice = inner.choice,
                                .call = bound.call,
                                .call_name = bound.name,
                                .args = bound.args.items};
    *result = value_ast(scope, &value, call->position);
    return true;
}

static bool rewrite_classifier(PatternScope *scope, Enclosing *enclosing, const Ast *call,
                               const Ast **result) {
    TRY(call->args.count == 0 ||
        error_at(scope->planner->error, call->position, "CLASSIFIER takes no argument"));
    TRY(enclosing == NULL || !enclosing->is_aggregate || refuse_nesting(scope, enclosing, call));
    PatternValue value = {.kind = PATTERN_CLASSIFIER, .type = &type_string};
    TRY(choose_row(scope, enclosing, PATTERN_WHOLE, &value.choice));
    *result = value_ast(scope, &value, call->position);
    return true;
}

static bool names_order_time(PatternScope *scope, const Ast *ast, bool *does) {
    const Expr *column = NULL;
    TRY(bind_expression(scope->planner, &scope->source->scope, ast, &column));
    *does = expr_equal(column, scope->stored->exprs.items[scope->spec->order.time_column]);
    return true;
}

static bool rewrite_rowtime(PatternScope *scope, const Ast *call, const Ast **result) {
    Error *error = scope->planner->error;
    if (!scope->is_measure || scope->spec->order.is_processing_time) {
        return error_at(error, call->position,
                        "MATCH_ROWTIME belongs in the MEASURES of a pattern over event time");
    }
    bool is_right = call->args.count == 0;
    TRY(call->args.count != 1 || names_order_time(scope, call->args.items[0], &is_right));
    *result =
        name_ast(scope, scope->columns.items[scope->spec->order.key_count].name, call->position);
    return is_right || error_at(error, call->position,
                                "MATCH_ROWTIME takes the time column of ORDER BY, or nothing");
}

static bool rewrite_call(PatternScope *scope, Enclosing *enclosing, const Ast *call,
                         const Ast **result) {
    if (ast_is_call(call, "FIRST") || ast_is_call(call, "LAST") || ast_is_call(call, "PREV")) {
        return rewrite_navigation(scope, enclosing, call, result);
    }
    if (ast_is_call(call, "NEXT") || ast_is_call(call, "MATCH_NUMBER") ||
        ast_is_call(call, "CURRENT_WATERMARK") || call->over != NULL) {
        error_at(scope->planner->error, call->position, "%s is not supported in MATCH_RECOGNIZE",
                 call->over != NULL ? "OVER" : call->name);
        return error_hint(scope->planner->error,
                          "Give the row a variable of its own, or compute this in another query.");
    }
    if (ast_is_call(call, "CLASSIFIER")) {
        return rewrite_classifier(scope, enclosing, call, result);
    }
    if (ast_is_call(call, "MATCH_PROCTIME")) {
        Ast *clock = arena_copy(scope->planner->arena, call, sizeof(*call));
        clock->name = "PROCTIME";
        *result = clock;
        return true;
    }
    const bool is_aggregate = aggregate_function_find(call->name) != NULL ||
                              plugin_is_kind(scope->planner, call->name, WEIR_AGGREGATE);
    if (!is_aggregate && !ast_is_call(call, "MATCH_ROWTIME")) {
        return rewrite_args(scope, enclosing, call, result);
    }
    TRY(enclosing == NULL || refuse_nesting(scope, enclosing, call));
    return (is_aggregate ? rewrite_aggregate : rewrite_rowtime)(scope, call, result);
}

/* COUNT(A.*) */
static bool rewrite_star(PatternScope *scope, Enclosing *enclosing, const Ast *star,
                         const Ast **result) {
    *result = star;
    return enclosing == NULL || star->path.count == 0 ||
           pattern_resolve_variable(scope->planner, scope->spec, star->path.items[0],
                                    &enclosing->choice.variable);
}

static bool rewrite(PatternScope *scope, Enclosing *enclosing, const Ast *ast, const Ast **result) {
    switch (ast->kind) {
    case AST_NAME:
        return rewrite_name(scope, enclosing, ast, result);
    case AST_STAR:
        return rewrite_star(scope, enclosing, ast, result);
    case AST_CALL:
        return rewrite_call(scope, enclosing, ast, result);
    default:
        return rewrite_args(scope, enclosing, ast, result);
    }
}

bool bind_pattern_expression(PatternScope *scope, const Ast *ast, const Expr **expr) {
    const Planner *planner = scope->planner;
    TRY(rewrite(scope, NULL, ast, &ast));
    const Type *row = type_row(planner->arena, scope->columns.items, scope->columns.count);
    const Scope values = scope_of(planner, row, NULL, "MEASURES");
    return scope->is_measure ? bind_expression(planner, &values, ast, expr)
                             : bind_condition(planner, &values, "DEFINE", ast, expr);
}
