/* What a kernel works with: the arguments and the result of one function over one batch. */
#pragma once
#include "operators/expr/expr.h"
#include "operators/expr/pattern_cache.h"

#define FUNCTION_MOST_CLASSES 4
/* Of what a function makes. One bad row must fail, and not exhaust the job's memory. */
#define VALUE_MOST_BYTES (64 * MIB)
/* Of a text that is tried at each place in another, if the work is to count as linear. */
#define TRIED_MOST_BYTES 1000

/* Also compiles a loop for AVX2, to be chosen when the program starts. The sanitizers are not ready
 * by then, and would crash in the code that chooses. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

typedef struct Call Call;

/* Fills in the result's values. A row that is NULL in the result already is not wanted: its
 * arguments are arbitrary, so it may be computed only if that cannot fail or be undefined. */
typedef void Kernel(Call *call);

struct Call {
    const Expr *expr;
    const Vector *args;
    size_t arg_count;
    size_t row_count;
    Vector result; /* Its null mask may be borrowed: change it with call_set_null() only. */
    Arena *arena;  /* For the result and for scratch. */
    const TimeZone *zone;
    int64_t now_ms;
    const int64_t *watermarks; /* Per row, if it READS_WATERMARK and the operator has given one. */
    void *state;               /* From ScalarFunction.prepare. */
    Buffer *scratch;           /* For building one value. */

    /* For a kernel that IS_LAZY: 1 for each row to compute, or NULL for all. */
    const uint8_t *wanted;
    Vector (*evaluate)(const Call *call, size_t index, const uint8_t *wanted);
    void *evaluate_context;

    const char **reasons; /* Per row, why it failed. NULL while none has. */
    bool is_lenient;      /* A failed row is only NULL, as in TRY_CAST. */
    bool owns_nulls;
    const uint32_t *value_rows;
    size_t value_count;
    PatternCache *patterns; /* Per argument. */
};

/* Makes room for the result, whose rows are NULL where `nulls` says so. Borrows `nulls`. */
void call_start_result(Call *call, const Type *type, const uint8_t *nulls);
/* Makes the result NULL also where `nulls`, which may be absent, says so. Borrows `nulls`. */
void call_add_nulls(Call *call, const uint8_t *nulls);
void call_set_null(Call *call, size_t row);
/* Fails one row, and makes it NULL. */
PRINTF_LIKE(3, 4) void call_fail(Call *call, size_t row, const char *format, ...);
/* Fails a row with "NAME(ARGUMENTS) is out of range for TYPE". */
void call_fail_overflow(Call *call, size_t row);
/* Fails a row whose result is past VALUE_MOST_BYTES, and empties `scratch`. Limits on size and work
 * guard the job and are no part of what a function means, so they do not call for CAN_FAIL. */
void call_fail_too_long(Call *call, size_t row);
/* For call_may_try(). */
bool call_may_try_long(Call *call, size_t row, Slice text, Slice tried);
/* An argument's value, for a message. Text is quoted, and cut if it is long. */
const char *call_show(const Call *call, size_t index, size_t row);
/* The whole call with its arguments' values, for a message. */
const char *call_show_all(const Call *call, size_t row);

/* For FOR_EACH_VALUE. Sets `value_rows` and `value_count`, and returns 0. */
size_t call_list_values(Call *call);

#define NO_MORE_ROWS UINT32_MAX

/* Visits the rows that are not NULL in the result. */
#define FOR_EACH_VALUE(call, row)                                               \
    for (size_t row##_at = call_list_values(call), row = (call)->value_rows[0]; \
         row != NO_MORE_ROWS; row = (call)->value_rows[++row##_at])

/* For a kernel that IS_LAZY. The rows that are not `wanted` are arbitrary, and cannot fail. */
static inline Vector call_argument(const Call *call, size_t index, const uint8_t *wanted) {
    return call->evaluate(call, index, wanted);
}

/* A copy of `wanted` that is never absent, for a lazy kernel to strike rows from. */
uint8_t *call_copy_wanted(const Call *call);
/* A null mask for the vector, even if it has none. */
const uint8_t *call_nulls_of(const Call *call, const Vector *vector);

/* The compiled form of an argument. If it is malformed, the row fails and this gives NULL. */
void *call_compile_pattern(Call *call, size_t index, size_t row);

static inline void *call_pattern(Call *call, size_t index, size_t row) {
    void *constant = call->patterns[index].constant;
    return constant != NULL ? constant : call_compile_pattern(call, index, row);
}

static inline bool call_is_constant(const Call *call, size_t index) {
    return call->expr->args[index]->kind == EXPR_CONSTANT;
}

/* An integer argument that may have been left out. */
static inline int64_t call_integer_or(const Call *call, size_t index, size_t row, int64_t absent) {
    return index < call->arg_count ? call->args[index].ints[row] : absent;
}

/* Whether one text may be tried at each place in another. If that is too much work, the row fails.
 */
static inline bool call_may_try(Call *call, size_t row, Slice text, Slice tried) {
    return LIKELY(tried.length <= TRIED_MOST_BYTES) || call_may_try_long(call, row, text, tried);
}

/* Makes so many bytes the row's result, to be filled in. If they are too many, the row fails and
 * this gives NULL. */
static inline char *call_result_bytes(Call *call, size_t row, size_t length) {
    if (UNLIKELY(length > VALUE_MOST_BYTES)) {
        call_fail_too_long(call, row);
        return NULL;
    }
    char *bytes = arena_bytes(call->arena, length);
    call->result.strings[row] = (Slice){bytes, length};
    return bytes;
}

/* A loop that can multiply its input stops once this is false. */
static inline bool value_has_room(const Buffer *value) {
    return value->length <= VALUE_MOST_BYTES;
}

/* Makes what was built in `scratch` the row's result, unless it is too long, and empties `scratch`.
 */
static inline void call_take_scratch(Call *call, size_t row) {
    if (UNLIKELY(!value_has_room(call->scratch))) {
        call_fail_too_long(call, row);
        return;
    }
    call->result.strings[row] = arena_slice(call->arena, buffer_slice(call->scratch));
    call->scratch->length = 0;
}
