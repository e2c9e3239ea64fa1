#include "operators/expr/constants.h"

#include "operators/expr/evaluator.h"
#include "operators/expr/function.h"
#include "operators/expr/text/code_points.h"
#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"

#include <ctype.h>
#include <math.h>

static const Expr *constant_of(const ExprBuilder *builder, const Type *type, Vector value) {
    value.type = type;
    const Expr expr = {.kind = EXPR_CONSTANT,
                       .type = type,
                       .position = builder->position,
                       .constant = arena_copy(builder->arena, &value, sizeof(value))};
    return arena_copy(builder->arena, &expr, sizeof(expr));
}

/* `value` points to one value in the type's layout. */
static const Expr *literal(const ExprBuilder *builder, const Type *type, const void *value) {
    void *copy = arena_copy(builder->arena, value, layout_width(type_layout(type)));
    return constant_of(builder, type_with_not_null(builder->arena, type, true),
                       (Vector){.values = copy});
}

const Expr *expr_null(const ExprBuilder *builder, const Type *type) {
    type = type_with_not_null(builder->arena, type, false);
    return constant_of(builder, type, vector_all_null(builder->arena, type, 1));
}

const Expr *expr_boolean(const ExprBuilder *builder, bool value) {
    return literal(builder, &type_boolean, &(uint8_t){value});
}

const Expr *expr_integer(const ExprBuilder *builder, const Type *type, int64_t value) {
    return literal(builder, type, &value);
}

static const Expr *string_literal(const ExprBuilder *builder, TypeKind kind, size_t length,
                                  Slice value) {
    const Slice copy = arena_slice(builder->arena, value);
    return literal(builder, type_new(builder->arena, kind, (int32_t)length, 0), &copy);
}

const Expr *expr_text(const ExprBuilder *builder, Slice text) {
    /* Flink measures a literal in UTF-16 units. */
    return string_literal(builder, TYPE_CHAR, utf16_length(text), text);
}

const Expr *expr_bytes(const ExprBuilder *builder, Slice bytes) {
    return string_literal(builder, TYPE_BINARY, bytes.length, bytes);
}

static int32_t count_digits(Slice text) {
    int32_t count = 0;
    for (size_t at = 0; at < text.length; at++) {
        count += isdigit((unsigned char)text.data[at]) != 0;
    }
    return count;
}

static int32_t count_fraction_digits(Slice text) {
    const char *point = memchr(text.data, '.', text.length);
    return point == NULL ? 0 : count_digits(slice_skip(text, (size_t)(point - text.data)));
}

bool expr_number(const ExprBuilder *builder, Slice text, const Expr **expr, Error *error) {
    if (memchr(text.data, 'e', text.length) || memchr(text.data, 'E', text.length)) {
        double value = 0;
        if (!double_parse(text, &value) || isinf(value)) {
            return error_at(error, builder->position, "%.*s is out of range for DOUBLE",
                            SLICE_SHOWN(text));
        }
        *expr = literal(builder, &type_double, &value);
        return true;
    }
    const int32_t scale = count_fraction_digits(text);
    const int32_t precision = MIN(count_digits(text), DECIMAL_MAX_PRECISION);
    Int128 value = 0;
    if (scale > precision || !decimal_parse(text, precision, scale, &value)) {
        return error_at(error, builder->position, "the number %.*s has more than 38 digits",
                        SLICE_SHOWN(text));
    }
    if (scale == 0 && value == (int64_t)value) {
        const Type *type = value == (int32_t)value ? &type_int : &type_bigint;
        *expr = expr_integer(builder, type, (int64_t)value);
    } else {
        *expr = literal(builder, type_new(builder->arena, TYPE_DECIMAL, precision, scale), &value);
    }
    return true;
}

static bool parse_temporal(Slice text, Vector *value) {
    Timestamp timestamp = {0};
    switch (value->type->kind) {
    case TYPE_DATE:
        TRY(memchr(text.data, ':', text.length) == NULL);
        TRY(timestamp_parse_lenient(text, &timestamp));
        value->ints[0] = floor_divide(timestamp.millis, MILLIS_PER_DAY);
        return true;
    case TYPE_TIME:
        return time_parse_lenient(text, &value->ints[0]);
    default:
        TRY(timestamp_parse_lenient(text, &timestamp));
        vector_set_timestamp(value, 0, timestamp);
        return true;
    }
}

bool expr_temporal(const ExprBuilder *builder, TypeKind kind, Slice text, const Expr **expr,
                   Error *error) {
    const int32_t digits = text.length == 0 ? 0 : count_fraction_digits(text);
    const Type *type = type_new(builder->arena, kind, MIN(digits, kind == TYPE_TIME ? 3 : 9), 0);
    Vector value = vector_new(builder->arena, type, 1);
    if (text.length == 0 || !parse_temporal(text, &value)) {
        error_at(error, builder->position, "\"%.*s\" is not a valid %s", SLICE_SHOWN(text),
                 type_kind_name(kind));
        return error_hint(error, "Write DATE '2024-02-29', TIME '23:59:59' or "
                                 "TIMESTAMP '2024-02-29 23:59:59.999'.");
    }
    *expr = literal(builder, type, value.values);
    return true;
}

static bool is_foldable(const Expr *call) {
    for (size_t i = 0; i < call->arg_count; i++) {
        if (call->args[i]->kind != EXPR_CONSTANT) {
            return false;
        }
    }
    return !(call->function->traits & (IS_VOLATILE | MAKES_JSON | NEEDS_JOB));
}

const Expr *expr_fold(const ExprBuilder *builder, const Expr *call) {
    const Expr *expr = expr_with_args(builder->arena, call, call->args);
    if (!is_foldable(expr)) {
        return expr;
    }
    Arena scratch = {0};
    Evaluator *evaluator = evaluator_create(&expr, 1, builder->settings);
    const Evaluation evaluation = evaluator_run(evaluator, &scratch, &(Batch){.row_count = 1}, 0);
    if (evaluation.failures.count == 0) {
        Vector value = vector_copy(builder->arena, evaluation.columns, NULL, 1);
        value.nulls = vector_is_null(&value, 0) ? value.nulls : NULL;
        expr = constant_of(builder, call->type, value);
    }
    evaluator_destroy(evaluator);
    arena_free(&scratch);
    return expr;
}
