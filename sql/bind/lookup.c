/* JOIN table FOR SYSTEM_TIME AS OF a processing time. It becomes three nodes: a calc that adds the
 * keys to the left side's columns, the lookup, and a calc that gives the declared columns. */
#include "sql/bind/expression.h"
#include "sql/bind/query.h"
#include "sql/bind/table.h"
#include "sql/logical/kinds.h"
#include "sql/logical/rewrite.h"

/* One operand of the AND that is ON. */
typedef struct Conjunct {
    const Expr *condition;
    const Expr *key; /* Over the left side. NULL unless this says `field = key`. */
    size_t field;
    bool is_exact; /* Whatever the key finds meets the condition. */
} Conjunct;

typedef struct LookupJoin {
    const Planner *planner;
    const From *from;
    Rel *left;
    BoundTable table;
    Projection declared; /* The table's columns, over those of its access. */
    Scope scope;         /* The left side's columns, then the declared ones. */
    LIST(Conjunct) conjuncts;
} LookupJoin;

static bool check_form(const Planner *planner, const From *from) {
    return from->join.kind == JOIN_INNER || from->join.kind == JOIN_LEFT ||
           error_at(planner->error, from->position,
                    "a lookup join must be JOIN or LEFT JOIN, with ON");
}

static bool is_exact_number(const Type *type) {
    return type_is_integer(type) || type->kind == TYPE_DECIMAL;
}

/* Makes the conjunct a key if `column` is a physical column of the table and `value` is known from
 * the left side. A cast of the value may find too much, as 1.5 finds 1, and then the condition is
 * checked afterwards. One that could find too little, as 1 misses '01', makes no key. */
static bool match_key(const LookupJoin *join, const Expr *column, const Expr *value,
                      Conjunct *conjunct) {
    const size_t left_width = rel_width(join->left);
    if (column->kind != EXPR_COLUMN || column->index < left_width ||
        reads_columns(value, left_width, SIZE_MAX)) {
        return true;
    }
    const size_t declared = column->index - left_width;
    const Type *type = column->type;
    conjunct->is_exact = type_equal(type, value->type) ||
                         (type_is_text(type) && type_is_text(value->type)) ||
                         (type_is_binary(type) && type_is_binary(value->type)) ||
                         (type_is_integer(type) && type_is_integer(value->type));
    const bool finds_all =
        conjunct->is_exact || type->kind == value->type->kind ||
        (type_is_numeric(type) && is_exact_number(value->type)) ||
        (type_is_integer(type) && type_is_numeric(value->type)) ||
        (type_is_text(value->type) && value->kind == EXPR_CONSTANT && !type_is_binary(type));
    if (!finds_all || join->table.definition->columns.items[declared].kind != COLUMN_PHYSICAL) {
        return true;
    }
    conjunct->field = join->declared.exprs.items[declared]->index;
    /* A cast to the declared length would cut or pad the key, and so find another's rows. */
    if (type_is_text(type) || type_is_binary(type)) {
        conjunct->key = value;
        return true;
    }
    const ExprBuilder builder = planner_at(join->planner, value->position);
    return expr_cast(&builder, value, type, CAST_TRY, &conjunct->key, join->planner->error);
}

static bool bind_conjuncts(LookupJoin *join, const Ast *ast) {
    const Planner *planner = join->planner;
    if (ast_is_call(ast, "AND")) {
        for (size_t i = 0; i < ast->args.count; i++) {
            TRY(bind_conjuncts(join, ast->args.items[i]));
        }
        return true;
    }
    Conjunct conjunct = {0};
    TRY(bind_condition(planner, &join->scope, "ON", ast, &conjunct.condition) &&
        refuse_watermark_in_on(planner, conjunct.condition));
    if (ast_is_call(ast, "=")) {
        const Expr *left = NULL;
        const Expr *right = NULL;
        TRY(bind_expression(planner, &join->scope, ast->args.items[0], &left) &&
            bind_expression(planner, &join->scope, ast->args.items[1], &right));
        TRY(match_key(join, left, right, &conjunct));
        TRY(conjunct.key != NULL || match_key(join, right, left, &conjunct));
    }
    ARENA_PUSH(planner->arena, &join->conjuncts, conjunct);
    return true;
}

static Conjunct *find_key(const LookupJoin *join, size_t field) {
    for (size_t i = 0; i < join->conjuncts.count; i++) {
        Conjunct *conjunct = &join->conjuncts.items[i];
        if (conjunct->key != NULL && conjunct->field == field) {
            return conjunct;
        }
    }
    return NULL;
}

/* The primary key alone, if ON gives all of it; otherwise every field that it gives. */
static bool is_key_field(const LookupJoin *join, size_t field) {
    const Table *table = join->table.access.table;
    bool has_primary_key = table->primary_key_count > 0;
    bool is_in_primary_key = false;
    for (size_t i = 0; i < table->primary_key_count; i++) {
        has_primary_key &= find_key(join, table->primary_key[i]) != NULL;
        is_in_primary_key |= table->primary_key[i] == field;
    }
    return has_primary_key ? is_in_primary_key : find_key(join, field) != NULL;
}

/* Adds the keys to `probe`, and drops the conditions that they make needless. */
static bool choose_keys(const LookupJoin *join, Projection *probe, LookupJoinSpec *spec) {
    const Planner *planner = join->planner;
    const Table *table = join->table.access.table;
    size_t *fields = ARENA_ARRAY(planner->arena, size_t, table->row->field_count);
    size_t *columns = ARENA_ARRAY(planner->arena, size_t, table->row->field_count);
    for (size_t field = 0; field < table->row->field_count; field++) {
        if (!is_key_field(join, field)) {
            continue;
        }
        Conjunct *conjunct = find_key(join, field);
        const Expr *key = conjunct->key;
        fields[spec->key_count] = field;
        columns[spec->key_count++] =
            key->kind == EXPR_COLUMN ? key->index : projection_add(planner, probe, "$key", key);
        conjunct->condition = conjunct->is_exact ? NULL : conjunct->condition;
    }
    spec->key_fields = fields;
    spec->key_columns = columns;
    if (spec->key_count == 0) {
        error_at(planner->error, join->from->join.condition->position,
                 "a lookup join needs a key: a column of \"%s\" that ON sets equal to a value",
                 table->name);
        return error_hint(planner->error,
                          "The column must be a physical one, and stand alone on its side of =. "
                          "CAST the other side to its type.");
    }
    return true;
}

/* A left row without a match has NULL in computed columns too, whatever they make of NULLs. */
static bool null_unless_matched(const Planner *planner, const Expr *found_key, const Expr **expr) {
    const ExprBuilder builder = planner_at(planner, (*expr)->position);
    const Type *nullable = type_with_not_null(planner->arena, (*expr)->type, false);
    const Expr *args[] = {NULL, *expr, expr_null(&builder, nullable)};
    return expr_call(&builder, "IS NOT NULL", &found_key, 1, &args[0], planner->error) &&
           expr_call(&builder, "CASE", args, COUNT_OF(args), expr, planner->error);
}

/* The columns of the scope, over those of the lookup node. */
static bool map_columns(const LookupJoin *join, const LookupJoinSpec *spec, size_t probe_width,
                        bool may_be_unmatched, Projection *columns) {
    const Planner *planner = join->planner;
    const Type *row = table_access_row(planner->arena, spec->access);
    const Expr **found = ARENA_ARRAY(planner->arena, const Expr *, row->field_count);
    for (size_t i = 0; i < row->field_count; i++) {
        const Type *nullable = type_with_not_null(planner->arena, row->fields[i].type, false);
        found[i] = expr_column(PLANNER_BUILDER(planner), probe_width + i, nullable);
    }
    *columns = projection_of(planner, join->left, rel_width(join->left));
    for (size_t i = 0; i < join->declared.exprs.count; i++) {
        const Expr *expr = rewrite_columns(planner, join->declared.exprs.items[i], found);
        if (may_be_unmatched && expr->kind != EXPR_COLUMN) {
            TRY(null_unless_matched(planner, found[spec->key_fields[0]], &expr));
        }
        projection_add(planner, columns, join->declared.fields.items[i].name, expr);
    }
    return true;
}

static bool build(const LookupJoin *join, Rel **rel) {
    const Planner *planner = join->planner;
    LookupJoinSpec spec = {
        .access = arena_copy(planner->arena, &join->table.access, sizeof(TableAccess)),
        .is_left = join->from->join.kind == JOIN_LEFT,
        .miss_retries = join->from->join.right->hints.miss_retries,
        .miss_delay_ms = join->from->join.right->hints.miss_delay_ms,
    };
    Projection probe = projection_of(planner, join->left, rel_width(join->left));
    TRY(choose_keys(join, &probe, &spec));

    Projection columns = {0};
    ExprList rest = {0};
    TRY(map_columns(join, &spec, probe.exprs.count, false, &columns));
    for (size_t i = 0; i < join->conjuncts.count; i++) {
        const Expr *condition = join->conjuncts.items[i].condition;
        split_conjuncts(planner, rewrite_columns(planner, condition, columns.exprs.items), &rest);
    }
    TRY(join_conjuncts(planner, &rest, &spec.condition));

    TRY(map_columns(join, &spec, probe.exprs.count, spec.is_left, &columns));
    Rel *input = rel_calc(planner, join->left, NULL, &probe);
    Rel *lookup = rel_lookup(planner, input, &spec, join->from->join.condition->position);
    *rel = rel_calc(planner, lookup, NULL, &columns);
    return true;
}

bool bind_lookup_join(Binder *binder, const From *from, Source *source) {
    const Planner *planner = &binder->planner;
    const From *right = from->join.right;
    LookupJoin join = {.planner = planner, .from = from, .left = source->rel};
    const TableDefinition *definition = NULL;
    TRY(check_form(planner, from));
    TRY(catalog_resolve_table(binder->catalog, right->table.name, &definition, planner->error));
    TRY(bind_table(binder, definition, &right->table, TABLE_LOOKUP, &join.table));
    TRY(bind_declared_columns(planner, &join.table, &join.declared));

    Scope right_scope = {0};
    TRY(bind_aliases(planner, right, projection_row(planner, &join.declared), &right_scope));
    TRY(scope_concat(planner, &source->scope, &right_scope, right->position, &join.scope));
    TRY(bind_conjuncts(&join, from->join.condition) && build(&join, &source->rel));

    source->scope = join.scope;
    scope_take_types(planner, &source->scope, source->rel->row);
    return true;
}
