/* From a join's condition to its keys, and from its inputs to what its operator stores. */
#include "operators/expr/calc.h"
#include "sql/logical/calc.h"
#include "sql/logical/join.h"
#include "sql/logical/rewrite.h"

/* A comparison has cast its operands to one layout, which for these still leaves two forms. */
static bool have_same_encoding(const Type *a, const Type *b) {
    TRY(type_layout(a) == type_layout(b) && a->field_count == b->field_count);
    for (size_t i = 0; i < a->field_count; i++) {
        TRY(have_same_encoding(a->fields[i].type, b->fields[i].type));
    }
    return a->scale == b->scale;
}

static bool is_null_test_of(const Expr *test, const Expr *value) {
    return expr_is_call(test, "IS NULL") && expr_equal(test->args[0], value);
}

/* The equality in `a = b OR (a IS NULL AND b IS NULL)`, or NULL. */
static const Expr *spelt_out_equality(const Expr *conjunct) {
    for (size_t i = 0; expr_is_call(conjunct, "OR") && conjunct->arg_count == 2 && i < 2; i++) {
        const Expr *equality = conjunct->args[i];
        const Expr *tests = conjunct->args[1 - i];
        if (!expr_is_call(equality, "=") || !expr_is_call(tests, "AND") || tests->arg_count != 2) {
            continue;
        }
        for (size_t first = 0; first < 2; first++) {
            if (is_null_test_of(tests->args[first], equality->args[0]) &&
                is_null_test_of(tests->args[1 - first], equality->args[1])) {
                return equality;
            }
        }
    }
    return NULL;
}

static bool is_value_of(const JoinDetails *details, Side side, const Expr *expr) {
    return join_reads_only(details, side, expr) && reads_columns(expr, 0, SIZE_MAX);
}

static bool match_key(const JoinDetails *details, const Expr *conjunct, JoinKey *key) {
    const bool is_plain = expr_is_call(conjunct, "=");
    const Expr *equality = is_plain || expr_is_call(conjunct, "IS NOT DISTINCT FROM")
                               ? conjunct
                               : spelt_out_equality(conjunct);
    TRY(equality != NULL && expr_is_deterministic(equality));
    const size_t left = is_value_of(details, SIDE_LEFT, equality->args[0]) ? 0 : 1;
    *key = (JoinKey){{equality->args[left], equality->args[1 - left]}, .matches_null = !is_plain};
    return is_value_of(details, SIDE_LEFT, key->sides[SIDE_LEFT]) &&
           is_value_of(details, SIDE_RIGHT, key->sides[SIDE_RIGHT]) &&
           have_same_encoding(key->sides[SIDE_LEFT]->type, key->sides[SIDE_RIGHT]->type);
}

static bool implies(const Expr *condition, const Expr *conjunct) {
    for (size_t i = 0; expr_is_call(condition, "AND") && i < condition->arg_count; i++) {
        if (implies(condition->args[i], conjunct)) {
            return true;
        }
    }
    return expr_equal(condition, conjunct);
}

/* An equality that every operand of an OR asks for is a key too. */
static void add_shared_keys(const Planner *planner, const JoinDetails *details, const Expr *choice,
                            SplitCondition *split) {
    ExprList candidates = {0};
    split_conjuncts(planner, choice->args[0], &candidates);
    for (size_t i = 0; i < candidates.count; i++) {
        JoinKey key = {0};
        bool is_shared = match_key(details, candidates.items[i], &key);
        for (size_t operand = 1; is_shared && operand < choice->arg_count; operand++) {
            is_shared = implies(choice->args[operand], candidates.items[i]);
        }
        if (is_shared) {
            ARENA_PUSH(planner->arena, &split->keys, key);
        }
    }
}

SplitCondition join_split_condition(const Planner *planner, const JoinDetails *details) {
    SplitCondition split = {0};
    ExprList conjuncts = {0};
    split_conjuncts(planner, details->condition, &conjuncts);
    for (size_t i = 0; i < conjuncts.count; i++) {
        JoinKey key = {0};
        if (match_key(details, conjuncts.items[i], &key)) {
            ARENA_PUSH(planner->arena, &split.keys, key);
            continue;
        }
        ARENA_PUSH(planner->arena, &split.rest, conjuncts.items[i]);
        if (expr_is_call(conjuncts.items[i], "OR")) {
            add_shared_keys(planner, details, conjuncts.items[i], &split);
        }
    }
    return split;
}

/* The two zeroes are equal, and adding zero gives them the same bytes. */
bool join_normalize_key(const Planner *planner, const Expr **key) {
    if (!type_is_floating((*key)->type)) {
        return true;
    }
    const ExprBuilder builder = planner_at(planner, (*key)->position);
    const Expr *args[] = {*key, expr_integer(&builder, &type_int, 0)};
    return expr_call(&builder, "+", args, COUNT_OF(args), key, planner->error);
}

static const char *stored_name(const Planner *planner, const Type *joined, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN) {
        return joined->fields[expr->index].name;
    }
    Buffer text = {0};
    expr_format(expr, joined, &text);
    return identity_finish(planner, &text);
}

/* What a side stores, over the joined row: its keys, and the other columns that are read. */
static bool choose_stored(const Planner *planner, const JoinDetails *details,
                          const SplitCondition *split, const size_t *reads, Side side,
                          Projection *stored) {
    const ExprList columns = row_columns(planner, details->joined);
    bool *is_key = ARENA_NEW(planner->arena, bool, columns.count);
    for (size_t i = 0; i < split->keys.count; i++) {
        const Expr *key = split->keys.items[i].sides[side];
        const char *name = stored_name(planner, details->joined, key);
        TRY(join_normalize_key(planner, &key));
        projection_add(planner, stored, name, key);
        if (key->kind == EXPR_COLUMN) {
            is_key[key->index] = true;
        }
    }
    for (size_t i = 0; i < columns.count; i++) {
        if (reads[i] > 0 && !is_key[i] && join_reads_only(details, side, columns.items[i])) {
            projection_add(planner, stored, details->joined->fields[i].name, columns.items[i]);
        }
    }
    return true;
}

static Node *add_input(const Planner *planner, Graph *graph, const Rel *rel, Side side,
                       const Projection *stored) {
    const Rel *input = rel->inputs.items[side];
    const Expr **exprs = ARENA_ARRAY(planner->arena, const Expr *, stored->exprs.count);
    bool is_unchanged = stored->exprs.count == rel_width(input);
    for (size_t i = 0; i < stored->exprs.count; i++) {
        exprs[i] = join_rewrite_for_side(planner, rel->details, side, stored->exprs.items[i]);
        is_unchanged &= exprs[i]->kind == EXPR_COLUMN && exprs[i]->index == i;
    }
    return is_unchanged
               ? input->notes.node
               : calc_add(graph, input->notes.node, NULL, exprs, projection_row(planner, stored));
}

/* A stored row means the same only with the same columns and keys, and behind the same filters. */
static const char *state_name(const Planner *planner, const Rel *rel, const ExprList *stored,
                              size_t key_count) {
    const JoinDetails *details = rel->details;
    const Identity joined = join_name_columns(planner, details, details->column_identities);
    Buffer text = {0};
    buffer_printf(&text, "%s%s KEEPING (", rel->notes.identity.rows,
                  details->taken_filters == NULL ? "" : details->taken_filters);
    for (size_t i = 0; i < stored->count; i++) {
        buffer_append_text(&text, i == 0 ? "" : ", ");
        identity_write_expr(planner, &joined, stored->items[i], &text);
        buffer_append_char(&text, ' ');
        type_format(stored->items[i]->type, &text);
    }
    buffer_printf(&text, ") BY %zu", key_count);
    return identity_finish(planner, &text);
}

/* For each column of the node's joined row, where it is among `stored`, which the mark follows. */
static const Expr **locate_columns(const Planner *planner, const Type *joined,
                                   const ExprList *stored) {
    const Expr **columns = ARENA_NEW(planner->arena, const Expr *, joined->field_count);
    for (size_t i = 0; i < stored->count; i++) {
        const Expr *expr = stored->items[i];
        if (expr->kind == EXPR_COLUMN) {
            columns[expr->index] = expr_column(PLANNER_BUILDER(planner), i, expr->type);
        }
    }
    columns[joined->field_count - 1] =
        expr_column(PLANNER_BUILDER(planner), stored->count, &type_boolean);
    return columns;
}

static JoinSpec spec_of(const Planner *planner, const Rel *rel, const SplitCondition *split,
                        const Expr *const *columns) {
    const JoinDetails *details = rel->details;
    bool *matches_null = ARENA_ARRAY(planner->arena, bool, split->keys.count);
    for (size_t i = 0; i < split->keys.count; i++) {
        matches_null[i] = split->keys.items[i].matches_null;
    }
    size_t *outputs = ARENA_ARRAY(planner->arena, size_t, rel_width(rel));
    for (size_t i = 0; i < rel_width(rel); i++) {
        outputs[i] = columns[details->outputs[i]]->index;
    }
    return (JoinSpec){.type = details->type,
                      .key_count = split->keys.count,
                      .matches_null = matches_null,
                      .outputs = outputs,
                      .row = rel->row};
}

bool join_add_inputs(const Planner *planner, Graph *graph, const Rel *rel,
                     const SplitCondition *split, const ExprList *also_read, JoinInputs *inputs) {
    const JoinDetails *details = rel->details;
    const Expr *rest = NULL;
    TRY(join_conjuncts(planner, &split->rest, &rest));
    size_t *reads = ARENA_NEW(planner->arena, size_t, details->joined->field_count);
    count_column_reads(rest, reads);
    for (size_t i = 0; i < also_read->count; i++) {
        count_column_reads(also_read->items[i], reads);
    }
    for (size_t i = 0; i < rel_width(rel); i++) {
        reads[details->outputs[i]]++;
    }

    ExprList all_stored = {0};
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        Projection stored = {0};
        TRY(choose_stored(planner, details, split, reads, side, &stored));
        inputs->nodes[side] = add_input(planner, graph, rel, side, &stored);
        for (size_t i = 0; i < stored.exprs.count; i++) {
            ARENA_PUSH(planner->arena, &all_stored, stored.exprs.items[i]);
        }
    }
    inputs->columns = locate_columns(planner, details->joined, &all_stored);
    inputs->spec = spec_of(planner, rel, split, inputs->columns);
    inputs->spec.condition = rewrite_columns(planner, rest, inputs->columns);
    inputs->spec.state_name = state_name(planner, rel, &all_stored, split->keys.count);
    return true;
}
