/* Which casts there are, which are implicit, and which can fail. */
#include "operators/expr/casts/casts.h"
#include "operators/expr/coercion.h"
#include "operators/expr/constants.h"
#include "operators/expr/functions/families.h"

void cast_unchanged(Call *call) {
    call->result.values = call->args[0].values;
}

static void fail_cast(Call *call, size_t row, const char *problem) {
    if (call->is_lenient) {
        call_set_null(call, row);
    } else {
        call_fail(call, row, "%s %s %s", call_show(call, 0, row), problem,
                  type_text(call->arena, call->result.type));
    }
}

void cast_fail_malformed(Call *call, size_t row) {
    fail_cast(call, row, "cannot be cast to");
}

void cast_fail_range(Call *call, size_t row) {
    fail_cast(call, row, "is out of range for");
}

static void cast_null(Call *call) {
    call->result = vector_all_null(call->arena, call->result.type, call->row_count);
}

Kernel *cast_kernel(const Type *from, const Type *to) {
    if (from->kind == TYPE_NULL) {
        return cast_null;
    }
    if (type_is_nested(to)) {
        return cast_kernel_to_nested(from, to);
    }
    if (type_equal(from, to)) {
        return cast_unchanged;
    }
    if (type_is_text(to) || type_is_binary(to)) {
        return cast_kernel_to_string(from, to);
    }
    return type_is_point(to) ? cast_kernel_to_point(from, to) : cast_kernel_to_number(from, to);
}

static bool all_fields(const Type *from, const Type *to, bool (*test)(const Type *, const Type *)) {
    for (size_t i = 0; i < to->field_count; i++) {
        if (!test(from->fields[i].type, to->fields[i].type)) {
            return false;
        }
    }
    return true;
}

/* This and the next are asked only about casts that exist. */
static bool is_implicit(const Type *from, const Type *to) {
    if (from->kind == TYPE_NULL || from->kind == to->kind) {
        return from->kind == TYPE_NULL || all_fields(from, to, is_implicit);
    }
    if (type_is_numeric(from) && type_is_numeric(to)) {
        return from->kind < to->kind || to->kind == TYPE_DECIMAL;
    }
    return (type_is_text(from) && type_is_text(to)) ||
           (type_is_binary(from) && type_is_binary(to)) ||
           (type_is_point(from) && from->kind != TYPE_TIME && type_is_point(to));
}

static bool always_fits(const Type *from, const Type *to) {
    if (from->kind == TYPE_NULL || type_is_text(to) || type_is_binary(to)) {
        return true;
    }
    if (type_is_nested(to)) {
        return all_fields(from, to, always_fits);
    }
    if (type_is_text(from)) {
        return false;
    }
    if (!type_is_integer(to) && to->kind != TYPE_DECIMAL) {
        return true;
    }
    if (from->kind == TYPE_BOOLEAN) {
        return type_whole_digits(to) > 0;
    }
    if (type_is_integer(to)) {
        return type_is_integer(from) && from->kind <= to->kind;
    }
    /* Rounding may carry into one more digit. */
    return !type_is_floating(from) &&
           type_whole_digits(from) + (to->scale < from->scale) <= type_whole_digits(to);
}

static bool cast_is_safe(const Expr *expr) {
    return always_fits(expr->args[0]->type, expr->type);
}

static void cast(Call *call) {
    cast_kernel(call->args[0].type, call->result.type)(call);
}

static void try_cast(Call *call) {
    call->is_lenient = true;
    cast(call);
}

/* The type is not an argument, so only expr_cast() can make these calls. */
static bool bind_without_type(Binding *binding) {
    return binding_mismatch(binding);
}

/* expr_cast() takes the first two rows by their place. */
const ScalarFunction cast_functions[] = {
    {"CAST",
     cast,
     {ARG_ANY},
     .traits = CAN_FAIL,
     .bind = bind_without_type,
     .is_safe = cast_is_safe,
     .syntax = "CAST(value AS type)",
     .help = "Converts a value. Text that cannot be read, or a number that does not fit, fails the "
             "row. A cast to an integer truncates, and one to DECIMAL rounds half away from zero."},
    {"TRY_CAST",
     try_cast,
     {ARG_ANY},
     .traits = GIVES_NULLS,
     .bind = bind_without_type,
     .syntax = "TRY_CAST(value AS type)",
     .help = "Like CAST, but NULL where CAST would fail."},
    {"TYPEOF",
     NULL,
     {ARG_ANY, ARG_BOOLEAN},
     .optional_count = 1,
     .bind = bind_typeof,
     .syntax = "TYPEOF(value [, in_full])",
     .help = "The name of the value's type. In full, STRING is VARCHAR(2147483647), and so on."},
    {0},
};

static bool report_no_cast(const ExprBuilder *builder, const Type *from, const Type *to,
                           Error *error) {
    error_at(error, builder->position, "cannot cast %s to %s", type_text(builder->arena, from),
             type_text(builder->arena, to));
    if (type_is_numeric(from) && type_is_timestamp(to)) {
        return error_hint(error, "Use TO_TIMESTAMP_LTZ(number, precision).");
    }
    if (type_is_timestamp(from) && type_is_numeric(to)) {
        return error_hint(error, "Use UNIX_TIMESTAMP(CAST(timestamp AS STRING)).");
    }
    return false;
}

bool expr_cast(const ExprBuilder *builder, const Expr *value, const Type *type, CastMode mode,
               const Expr **expr, Error *error) {
    if (type_equal(value->type, type)) {
        *expr = value;
        return true;
    }
    if (cast_kernel(value->type, type) == NULL) {
        return report_no_cast(builder, value->type, type, error);
    }
    if (mode == CAST_IMPLICIT && !is_implicit(value->type, type)) {
        error_at(error, builder->position, "%s does not convert to %s by itself",
                 type_text(builder->arena, value->type), type_text(builder->arena, type));
        return error_hint(error, "Write CAST(... AS %s).", type_text(builder->arena, type));
    }
    const bool is_try = mode == CAST_TRY;
    const Expr call = {
        .kind = EXPR_CALL,
        .type = type_with_not_null(builder->arena, type, value->type->not_null && !is_try),
        .position = builder->position,
        .function = &cast_functions[is_try],
        .args = &value,
        .arg_count = 1};
    *expr = expr_fold(builder, &call);
    return true;
}
