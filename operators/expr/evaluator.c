/* A term is asked for with a mask of the rows that are wanted. The others reach its kernel as NULL
 * rows, which every kernel skips, so a branch that a row does not take neither costs nor fails, and
 * nothing is gathered or scattered for it. A term remembers which rows it has computed, so each is
 * computed once, however many branches share it. */
#include "operators/expr/evaluator.h"

#include "operators/expr/choose.h"
#include "operators/expr/function.h"
#include "operators/expr/terms.h"

struct Evaluator {
    Terms terms;
    Term **roots;
    size_t root_count;
    const TimeZone *zone;
    Buffer scratch;
    bool has_watermark;
    int64_t watermark;
    /* Counts the sets of rows worked on: each batch, and what a filter leaves of it. */
    uint64_t pass;
};

/* One batch on its way through an evaluator. */
typedef struct Run {
    Evaluator *evaluator;
    Arena *arena;
    const Batch *input;
    int64_t now_ms;
    const uint32_t *rows; /* Those of the input that are left, or NULL for all. */
    size_t row_count;
    size_t root;          /* The one being evaluated. */
    RowFailure *failures; /* Per row of the input. NULL while none has failed. */
} Run;

typedef struct LazyArguments {
    Run *run;
    Term *term;
} LazyArguments;

static Vector term_value(Run *run, Term *term, const uint8_t *wanted);

Evaluator *evaluator_create(const Expr *const *exprs, size_t expr_count, const Settings *settings) {
    Evaluator *evaluator = MEMORY_NEW(Evaluator, 1);
    evaluator->zone = settings->time_zone;
    evaluator->root_count = expr_count;
    evaluator->roots = ARENA_ARRAY(&evaluator->terms.arena, Term *, expr_count);
    for (size_t i = 0; i < expr_count; i++) {
        evaluator->roots[i] = terms_add(&evaluator->terms, exprs[i]);
    }
    return evaluator;
}

void evaluator_destroy(Evaluator *evaluator) {
    if (evaluator != NULL) {
        terms_free(&evaluator->terms);
        buffer_free(&evaluator->scratch);
        free(evaluator);
    }
}

void evaluator_set_watermark(Evaluator *evaluator, int64_t watermark) {
    evaluator->has_watermark = true;
    evaluator->watermark = watermark;
}

static const int64_t *row_watermarks(const Run *run) {
    int64_t *watermarks = integers_repeat(run->arena, run->evaluator->watermark, run->row_count);
    for (size_t row = 0; run->input->watermarks != NULL && row < run->row_count; row++) {
        const int64_t own = run->input->watermarks[run->rows == NULL ? row : run->rows[row]];
        watermarks[row] = MAX(watermarks[row], own);
    }
    return watermarks;
}

static Vector constant_value(Run *run, Term *term) {
    if (term->capacity < run->row_count || term->capacity == 0) {
        term->capacity = MAX(MAX(run->row_count, 1), 2 * term->capacity);
        term->value =
            vector_repeat(&run->evaluator->terms.arena, term->expr->constant, 0, term->capacity);
    }
    return term->value;
}

static const Vector *input_vector(const Batch *input, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN) {
        return &input->columns[expr->index];
    }
    return &input_vector(input, expr->args[0])->children[expr->index];
}

static Vector input_value(Run *run, Term *term) {
    if (term->pass != run->evaluator->pass) {
        const Vector *whole = input_vector(run->input, term->expr);
        term->value = run->rows == NULL
                          ? *whole
                          : vector_gather(run->arena, whole, run->rows, run->row_count);
        /* A filter often leaves no NULL, and all that follows is faster without a mask. */
        if (term->value.nulls != NULL && memchr(term->value.nulls, 1, run->row_count) == NULL) {
            term->value.nulls = NULL;
        }
        term->pass = run->evaluator->pass;
    }
    return term->value;
}

/* 1 where `wanted` is 1 or absent, and `known` is 0. */
VECTORIZED static uint8_t *mask_without(Run *run, const uint8_t *wanted, const uint8_t *known) {
    const size_t row_count = run->row_count;
    uint8_t *mask = arena_alloc(run->arena, row_count);
    for (size_t row = 0; row < row_count; row++) {
        mask[row] = (wanted == NULL ? 1 : wanted[row]) & (known[row] ^ 1);
    }
    return mask;
}

static void record_failures(Run *run, const char *const *reasons) {
    if (run->failures == NULL) {
        run->failures = ARENA_NEW(run->arena, RowFailure, run->input->row_count);
    }
    for (size_t row = 0; row < run->row_count; row++) {
        const size_t input_row = run->rows == NULL ? row : run->rows[row];
        if (reasons[row] != NULL && run->failures[input_row].reason == NULL) {
            run->failures[input_row] = (RowFailure){input_row, run->root, reasons[row]};
        }
    }
}

static Vector lazy_argument(const Call *call, size_t index, const uint8_t *wanted) {
    const LazyArguments *lazy = call->evaluate_context;
    return term_value(lazy->run, lazy->term->args[index], wanted);
}

static void evaluate_arguments(Run *run, Term *term, Call *call) {
    Vector *args = ARENA_ARRAY(run->arena, Vector, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = term_value(run, term->args[i], call->wanted);
    }
    call->args = args;
    call_start_result(call, term->expr->type,
                      call->wanted == NULL ? NULL : mask_without(run, NULL, call->wanted));
    if (!(term->expr->function->traits & SEES_NULLS)) {
        for (size_t i = 0; i < call->arg_count; i++) {
            call_add_nulls(call, args[i].nulls);
        }
    }
}

static Vector compute(Run *run, Term *term, const uint8_t *wanted) {
    const Expr *expr = term->expr;
    LazyArguments lazy = {run, term};
    Call call = {.expr = expr,
                 .arg_count = expr->arg_count,
                 .row_count = run->row_count,
                 .arena = run->arena,
                 .zone = run->evaluator->zone,
                 .now_ms = run->now_ms,
                 .state = term->state,
                 .scratch = &run->evaluator->scratch,
                 .wanted = wanted,
                 .evaluate = lazy_argument,
                 .evaluate_context = &lazy,
                 .patterns = term->patterns};
    if (!(expr->function->traits & IS_LAZY)) {
        evaluate_arguments(run, term, &call);
    }
    if ((expr->function->traits & READS_WATERMARK) && run->evaluator->has_watermark) {
        call.watermarks = row_watermarks(run);
    }
    expr->function->kernel(&call);
    vector_push_nulls(run->arena, &call.result, run->row_count);
    if (call.reasons != NULL) {
        record_failures(run, call.reasons);
    }
    return call.result;
}

/* Keeps what the filter computed, for the rows that it left. */
static void narrow(Run *run, Term *term) {
    term->value = vector_gather(run->arena, &term->value, run->rows, run->row_count);
    if (term->known != NULL) {
        const Vector known = {.type = &type_boolean, .bools = (uint8_t *)term->known};
        term->known = vector_gather(run->arena, &known, run->rows, run->row_count).bools;
    }
    term->pass = run->evaluator->pass;
}

static void compute_missing(Run *run, Term *term, const uint8_t *wanted) {
    const size_t row_count = run->row_count;
    uint8_t *missing = mask_without(run, wanted, term->known);
    if (memchr(missing, 1, row_count) == NULL) {
        return;
    }
    const Vector sources[] = {term->value, compute(run, term, missing)};
    uint32_t *choices = ARENA_ARRAY(run->arena, uint32_t, row_count);
    for (size_t row = 0; row < row_count; row++) {
        choices[row] = missing[row];
        missing[row] |= term->known[row];
    }
    term->value = vector_choose(run->arena, term->expr->type, sources, 2, choices, row_count);
    term->known = wanted == NULL ? NULL : missing;
}

static Vector call_value(Run *run, Term *term, const uint8_t *wanted) {
    const uint64_t pass = run->evaluator->pass;
    if (wanted != NULL && (term->is_cheap || memchr(wanted, 0, run->row_count) == NULL)) {
        wanted = NULL;
    }
    if (run->rows != NULL && term->pass == pass - 1) {
        narrow(run, term);
    }
    if (term->pass == pass) {
        if (term->known != NULL) {
            compute_missing(run, term, wanted);
        }
        return term->value;
    }
    if (run->row_count == 0 || (wanted != NULL && memchr(wanted, 1, run->row_count) == NULL)) {
        return vector_all_null(run->arena, term->expr->type, run->row_count);
    }
    term->value = compute(run, term, wanted);
    term->known = wanted == NULL ? NULL : arena_copy(run->arena, wanted, run->row_count);
    term->pass = pass;
    return term->value;
}

static Vector term_value(Run *run, Term *term, const uint8_t *wanted) {
    if (term->is_input) {
        return input_value(run, term);
    }
    switch (term->expr->kind) {
    case EXPR_CONSTANT:
        return constant_value(run, term);
    case EXPR_FIELD:
        return term_value(run, term->args[0], wanted).children[term->expr->index];
    default:
        return call_value(run, term, wanted);
    }
}

static Run start_run(Evaluator *evaluator, Arena *arena, const Batch *input, int64_t now_ms) {
    evaluator->pass++;
    return (Run){.evaluator = evaluator,
                 .arena = arena,
                 .input = input,
                 .now_ms = now_ms,
                 .row_count = input->row_count};
}

/* Evaluates the roots from the current one on. */
static Evaluation finish_run(Run *run) {
    const Evaluator *evaluator = run->evaluator;
    Evaluation result = {.rows = run->rows, .row_count = run->row_count};
    result.columns = ARENA_ARRAY(run->arena, Vector, evaluator->root_count);
    for (Vector *column = result.columns; run->root < evaluator->root_count; run->root++) {
        *column++ = term_value(run, evaluator->roots[run->root], NULL);
    }
    for (size_t row = 0; run->failures != NULL && row < run->input->row_count; row++) {
        if (run->failures[row].reason != NULL) {
            ARENA_PUSH(run->arena, &result.failures, run->failures[row]);
        }
    }
    return result;
}

Evaluation evaluator_run(Evaluator *evaluator, Arena *arena, const Batch *input, int64_t now_ms) {
    Run run = start_run(evaluator, arena, input, now_ms);
    return finish_run(&run);
}

static void keep_true_rows(Run *run, const Vector *condition) {
    const size_t row_count = run->row_count;
    const uint8_t *is_true = condition->nulls == NULL
                                 ? condition->bools
                                 : mask_without(run, condition->bools, condition->nulls);
    if (memchr(is_true, 0, row_count) == NULL) {
        return;
    }
    uint32_t *rows = ARENA_ARRAY(run->arena, uint32_t, row_count);
    size_t kept_count = 0;
    for (size_t row = 0; row < row_count; row++) {
        rows[kept_count] = (uint32_t)row;
        kept_count += is_true[row];
    }
    run->rows = rows;
    run->row_count = kept_count;
    run->evaluator->pass++;
}

Evaluation evaluator_filter(Evaluator *evaluator, Arena *arena, const Batch *input,
                            int64_t now_ms) {
    Run run = start_run(evaluator, arena, input, now_ms);
    const Vector condition = term_value(&run, evaluator->roots[0], NULL);
    keep_true_rows(&run, &condition);
    run.root = 1;
    return finish_run(&run);
}
