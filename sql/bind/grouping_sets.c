#include "sql/bind/grouping_sets.h"

#include "sql/bind/expression.h"
#include "sql/logical/kinds.h"

#include <assert.h>

#define MOST_SETS 4096
#define MOST_GROUPING_ARGUMENTS 63

typedef struct SetBinder {
    const Planner *planner;
    const Scope *scope;
    Grouping *grouping;
} SetBinder;

static bool set_has(const KeySet *set, size_t key) {
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i] == key) {
            return true;
        }
    }
    return false;
}

static bool set_contains(const KeySet *set, const KeySet *part) {
    for (size_t i = 0; i < part->count; i++) {
        TRY(set_has(set, part->items[i]));
    }
    return true;
}

static bool set_equal(const KeySet *a, const KeySet *b) {
    return set_contains(a, b) && set_contains(b, a);
}

static KeySet set_union(Arena *arena, const KeySet *a, const KeySet *b) {
    KeySet both = {0};
    for (size_t i = 0; i < a->count + b->count; i++) {
        ARENA_PUSH(arena, &both, i < a->count ? a->items[i] : b->items[i - a->count]);
    }
    return both;
}

static KeySets only_empty_set(Arena *arena) {
    KeySets sets = {0};
    ARENA_PUSH(arena, &sets, (KeySet){0});
    return sets;
}

static bool add_set(const SetBinder *binder, const Ast *ast, KeySet set, KeySets *sets) {
    ARENA_PUSH(binder->planner->arena, sets, set);
    if (sets->count > MOST_SETS) {
        error_at(binder->planner->error, ast->position, "GROUP BY has more than %d grouping sets",
                 MOST_SETS);
        return error_hint(binder->planner->error, "List those that you need in GROUPING SETS.");
    }
    return true;
}

static bool add_sets(const SetBinder *binder, const Ast *ast, const KeySets *more, KeySets *sets) {
    for (size_t i = 0; i < more->count; i++) {
        TRY(add_set(binder, ast, more->items[i], sets));
    }
    return true;
}

/* Makes *sets the union of each of them with each of `factor`. */
static bool multiply(const SetBinder *binder, const Ast *ast, const KeySets *factor,
                     KeySets *sets) {
    const KeySets before = *sets;
    *sets = (KeySets){0};
    for (size_t i = 0; i < before.count; i++) {
        for (size_t j = 0; j < factor->count; j++) {
            const KeySet both =
                set_union(binder->planner->arena, &before.items[i], &factor->items[j]);
            TRY(add_set(binder, ast, both, sets));
        }
    }
    return true;
}

static bool bind_element(const SetBinder *binder, const Ast *ast, KeySets *sets);

static bool bind_product(const SetBinder *binder, const AstList *elements, bool are_optional,
                         KeySets *sets) {
    *sets = only_empty_set(binder->planner->arena);
    for (size_t i = 0; i < elements->count; i++) {
        KeySets factor = {0};
        TRY(bind_element(binder, elements->items[i], &factor));
        TRY(!are_optional || add_set(binder, elements->items[i], (KeySet){0}, &factor));
        TRY(multiply(binder, elements->items[i], &factor, sets));
    }
    return true;
}

static bool bind_alternatives(const SetBinder *binder, const Ast *ast, KeySets *sets) {
    for (size_t i = 0; i < ast->args.count; i++) {
        KeySets more = {0};
        TRY(bind_element(binder, ast->args.items[i], &more) && add_sets(binder, ast, &more, sets));
    }
    return true;
}

static bool bind_rollup(const SetBinder *binder, const Ast *ast, KeySets *sets) {
    KeySets level = only_empty_set(binder->planner->arena);
    for (size_t i = 0; i < ast->args.count; i++) {
        KeySets factor = {0};
        TRY(add_sets(binder, ast, &level, sets) &&
            bind_element(binder, ast->args.items[i], &factor) &&
            multiply(binder, ast, &factor, &level));
    }
    return add_sets(binder, ast, &level, sets);
}

static bool bind_distinct_sets(const SetBinder *binder, const Ast *ast, KeySets *sets) {
    KeySets all = {0};
    TRY(bind_product(binder, &ast->args, false, &all));
    for (size_t i = 0; i < all.count; i++) {
        bool is_repeated = false;
        for (size_t kept = 0; kept < sets->count; kept++) {
            is_repeated |= set_equal(&all.items[i], &sets->items[kept]);
        }
        TRY(is_repeated || add_set(binder, ast, all.items[i], sets));
    }
    return true;
}

/* `sets` is empty at first. */
static bool bind_element(const SetBinder *binder, const Ast *ast, KeySets *sets) {
    if (ast_is_call(ast, GROUPING_DISTINCT)) {
        return bind_distinct_sets(binder, ast, sets);
    }
    if (ast_is_call(ast, GROUPING_LIST) || ast_is_call(ast, GROUPING_CUBE)) {
        return bind_product(binder, &ast->args, ast_is_call(ast, GROUPING_CUBE), sets);
    }
    if (ast_is_call(ast, GROUPING_SETS)) {
        return bind_alternatives(binder, ast, sets);
    }
    if (ast_is_call(ast, GROUPING_ROLLUP)) {
        return bind_rollup(binder, ast, sets);
    }
    KeySet set = {0};
    TRY(grouping_bind_key(binder->planner, binder->scope, ast, binder->grouping, &set));
    return add_set(binder, ast, set, sets);
}

bool grouping_key_is_in_all_sets(const Grouping *grouping, size_t key) {
    for (size_t i = 0; i < grouping->sets.count; i++) {
        TRY(set_has(&grouping->sets.items[i], key));
    }
    return true;
}

bool grouping_has_grand_total(const Grouping *grouping) {
    for (size_t i = 0; grouping->sets.count > 1 && i < grouping->sets.count; i++) {
        if (grouping->sets.items[i].count == 0) {
            return true;
        }
    }
    return false;
}

bool grouping_sets_bind(const Planner *planner, const Scope *scope, const AstList *elements,
                        Grouping *grouping) {
    TRY(bind_product(&(SetBinder){planner, scope, grouping}, elements, false, &grouping->sets));
    if (grouping->time != NULL && !grouping_key_is_in_all_sets(grouping, GROUPING_WINDOW_KEY)) {
        error_at(planner->error, grouping->position, "a window must be in every grouping set");
        return error_hint(planner->error, "Write it before them, as a key of its own.");
    }
    return true;
}

bool is_grouping_function(const char *name) {
    return strcasecmp(name, "GROUPING") == 0 || strcasecmp(name, "GROUPING_ID") == 0 ||
           strcasecmp(name, "GROUP_ID") == 0;
}

static void count_earlier_copies(const KeySets *sets, int64_t *values) {
    for (size_t i = 0; i < sets->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            values[i] += set_equal(&sets->items[i], &sets->items[earlier]);
        }
    }
}

/* Shifts in a bit per set, which is 1 if the set lacks the key. */
static bool add_absence_bit(const Planner *planner, const Scope *scope, const Grouping *grouping,
                            const Ast *ast, int64_t *values) {
    const Expr *expr = NULL;
    size_t key = 0;
    TRY(bind_expression(planner, scope, ast, &expr));
    if (!grouping_find_key(grouping, expr, &key)) {
        return error_at(planner->error, ast->position, "GROUPING takes only keys of GROUP BY");
    }
    for (size_t i = 0; i < grouping->sets.count; i++) {
        values[i] = values[i] * 2 + !set_has(&grouping->sets.items[i], key);
    }
    return true;
}

/* The value of the row's set. */
static bool pick_by_set(const ExprBuilder *builder, const Grouping *grouping, const int64_t *values,
                        const Expr **expr, Error *error) {
    const Expr **items = ARENA_ARRAY(builder->arena, const Expr *, grouping->sets.count);
    for (size_t i = 0; i < grouping->sets.count; i++) {
        items[i] = expr_integer(builder, &type_bigint, values[i]);
    }
    if (grouping->sets.count == 1) {
        *expr = items[0];
        return true;
    }
    const Expr *args[] = {
        NULL, expr_column(builder, rel_width(grouping->input) + GROUPING_SET_COLUMN, &type_int)};
    return expr_call(builder, "ARRAY", items, grouping->sets.count, &args[0], error) &&
           expr_call(builder, "ITEM", args, COUNT_OF(args), expr, error);
}

bool grouping_sets_bind_function(const Planner *planner, const Scope *scope,
                                 const Grouping *grouping, const Ast *call, const Expr **expr) {
    const bool counts_copies = ast_is_call(call, "GROUP_ID");
    if (counts_copies != (call->args.count == 0) || call->args.count > MOST_GROUPING_ARGUMENTS) {
        return error_at(planner->error, call->position, "%s cannot take %zu arguments", call->name,
                        call->args.count);
    }
    int64_t *values = ARENA_NEW(planner->arena, int64_t, grouping->sets.count);
    if (counts_copies) {
        count_earlier_copies(&grouping->sets, values);
    }
    for (size_t i = 0; i < call->args.count; i++) {
        TRY(add_absence_bit(planner, scope, grouping, call->args.items[i], values));
    }
    const ExprBuilder builder = planner_at(planner, call->position);
    return pick_by_set(&builder, grouping, values, expr, planner->error);
}

static Projection project_set(const Planner *planner, const Grouping *grouping, size_t set,
                              const Rel *operands, const size_t *key_columns) {
    Projection columns = projection_of(planner, operands, rel_width(operands));
    for (size_t key = 0; key < grouping->keys.count; key++) {
        if (key_columns[key] == SIZE_MAX) {
            continue;
        }
        const Field field = operands->row->fields[key_columns[key]];
        const Type *type =
            type_with_not_null(planner->arena, field.type,
                               field.type->not_null && grouping_key_is_in_all_sets(grouping, key));
        projection_add(planner, &columns, field.name,
                       set_has(&grouping->sets.items[set], key)
                           ? expr_column(PLANNER_BUILDER(planner), key_columns[key], type)
                           : expr_null(PLANNER_BUILDER(planner), type));
    }
    projection_add(planner, &columns, "$set",
                   expr_integer(PLANNER_BUILDER(planner), &type_int, (int64_t)set + 1));
    return columns;
}

/* One row with the set's number, which is the last of `columns`, and otherwise NULLs. */
static Rel *null_row_of_set(const Planner *planner, const Projection *columns) {
    Projection nulls = {0};
    for (size_t i = 0; i < columns->fields.count; i++) {
        const Field field = columns->fields.items[i];
        const Type *type = type_with_not_null(planner->arena, field.type, false);
        projection_add(planner, &nulls, field.name,
                       i + 1 < columns->fields.count ? expr_null(PLANNER_BUILDER(planner), type)
                                                     : columns->exprs.items[i]);
    }
    return rel_calc(planner, rel_values(planner, type_row(planner->arena, NULL, 0), NULL, 1), NULL,
                    &nulls);
}

Rel *grouping_sets_expand(const Planner *planner, const Grouping *grouping, Rel *operands,
                          size_t *key_columns) {
    RelList copies = {0};
    RelList null_rows = {0};
    for (size_t set = 0; set < grouping->sets.count; set++) {
        const Projection columns = project_set(planner, grouping, set, operands, key_columns);
        ARENA_PUSH(planner->arena, &copies, rel_calc(planner, operands, NULL, &columns));
        if (grouping->sets.items[set].count == 0) {
            ARENA_PUSH(planner->arena, &null_rows, null_row_of_set(planner, &columns));
        }
    }
    for (size_t i = 0; i < null_rows.count; i++) {
        ARENA_PUSH(planner->arena, &copies, null_rows.items[i]);
    }
    for (size_t key = 0, next = rel_width(operands); key < grouping->keys.count; key++) {
        key_columns[key] = key_columns[key] == SIZE_MAX ? SIZE_MAX : next++;
    }
    assert(copies.count > 0);
    return rel_union(planner, &copies, copies.items[copies.count - 1]->row);
}
