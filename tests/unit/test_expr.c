/* Properties of the evaluator and its kernels, on seeded random input. */
#include "operators/expr/evaluator.h"
#include "operators/expr/function.h"
#include "operators/expr/text/like.h"
#include "runtime/text/utf8.h"
#include "runtime/types/date_pattern.h"
#include "runtime/types/decimal.h"
#include "tests/unit/testing.h"

#define ROW_COUNT 200
#define COLUMN_COUNT 3

static Arena arena;
static Settings settings;
static const ExprBuilder builder = {.arena = &arena, .settings = &settings};

static const Expr *make_call(const char *name, const Expr *const *args, size_t count) {
    Error error;
    const Expr *expr = NULL;
    ASSERT_OK(expr_call(&builder, name, args, count, &expr, &error));
    return expr;
}

#define CALL(name, ...) \
    make_call(name, (const Expr *[]){__VA_ARGS__}, COUNT_OF(((const Expr *[]){__VA_ARGS__})))

static const Expr *integer(int64_t value) {
    return expr_integer(&builder, &type_bigint, value);
}

static Vector evaluate(const Expr *expr, Vector column) {
    Evaluator *evaluator = evaluator_create(&expr, 1, &settings);
    const Batch batch = {.row_count = ROW_COUNT, .column_count = 1, .columns = &column};
    const Evaluation evaluation = evaluator_run(evaluator, &arena, &batch, 0);
    assert_int_equal(evaluation.failures.count, 0);
    const Vector result = vector_copy(&arena, evaluation.columns, NULL, ROW_COUNT);
    evaluator_destroy(evaluator);
    return result;
}

/* Mostly small, so that zeroes and ties are common, and sometimes ready to overflow. */
static int64_t random_integer(uint64_t *seed) {
    const int64_t small = (int64_t)random_below(seed, 7) - 3;
    const int64_t extreme = small < 0 ? INT64_MIN : INT64_MAX;
    return random_below(seed, 20) == 0 ? extreme : small;
}

/* One row's outcome, by the plain rules of SQL. */
typedef struct Outcome {
    int64_t value;
    bool is_null;
    bool has_failed;
} Outcome;

static Outcome interpret(const Expr *expr, const Batch *batch, size_t row);

static bool is_true(Outcome outcome) {
    return !outcome.is_null && outcome.value != 0;
}

static Outcome interpret_lazy(const Expr *expr, const Batch *batch, size_t row) {
    const Outcome first = interpret(expr->args[0], batch, row);
    if (first.has_failed) {
        return first;
    }
    if (expr_is_call(expr, "CASE")) {
        return interpret(expr->args[is_true(first) ? 1 : 2], batch, row);
    }
    const bool is_coalesce = expr_is_call(expr, "COALESCE");
    const int64_t decisive = expr_is_call(expr, "OR");
    if (!first.is_null && (is_coalesce || first.value == decisive)) {
        return first;
    }
    const Outcome second = interpret(expr->args[1], batch, row);
    const bool settles =
        is_coalesce || second.has_failed || second.is_null || second.value == decisive;
    return settles ? second : first;
}

static Outcome interpret(const Expr *expr, const Batch *batch, size_t row) {
    if (expr->kind != EXPR_CALL) {
        const Vector *vector = expr->constant ? expr->constant : &batch->columns[expr->index];
        const size_t at = expr->constant ? 0 : row;
        return (Outcome){expr->type->kind == TYPE_BOOLEAN ? vector->bools[at] : vector->ints[at],
                         vector_is_null(vector, at)};
    }
    if (expr->function->traits & IS_LAZY) {
        return interpret_lazy(expr, batch, row);
    }
    const Outcome a = interpret(expr->args[0], batch, row);
    const Outcome b = interpret(expr->args[1], batch, row);
    if (a.has_failed || b.has_failed || a.is_null || b.is_null) {
        return (Outcome){.is_null = true, .has_failed = a.has_failed || b.has_failed};
    }
    const Int128 x = a.value;
    const Int128 y = b.value;
    const Int128 too_large = (Int128)1 << 64;
    const Int128 results[] = {x + y, x - y, x * y, y ? x / y : too_large, y ? x % y : too_large,
                              x < y, x == y};
    const char *const operators = "+-*/%<=";
    const Int128 result = results[strchr(operators, expr->function->name[0]) - operators];
    return (Outcome){(int64_t)result, .has_failed = result != (int64_t)result};
}

/* Builds on what it has built, so that branches share terms. Conditions go to `conditions`. */
static void random_expressions(uint64_t *seed, const Expr **numbers, const Expr **conditions,
                               size_t count) {
    static const char *const operators[] = {"+", "-", "*", "/", "%", "COALESCE"};
    static const char *const tests[] = {"<", "=", "AND", "OR"};
    for (size_t i = 0; i < count; i++) {
        if (i <= COLUMN_COUNT) {
            numbers[i] = i < COLUMN_COUNT ? expr_column(&builder, i, &type_bigint)
                                          : integer(random_integer(seed));
            conditions[i] = CALL("<", numbers[0], numbers[i]);
            continue;
        }
        const Expr *a = numbers[random_below(seed, i)];
        const Expr *b = numbers[random_below(seed, i)];
        const Expr *p = conditions[random_below(seed, i)];
        const Expr *q = conditions[random_below(seed, i)];
        const size_t choice = random_below(seed, COUNT_OF(operators) + 3);
        numbers[i] =
            choice < COUNT_OF(operators) ? CALL(operators[choice], a, b) : CALL("CASE", p, a, b);
        const size_t test = random_below(seed, COUNT_OF(tests));
        conditions[i] = test < 2 ? CALL(tests[test], a, b) : CALL(tests[test], p, q);
    }
}

static Batch random_batch(uint64_t *seed) {
    const Batch batch = {1 + random_below(seed, ROW_COUNT), COLUMN_COUNT,
                         ARENA_NEW(&arena, Vector, COLUMN_COUNT)};
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        Vector *column = &batch.columns[i];
        *column = vector_all_null(&arena, &type_bigint, batch.row_count);
        for (size_t row = 0; row < batch.row_count; row++) {
            column->ints[row] = random_integer(seed);
            column->nulls[row] = i > 0 && random_below(seed, 5) == 0;
        }
    }
    return batch;
}

/* The first root is the condition. */
static void check_filter(Evaluator *evaluator, const Expr *const *roots, size_t root_count,
                         const Batch *batch) {
    const Evaluation got = evaluator_filter(evaluator, &arena, batch, 0);
    size_t kept = 0;
    size_t failed = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        const Outcome condition = interpret(roots[0], batch, row);
        const bool is_kept = kept < got.row_count && (got.rows == NULL || got.rows[kept] == row);
        bool has_failed = condition.has_failed;
        assert_true(has_failed || is_kept == is_true(condition));
        for (size_t i = 1; !has_failed && is_kept && i < root_count; i++) {
            const Outcome expected = interpret(roots[i], batch, row);
            const Vector *column = &got.columns[i - 1];
            has_failed = expected.has_failed;
            assert_true(has_failed || vector_is_null(column, kept) == expected.is_null);
            assert_true(has_failed || expected.is_null || column->ints[kept] == expected.value);
            assert_true(!has_failed || expr_can_fail(roots[i]));
        }
        kept += is_kept;
        if (has_failed) {
            assert_true(failed < got.failures.count);
            assert_int_equal(got.failures.items[failed++].row, row);
        }
    }
    assert_int_equal(failed, got.failures.count);
}

static void batches_give_what_single_rows_give(void **state) {
    for (uint64_t round = 0; round < 400; round++) {
        uint64_t seed = round;
        const Expr *numbers[14];
        const Expr *conditions[14];
        random_expressions(&seed, numbers, conditions, COUNT_OF(numbers));
        const Expr *roots[] = {conditions[random_below(&seed, 14)], numbers[13], numbers[12],
                               numbers[9]};
        Evaluator *evaluator = evaluator_create(roots, COUNT_OF(roots), &settings);
        for (int i = 0; i < 3; i++) {
            const Batch batch = random_batch(&seed);
            check_filter(evaluator, roots, COUNT_OF(roots), &batch);
        }
        evaluator_destroy(evaluator);
        arena_reset(&arena);
    }
}

static int64_t any_integer(uint64_t *seed) {
    const int64_t value = (int64_t)random_next(seed);
    return value >> random_below(seed, 64);
}

static void constant_divisors_and_sets_agree_with_c(void **state) {
    uint64_t seed = 1;
    const Expr *value = expr_column(&builder, 0, &type_bigint);
    Vector column = vector_new(&arena, &type_bigint, ROW_COUNT);
    for (int round = 0; round < 300; round++) {
        const int64_t divisor =
            round < 63 ? INT64_C(1) << round : (any_integer(&seed) & INT64_MAX) | 1;
        const Expr *list[20] = {value};
        const size_t count = 2 + random_below(&seed, COUNT_OF(list) - 1);
        for (size_t row = 0; row < ROW_COUNT; row++) {
            column.ints[row] = row % 4 == 0 ? random_integer(&seed) : any_integer(&seed);
        }
        for (size_t i = 1; i < count; i++) {
            list[i] = integer(column.ints[i]);
        }
        const Vector quotients = evaluate(CALL("/", value, integer(divisor)), column);
        const Vector rests = evaluate(CALL("%", value, integer(divisor)), column);
        const Vector found = evaluate(make_call("IN", list, count), column);
        for (size_t row = 0; row < ROW_COUNT; row++) {
            assert_int_equal(quotients.ints[row], column.ints[row] / divisor);
            assert_int_equal(rests.ints[row], column.ints[row] % divisor);
            bool is_listed = false;
            for (size_t i = 1; i < count; i++) {
                is_listed |= column.ints[i] == column.ints[row];
            }
            assert_int_equal(found.bools[row], is_listed);
        }
    }
}

static void doubles_round_as_their_digits_do(void **state) {
    uint64_t seed = 2;
    const Expr *value = expr_column(&builder, 0, &type_double);
    Vector column = vector_new(&arena, &type_double, ROW_COUNT);
    for (int round = 0; round < 100; round++) {
        const int places = round % 5;
        for (size_t row = 0; row < ROW_COUNT; row++) {
            column.doubles[row] =
                decimal_to_double(any_integer(&seed), (int)random_below(&seed, 7));
        }
        const Vector rounded = evaluate(CALL("ROUND", value, integer(places)), column);
        for (size_t row = 0; row < ROW_COUNT; row++) {
            Int128 digits = 0;
            assert_true(decimal_from_double(column.doubles[row], places, &digits));
            assert_true(rounded.doubles[row] == decimal_to_double(digits, places));
        }
    }
}

static Slice random_text(uint64_t *seed, size_t alphabet_size, size_t longest) {
    static const char *const alphabet[] = {"a", "b", "é", "🚀", "%", "_", "%"};
    const char *text = "";
    for (size_t length = random_below(seed, longest + 1); length > 0; length--) {
        text = arena_printf(&arena, "%s%s", text, alphabet[random_below(seed, alphabet_size)]);
    }
    return slice_of(text);
}

static bool like_by_backtracking(Slice pattern, Slice text) {
    if (pattern.length == 0) {
        return text.length == 0;
    }
    const Slice first = utf8_first(pattern);
    const Slice rest = slice_skip(pattern, first.length);
    if (first.data[0] == '%' && like_by_backtracking(rest, text)) {
        return true;
    }
    TRY(text.length > 0 && (strchr("%_", first.data[0]) || slice_starts_with(text, first)));
    return like_by_backtracking(first.data[0] == '%' ? pattern : rest,
                                slice_skip(text, utf8_width(text.data[0])));
}

static void like_agrees_with_backtracking(void **state) {
    uint64_t seed = 3;
    Error error;
    PatternCache cache = {.syntax = &like_syntax};
    size_t match_count = 0;
    for (int round = 0; round < 30000; round++) {
        const Slice pattern = random_text(&seed, 7, 6);
        const Slice text = random_text(&seed, 2 + round % 4, 8);
        void *compiled = NULL;
        ASSERT_OK(pattern_cache_get(&cache, pattern, &compiled, &error));
        assert_int_equal(like_matches(compiled, text), like_by_backtracking(pattern, text));
        match_count += like_matches(compiled, text);
        arena_reset(&arena);
    }
    assert_in_range(match_count, 1000, 29000);
    pattern_cache_free(&cache);
}

static void characters_are_counted_as_one_by_one(void **state) {
    uint64_t seed = 4;
    for (int round = 0; round < 2000; round++) {
        const Slice text = random_text(&seed, 2 + round % 3, 30);
        size_t count = 0;
        for (size_t at = 0; at < text.length; at += utf8_width(text.data[at])) {
            assert_int_equal(utf8_head(text, count++).length, at);
        }
        assert_int_equal(utf8_length(text), count);
        assert_int_equal(utf8_head(text, count).length, text.length);
        arena_reset(&arena);
    }
}

static void date_patterns_read_what_they_write(void **state) {
    static const char *const patterns[] = {"yyyyMMddHHmmssSSS", "yyyy-DDD k:m:s.SSS XXX",
                                           "EEEE, d MMM yyyy 'at' hh:mm:ss.SSS a Z"};
    uint64_t seed = 5;
    Error error;
    Buffer text = {0};
    for (size_t round = 0; round < 6000; round++) {
        const PatternSyntax syntax = {round % 2 ? date_pattern_compile
                                                : date_pattern_compile_simple};
        void *pattern = NULL;
        ASSERT_OK(syntax.compile(&arena, slice_of(patterns[round % 3]), &pattern, &error));
        const int64_t offset =
            round % 3 == 0 ? 0 : ((int64_t)random_below(&seed, 49) - 24) * 1800000;
        const ZonedTime time = {{(int64_t)random_next(&seed) >> 18}, time_zone_utc(), offset};
        ZonedTime read;
        text.length = 0;
        date_pattern_write(pattern, &time, &text);
        assert_true(date_pattern_read(pattern, buffer_slice(&text), &read));
        assert_int_equal(read.local.millis, time.local.millis);
        assert_int_equal(read.offset_millis, offset);
    }
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_give_what_single_rows_give),
        cmocka_unit_test(constant_divisors_and_sets_agree_with_c),
        cmocka_unit_test(doubles_round_as_their_digits_do),
        cmocka_unit_test(like_agrees_with_backtracking),
        cmocka_unit_test(characters_are_counted_as_one_by_one),
        cmocka_unit_test(date_patterns_read_what_they_write),
    };
    settings.time_zone = time_zone_utc();
    const int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failure_count;
}
