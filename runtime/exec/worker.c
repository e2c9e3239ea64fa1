#include "runtime/exec/worker.h"

#include "runtime/base/clock.h"
#include "runtime/base/process_memory.h"
#include "runtime/exec/cold_care.h"
#include "runtime/exec/exchange_node.h"
#include "runtime/exec/source_node.h"

static bool receive_parcel(void *context, const Parcel *parcel, Error *error) {
    Worker *worker = context;
    Operator *exchange = worker->operators[parcel->exchange];
    Meter *before = worker_turn_to(worker, exchange->meter);
    TRY(operator_emit(exchange, &parcel->batch, error));
    worker_turn_to(worker, before);
    return true;
}

bool worker_open(Worker *worker, Workplace *workplace, size_t index, Error *error) {
    const Graph *graph = workplace->graph;
    *worker = (Worker){.workplace = workplace,
                       .member = {workplace->team, index, receive_parcel, worker},
                       .operators = MEMORY_NEW(Operator *, graph->nodes.count),
                       .batch_size = batch_size_new(graph->settings),
                       .state = state_set_new(index, workplace->worker_count)};
    worker->state.sizes = cold_care_sizes(graph->settings);
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        Operator *self = memory_zeroed(1, node->type->size);
        *self = (Operator){.node = node,
                           .settings = graph->settings,
                           .step = &workplace->step,
                           .worker = worker,
                           .meter = &workplace->meters.nodes[id].workers[index],
                           .watermark = WATERMARK_NONE,
                           .wake_at_ms = TIME_NEVER};
        worker->operators[id] = self;
        if (node_is_source(node)) {
            LIST_PUSH(&worker->sources, self);
        }
        TRY(node->type->open == NULL || node->type->open(self, error));
    }
    return true;
}

static bool start_operator(Operator *self, Error *error) {
    self->watermark = operator_node_run(self)->watermark;
    const bool is_started = self->node->type->start == NULL || self->node->type->start(self, error);
    for (size_t i = 0; is_started && i < self->tables.count; i++) {
        state_table_adopt_restored(self->tables.items[i]);
    }
    return disk_reader_check(&self->worker->state.reader, error) && is_started;
}

bool worker_start(Worker *worker, Error *error) {
    for (size_t id = 0; id < worker->workplace->graph->nodes.count; id++) {
        TRY(start_operator(worker->operators[id], error));
    }
    return true;
}

static void close_operator(Operator *self) {
    if (self->node->type->close != NULL) {
        self->node->type->close(self);
    }
    arena_free(&self->arena);
}

static bool evict_operator(Operator *self, Error *error) {
    Worker *worker = self->worker;
    for (size_t i = worker->expiring.count; i-- > 0;) {
        if (worker->expiring.items[i].owner == self) {
            LIST_REMOVE(&worker->expiring, i);
        }
    }
    self->evicted_gain = operator_state_gain(self);
    state_set_evict(&worker->state, &self->tables);
    self->tables.count = 0;
    close_operator(self);
    memset(self + 1, 0, self->node->type->size - sizeof(Operator));
    return self->node->type->open(self, error);
}

bool worker_evict(Worker *worker, Error *error) {
    for (size_t id = 0; id < worker->workplace->graph->nodes.count; id++) {
        TRY(!worker->workplace->nodes[id].is_to_be_evicted ||
            evict_operator(worker->operators[id], error));
    }
    process_memory_release();
    return true;
}

bool worker_restart_evicted(Worker *worker, const Disk *disk, uint64_t next_checkpoint,
                            Error *error) {
    for (size_t id = 0; id < worker->workplace->graph->nodes.count; id++) {
        Operator *self = worker->operators[id];
        if (!operator_node_run(self)->is_to_be_evicted) {
            continue;
        }
        for (size_t i = 0; i < self->tables.count; i++) {
            state_table_attach(self->tables.items[i], disk, next_checkpoint);
        }
        TRY(start_operator(self, error));
        /* What it has loaded again is no gain. */
        self->evicted_gain -= operator_state_gain(self) - self->evicted_gain;
    }
    return true;
}

void worker_close(Worker *worker) {
    if (worker->workplace == NULL) {
        return;
    }
    state_set_free(&worker->state);
    for (size_t id = 0; id < worker->workplace->graph->nodes.count; id++) {
        Operator *self = worker->operators[id];
        if (self == NULL) {
            break;
        }
        close_operator(self);
        free(self->tables.items);
        free(self);
    }
    for (size_t kind = 0; kind < REJECT_KIND_COUNT; kind++) {
        rejects_free(&worker->rejects[kind]);
    }
    free(worker->sources.items);
    free(worker->expiring.items);
    free(worker->operators);
}

static void expire_state(Worker *worker) {
    for (size_t i = 0; i < worker->expiring.count; i++) {
        if (expiring_table_begin_step(&worker->expiring.items[i])) {
            worker->workplace->has_expired = true;
        }
    }
}

bool worker_read(Worker *worker, Error *error) {
    memset(worker->logged_counts, 0, sizeof(worker->logged_counts));
    worker_turn_to_upkeep(worker);
    cold_care_begin_step(worker);
    expire_state(worker);
    worker_turn_to(worker, NULL);
    if (worker->workplace->is_catching_up) {
        return true;
    }
    for (size_t i = 0; i < worker->sources.count; i++) {
        source_node_begin_step(worker->sources.items[i]);
    }
    bool has_more = false;
    do {
        has_more = false;
        for (size_t i = 0; i < worker->sources.count; i++) {
            worker_turn_to(worker, worker->sources.items[i]->meter);
            TRY(source_node_read(worker->sources.items[i], &has_more, error));
        }
        worker_turn_to(worker, NULL);
        TRY(team_receive(&worker->member, error));
    } while (has_more && !worker->workplace->has_reached_pace &&
             clock_steady_ms() < worker->workplace->read_until_ms &&
             !memory_gauge_ends_reading(&worker->workplace->memory));
    return true;
}

bool worker_end_step(Worker *worker, Error *error) {
    for (size_t id = 0; id < worker->workplace->graph->nodes.count; id++) {
        Operator *self = worker->operators[id];
        if (node_is_exchange(self->node)) {
            /* Whoever arrives has ended all earlier nodes, so it sends nothing more through here.
             */
            worker_turn_to(worker, NULL);
            TRY(team_meet(&worker->member, NULL, NULL, error));
        }
        self->watermark = operator_node_run(self)->watermark;
        self->wake_at_ms = TIME_NEVER;
        cold_care_follow_watermark(self);
        if (self->node->type->end_step != NULL) {
            worker_turn_to(worker, self->meter);
            arena_reset(&self->arena);
            TRY(self->node->type->end_step(self, error));
        }
    }
    worker_turn_to_upkeep(worker);
    for (size_t i = 0; i < worker->expiring.count; i++) {
        expiring_table_end_step(&worker->expiring.items[i]);
    }
    cold_care_end_step(worker);
    batch_size_end_step(&worker->batch_size);
    worker_turn_to(worker, NULL);
    return worker_check(worker, error);
}
