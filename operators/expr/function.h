/* What a scalar function is: one row in its family's table, and one loop over a batch.
 *
 *     static void char_length(Call *call) {
 *         FOR_EACH_VALUE(call, row) {
 *             call->result.ints[row] = utf8_length(call->args[0].strings[row]);
 *         }
 *     }
 *
 *     {"CHAR_LENGTH", char_length, {ARG_TEXT}, &type_int,
 *      .syntax = "CHAR_LENGTH(text)", .help = "The number of characters."},
 *
 * Rows may share a name: the first whose argument classes fit is taken. */
#pragma once
#include "operators/expr/call.h"

/* What an argument may be. A bare NULL fits every class, and is given a type of it. */
typedef enum ArgClass {
    ARG_NONE, /* Ends the list. */
    ARG_ANY,
    ARG_BOOLEAN,
    ARG_INTEGER,
    ARG_NUMBER,
    ARG_DOUBLE, /* Any number, which is cast to DOUBLE. */
    ARG_TEXT,
    ARG_BYTES,
    ARG_POINT, /* DATE, TIME or a timestamp. */
    ARG_INTERVAL,
    ARG_ARRAY,
    ARG_MAP, /* Or MULTISET. */
} ArgClass;

typedef enum Trait {
    /* The last argument class may be given any number of times. */
    REPEATS_LAST = 1 << 0,
    /* The kernel is also given the rows where an argument is NULL. Otherwise they give NULL. */
    SEES_NULLS = 1 << 1,
    /* The kernel asks for its arguments with call_argument(), and makes the whole result. */
    IS_LAZY = 1 << 2,
    /* It may call call_set_null(). */
    GIVES_NULLS = 1 << 3,
    /* It may call call_fail(). */
    CAN_FAIL = 1 << 4,
    /* Computing a row costs less than finding out whether the row is wanted. */
    IS_CHEAP = 1 << 5,
    /* It reads the clock or draws lots, so it is neither folded nor shared. */
    IS_VOLATILE = 1 << 6,
    /* How expr_format() writes it, if not as a call. */
    IS_INFIX = 1 << 7,
    IS_POSTFIX = 1 << 8,
    /* Its text is JSON. It is not folded, since a constant would not say so. */
    MAKES_JSON = 1 << 9,
    /* It writes an argument that MAKES_JSON as it is, and not as a string. */
    EMBEDS_JSON = 1 << 10,
    /* It is given Call.watermarks. */
    READS_WATERMARK = 1 << 11,
    /* It can be called only while its job runs, so it is not folded. */
    NEEDS_JOB = 1 << 12,
} Trait;

/* A call that is being checked. Its arguments already fit their classes. */
typedef struct Binding {
    const ExprBuilder *builder;
    const ScalarFunction *function;
    const Expr **args; /* May be changed. */
    size_t arg_count;
    const Type *type;        /* Of the result. */
    bool is_nullable;        /* Starts as what the traits and the arguments imply. */
    const Expr *replacement; /* If set, this stands for the call. */
    Error *error;
} Binding;

struct ScalarFunction {
    const char *name;
    Kernel *kernel; /* NULL if `bind` always gives a replacement. */
    ArgClass takes[FUNCTION_MOST_CLASSES];
    const Type *returns;   /* NULL for the first argument's type, unless `bind` sets another. */
    size_t optional_count; /* How many of the last classes may be left out. */
    Trait traits;
    /* Whatever the fields above cannot say: further checks, casts, the type, a replacement. */
    MUST_CHECK bool (*bind)(Binding *binding);
    /* Whether this call of a function that CAN_FAIL never does, given its types and constants. */
    bool (*is_safe)(const Expr *expr);
    /* Makes Call.state, once per evaluator. */
    void *(*prepare)(Arena *arena, const Expr *expr);
    /* For expr_format(), if the call has a syntax of its own. */
    void (*format)(const Expr *expr, const Type *input, Buffer *text);
    /* The language of each argument that call_pattern() is to compile. */
    const PatternSyntax *patterns[FUNCTION_MOST_CLASSES];
    /* For the reference. Both are NULL in a row that another row describes. */
    const char *syntax;
    const char *help;
};

typedef struct FunctionFamily {
    const char *title;
    const ScalarFunction *functions; /* Ends with a row that has no name. */
} FunctionFamily;

/* Ends with a family that has no title. */
extern const FunctionFamily function_families[];

/* Whether the call itself can fail, whatever its arguments do. */
bool function_can_fail(const Expr *call);

/* What expr_format() writes for a function without a `format`. */
void format_as_call(const Expr *expr, const Type *input, Buffer *text);
/* The `format` of a function that only the planner calls, whose name starts with $. */
void format_first_argument(const Expr *expr, const Type *input, Buffer *text);

/* For `bind`. */

/* Casts one argument, as CAST would. */
MUST_CHECK bool binding_cast(Binding *binding, size_t index, const Type *type);
/* Casts every `stride`th argument from `first` on to the type that they have in common. That type
 * is NOT NULL if they all are. */
MUST_CHECK bool binding_unify(Binding *binding, size_t first, size_t stride, const Type **common);
/* Lets a call of another function stand for this one. */
MUST_CHECK bool binding_replace(Binding *binding, const char *name, const Expr *const *args,
                                size_t arg_count);
/* Reports that the function does not take arguments of these types. Returns false. */
MUST_CHECK bool binding_mismatch(Binding *binding);

/* The value of a constant that is not NULL, or else NULL. */
static inline const Vector *expr_value(const Expr *expr) {
    const bool has_value = expr->kind == EXPR_CONSTANT && !vector_is_null(expr->constant, 0);
    return has_value ? expr->constant : NULL;
}
