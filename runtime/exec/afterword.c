#include "runtime/exec/afterword.h"

bool afterword_is_needed(const Endpoints *endpoints) {
    bool is_needed = false;
    for (size_t i = 0; i < endpoints->sinks.count; i++) {
        is_needed |= refused_rows_are_waiting(&endpoints->sinks.items[i]->refused);
    }
    return is_needed;
}

bool afterword_write(Worker *workers, Cut *cut, Error *error) {
    Workplace *workplace = workers[0].workplace;
    const Graph *graph = workplace->graph;
    workplace->step.checkpoint = cut->checkpoint.id;
    workplace->step.checkpoint_follows = true;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        Operator *self = workers[0].operators[id];
        if ((node_is_sink(self->node) || graph_follows_rejects(graph, self->node)) &&
            self->node->type->end_step != NULL) {
            arena_reset(&self->arena);
            TRY(self->node->type->end_step(self, error));
        }
    }
    for (size_t i = 0; i < workplace->worker_count; i++) {
        TRY(cut_add_worker(cut, &workers[i], error));
    }
    return true;
}
