#include "runtime/exec/exchange_node.h"

#include "runtime/exec/key_sampler.h"
#include "runtime/exec/worker.h"

/* Up to so many workers, a pass over the rows for each costs less than counting them does. */
#define MOST_WORKERS_FOR_PASSES 4

typedef struct ExchangePlan {
    const size_t *key_columns;
    size_t key_count;
    bool is_hashed; /* The one column holds the key's hash. */
    KeyColumns sampled;
} ExchangePlan;

typedef struct Exchange {
    Operator base;
    /* What a row of the last parcel took, so that the next is one allocation. */
    size_t bytes_per_row;
    KeySampler sampler;
} Exchange;

/* The rows of worker w are rows[starts[w]] up to rows[starts[w + 1]], in their first order. */
typedef struct Shares {
    uint32_t *rows;
    size_t *starts;
} Shares;

static void share_by_passes(const uint16_t *owners, size_t row_count, size_t worker_count,
                            Shares shares) {
    size_t count = 0;
    for (size_t worker = 0; worker < worker_count; worker++) {
        for (size_t row = 0; row < row_count; row++) {
            shares.rows[count] = (uint32_t)row;
            count += owners[row] == worker;
        }
        shares.starts[worker + 1] = count;
    }
}

static void share_by_counting(const uint16_t *owners, size_t row_count, size_t worker_count,
                              Shares shares) {
    for (size_t row = 0; row < row_count; row++) {
        shares.starts[owners[row] + 2]++;
    }
    for (size_t worker = 2; worker < worker_count + 2; worker++) {
        shares.starts[worker] += shares.starts[worker - 1];
    }
    for (size_t row = 0; row < row_count; row++) {
        shares.rows[shares.starts[owners[row] + 1]++] = (uint32_t)row;
    }
}

static Shares share_out(Arena *arena, const KeyBatch *keys, size_t worker_count) {
    const Shares shares = {ARENA_ARRAY(arena, uint32_t, keys->count + 1),
                           ARENA_NEW(arena, size_t, worker_count + 2)};
    uint16_t *owners = ARENA_ARRAY(arena, uint16_t, keys->count);
    for (size_t row = 0; row < keys->count; row++) {
        owners[row] = key_group_owner(key_group_of_hash(keys->hashes[row]), worker_count);
    }
    if (worker_count <= MOST_WORKERS_FOR_PASSES) {
        share_by_passes(owners, keys->count, worker_count, shares);
    } else {
        share_by_counting(owners, keys->count, worker_count, shares);
    }
    return shares;
}

static bool send_rows(Exchange *exchange, size_t receiver, const Batch *batch, const uint32_t *rows,
                      size_t row_count, Error *error) {
    Worker *worker = exchange->base.worker;
    const Graph *graph = worker->workplace->graph;
    const bool keeps_records =
        graph->rejects[REJECT_DEAD_LETTER] != NULL || graph->rejects[REJECT_LATE_ROW] != NULL;
    Parcel *parcel = MEMORY_NEW(Parcel, 1);
    parcel->exchange = exchange->base.node->id;
    arena_add_block(&parcel->arena, row_count * exchange->bytes_per_row * 9 / 8 + KIB);
    parcel->batch = batch_copy(&parcel->arena, batch, rows, row_count, keeps_records);
    exchange->bytes_per_row =
        MIN((parcel->arena.held_bytes - parcel->arena.free_bytes) / row_count, KIB);
    worker_turn_to(worker, NULL);
    TRY(team_send(&worker->member, receiver, parcel, error));
    worker_turn_to(worker, exchange->base.meter);
    return true;
}

static bool exchange_process(Operator *self, size_t input, const Batch *batch, Error *error) {
    const ExchangePlan *plan = self->node->plan;
    const size_t worker_count = self->worker->workplace->worker_count;
    const size_t own_index = self->worker->member.index;
    if (worker_count == 1) {
        return operator_emit(self, batch, error);
    }
    key_sampler_draw(&((Exchange *)self)->sampler, self, batch, plan->sampled);
    const KeyBatch keys =
        plan->is_hashed ? (KeyBatch){.count = batch->row_count,
                                     .hashes = batch->columns[plan->key_columns[0]].values}
                        : keys_of_columns(&self->arena, batch, plan->key_columns, plan->key_count);
    const Shares shares = share_out(&self->arena, &keys, worker_count);
    /* Its own share comes last, so that the others can start on theirs. */
    for (size_t turn = 1; turn <= worker_count; turn++) {
        const size_t receiver = (own_index + turn) % worker_count;
        const uint32_t *rows = shares.rows + shares.starts[receiver];
        const size_t count = shares.starts[receiver + 1] - shares.starts[receiver];
        if (receiver == own_index) {
            const Batch own =
                count == batch->row_count ? *batch : batch_gather(&self->arena, batch, rows, count);
            TRY(operator_emit(self, &own, error));
        } else if (count > 0) {
            TRY(send_rows((Exchange *)self, receiver, batch, rows, count, error));
        }
    }
    return true;
}

static bool exchange_end_step(Operator *self, Error *error) {
    key_sampler_end_step(&((Exchange *)self)->sampler);
    return true;
}

static void exchange_describe(const Node *node, Buffer *text) {
    const ExchangePlan *plan = node->plan;
    buffer_append_text(text, plan->key_count == 0 ? "to one worker" : "by");
    for (size_t i = 0; i < plan->key_count; i++) {
        buffer_printf(text, "%s %s", i == 0 ? "" : ",",
                      node->row->fields[plan->key_columns[i]].name);
    }
}

static const OperatorType exchange_type = {
    .name = "exchange",
    .size = sizeof(Exchange),
    .describe = exchange_describe,
    .process = exchange_process,
    .end_step = exchange_end_step,
};

bool node_is_exchange(const Node *node) {
    return node->type == &exchange_type;
}

static Node *add_exchange(Graph *graph, Node *input, ExchangePlan plan) {
    plan.key_columns = arena_copy(graph->arena, plan.key_columns, plan.key_count * sizeof(size_t));
    plan.sampled.columns =
        arena_copy(graph->arena, plan.sampled.columns, plan.sampled.count * sizeof(size_t));
    return graph_add(graph,
                     (Node){.type = &exchange_type,
                            .plan = arena_copy(graph->arena, &plan, sizeof(plan)),
                            .row = input->row,
                            .is_updating = input->is_updating},
                     &input, 1);
}

Node *graph_add_exchange(Graph *graph, Node *input, const size_t *key_columns, size_t key_count) {
    return add_exchange(
        graph, input, (ExchangePlan){key_columns, key_count, .sampled = {key_columns, key_count}});
}

Node *graph_add_exchange_by_hash(Graph *graph, Node *input, size_t hash_column, size_t key_column,
                                 const Type *key) {
    const KeyColumns sampled = {&key_column, key != NULL && key->field_count > 0, key};
    return add_exchange(graph, input, (ExchangePlan){&hash_column, 1, .is_hashed = true, sampled});
}
