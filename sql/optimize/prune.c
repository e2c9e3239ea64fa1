/* Usage flows from the sinks to the sources, and then the nodes are rebuilt the other way. A node
 * with several consumers keeps what any of them uses. */
#include "sql/logical/shape.h"
#include "sql/optimize/passes.h"

void prune_columns(const Planner *planner, const RelList *sinks) {
    const RelList rels = rel_list(planner, sinks);
    for (size_t i = 0; i < rels.count; i++) {
        rels.items[i]->notes.usage = (Usage){0};
    }
    for (size_t i = rels.count; i-- > 0;) {
        Rel *rel = rels.items[i];
        shape_use_wanted(planner, rel);
        if (rel->rules->require != NULL) {
            rel->rules->require(planner, rel);
        }
    }
    for (size_t i = 0; i < rels.count; i++) {
        Rel *rel = rels.items[i];
        const size_t old_width = rel_width(rel);
        rel->notes.survivors = ARENA_NEW(planner->arena, const Expr *, old_width);
        if (rel->rules->prune != NULL) {
            rel_replace(rel, rel->rules->prune(planner, rel));
        } else {
            rel_keep_last(planner, rel, rel, old_width);
        }
        shape_follow_pruning(planner, rel, old_width);
    }
}
