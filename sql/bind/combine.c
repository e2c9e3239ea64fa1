/* VALUES and the set operations, which all bring rows of several types to one. */
#include "sql/bind/expression.h"
#include "sql/bind/grouping.h"
#include "sql/bind/query.h"
#include "sql/bind/sizes.h"
#include "sql/logical/join.h"
#include "sql/logical/kinds.h"
#include "sql/logical/rewrite.h"

#include <assert.h>

/* One row of VALUES, or one operand of a set operation. */
typedef struct Operand {
    Rel *input;
    Projection columns;
    SqlPosition position;
} Operand;

typedef LIST(Operand) OperandList;

Rel *bind_single_row(Binder *binder) {
    const Planner *planner = &binder->planner;
    if (binder->single_row == NULL) {
        binder->single_row = rel_values(planner, type_row(planner->arena, NULL, 0), NULL, 1);
    }
    return binder->single_row;
}

static bool widen_row(const Planner *planner, const char *construct, const Operand *operand,
                      Field *fields, size_t width) {
    if (operand->columns.exprs.count != width) {
        return error_at(planner->error, operand->position,
                        "this part of %s has %zu columns, and the first has %zu", construct,
                        operand->columns.exprs.count, width);
    }
    for (size_t i = 0; i < width; i++) {
        const Type *type = operand->columns.exprs.items[i]->type;
        const Type *common = expr_common_type(planner->arena, fields[i].type, type);
        if (common == NULL) {
            error_at(planner->error, operand->position,
                     "column %zu of %s is %s here, and %s before", i + 1, construct,
                     type_text(planner->arena, type), type_text(planner->arena, fields[i].type));
            return error_hint(planner->error, "CAST one to the type of the other.");
        }
        fields[i].type =
            type_with_not_null(planner->arena, common, fields[i].type->not_null && type->not_null);
    }
    return true;
}

/* Casts every operand's columns to the common types. The first operand gives the names. */
static bool unify(const Planner *planner, const char *construct, const OperandList *operands,
                  const Type **row) {
    assert(operands->count > 0);
    const Projection *first = &operands->items[0].columns;
    const size_t width = first->fields.count;
    Field *fields = arena_copy(planner->arena, first->fields.items, width * sizeof(Field));
    for (size_t i = 1; i < operands->count; i++) {
        TRY(widen_row(planner, construct, &operands->items[i], fields, width));
    }
    for (size_t i = 0; i < operands->count; i++) {
        Operand *operand = &operands->items[i];
        const ExprBuilder builder = planner_at(planner, operand->position);
        Projection cast = {0};
        for (size_t column = 0; column < width; column++) {
            const Expr *value = NULL;
            TRY(expr_cast(&builder, operand->columns.exprs.items[column], fields[column].type,
                          CAST_EXPLICIT, &value, planner->error));
            projection_add(planner, &cast, fields[column].name, value);
        }
        operand->columns = cast;
    }
    *row = type_row(planner->arena, fields, width);
    return true;
}

static Rel *unite(const Planner *planner, const OperandList *operands, const Type *row) {
    RelList inputs = {0};
    for (size_t i = 0; i < operands->count; i++) {
        const Operand *operand = &operands->items[i];
        ARENA_PUSH(planner->arena, &inputs,
                   rel_calc(planner, operand->input, NULL, &operand->columns));
    }
    return inputs.count == 1 ? inputs.items[0] : rel_union(planner, &inputs, row);
}

bool bind_values(Binder *binder, const Query *query, Rel **rel) {
    const Planner *planner = &binder->planner;
    Rel *single_row = bind_single_row(binder);
    const Scope scope = scope_of(planner, single_row->row, NULL, "VALUES");
    OperandList operands = {0};
    for (size_t i = 0; i < query->rows.count; i++) {
        const Ast *written = query->rows.items[i];
        Operand operand = {.input = single_row, .position = written->position};
        for (size_t column = 0; column < written->args.count; column++) {
            const Expr *value = NULL;
            TRY(bind_expression(planner, &scope, written->args.items[column], &value));
            projection_add(planner, &operand.columns,
                           arena_printf(planner->arena, "EXPR$%zu", column), value);
        }
        ARENA_PUSH(planner->arena, &operands, operand);
    }
    const Type *row = NULL;
    TRY(unify(planner, "VALUES", &operands, &row));

    ExprList constants = {0};
    for (size_t i = 0; i < operands.count * row->field_count; i++) {
        const Expr *value =
            operands.items[i / row->field_count].columns.exprs.items[i % row->field_count];
        if (value->kind != EXPR_CONSTANT) {
            *rel = unite(planner, &operands, row);
            return true;
        }
        ARENA_PUSH(planner->arena, &constants, value);
    }
    *rel = rel_values(planner, row, constants.items, operands.count);
    return true;
}

/* Rows are the same if each column is, with NULL as a value. */
static bool equate_rows(const Planner *planner, const Type *row, SqlPosition position,
                        const Expr **condition) {
    const ExprBuilder builder = planner_at(planner, position);
    const ExprList left = row_columns(planner, row);
    const ExprList right = row_columns_from(planner, row, row->field_count);
    ExprList equalities = {0};
    for (size_t i = 0; i < row->field_count; i++) {
        const Expr *args[] = {left.items[i], right.items[i]};
        TRY(expr_call(&builder, "IS NOT DISTINCT FROM", args, 2, condition, planner->error));
        ARENA_PUSH(planner->arena, &equalities, *condition);
    }
    return join_conjuncts(planner, &equalities, condition);
}

/* INTERSECT and EXCEPT join the first operand with each of the others in turn. */
static bool join_operands(const Planner *planner, const Query *query, const OperandList *operands,
                          const Type *row, Rel **rel) {
    const bool intersects = query->set.kind == SET_INTERSECT;
    const JoinType counting = intersects ? JOIN_TYPE_INTERSECT_ALL : JOIN_TYPE_EXCEPT_ALL;
    const JoinType testing = intersects ? JOIN_TYPE_SEMI : JOIN_TYPE_ANTI;
    JoinDetails details = join_details_of(planner, query->set.is_distinct ? testing : counting,
                                          NULL, query->position);
    TRY(equate_rows(planner, row, query->position, &details.condition));
    for (size_t i = 0; i < operands->count; i++) {
        Rel *rows = rel_calc(planner, operands->items[i].input, NULL, &operands->items[i].columns);
        *rel = i == 0 ? rows : rel_join(planner, *rel, rows, &details);
        TRY(check_plan_size(planner, *rel, operands->items[i].position));
    }
    return true;
}

bool bind_set_operation(Binder *binder, const Query *query, Rel **rel) {
    const Planner *planner = &binder->planner;
    OperandList operands = {0};
    for (size_t i = 0; i < query->set.operands.count; i++) {
        const Query *written = query->set.operands.items[i];
        Operand operand = {.position = written->position};
        TRY(bind_query(binder, written, &operand.input));
        operand.columns = projection_of(planner, operand.input, rel_width(operand.input));
        ARENA_PUSH(planner->arena, &operands, operand);
    }
    const Type *row = NULL;
    TRY(unify(planner, set_operator_name(query->set.kind), &operands, &row));
    if (query->set.kind == SET_UNION) {
        *rel = unite(planner, &operands, row);
    } else {
        TRY(join_operands(planner, query, &operands, row, rel));
    }
    return !query->set.is_distinct || bind_distinct(planner, *rel, query->position, rel);
}
