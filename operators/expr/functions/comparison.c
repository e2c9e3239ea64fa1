/* The comparison operators, and IN. */
#include "operators/expr/coercion.h"
#include "operators/expr/functions/families.h"
#include "operators/expr/value_set.h"
#include "runtime/types/decimal.h"

/* For two DECIMALs that have no scale in common. */
static int order_decimals(Int128 a, int32_t a_scale, Int128 b, int32_t b_scale) {
    if (a_scale > b_scale) {
        return -order_decimals(b, b_scale, a, a_scale);
    }
    Int128 scaled = 0;
    if (!decimal_rescale(a, a_scale, b_scale, &scaled)) {
        return a > 0 ? 1 : -1;
    }
    return (scaled > b) - (scaled < b);
}

/* For the types that have no loop of their own: each row's order, as an integer. */
static const int64_t *order_rows(Call *call, const Vector *a, const Vector *b) {
    int64_t *orders = ARENA_NEW(call->arena, int64_t, call->row_count);
    if (type_layout(a->type) == LAYOUT_STRING) {
        FOR_EACH_VALUE(call, row) {
            orders[row] = slice_compare(a->strings[row], b->strings[row]);
        }
    } else if (a->type->scale != b->type->scale) {
        FOR_EACH_VALUE(call, row) {
            orders[row] =
                order_decimals(a->wides[row], a->type->scale, b->wides[row], b->type->scale);
        }
    } else {
        FOR_EACH_VALUE(call, row) {
            orders[row] = vector_compare(a, row, b, row);
        }
    }
    return orders;
}

#define COMPARE_ROWS(left, OPERATOR, right)    \
    for (size_t row = 0; row < count; row++) { \
        result[row] = (left)OPERATOR(right);   \
    }

#define DEFINE_COMPARISON(name, OPERATOR)                                             \
    VECTORIZED static void name(Call *call, Vector a, Vector b) {                     \
        uint8_t *restrict result = call->result.bools;                                \
        const size_t count = call->row_count;                                         \
        const Layout layout = type_layout(a.type);                                    \
        if (layout == LAYOUT_INT64) {                                                 \
            COMPARE_ROWS(a.ints[row], OPERATOR, b.ints[row])                          \
        } else if (layout == LAYOUT_DOUBLE) {                                         \
            COMPARE_ROWS(a.doubles[row], OPERATOR, b.doubles[row])                    \
        } else if (layout == LAYOUT_BOOL) {                                           \
            COMPARE_ROWS(a.bools[row], OPERATOR, b.bools[row])                        \
        } else if (layout == LAYOUT_INT128 && a.type->scale == b.type->scale) {       \
            COMPARE_ROWS(a.wides[row], OPERATOR, b.wides[row])                        \
        } else {                                                                      \
            const int64_t *orders = order_rows(call, &call->args[0], &call->args[1]); \
            COMPARE_ROWS(orders[row], OPERATOR, 0)                                    \
        }                                                                             \
    }

DEFINE_COMPARISON(compare_equal, ==)
DEFINE_COMPARISON(compare_less, <)
DEFINE_COMPARISON(compare_at_most, <=)
DEFINE_COMPARISON(compare_greater, >)
DEFINE_COMPARISON(compare_at_least, >=)

static void equal(Call *call) {
    if (type_layout(call->args[0].type) != LAYOUT_STRING) {
        compare_equal(call, call->args[0], call->args[1]);
        return;
    }
    const Slice *a = call->args[0].strings;
    const Slice *b = call->args[1].strings;
    uint8_t *restrict result = call->result.bools;
    /* The lengths are compared without a branch, which would be mispredicted. */
    uint32_t *rows = ARENA_ARRAY(call->arena, uint32_t, call->row_count);
    size_t listed_count = 0;
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        rows[listed_count] = (uint32_t)row;
        listed_count += a[row].length == b[row].length;
    }
    memset(result, 0, call->row_count);
    for (size_t i = 0; i < listed_count; i++) {
        result[rows[i]] = bytes_equal(a[rows[i]].data, b[rows[i]].data, a[rows[i]].length);
    }
}

static void negate_result(Call *call) {
    uint8_t *result = call->result.bools;
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        result[row] ^= 1;
    }
}

static void unequal(Call *call) {
    equal(call);
    negate_result(call);
}

static void less(Call *call) {
    compare_less(call, call->args[0], call->args[1]);
}

static void at_most(Call *call) {
    compare_at_most(call, call->args[0], call->args[1]);
}

static void greater(Call *call) {
    compare_greater(call, call->args[0], call->args[1]);
}

static void at_least(Call *call) {
    compare_at_least(call, call->args[0], call->args[1]);
}

static void not_distinct(Call *call) {
    const uint8_t *a_nulls = call_nulls_of(call, &call->args[0]);
    const uint8_t *b_nulls = call_nulls_of(call, &call->args[1]);
    uint8_t *restrict result = call->result.bools;
    equal(call);
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        result[row] = (a_nulls[row] | b_nulls[row]) ? a_nulls[row] & b_nulls[row] : result[row];
    }
}

static void distinct(Call *call) {
    not_distinct(call);
    negate_result(call);
}

static bool bind_comparison(Binding *binding) {
    return binding_make_comparable(binding, 0, 1);
}

/* Flink reads text as a number for these, though not for = and <>. */
static bool bind_order(Binding *binding) {
    for (size_t i = 0; i < 2; i++) {
        const Type *other = binding->args[1 - i]->type;
        if (type_is_text(binding->args[i]->type) && type_is_numeric(other)) {
            TRY(binding_cast(binding, i, other));
        }
    }
    return bind_comparison(binding);
}

/* Rows that are written out are compared field by field, so that a NULL field gives NULL. */
static bool bind_equality(Binding *binding) {
    const Expr *a = binding->args[0];
    const Expr *b = binding->args[1];
    const size_t count = a->type->field_count;
    const bool is_written = expr_is_call(a, "ROW") || expr_is_call(b, "ROW");
    if (!is_written || a->type->kind != b->type->kind || count != b->type->field_count) {
        return bind_comparison(binding);
    }
    const ExprBuilder *builder = binding->builder;
    const char *name = binding->function->name;
    const Expr **tests = ARENA_ARRAY(builder->arena, const Expr *, count);
    for (size_t i = 0; i < count; i++) {
        const Expr *fields[] = {expr_field(builder, a, i), expr_field(builder, b, i)};
        TRY(expr_call(builder, name, fields, 2, &tests[i], binding->error));
    }
    return binding_replace(binding, strcmp(name, "=") == 0 ? "AND" : "OR", tests, count);
}

/* The one type in which the value and all the candidates are exact, if they are constants. */
static const Type *type_of_set(const Binding *binding) {
    const Type *type = binding->args[0]->type;
    for (size_t i = 1; i < binding->arg_count; i++) {
        const Expr *candidate = binding->args[i];
        const int32_t scale = MAX(type->scale, candidate->type->scale);
        type = expr_common_type(binding->builder->arena, type, candidate->type);
        if (candidate->kind != EXPR_CONSTANT || type == NULL || type->scale < scale) {
            return NULL;
        }
    }
    return type_is_nested(type) || type_layout(type) == LAYOUT_BOOL ? NULL : type;
}

/* Unlike =, IN casts numbers to look for text among them, and text to look for a number. */
static const Type *type_of_candidate(Arena *arena, const Type *value, const Type *written) {
    if (type_is_text(value) && type_is_numeric(written)) {
        return &type_string;
    }
    if (type_is_numeric(value) && type_is_text(written)) {
        return type_with_not_null(arena, value, false);
    }
    const size_t count = written->field_count;
    if (value->kind != TYPE_ROW || written->kind != TYPE_ROW || value->field_count != count) {
        return written;
    }
    Field *fields = arena_copy(arena, written->fields, count * sizeof(Field));
    for (size_t i = 0; i < count; i++) {
        fields[i].type = type_of_candidate(arena, value->fields[i].type, fields[i].type);
    }
    return type_row(arena, fields, count);
}

static bool cast_candidates(Binding *binding) {
    for (size_t i = 1; i < binding->arg_count; i++) {
        const Type *written = binding->args[i]->type;
        const Type *type =
            type_of_candidate(binding->builder->arena, binding->args[0]->type, written);
        TRY(type_equal(type, written) || binding_cast(binding, i, type));
    }
    return true;
}

/* Constants become one ARRAY, which is the second argument. Anything else becomes an OR. */
static bool bind_in(Binding *binding) {
    const ExprBuilder *builder = binding->builder;
    const Expr **args = binding->args;
    const size_t count = binding->arg_count - 1;
    TRY(cast_candidates(binding));
    const Type *type = type_of_set(binding);
    if (type == NULL || count == 1) {
        for (size_t i = 1; i <= count; i++) {
            TRY(expr_call(builder, "=", (const Expr *[]){args[0], args[i]}, 2, &args[i],
                          binding->error));
        }
        binding->replacement = args[1];
        return count == 1 || binding_replace(binding, "OR", args + 1, count);
    }
    for (size_t i = 0; i <= count; i++) {
        TRY(binding_cast(binding, i, type));
    }
    binding->arg_count = 2;
    return expr_call(builder, "ARRAY", args + 1, count, &args[1], binding->error);
}

static void *prepare_in(Arena *arena, const Expr *expr) {
    const Vector *array = expr->args[1]->constant;
    return value_set_new(arena, &array->children[0], array->lists[0]);
}

static void in_set(Call *call) {
    const ValueSet *set = call->state;
    value_set_test(set, &call->args[0], call->row_count, call->result.bools);
    if (value_set_has_null(set)) {
        FOR_EACH_VALUE(call, row) {
            if (!call->result.bools[row]) {
                call_set_null(call, row);
            }
        }
    }
}

#define OPERATOR {ARG_ANY, ARG_ANY}, &type_boolean, .traits = IS_CHEAP | IS_INFIX

const ScalarFunction comparison_functions[] = {
    {"=", equal, OPERATOR, .bind = bind_equality, .syntax = "a = b",
     .help = "Whether they are equal. Text beside a date or time is read as one."},
    {"<>", unequal, OPERATOR, .bind = bind_equality, .syntax = "a <> b",
     .help = "Whether they differ."},
    {"<", less, OPERATOR, .bind = bind_order, .syntax = "a < b, a <= b, a > b, a >= b",
     .help = "Their order. Text is ordered by code point."},
    {"<=", at_most, OPERATOR, .bind = bind_order},
    {">", greater, OPERATOR, .bind = bind_order},
    {">=", at_least, OPERATOR, .bind = bind_order},
    {"IS DISTINCT FROM", distinct, OPERATOR | SEES_NULLS, .bind = bind_comparison,
     .syntax = "a IS [NOT] DISTINCT FROM b",
     .help = "Whether they differ, with NULL as a value like any other. Never NULL."},
    {"IS NOT DISTINCT FROM", not_distinct, OPERATOR | SEES_NULLS, .bind = bind_comparison},
    {"IN", in_set, OPERATOR | REPEATS_LAST, .bind = bind_in, .prepare = prepare_in,
     .syntax = "value [NOT] IN (a, ...)",
     .help = "Whether the value is in the list. NULL if it is not, and the list holds a NULL. "
             "Where one is text and the other a number, the list is cast to the value's type."},
    {0},
};
