#include "runtime/exec/endpoints.h"

#include "runtime/exec/discovery.h"
#include "runtime/exec/source_node.h"

bool endpoints_open(Endpoints *endpoints, Workplace *workplace, const JobOptions *job, Waker *waker,
                    Error *error) {
    const Graph *graph = workplace->graph;
    Arena *arena = &endpoints->arena;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        if (node_is_source(node)) {
            SourceRun *source = ARENA_NEW(arena, SourceRun, 1);
            ARENA_PUSH(arena, &endpoints->sources, source);
            workplace->nodes[id].shared = source;
            TRY(source_run_open(source, graph, node, job->state_folder, waker, error));
        } else if (node_is_sink(node)) {
            SinkRun *sink = ARENA_NEW(arena, SinkRun, 1);
            ARENA_PUSH(arena, &endpoints->sinks, sink);
            workplace->nodes[id].shared = sink;
            TRY(sink_run_open(sink, arena, graph, node, job, &endpoints->committer,
                              &workplace->meters.nodes[id], &workplace->patience, error));
            if (endpoints->committer.type != NULL && endpoints->committing_sink == NULL) {
                endpoints->committing_sink = sink;
            }
        }
    }
    return true;
}

void endpoints_open_state(Endpoints *endpoints, StateSet *state) {
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        source_run_open_state(endpoints->sources.items[i], state);
    }
}

void endpoints_close(Endpoints *endpoints) {
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        sink_run_close(endpoints->sinks.items[i]);
    }
    if (endpoints->committer.type != NULL) {
        endpoints->committer.type->close(endpoints->committer.self);
    }
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        source_run_close(endpoints->sources.items[i]);
    }
    buffer_free(&endpoints->manifest);
    arena_free(&endpoints->arena);
    *endpoints = (Endpoints){0};
}

bool endpoints_discover(Endpoints *endpoints, const Lineup *lineup, Error *error) {
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        SourceRun *source = endpoints->sources.items[i];
        const bool is_first = lineup->nodes[source->node->id].stored == NULL;
        TRY(source_run_discover(source, is_first, error));
        source_run_take_up_found(source);
    }
    return true;
}

uint64_t endpoints_fingerprint(const Endpoints *endpoints, uint64_t script_hash) {
    uint64_t fingerprint = script_hash;
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        fingerprint += discovery_fingerprint(endpoints->sources.items[i]->discovery);
    }
    return fingerprint;
}

static bool has_sink(const Endpoints *endpoints, uint64_t key) {
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        if (endpoints->sinks.items[i]->key == key) {
            return true;
        }
    }
    return false;
}

bool endpoints_recover(const Endpoints *endpoints, const Checkpoint *last, bool is_left_behind,
                       Error *error) {
    for (size_t i = 0; i < last->outbox.count; i++) {
        if (!has_sink(endpoints, last->outbox.items[i].sink)) {
            error_set(error, ERROR_STATE,
                      "the last checkpoint holds output for a table that the job no longer writes");
            return error_hint(error, "Run the job as it was, and stop it with SIGTERM before you "
                                     "change it. Or give that output up with --fresh.");
        }
    }
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        TRY(sink_run_recover(endpoints->sinks.items[i], last, is_left_behind, error));
    }
    return true;
}

bool endpoints_verify_sources(const Endpoints *endpoints, Error *error) {
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        const SourceRun *run = endpoints->sources.items[i];
        if (run->type->begin_verifying != NULL) {
            run->type->begin_verifying(run->source);
        }
    }
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        TRY(source_run_verify(endpoints->sources.items[i], error));
    }
    return true;
}

bool endpoints_wind_down(const Endpoints *endpoints) {
    bool are_done = true;
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        const SourceRun *run = endpoints->sources.items[i];
        are_done &= run->type->wind_down == NULL || run->type->wind_down(run->source);
    }
    return are_done;
}

bool endpoints_need_cut(const Endpoints *endpoints) {
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        const SinkRun *run = endpoints->sinks.items[i];
        if (run->type->is_full != NULL && run->type->is_full(run->sink)) {
            return true;
        }
    }
    return false;
}

bool endpoints_finish(const Endpoints *endpoints, Error *error) {
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        const SinkRun *run = endpoints->sinks.items[i];
        TRY(run->type->finish == NULL || run->type->finish(run->sink, error));
    }
    return true;
}
