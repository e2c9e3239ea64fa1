#include "runtime/exec/sink_node.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/base/log.h"
#include "runtime/checkpoint/manifest.h"
#include "runtime/exec/worker.h"

typedef struct SinkNode {
    Operator base;
    const SinkRun *run;
    void *writer;
    bool has_warned_of_cutting;
} SinkNode;

static bool name_table(const SinkRun *run, Error *error) {
    return error->code != ERROR_CANCELLED &&
           error_context(error, "table %s", run->node->table->name);
}

size_t sink_node_number(Arena *arena, const Graph *graph, const Node *node) {
    const char *location = table_location(arena, node->table);
    size_t number = 1;
    for (size_t id = 0; id < node->id; id++) {
        const Node *other = graph->nodes.items[id];
        number += node_is_sink(other) && strcmp(table_location(arena, other->table), location) == 0;
    }
    return number;
}

static uint64_t hash_main_sinks(Arena *arena, const Graph *graph) {
    uint64_t hash = 0;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        if (node_is_sink(node) && !graph_follows_rejects(graph, node)) {
            hash += hash_bytes(slice_of(table_location(arena, node->table)));
        }
    }
    return hash;
}

bool sink_run_open(SinkRun *run, Arena *arena, const Graph *graph, const Node *node,
                   const JobOptions *job, Committer *committer, NodeMeters *meters,
                   const Patience *patience, Error *error) {
    const char *name = manifest_numbered_name(arena, table_location(arena, node->table),
                                              sink_node_number(arena, graph, node));
    *run = (SinkRun){
        .node = node,
        .type = node->table->connector->sink,
        .name = name,
        .key = hash_bytes(slice_of(name)),
        .context = {.access = node->plan,
                    .settings = graph->settings,
                    .is_updating = node->inputs.items[0]->is_updating,
                    .takes_rejects = graph_follows_rejects(graph, node),
                    .is_side = graph->is_side,
                    .main_sinks_hash = hash_main_sinks(arena, graph),
                    .feed_name = node->feed_name,
                    .job_name = job->name,
                    .job_number = job->number,
                    .queue_bytes = graph_queue_share_bytes(graph),
                    .committer = job->state_folder == NULL || graph->is_side ? NULL : committer,
                    .meters = meters->workers,
                    .patience = patience,
                    .refused = &run->refused},
        .refused = {graph->rejects[REJECT_DEAD_LETTER] != NULL &&
                        !graph_follows_rejects(graph, node),
                    graph_follows_rejects(graph, node), PTHREAD_MUTEX_INITIALIZER},
        .commit = &meters->commit};
    return run->type->open(&run->context, &run->sink, error) || name_table(run, error);
}

void sink_run_close(SinkRun *run) {
    if (run->sink != NULL && run->type->close != NULL) {
        run->type->close(run->sink);
    }
    refused_rows_free(&run->refused);
}

static bool visit_outbox(const SinkRun *run, const Checkpoint *checkpoint,
                         bool (*visit)(void *sink, Slice outbox, Error *error), Error *error) {
    bool succeeded = true;
    stopwatch_start(run->commit);
    for (size_t i = 0; succeeded && visit != NULL && i < checkpoint->outbox.count; i++) {
        const OutboxEntry *entry = &checkpoint->outbox.items[i];
        succeeded = entry->sink != run->key || visit(run->sink, entry->bytes, error);
    }
    stopwatch_stop(run->commit);
    return succeeded || name_table(run, error);
}

bool sink_run_prepare(const SinkRun *run, const Checkpoint *checkpoint, Error *error) {
    return visit_outbox(run, checkpoint, run->type->prepare, error);
}

bool sink_run_publish(const SinkRun *run, const Checkpoint *checkpoint, Error *error) {
    return visit_outbox(run, checkpoint, run->type->publish, error);
}

static bool show_checkpoint(const SinkRun *run, const Checkpoint *last, bool is_left_behind,
                            bool (*look)(void *sink, const SinkRecovery *last, Error *error),
                            Error *error) {
    LIST(Slice) outbox = {0};
    for (size_t i = 0; i < last->outbox.count; i++) {
        if (last->outbox.items[i].sink == run->key) {
            LIST_PUSH(&outbox, last->outbox.items[i].bytes);
        }
    }
    const SinkRecovery recovery = {.instance_id = hash_more(last->instance, slice_of(run->name)),
                                   .checkpoint = last->id,
                                   .outbox = outbox.items,
                                   .outbox_count = outbox.count,
                                   .is_sent = last->is_sent,
                                   .is_blank = last->is_blank,
                                   .is_left_behind = is_left_behind};
    const bool succeeded = look(run->sink, &recovery, error);
    free(outbox.items);
    return succeeded || name_table(run, error);
}

bool sink_run_take_up(const SinkRun *run, const Checkpoint *last, Error *error) {
    return run->type->take_up == NULL ||
           show_checkpoint(run, last, false, run->type->take_up, error);
}

bool sink_run_recover(const SinkRun *run, const Checkpoint *last, bool is_left_behind,
                      Error *error) {
    return run->type->recover == NULL
               ? sink_run_publish(run, last, error)
               : show_checkpoint(run, last, is_left_behind, run->type->recover, error);
}

void sink_run_seal(const SinkRun *run, Arena *arena, Checkpoint *checkpoint) {
    Buffer outbox = {0};
    if (run->type->seal != NULL) {
        run->type->seal(run->sink, checkpoint->is_finished, &outbox);
    }
    if (outbox.length > 0) {
        LIST_PUSH(&checkpoint->outbox,
                  (OutboxEntry){run->key, arena_slice(arena, buffer_slice(&outbox))});
    }
    buffer_free(&outbox);
}

static bool sink_start(Operator *self, Error *error) {
    SinkNode *sink = (SinkNode *)self;
    sink->run = operator_node_run(self)->shared;
    sink->writer = sink->run->type->open_writer(sink->run->sink, self->worker->member.index);
    return true;
}

static bool drop_null_rows(Operator *self, Batch *batch, const char *column, const uint8_t *nulls,
                           Error *error) {
    for (size_t row = 0; row < batch->row_count; row++) {
        if (nulls[row] && self->settings->not_null_enforcer == NOT_NULL_DROP) {
            self->counters[COUNTER_NULL_ROWS_DROPPED]++;
        } else if (nulls[row]) {
            const char *reason = arena_printf(&self->arena, "table %s does not take NULL here",
                                              self->node->table->name);
            TRY(operator_reject(self, batch, row, column, reason, error));
        }
    }
    *batch = batch_without(&self->arena, batch, nulls);
    return true;
}

static bool write_rows(SinkNode *sink, const Batch *batch, Error *error);

/* A rejected row has nowhere else to go, so one that is too large for its table is cut to fit. */
static bool handle_refusal(SinkNode *sink, const Batch *batch, Refusal refusal, Error *error) {
    Operator *self = &sink->base;
    Batch shorter = {0};
    if (!sink->run->context.takes_rejects || !refusal.is_too_large ||
        !rejects_shorten(&self->arena, batch, refusal.row, &shorter)) {
        const char *reason =
            arena_printf(&self->arena, "table %s: %s", self->node->table->name, refusal.reason);
        return operator_reject(self, batch, refusal.row, NULL, reason, error);
    }
    if (!sink->has_warned_of_cutting) {
        sink->has_warned_of_cutting = true;
        log_warning("table %s: %s, so its longest values are cut, and end in " REJECTS_CUT_MARK,
                    self->node->table->name, refusal.reason);
    }
    return write_rows(sink, &shorter, error);
}

static bool write_rows(SinkNode *sink, const Batch *batch, Error *error) {
    Operator *self = &sink->base;
    const SinkType *type = sink->run->type;
    TRY(type->write(sink->writer, batch, self->step->checkpoint, error) ||
        name_table(sink->run, error));
    const Refusals *refused =
        type->refusals == NULL ? &(Refusals){0} : type->refusals(sink->writer);
    const size_t count = refused->count;
    self->counters[COUNTER_ROWS_OUT] += batch->row_count - count;
    Refusal *refusals = ARENA_ARRAY(&self->arena, Refusal, count);
    for (size_t i = 0; i < count; i++) {
        refusals[i] = refused->items[i];
        refusals[i].reason = arena_strdup(&self->arena, refusals[i].reason);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(handle_refusal(sink, batch, refusals[i], error));
    }
    return true;
}

static bool sink_process(Operator *self, size_t input, const Batch *given, Error *error) {
    const Type *row = self->node->table->row;
    Batch batch = *given;
    for (size_t i = 0; i < row->field_count; i++) {
        if (row->fields[i].type->not_null && batch.columns[i].nulls != NULL) {
            TRY(drop_null_rows(self, &batch, row->fields[i].name, batch.columns[i].nulls, error));
        }
    }
    return batch.row_count == 0 || write_rows((SinkNode *)self, &batch, error);
}

static bool reject_refused(const SinkNode *sink, Operator *self, Error *error) {
    const RefusedRowList rows =
        refused_rows_take(sink->run->context.refused, &self->arena, self->step->checkpoint);
    for (size_t i = 0; i < rows.count; i++) {
        const char *reason = arena_printf(&self->arena, "table %s: %s", self->node->table->name,
                                          rows.items[i].reason);
        TRY(operator_reject_text(self, rows.items[i].text, reason, error));
    }
    return true;
}

static bool sink_end_step(Operator *self, Error *error) {
    const SinkNode *sink = (SinkNode *)self;
    const SinkType *type = sink->run->type;
    TRY(self->worker->member.index != 0 || reject_refused(sink, self, error));
    if (type->advance != NULL) {
        type->advance(sink->writer, self->watermark, self->step->now_ms);
    }
    return type->end_step == NULL || type->end_step(sink->writer, error) ||
           name_table(sink->run, error);
}

bool sink_node_cut(Operator *self, bool is_last, Buffer *outbox, Error *error) {
    const SinkNode *sink = (SinkNode *)self;
    const SinkType *type = sink->run->type;
    worker_turn_to(self->worker, self->meter);
    return type->cut == NULL || type->cut(sink->writer, is_last, outbox, error) ||
           name_table(sink->run, error);
}

int64_t sink_node_next_cut_ms(const Operator *self) {
    const SinkNode *sink = (const SinkNode *)self;
    const SinkType *type = sink->run->type;
    if (refused_rows_are_waiting(sink->run->context.refused)) {
        return 0;
    }
    return type->next_cut_ms == NULL ? TIME_NEVER : type->next_cut_ms(sink->writer);
}

static void sink_close(Operator *self) {
    const SinkNode *sink = (SinkNode *)self;
    if (sink->run != NULL && sink->run->type->close_writer != NULL) {
        sink->run->type->close_writer(sink->writer);
    }
}

static void sink_describe(const Node *node, Buffer *text) {
    Arena arena = {0};
    const TableAccess *access = node->plan;
    buffer_printf(text, "%s (%s)", node->table->name, table_location(&arena, node->table));
    buffer_append_text(text, access->overwrite == NULL ? "" : ", overwriting");
    arena_free(&arena);
}

static const OperatorType sink_type = {
    .name = "sink",
    .size = sizeof(SinkNode),
    .describe = sink_describe,
    .start = sink_start,
    .process = sink_process,
    .end_step = sink_end_step,
    .close = sink_close,
};

bool node_is_sink(const Node *node) {
    return node->type == &sink_type;
}

Node *graph_add_sink(Graph *graph, Node *input, const TableAccess *access) {
    return graph_add(graph,
                     (Node){.type = &sink_type,
                            .plan = arena_copy(graph->arena, access, sizeof(*access)),
                            .table = access->table},
                     &input, 1);
}
