/* Makes a changelog in which retractions repeat their rows, of one that goes by a primary key. */
#include "operators/changelog/changelog.h"
#include "sql/logical/calc.h"
#include "sql/logical/kinds.h"
#include "sql/logical/ordering.h"
#include "sql/logical/repeatable.h"
#include "sql/logical/unique.h"

typedef struct NormalizeDetails {
    Ordering by;      /* Its partition is the key. */
    const Type *kept; /* See rel_kept_columns(). */
    bool deletions_have_time;
    bool is_for_unrepeatable; /* It is needless unless such a column is used. */
    bool lacks_key;           /* So the query is refused, unless the node turns out needless. */
} NormalizeDetails;

static Rel *build(const Planner *planner, Rel *input, const NormalizeDetails *details);

/* One that only makes retractions repeat their rows may be there for the sake of a column that
 * nothing uses, so the names of what follows it do not tell of it. */
static Identity normalize_identify(const Planner *planner, const Rel *rel) {
    const NormalizeDetails *details = rel->details;
    const Identity *input = &rel_input(rel)->notes.identity;
    if (details->is_for_unrepeatable) {
        return (Identity){input->rows, input->columns};
    }
    Buffer text = {0};
    buffer_append_text(&text, "normalize ");
    ordering_write(&details->by, input->columns, &text);
    buffer_printf(&text, " FROM (%s)", input->rows);
    return (Identity){identity_finish(planner, &text), input->columns};
}

static const char *state_name(const Planner *planner, const Rel *rel) {
    const NormalizeDetails *details = rel->details;
    const char *name = rel_name_keeping(planner, rel, details->kept);
    if (!details->is_for_unrepeatable) {
        return name;
    }
    Buffer text = {0};
    buffer_append_text(&text, "repeat rows ");
    ordering_write(&details->by, details->kept, &text);
    buffer_printf(&text, " OF %s", name);
    return identity_finish(planner, &text);
}

static Demand normalize_demand(const Rel *rel) {
    Demand demand = rel->notes.demand;
    demand.needs_row_watermarks |= demand.needs_watermark;
    return demand;
}

static void normalize_require(const Planner *planner, Rel *rel) {
    const NormalizeDetails *details = rel->details;
    rel_pass_usage(planner, rel, rel_width(rel));
    ordering_require(planner, &details->by, rel_input(rel));
}

/* Its input has been pruned, and the node has not. */
static bool is_needless(const Planner *planner, Rel *rel) {
    TRY(((const NormalizeDetails *)rel->details)->is_for_unrepeatable);
    const bool *differs = rel_unrepeatable_columns(planner, rel_input(rel));
    for (size_t i = 0; i < rel_width(rel); i++) {
        TRY(!usage_is_used(rel_usage(planner, rel, i)) ||
            !differs[rel_survivor(rel_input(rel), i)]);
    }
    return true;
}

static Rel *normalize_prune(const Planner *planner, Rel *rel) {
    const NormalizeDetails *old = rel->details;
    const NormalizeDetails details = {ordering_prune(planner, &old->by, rel_input(rel)),
                                      rel_kept_columns(planner, rel_input(rel), old->kept),
                                      .is_for_unrepeatable = old->is_for_unrepeatable,
                                      .lacks_key = old->lacks_key};
    rel_pass_survivors(rel, rel_width(rel));
    return is_needless(planner, rel) ? rel_filter(planner, rel_input(rel), NULL)
                                     : build(planner, rel_input(rel), &details);
}

static bool refuse_unrepeatable(const Planner *planner) {
    error_set(planner->error, ERROR_SQL,
              "a join or a ranking reads change metadata or the clock from updating rows that have "
              "no key, so it could not match a retraction to its row");
    return error_hint(planner->error, "Declare the table's PRIMARY KEY and select it, or leave "
                                      "such columns out until after the join or the ranking.");
}

static bool normalize_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const NormalizeDetails *details = rel->details;
    TRY(!details->lacks_key || refuse_unrepeatable(planner));
    const NormalizeSpec spec = {details->by.partition, details->by.partition_count,
                                planner->settings->state_ttl_ms, state_name(planner, rel)};
    rel->notes.node = normalize_add(graph, rel_input(rel)->notes.node, &spec);
    return true;
}

static const RelRules normalize_rules = {
    .stores_rows = true,
    .identify = normalize_identify,
    .demand = normalize_demand,
    .require = normalize_require,
    .prune = normalize_prune,
    .lower = normalize_lower,
};

static Rel *build(const Planner *planner, Rel *input, const NormalizeDetails *details) {
    Rel *rel = rel_new(planner, &normalize_rules, details, sizeof(*details), input, input->row);
    rel_pass_times(rel);
    if (details->lacks_key) {
        rel->keys = input->keys;
    } else {
        rel_add_key(planner, rel, details->by.partition, details->by.partition_count);
    }
    return rel;
}

Rel *rel_normalize(const Planner *planner, Rel *input, const size_t *key, size_t key_count,
                   bool deletions_have_time) {
    return build(planner, input, &(NormalizeDetails){{key, key_count}, NULL, deletions_have_time});
}

Rel *rel_with_repeatable_rows(const Planner *planner, Rel *input) {
    const bool *differs = rel_unrepeatable_columns(planner, input);
    if (memchr(differs, true, rel_width(input)) == NULL) {
        return input;
    }
    if (input->keys.count == 0 || !rel_keeps_key_order(input)) {
        return build(planner, input,
                     &(NormalizeDetails){.is_for_unrepeatable = true, .lacks_key = true});
    }
    const UniqueKey key = input->keys.items[0];
    return build(planner, input,
                 &(NormalizeDetails){{key.columns, key.count}, .is_for_unrepeatable = true});
}

Rel *rel_versions(Rel *rel) {
    const NormalizeDetails *details = rel->rules == &normalize_rules ? rel->details : NULL;
    return details != NULL && details->deletions_have_time ? rel_input(rel) : rel;
}
