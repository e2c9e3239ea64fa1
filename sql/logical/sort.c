#include "sql/logical/sort.h"

#include "operators/ordered/time_sort.h"
#include "sql/logical/unique.h"

static Identity sort_identify(const Planner *planner, const Rel *rel) {
    const SortDetails *details = rel->details;
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    buffer_append_text(&text, "sort ");
    ordering_write(&details->ordering, input->columns, &text);
    buffer_printf(&text, " FROM (%s)", input->rows);
    return (Identity){identity_finish(planner, &text), input->columns};
}

static Demand sort_demand(const Rel *rel) {
    const SortDetails *details = rel->details;
    Demand demand = rel->notes.demand;
    demand.needs_watermark |=
        ordering_time_role(&details->ordering, rel_input(rel)) == ROLE_EVENT_TIME;
    demand.needs_order = true; /* It decides between rows that tie. */
    return demand;
}

static void sort_require(const Planner *planner, Rel *rel) {
    const SortDetails *details = rel->details;
    rel_pass_usage(planner, rel, rel_width(rel));
    ordering_require(planner, &details->ordering, rel_input(rel));
}

static Rel *sort_prune(const Planner *planner, Rel *rel) {
    SortDetails details = *(const SortDetails *)rel->details;
    details.ordering = ordering_prune(planner, &details.ordering, rel_input(rel));
    details.kept = rel_kept_columns(planner, rel_input(rel), details.kept);
    rel_pass_survivors(rel, rel_width(rel));
    return rel_sort(planner, rel_input(rel), &details);
}

static bool sort_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const SortDetails *details = rel->details;
    const Ordering *ordering = &details->ordering;
    const Rel *input = rel_input(rel);
    if (!ordering_follows_time(ordering, input)) {
        error_at(planner->error, details->position,
                 "a stream can be ordered only by an ascending time attribute, and only if it is "
                 "append-only");
        return error_hint(planner->error, "Put the time column first, or add a LIMIT.");
    }
    const OrderedSpec spec = {.is_processing_time =
                                  ordering_time_role(ordering, input) == ROLE_PROCESSING_TIME,
                              .time_column = ordering->keys[0].column,
                              .ties = ordering->keys + 1,
                              .tie_count = ordering->key_count - 1};
    rel->notes.node = time_sort_add(graph, input->notes.node, &spec,
                                    rel_name_keeping(planner, rel, details->kept));
    return true;
}

static const RelRules sort_rules = {
    .stores_rows = true,
    .identify = sort_identify,
    .demand = sort_demand,
    .require = sort_require,
    .prune = sort_prune,
    .lower = sort_lower,
};

Rel *rel_sort(const Planner *planner, Rel *input, const SortDetails *details) {
    Rel *rel = rel_new(planner, &sort_rules, details, sizeof(*details), input, input->row);
    rel_pass_times(rel);
    rel_pass_keys(planner, rel);
    return rel;
}

const SortDetails *rel_as_sort(const Rel *rel) {
    return rel->rules == &sort_rules ? rel->details : NULL;
}
