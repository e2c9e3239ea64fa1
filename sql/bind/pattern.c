/* MATCH_RECOGNIZE. It becomes a calc of what the pattern reads, the pattern, and a calc of the
 * measures. */
#include "sql/logical/pattern.h"

#include "sql/bind/expression.h"
#include "sql/bind/pattern_expression.h"

static bool bind_stored_column(const PatternScope *scope, const char *clause, const Ast *ast,
                               size_t *column) {
    const Expr *expr = NULL;
    if (ast->kind != AST_NAME) {
        error_at(scope->planner->error, ast->position, "%s takes columns in MATCH_RECOGNIZE",
                 clause);
        return error_hint(scope->planner->error, "Compute the expression in a sub-query.");
    }
    TRY(bind_expression(scope->planner, &scope->source->scope, ast, &expr));
    *column = pattern_store(scope, expr);
    return true;
}

static bool check_time(const PatternScope *scope, const OrderItem *item, OrderedSpec *order) {
    Error *error = scope->planner->error;
    const Expr *time = NULL;
    TRY(bind_expression(scope->planner, &scope->source->scope, item->value, &time));
    const TimeRole role = time_attribute_of(scope->source->rel, time).role;
    order->is_processing_time = role == ROLE_PROCESSING_TIME;
    if (role != ROLE_EVENT_TIME && role != ROLE_PROCESSING_TIME &&
        !planner_is_batch_time(scope->planner, time->type)) {
        error_at(error, item->value->position,
                 "the ORDER BY of MATCH_RECOGNIZE must begin with a time attribute");
        return error_hint(
            error, "Use a column that has a WATERMARK, or one declared AS "
                   "PROCTIME(), and pass it on unchanged. In batch mode any TIMESTAMP(3) will do.");
    }
    return !item->is_descending || error_at(error, item->value->position,
                                            "MATCH_RECOGNIZE needs its time in ascending order");
}

static bool bind_order(const PatternScope *scope, const PatternClause *clause, OrderedSpec *order) {
    Arena *arena = scope->planner->arena;
    size_t *keys = ARENA_ARRAY(arena, size_t, clause->partition.count);
    for (size_t i = 0; i < clause->partition.count; i++) {
        TRY(bind_stored_column(scope, "PARTITION BY", clause->partition.items[i], &keys[i]));
    }
    SortKey *sorted = ARENA_NEW(arena, SortKey, clause->order.count);
    for (size_t i = 0; i < clause->order.count; i++) {
        const OrderItem *item = &clause->order.items[i];
        sorted[i] =
            (SortKey){.is_descending = item->is_descending, .nulls_first = item->nulls_first};
        TRY(bind_stored_column(scope, "ORDER BY", item->value, &sorted[i].column));
    }
    *order = (OrderedSpec){.keys = keys,
                           .key_count = clause->partition.count,
                           .time_column = sorted[0].column,
                           .ties = sorted + 1,
                           .tie_count = clause->order.count - 1};
    return check_time(scope, &clause->order.items[0], order);
}

static bool bind_variable(const Planner *planner, const PatternSpec *spec, const PatternItem *item,
                          PatternVariable *variable) {
    const Name name = item->variable;
    if (pattern_find_variable(spec, name.text) != PATTERN_WHOLE) {
        error_at(planner->error, name.position, "the pattern has the variable \"%s\" twice",
                 name.text);
        return error_hint(planner->error, "Give it another name, with the same condition.");
    }
    if (item->is_reluctant && item->fewest_rows == 0 && item->most_rows == 1) {
        error_at(planner->error, name.position, "the quantifier ?? is not supported");
        return error_hint(planner->error, "Use ? instead.");
    }
    const bool is_optional =
        item->fewest_rows == 0 && (item->most_rows == 1 || item->most_rows == NO_MOST_ROWS);
    if (is_optional && spec->variable_count > 0 && variable[-1].is_greedy) {
        error_at(planner->error, name.position, "* and ? cannot follow a greedy quantifier");
        return error_hint(planner->error, "Make the quantifier of %s reluctant with ?.",
                          variable[-1].name);
    }
    /* In Flink, ? is not greedy: both ways are tried, and the first to be complete wins. */
    *variable = (PatternVariable){
        .name = name.text,
        .fewest_rows = (uint32_t)item->fewest_rows,
        .most_rows =
            item->most_rows == NO_MOST_ROWS ? PATTERN_UNLIMITED : (uint32_t)item->most_rows,
        .is_greedy = !item->is_reluctant && item->most_rows > MAX(item->fewest_rows, 1)};
    return true;
}

static bool bind_variables(const Planner *planner, const PatternClause *clause, PatternSpec *spec,
                           PatternVariable *variables) {
    bool may_be_empty = true;
    for (size_t i = 0; i < clause->items.count; i++) {
        TRY(bind_variable(planner, spec, &clause->items.items[i], &variables[i]));
        spec->variable_count++;
        may_be_empty &= variables[i].fewest_rows == 0;
    }
    const Name last = clause->items.items[clause->items.count - 1].variable;
    if (may_be_empty) {
        error_at(planner->error, last.position, "this pattern could match with no row at all");
        return error_hint(planner->error, "At least one variable must not be optional.");
    }
    if (variables[spec->variable_count - 1].is_greedy) {
        error_at(planner->error, last.position, "a pattern cannot end in a greedy quantifier");
        return error_hint(planner->error,
                          "Add a variable for the first row that is not %s, or make the "
                          "quantifier reluctant with ?.",
                          last.text);
    }
    return true;
}

static bool bind_skip(const Planner *planner, const PatternClause *clause, PatternSpec *spec) {
    if (clause->skip_target.text == NULL) {
        spec->skip = clause->skips_past_last_row ? SKIP_PAST_LAST_ROW : SKIP_TO_NEXT_ROW;
        return true;
    }
    spec->skip = clause->skips_to_first ? SKIP_TO_FIRST : SKIP_TO_LAST;
    return pattern_resolve_variable(planner, spec, clause->skip_target, &spec->skip_variable);
}

static bool bind_within(const Planner *planner, const Ast *within, PatternSpec *spec) {
    if (within == NULL) {
        return true;
    }
    if (within->kind != AST_INTERVAL || within->type->kind != TYPE_INTERVAL_MILLIS ||
        within->number < 0) {
        error_at(planner->error, within->position,
                 "WITHIN takes an interval of days, hours, minutes or seconds");
        return error_hint(planner->error, "Write for example INTERVAL '10' MINUTE.");
    }
    spec->within_ms = within->number;
    return true;
}

static bool bind_definitions(const PatternScope *outer, const PatternClause *clause,
                             PatternVariable *variables) {
    for (size_t i = 0; i < clause->definitions.count; i++) {
        const NamedExpression *definition = &clause->definitions.items[i];
        const size_t index = pattern_find_variable(outer->spec, definition->name.text);
        if (index == PATTERN_WHOLE) {
            continue; /* Flink ignores it too. */
        }
        TRY(variables[index].condition == NULL ||
            error_at(outer->planner->error, definition->name.position,
                     "DEFINE has the variable \"%s\" twice", definition->name.text));
        PatternScope scope = *outer;
        scope.values = &variables[index].values;
        TRY(bind_pattern_expression(&scope, definition->value, &variables[index].condition));
    }
    return true;
}

static bool bind_measures(const PatternScope *outer, const PatternClause *clause, PatternSpec *spec,
                          Projection *result) {
    const Planner *planner = outer->planner;
    PatternScope scope = *outer;
    scope.is_measure = true;
    scope.values = &spec->measured;
    /* Without measures yet, the pattern has just the columns that come before theirs. */
    const Rel *head =
        rel_pattern(planner, rel_calc(planner, scope.source->rel, NULL, scope.stored), spec);
    for (size_t i = 0; i < rel_width(head); i++) {
        ARENA_PUSH(planner->arena, &scope.columns, head->row->fields[i]);
    }
    for (size_t i = 0; i < clause->partition.count; i++) {
        const NameList *path = &clause->partition.items[i]->path;
        projection_add(planner, result, path->items[path->count - 1].text,
                       rel_column(planner, head, i));
    }
    for (size_t i = 0; i < clause->measures.count; i++) {
        const Expr *measure = NULL;
        TRY(bind_pattern_expression(&scope, clause->measures.items[i].value, &measure));
        projection_add(planner, result, clause->measures.items[i].name.text, measure);
    }
    return result->exprs.count > 0 || error_at(planner->error, clause->position,
                                               "MATCH_RECOGNIZE needs MEASURES or PARTITION BY");
}

bool bind_pattern(const Planner *planner, const PatternClause *clause, Source *source) {
    if (source->rel->is_updating) {
        error_at(planner->error, clause->position,
                 "MATCH_RECOGNIZE needs an append-only input, and this one has updates");
        return error_hint(planner->error, "Match the rows before they are aggregated or joined, or "
                                          "aggregate them by window.");
    }
    PatternVariable *variables = ARENA_NEW(planner->arena, PatternVariable, clause->items.count);
    PatternSpec spec = {.variables = variables};
    Projection stored = {0};
    Projection result = {0};
    const PatternScope scope = {
        .planner = planner, .source = source, .spec = &spec, .stored = &stored};
    TRY(bind_order(&scope, clause, &spec.order) &&
        bind_variables(planner, clause, &spec, variables));
    TRY(bind_skip(planner, clause, &spec) && bind_within(planner, clause->within, &spec));
    TRY(bind_definitions(&scope, clause, variables) &&
        bind_measures(&scope, clause, &spec, &result));
    Rel *matches = rel_pattern(planner, rel_calc(planner, source->rel, NULL, &stored), &spec);
    source->rel = rel_calc(planner, matches, NULL, &result);
    return true;
}
