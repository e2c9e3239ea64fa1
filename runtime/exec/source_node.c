#include "runtime/exec/source_node.h"

#include "runtime/base/clock.h"
#include "runtime/exec/source_run.h"
#include "runtime/exec/worker.h"

typedef struct SourceNode {
    Operator base;
    SourceRun *run;
    void *reader;
    SplitList turns; /* Those that may still be read in this step. The last is next. */
} SourceNode;

/* The least goes first. With a watermark that is the split furthest behind, which keeps the open
 * windows few. Without one, bounded splits are read one after the other, and endless ones in turn.
 */
static int64_t rank_of(const SplitRun *split) {
    if (split->source->watermark_spec != NULL) {
        return split->is_stuck ? WATERMARK_END : split->watermark;
    }
    return source_run_reads_bounded(split->source) ? 0 : (int64_t)split->read_count;
}

static int compare_turns(const void *a, const void *b) {
    const SplitRun *first = *(SplitRun *const *)a;
    const SplitRun *second = *(SplitRun *const *)b;
    const int order = ORDER_OF(rank_of(second), rank_of(first));
    return order != 0 ? order : ORDER_OF(second->order, first->order);
}

static void queue_turn(SourceNode *source, SplitRun *split) {
    size_t low = 0;
    size_t high = source->turns.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (compare_turns(&source->turns.items[middle], &split) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    LIST_INSERT(&source->turns, low, split);
}

void source_node_begin_step(Operator *self) {
    SourceNode *source = (SourceNode *)self;
    const SourceRun *run = source->run;
    source->turns.count = 0;
    for (size_t i = 0; i < run->live.count; i++) {
        SplitRun *split = run->live.items[i];
        if (split->worker == self->worker->member.index && split->watermark <= run->drift_limit) {
            /* One that has fallen behind in turns has no claim to make them all up. */
            split->read_count = split->read_count > 0;
            LIST_PUSH(&source->turns, split);
        }
    }
    LIST_SORT(&source->turns, compare_turns);
}

static size_t claim_records(Workplace *workplace, int64_t wanted) {
    int_fast64_t left = atomic_load(&workplace->record_allowance);
    while (left > 0 && !atomic_compare_exchange_weak(&workplace->record_allowance, &left,
                                                     left - MIN(left, wanted))) {
    }
    return (size_t)MAX(MIN(left, wanted), 0);
}

static bool emit_result(Operator *self, Split *split, ReadResult *result, Error *error) {
    Decoded *decoded = &result->decoded;
    decoded->batch.origin.split = split;
    self->counters[COUNTER_RECORDS_READ] += result->record_count;
    self->counters[COUNTER_BYTES_IN] += result->byte_count;
    self->counters[COUNTER_PARSE_FAILURES] += decoded->bad.count + decoded->ignored_count;
    self->counters[COUNTER_IGNORED_RECORDS] += decoded->ignored_count;
    for (size_t i = 0; i < decoded->bad.count; i++) {
        const BadRecord *bad = &decoded->bad.items[i];
        TRY(operator_reject_record(self, &decoded->batch.origin, bad->record, bad->field,
                                   bad->reason, error));
    }
    return operator_emit(self, &decoded->batch, error);
}

static bool read_split(SourceNode *source, SplitRun *split, size_t most_records, Error *error) {
    Operator *self = &source->base;
    const int64_t position_before = split->split.position;
    const ReadRequest request = {&self->arena, most_records};
    ReadResult result = {0};
    arena_reset(&self->arena);
    if (!source->run->type->read(source->reader, &split->split, &request, &result, error)) {
        return error_context(error, "table %s", self->node->table->name);
    }
    self->worker->workplace->record_allowance +=
        (int64_t)most_records - (int64_t)result.record_count;
    split->is_dry = result.record_count == 0 && split->split.position == position_before &&
                    !split->split.is_finished;
    if (split->is_dry) {
        split->dry_at_ms = clock_steady_ms();
        return true;
    }
    batch_size_note(&self->worker->batch_size, &self->arena, result.record_count);
    split->was_read = true;
    split->read_count++;
    split->active_at_ms = clock_steady_ms();
    return emit_result(self, &split->split, &result, error);
}

static bool has_turn_within(const SourceNode *source, int64_t pace) {
    const SplitList *turns = &source->turns;
    return turns->count > 0 && turns->items[turns->count - 1]->watermark <= pace;
}

bool source_node_read(Operator *self, bool *has_more, Error *error) {
    SourceNode *source = (SourceNode *)self;
    const size_t most_records =
        source->turns.count == 0
            ? 0
            : claim_records(self->worker->workplace, (int64_t)operator_batch_rows(self));
    if (most_records == 0) {
        return true;
    }
    SplitRun *split = source->turns.items[--source->turns.count];
    /* One that is past the pace already does not hold the watermark, and may go on. */
    const int64_t pace = operator_node_run(self)->watermark_pace;
    const bool was_within_pace = split->watermark <= pace;
    TRY(read_split(source, split, most_records, error));
    const bool has_passed_pace = was_within_pace && split->watermark > pace;
    if (has_passed_pace && !has_turn_within(source, pace)) {
        self->worker->workplace->has_reached_pace = true;
    }
    if (!split->is_dry && !split->split.is_finished && !has_passed_pace &&
        split->watermark <= source->run->drift_limit) {
        queue_turn(source, split);
    }
    *has_more |= source->turns.count > 0;
    return true;
}

static bool source_open(Operator *self, Error *error) {
    SourceNode *source = (SourceNode *)self;
    source->run = operator_node_run(self)->shared;
    source->reader = source->run->type->open_reader(source->run->source);
    return true;
}

static void source_close(Operator *self) {
    SourceNode *source = (SourceNode *)self;
    source->run->type->close_reader(source->reader);
    free(source->turns.items);
}

static void source_describe(const Node *node, Buffer *text) {
    Arena arena = {0};
    const Table *table = node->table;
    buffer_printf(text, "%s (%s, %s)", table->name, table_location(&arena, table),
                  table->connector->source->is_bounded(table) ? "bounded" : "unbounded");
    for (size_t i = 0; i < node->row->field_count; i++) {
        const Field *field = &node->row->fields[i];
        buffer_printf(text, "%s %s", i == 0 ? ":" : ",", field->name);
        if (type_is_nested(field->type)) {
            buffer_printf(text, " %s", type_text(&arena, field->type));
        }
    }
    arena_free(&arena);
}

static void source_describe_state(const Node *node, Buffer *text) {
    buffer_append_text(text, "a position and a watermark per split");
}

static void source_describe_table(const Node *node, const char *table, TableLayout *layout) {
    source_run_describe_splits(layout);
}

static const OperatorType source_type = {
    .name = "source",
    .size = sizeof(SourceNode),
    .describe = source_describe,
    .describe_state = source_describe_state,
    .describe_table = source_describe_table,
    .open = source_open,
    .close = source_close,
};

bool node_is_source(const Node *node) {
    return node->type == &source_type;
}

Node *graph_add_source(Graph *graph, const TableAccess *access, bool may_divide) {
    const SourcePlan plan = {*access, may_divide};
    return graph_add(graph,
                     (Node){.type = &source_type,
                            .plan = arena_copy(graph->arena, &plan, sizeof(plan)),
                            .row = table_access_row(graph->arena, access),
                            .is_updating = access->table->changelog != CHANGELOG_INSERTS,
                            .state_name = table_location(graph->arena, access->table),
                            .table = access->table},
                     NULL, 0);
}
