#include "sql/logical/final.h"

#include "operators/final/final_rows.h"
#include "sql/logical/unique.h"

typedef struct FinalDetails {
    Ordering ordering;
    const Type *kept; /* See rel_kept_columns(). */
} FinalDetails;

static Rel *build(const Planner *planner, Rel *input, const FinalDetails *details);

static Identity final_identify(const Planner *planner, const Rel *rel) {
    const FinalDetails *details = rel->details;
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    buffer_append_text(&text, "final rows ");
    ordering_write(&details->ordering, input->columns, &text);
    buffer_printf(&text, " FROM (%s)", input->rows);
    return (Identity){identity_finish(planner, &text), input->columns};
}

static Demand final_demand(const Rel *rel) {
    return (Demand){0};
}

static void final_require(const Planner *planner, Rel *rel) {
    const FinalDetails *details = rel->details;
    rel_pass_usage(planner, rel, rel_width(rel));
    ordering_require(planner, &details->ordering, rel_input(rel));
}

static Rel *final_prune(const Planner *planner, Rel *rel) {
    const FinalDetails *old = rel->details;
    const FinalDetails details = {ordering_prune(planner, &old->ordering, rel_input(rel)),
                                  rel_kept_columns(planner, rel_input(rel), old->kept)};
    rel_pass_survivors(rel, rel_width(rel));
    return build(planner, rel_input(rel), &details);
}

static bool final_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const FinalDetails *details = rel->details;
    const FinalRowsSpec spec = {details->ordering.keys, details->ordering.key_count,
                                rel_name_keeping(planner, rel, details->kept)};
    rel->notes.node = final_rows_add(graph, rel_input(rel)->notes.node, &spec);
    return true;
}

static const RelRules final_rules = {
    .stores_rows = true,
    .identify = final_identify,
    .demand = final_demand,
    .require = final_require,
    .prune = final_prune,
    .lower = final_lower,
};

static Rel *build(const Planner *planner, Rel *input, const FinalDetails *details) {
    Rel *rel = rel_new(planner, &final_rules, details, sizeof(*details), input, input->row);
    rel->is_updating = false;
    rel_pass_keys(planner, rel);
    return rel;
}

Rel *rel_final(const Planner *planner, Rel *input, const Ordering *ordering) {
    return build(planner, input, &(FinalDetails){*ordering});
}

Rel *rel_settled(const Planner *planner, Rel *input) {
    return planner_is_batch(planner) && input->is_updating
               ? rel_final(planner, input, &(Ordering){0})
               : input;
}

bool rel_is_final(const Rel *rel) {
    return rel->rules == &final_rules;
}
