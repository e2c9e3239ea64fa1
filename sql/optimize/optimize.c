/* The order of the passes. */
#include "sql/logical/aggregate.h"
#include "sql/logical/calc.h"
#include "sql/logical/kinds.h"
#include "sql/logical/shape.h"
#include "sql/optimize/passes.h"

/* Or else it would store the columns that only other readers of its input need. */
static void give_own_input(const Planner *planner, Rel *rel) {
    Rel *input = rel_input(rel);
    if (rel_as_calc(input) == NULL || input->notes.consumer_count > 1) {
        input = rel_filter(planner, input, NULL);
        input->notes.identity = input->rules->identify(planner, input);
        rel->inputs.items[0] = input;
    }
}

static void derive_identities(const Planner *planner, const RelList *sinks) {
    const RelList rels = rel_list(planner, sinks);
    RelList aggregates = {0};
    for (size_t i = 0; i < rels.count; i++) {
        Rel *rel = rels.items[i];
        if (rel_as_aggregate(rel) != NULL) {
            arrange_aggregate(planner, rel, &aggregates);
        }
        if (rel->rules->stores_rows && rel->inputs.count == 1) {
            give_own_input(planner, rel);
        }
        rel->notes.identity = rel->rules->identify(planner, rel);
        shape_begin(planner, rel);
    }
}

static void drop_unneeded_watermarks(const Planner *planner, const RelList *sinks) {
    derive_demands(planner, sinks);
    const RelList rels = rel_list(planner, sinks);
    for (size_t i = 0; i < rels.count; i++) {
        Rel *rel = rels.items[i];
        if (rel_is_watermark(rel) && !rel->notes.demand.needs_watermark) {
            rel_replace(rel, rel_filter(planner, rel_input(rel), NULL));
        }
    }
}

bool optimize(const Planner *planner, const RelList *sinks) {
    derive_identities(planner, sinks);
    drop_unneeded_watermarks(planner, sinks);
    /* Pruning comes first, so that an unused column cannot stand in the way of a merge. */
    prune_columns(planner, sinks);
    TRY(merge_calcs(planner, sinks));
    TRY(push_filters(planner, sinks));
    prune_columns(planner, sinks);
    TRY(merge_calcs(planner, sinks));
    TRY(prune_partitions(planner, sinks));
    derive_demands(planner, sinks);
    return true;
}
