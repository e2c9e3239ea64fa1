#include "runtime/exec/cut.h"

#include "runtime/base/clock.h"
#include "runtime/base/crash_point.h"
#include "runtime/base/random.h"
#include "runtime/checkpoint/marker.h"

Cut *cut_create(const Endpoints *endpoints, size_t worker_count, const Store *store,
                const Checkpoint *header, bool is_last) {
    Cut *cut = MEMORY_NEW(Cut, 1);
    *cut = (Cut){.checkpoint = *header,
                 .is_last = is_last,
                 .keeps_state = store != NULL && !header->is_finished,
                 .endpoints = endpoints,
                 .worker_count = worker_count};
    cut->checkpoint.nonce = random_u64();
    cut->checkpoint.cut_at_ms = clock_wall_ms();
    cut->checkpoint.has_marker = endpoints->committer.type != NULL;
    cut->checkpoint.manifest = buffer_slice(&endpoints->manifest);
    cut->deltas = ARENA_NEW(&cut->arena, Delta, worker_count + 1);
    cut->outboxes = ARENA_NEW(&cut->arena, Buffer, worker_count * endpoints->sinks.count);
    cut->positions = ARENA_NEW(&cut->arena, SourcePositions, endpoints->sources.count);
    return cut;
}

void cut_destroy(Cut *cut) {
    if (cut == NULL) {
        return;
    }
    for (size_t i = 0; i <= cut->worker_count; i++) {
        delta_free(&cut->deltas[i]);
    }
    for (size_t i = 0; i < cut->worker_count * cut->endpoints->sinks.count; i++) {
        buffer_free(&cut->outboxes[i]);
    }
    checkpoint_free(&cut->checkpoint);
    arena_free(&cut->arena);
    free(cut);
}

void cut_add_state(Cut *cut, Worker *worker) {
    /* A delta of its own, since those of the workers share cache lines. */
    Delta delta = {0};
    state_set_write_delta(&worker->state, cut->checkpoint.id, &delta);
    cut->deltas[worker->member.index] = delta;
}

bool cut_add_worker(Cut *cut, Worker *worker, Error *error) {
    const Endpoints *endpoints = cut->endpoints;
    const size_t index = worker->member.index;
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        TRY(sink_node_cut(worker->operators[endpoints->sinks.items[i]->node->id], cut->is_last,
                          &cut->outboxes[index * endpoints->sinks.count + i], error));
    }
    worker_turn_to_upkeep(worker);
    if (cut->keeps_state) {
        cut_add_state(cut, worker);
    }
    worker_turn_to(worker, NULL);
    return true;
}

void cut_seal(Cut *cut, StateSet *state) {
    const Endpoints *endpoints = cut->endpoints;
    if (cut->keeps_state) {
        state_set_write_delta(state, cut->checkpoint.id, &cut->deltas[cut->worker_count]);
    }
    for (size_t i = 0; i <= cut->worker_count; i++) {
        cut->checkpoint.is_huge |= cut->deltas[i].shed.length > 0;
        for (size_t section = 0; section < cut->deltas[i].sections.count; section++) {
            LIST_PUSH(&cut->checkpoint.changes, cut->deltas[i].sections.items[section]);
        }
    }
    for (size_t i = 0; i < cut->worker_count * endpoints->sinks.count; i++) {
        if (cut->outboxes[i].length > 0) {
            const uint64_t sink = endpoints->sinks.items[i % endpoints->sinks.count]->key;
            LIST_PUSH(&cut->checkpoint.outbox,
                      (OutboxEntry){sink, buffer_slice(&cut->outboxes[i])});
        }
    }
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        sink_run_seal(endpoints->sinks.items[i], &cut->arena, &cut->checkpoint);
    }
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        cut->positions[i].items = source_run_take_moved(endpoints->sources.items[i], &cut->arena,
                                                        &cut->positions[i].count);
    }
}

static bool make_count(Cut *cut, const Store *store, Error *error) {
    const Checkpoint *checkpoint = &cut->checkpoint;
    const Committer *committer = &cut->endpoints->committer;
    TRY(store_write_pending(store, checkpoint, &cut->size, error));
    crash_point("delta-synced");
    if (checkpoint->has_marker) {
        char marker[MARKER_BYTES];
        marker_write(checkpoint, marker);
        Stopwatch *waiting = cut->endpoints->committing_sink->commit;
        stopwatch_start(waiting);
        const bool is_committed =
            committer->type->commit(committer->self, checkpoint->id, marker, error);
        stopwatch_stop(waiting);
        TRY(is_committed);
    }
    crash_point("transaction-committed");
    TRY(store_promote(store, checkpoint, error));
    crash_point("delta-renamed");
    return true;
}

/* Only now, when the checkpoint before has been published, is all known that its stores refused. */
static void carry_refused_rows(Cut *cut) {
    for (size_t i = 0; i < cut->endpoints->sinks.count; i++) {
        SinkRun *sink = cut->endpoints->sinks.items[i];
        const Slice entry = refused_rows_carry(&sink->refused, &cut->arena, cut->checkpoint.id);
        if (entry.length > 0) {
            LIST_PUSH(&cut->checkpoint.outbox, (OutboxEntry){sink->key, entry});
        }
    }
}

bool cut_commit(Cut *cut, const Store *store, Error *error) {
    const Endpoints *endpoints = cut->endpoints;
    carry_refused_rows(cut);
    crash_point("checkpoint-cut");
    TRY(endpoints_verify_sources(endpoints, error));
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        TRY(sink_run_prepare(endpoints->sinks.items[i], &cut->checkpoint, error));
    }
    TRY(store == NULL || make_count(cut, store, error));
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        TRY(sink_run_publish(endpoints->sinks.items[i], &cut->checkpoint, error));
    }
    TRY(store == NULL || cut->checkpoint.outbox.count == 0 ||
        store_mark_sent(store, cut->checkpoint.id, error));
    crash_point("published");
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        const SourceRun *run = endpoints->sources.items[i];
        if (run->type->committed != NULL && cut->positions[i].count > 0) {
            run->type->committed(run->source, cut->positions[i].items, cut->positions[i].count);
        }
    }
    return true;
}
