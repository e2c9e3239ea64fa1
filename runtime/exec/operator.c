#include "runtime/exec/operator.h"

#include "runtime/exec/worker.h"

static bool deliver(Operator *self, const Batch *batch, Error *error) {
    TRY(worker_check(self->worker, error));
    Meter *before = self->worker->charged;
    const size_t bytes = batch_estimate_bytes(batch);
    self->counters[COUNTER_BYTES_OUT] += bytes;
    for (size_t i = 0; i < self->node->outputs.count; i++) {
        const Edge edge = self->node->outputs.items[i];
        if (UNLIKELY(self->worker->is_muted != NULL) && self->worker->is_muted[edge.consumer->id]) {
            continue;
        }
        Operator *consumer = self->worker->operators[edge.consumer->id];
        Batch given = *batch;
        if (operator_node_run(consumer)->sole_source == NULL) {
            given.watermarks = NULL; /* Another source may hold this consumer's watermark back. */
        }
        consumer->counters[COUNTER_ROWS_IN] += given.row_count;
        consumer->counters[COUNTER_BYTES_IN] += bytes;
        worker_turn_to(self->worker, consumer->meter);
        arena_reset(&consumer->arena);
        TRY(edge.consumer->type->process(consumer, edge.input, &given, error));
        batch_size_note(&self->worker->batch_size, &consumer->arena, given.row_count);
    }
    worker_turn_to(self->worker, before);
    return true;
}

size_t operator_batch_rows(const Operator *self) {
    return self->worker->batch_size.rows;
}

bool operator_emit(Operator *self, const Batch *batch, Error *error) {
    const size_t most_rows = operator_batch_rows(self);
    self->counters[COUNTER_ROWS_OUT] += batch->row_count;
    if (batch->row_count <= most_rows) {
        return batch->row_count == 0 || deliver(self, batch, error);
    }
    Arena views = {0};
    bool succeeded = true;
    for (size_t first = 0; succeeded && first < batch->row_count; first += most_rows) {
        arena_reset(&views);
        const Batch part =
            batch_range(&views, batch, first, MIN(most_rows, batch->row_count - first));
        succeeded = deliver(self, &part, error);
    }
    arena_free(&views);
    return succeeded;
}

StateTable *operator_open_table(Operator *self, const char *name, const StateCodec *codec,
                                void *codec_context) {
    StateTable *table = state_set_open(&self->worker->state, self->node->state_name, name,
                                       self->node->id, codec, codec_context);
    LIST_PUSH(&self->tables, table);
    return table;
}

int64_t operator_state_gain(const Operator *self) {
    int64_t gain = self->evicted_gain;
    for (size_t i = 0; i < self->tables.count; i++) {
        gain += state_table_gain(self->tables.items[i]);
    }
    return gain;
}

bool operator_owns_key_group(const Operator *self, uint16_t group) {
    const Worker *worker = self->worker;
    return key_group_owner(group, worker->workplace->worker_count) == worker->member.index;
}

bool operator_is_short_of_memory(const Operator *self) {
    MemoryGauge *gauge = &self->worker->workplace->memory;
    return gauge->is_always_full || memory_gauge_is_short(gauge);
}

void operator_demand_eviction(Operator *self) {
    self->worker->workplace->must_evict = true;
}
