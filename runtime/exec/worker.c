#include "runtime/exec/worker.h"

#include "runtime/base/clock.h"
#include "runtime/base/process_memory.h"
#include "runtime/exec/exchange_node.h"
#include "runtime/exec/source_node.h"

/* Of each step, while there is cold state to warm up or to survey. */
#define SURVEY_MS 15
/* The filters of all workers take one part in so many of a small memory limit, up to the size
 * below, and one in so many more of a large one. */
#define SMALL_FILTER_SHARE 8
#define MOST_SMALL_FILTER_BYTES (64 * MIB)
#define LARGE_FILTER_SHARE 32

static ColdSizes cold_sizes(const Settings *settings) {
    if (settings->evicts_always) {
        return (ColdSizes){
            .filter_bytes = 32, .small_owner_bytes = 48, .chunk_records = 2, .wake_pages = 1};
    }
    const size_t limit = (size_t)settings->memory_limit_bytes;
    const size_t filter_bytes =
        MAX(MIN(limit / SMALL_FILTER_SHARE, MOST_SMALL_FILTER_BYTES), limit / LARGE_FILTER_SHARE);
    const size_t worker_count = (size_t)settings->worker_count;
    /* A batch of small owners on every worker stays within a fraction of the limit. */
    const size_t owner_bytes = limit / 16 / worker_count / (size_t)settings->batch_rows;
    return (ColdSizes){.filter_bytes = filter_bytes / worker_count,
                       .small_owner_bytes = MIN(owner_bytes, 64 * KIB),
                       .chunk_records = 1024,
                       .wake_pages = MIN(limit / MIB / 2, 256)};
}

static bool receive_parcel(void *context, const Parcel *parcel, Error *error) {
    const Worker *worker = context;
    return operator_emit(worker->operators[parcel->exchange], &parcel->batch, error);
}

bool worker_open(Worker *worker, Workplace *workplace, size_t index, Error *error) {
    const Graph *graph = workplace->graph;
    *worker = (Worker){.workplace = workplace,
                       .member = {workplace->team, index, receive_parcel, worker},
                       .operators = MEMORY_NEW(Operator *, graph->nodes.count),
                       .state = state_set_new(index, workplace->worker_count)};
    worker->state.sizes = cold_sizes(graph->settings);
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        Operator *self = memory_zeroed(1, node->type->size);
        *self = (Operator){.node = node,
                           .settings = graph->settings,
                           .step = &workplace->step,
                           .worker = worker,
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
    const StateSet *state = &self->worker->state;
    self->watermark = operator_node_run(self)->watermark;
    const bool is_started = self->node->type->start == NULL || self->node->type->start(self, error);
    for (size_t i = 0; is_started && i < state->tables.count; i++) {
        if (state_table_owner(state->tables.items[i]) == self->node->id) {
            state_table_adopt_restored(state->tables.items[i]);
        }
    }
    return disk_reader_check(&state->reader, error) && is_started;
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
    state_set_evict(&worker->state, self->node->id);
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
    const NodeRun *nodes = worker->workplace->nodes;
    for (size_t i = 0; i < worker->state.tables.count; i++) {
        StateTable *table = worker->state.tables.items[i];
        if (nodes[state_table_owner(table)].is_to_be_evicted) {
            state_table_attach(table, disk, next_checkpoint);
        }
    }
    for (size_t id = 0; id < worker->workplace->graph->nodes.count; id++) {
        TRY(!nodes[id].is_to_be_evicted || start_operator(worker->operators[id], error));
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
        free(self);
    }
    for (size_t kind = 0; kind < REJECT_KIND_COUNT; kind++) {
        rejects_free(&worker->rejects[kind]);
    }
    free(worker->sources.items);
    free(worker->expiring.items);
    free(worker->operators);
}

/* What has to be done before the worker takes any row of the step. */
static void tend_state(Worker *worker) {
    Workplace *workplace = worker->workplace;
    StateSet *state = &worker->state;
    if (state_set_survey(state, workplace->warm_below_bytes, clock_steady_ms() + SURVEY_MS)) {
        workplace->has_more_survey = true;
    }
    for (size_t i = 0; i < state->tables.count; i++) {
        state_table_wake_by_clock(state->tables.items[i], workplace->woken_until_ms);
    }
    for (size_t i = 0; i < worker->expiring.count; i++) {
        if (expiring_table_begin_step(&worker->expiring.items[i])) {
            workplace->has_expired = true;
        }
    }
}

bool worker_read(Worker *worker, Error *error) {
    tend_state(worker);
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
            TRY(source_node_read(worker->sources.items[i], &has_more, error));
        }
        TRY(team_receive(&worker->member, error));
    } while (has_more && clock_steady_ms() < worker->workplace->read_until_ms &&
             !memory_gauge_is_full(&worker->workplace->memory));
    return true;
}

static void wake_by_watermark(Operator *self) {
    const StateSet *state = &self->worker->state;
    for (size_t i = 0; self->node->state_name != NULL && i < state->tables.count; i++) {
        if (state_table_owner(state->tables.items[i]) == self->node->id) {
            state_table_wake_by_watermark(state->tables.items[i], self->watermark);
        }
    }
}

static void ask_for_cold_wake_ups(Worker *worker) {
    for (size_t i = 0; i < worker->state.tables.count; i++) {
        const StateTable *table = worker->state.tables.items[i];
        Operator *owner = worker->operators[state_table_owner(table)];
        owner->wake_at_ms = MIN(owner->wake_at_ms, state_table_next_cold_due_ms(table));
    }
}

bool worker_end_step(Worker *worker, Error *error) {
    for (size_t id = 0; id < worker->workplace->graph->nodes.count; id++) {
        Operator *self = worker->operators[id];
        if (node_is_exchange(self->node)) {
            /* Whoever arrives has ended all earlier nodes, so it sends nothing more through here.
             */
            TRY(team_meet(&worker->member, NULL, NULL, error));
        }
        self->watermark = operator_node_run(self)->watermark;
        self->wake_at_ms = TIME_NEVER;
        wake_by_watermark(self);
        if (self->node->type->end_step != NULL) {
            arena_reset(&self->arena);
            TRY(self->node->type->end_step(self, error));
        }
    }
    for (size_t i = 0; i < worker->expiring.count; i++) {
        expiring_table_end_step(&worker->expiring.items[i]);
    }
    ask_for_cold_wake_ups(worker);
    disk_reader_rest(&worker->state.reader);
    return worker_check(worker, error);
}
