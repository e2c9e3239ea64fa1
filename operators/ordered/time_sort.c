#include "operators/ordered/time_sort.h"
#include "operators/ordered/stored_tables.h"

#include "operators/aggregate/call_values.h"

typedef struct TimeSort {
    Operator base;
    OrderedBuffer buffer;
    StateTable *table; /* Under the empty key, the time of the latest row that was emitted. */
} TimeSort;

static StateScope *scope_of_sort(Operator *base) {
    return state_table_scope(((TimeSort *)base)->table, (ScopeId){0});
}

static bool emit_rows(Operator *base, const OrderedRows *rows, Error *error) {
    KeyBatch key = rows->keys;
    key.count = 1;
    void *latest = NULL;
    state_upsert(scope_of_sort(base), &key, &latest);
    *(int64_t *)latest = rows->times[rows->batch.row_count - 1];
    return operator_emit(base, &rows->batch, error);
}

/* As in Flink, a row behind the watermark still counts if it can be emitted in order. */
static bool is_late(Operator *base, const KeyBatch *key, int64_t time) {
    void *latest = NULL;
    state_find(scope_of_sort(base), key, &latest);
    return latest != NULL && time <= *(const int64_t *)latest;
}

static bool sort_open(Operator *base, Error *error) {
    TimeSort *self = (TimeSort *)base;
    ordered_buffer_open(&self->buffer, base, base->node->plan,
                        (OrderedCallbacks){emit_rows, is_late});
    self->table = operator_open_table(base, "latest time", &count_codec, NULL);
    return true;
}

static bool sort_start(Operator *base, Error *error) {
    ordered_buffer_start(&((TimeSort *)base)->buffer);
    return true;
}

static bool sort_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    return ordered_buffer_process(&((TimeSort *)base)->buffer, batch, error);
}

static bool sort_end_step(Operator *base, Error *error) {
    return ordered_buffer_end_step(&((TimeSort *)base)->buffer, error);
}

static void sort_close(Operator *base) {
    ordered_buffer_close(&((TimeSort *)base)->buffer);
}

static void sort_describe(const Node *node, Buffer *text) {
    ordered_spec_write(node->plan, node->row, text);
}

static void sort_describe_state(const Node *node, Buffer *text) {
    buffer_append_text(text, "rows until their time has come");
}

static const OperatorType time_sort_type = {
    .name = "sort",
    .size = sizeof(TimeSort),
    .describe = sort_describe,
    .describe_state = sort_describe_state,
    .describe_table = time_sort_describe_table,
    .open = sort_open,
    .start = sort_start,
    .process = sort_process,
    .end_step = sort_end_step,
    .close = sort_close,
};

Node *time_sort_add(Graph *graph, Node *input, const OrderedSpec *spec, const char *state_name) {
    input = graph_add_exchange(graph, input, NULL, 0);
    const Node node = {.type = &time_sort_type,
                       .plan = arena_copy(graph->arena, spec, sizeof(*spec)),
                       .row = input->row,
                       .state_name = state_name};
    return graph_add(graph, node, &input, 1);
}
