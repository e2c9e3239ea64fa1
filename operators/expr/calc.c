#include "operators/expr/calc.h"

#include "operators/expr/evaluator.h"
#include "runtime/exec/operator.h"

typedef struct CalcPlan {
    bool has_condition;
    const Expr **exprs; /* The condition, if there is one, then the columns. */
    size_t expr_count;
} CalcPlan;

typedef struct Calc {
    Operator base;
    Evaluator *evaluator;
} Calc;

static void calc_describe(const Node *node, Buffer *text) {
    const CalcPlan *plan = node->plan;
    const Type *input = node->inputs.items[0]->row;
    for (size_t i = 0; i < node->row->field_count; i++) {
        const Expr *expr = plan->exprs[plan->has_condition + i];
        const char *name = node->row->fields[i].name;
        buffer_append_text(text, i == 0 ? "" : ", ");
        expr_format(expr, input, text);
        if (expr->kind != EXPR_COLUMN || strcmp(input->fields[expr->index].name, name) != 0) {
            buffer_printf(text, " AS %s", name);
        }
    }
    if (plan->has_condition) {
        buffer_append_text(text, node->row->field_count == 0 ? "WHERE " : " WHERE ");
        expr_format(plan->exprs[0], input, text);
    }
}

static bool calc_open(Operator *self, Error *error) {
    const CalcPlan *plan = self->node->plan;
    ((Calc *)self)->evaluator = evaluator_create(plan->exprs, plan->expr_count, self->settings);
    return true;
}

/* Rejects the rows that failed, and takes them out of `output`. */
static bool reject_failures(Operator *self, const Batch *input, const Evaluation *evaluation,
                            Batch *output, Error *error) {
    const CalcPlan *plan = self->node->plan;
    uint8_t *failed = arena_zeroed(&self->arena, input->row_count);
    for (size_t i = 0; i < evaluation->failures.count; i++) {
        const RowFailure *failure = &evaluation->failures.items[i];
        const char *field = NULL;
        if (failure->expression >= plan->has_condition) {
            field = self->node->row->fields[failure->expression - plan->has_condition].name;
        }
        TRY(operator_reject(self, input, failure->row, field, failure->reason, error));
        failed[failure->row] = 1;
    }
    for (size_t row = 0; evaluation->rows != NULL && row < evaluation->row_count; row++) {
        failed[row] = failed[evaluation->rows[row]];
    }
    *output = batch_without(&self->arena, output, failed);
    return true;
}

static bool calc_process(Operator *self, size_t input, const Batch *batch, Error *error) {
    const CalcPlan *plan = self->node->plan;
    Evaluator *evaluator = ((Calc *)self)->evaluator;
    const int64_t now_ms = self->step->now_ms;
    evaluator_set_watermark(evaluator, self->watermark);
    const Evaluation evaluation = plan->has_condition
                                      ? evaluator_filter(evaluator, &self->arena, batch, now_ms)
                                      : evaluator_run(evaluator, &self->arena, batch, now_ms);
    Batch output = batch_with_columns(batch, NULL, 0);
    if (evaluation.rows != NULL) {
        output = batch_gather(&self->arena, &output, evaluation.rows, evaluation.row_count);
    }
    output = batch_with_columns(&output, evaluation.columns, self->node->row->field_count);
    if (evaluation.failures.count > 0) {
        TRY(reject_failures(self, batch, &evaluation, &output, error));
    }
    return output.row_count == 0 || operator_emit(self, &output, error);
}

static void calc_close(Operator *self) {
    evaluator_destroy(((Calc *)self)->evaluator);
}

static const OperatorType calc_type = {
    .name = "calc",
    .size = sizeof(Calc),
    .describe = calc_describe,
    .open = calc_open,
    .process = calc_process,
    .close = calc_close,
};

Node *calc_add(Graph *graph, Node *input, const Expr *condition, const Expr *const *exprs,
               const Type *row) {
    CalcPlan *plan = ARENA_NEW(graph->arena, CalcPlan, 1);
    plan->has_condition = condition != NULL;
    plan->exprs = ARENA_ARRAY(graph->arena, const Expr *, row->field_count + 1);
    if (condition != NULL) {
        plan->exprs[plan->expr_count++] = condition;
    }
    for (size_t i = 0; i < row->field_count; i++) {
        plan->exprs[plan->expr_count++] = exprs[i];
    }
    const Node node = {
        .type = &calc_type, .plan = plan, .row = row, .is_updating = input->is_updating};
    return graph_add(graph, node, &input, 1);
}
