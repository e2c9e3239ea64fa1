/* Writes a table. */
#include "runtime/io/sink.h"
#include "operators/changelog/changelog.h"
#include "sql/logical/calc.h"
#include "sql/logical/kinds.h"

static Identity sink_identify(const Planner *planner, const Rel *rel) {
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    type_format(input->columns, &text);
    buffer_printf(&text, " FROM (%s)", input->rows);
    return (Identity){identity_finish(planner, &text), rel->row};
}

/* Whoever reads a topic or a file next may derive watermarks from the order of its rows, so order
 * is given up only where the rows are thrown away. */
static Demand sink_demand(const Rel *rel) {
    const Connector *connector = rel->table->connector;
    return (Demand){
        .needs_watermark = connector->sink->needs_watermark != NULL &&
                           connector->sink->needs_watermark(rel->table),
        .needs_order = connector->location != NULL || connector->sink->is_immediate,
        .is_seen_at_once = connector->sink->is_immediate,
    };
}

static void sink_require(const Planner *planner, Rel *rel) {
    rel_input(rel)->notes.usage.is_whole = true;
}

bool sink_takes_keyed_changes(const Table *table, const Rel *input) {
    return input->is_updating && table->changelog != CHANGELOG_INSERTS &&
           table->primary_key_count > 0;
}

/* Whether only calcs, watermarks and lookups lie between it and a scan. */
static bool keeps_source_order(const Rel *rel) {
    while (!rel_is_scan(rel)) {
        TRY(rel_as_calc(rel) != NULL || rel_is_watermark(rel) || rel->table != NULL);
        rel = rel_input(rel);
    }
    return true;
}

/* Order is the better guide where it holds, since a retraction that comes straight from a source
 * has other metadata than its row, and may have looked up other values. */
static Node *order_keyed_changes(Graph *graph, const Table *table, const Rel *input) {
    const bool is_upsert = table->changelog == CHANGELOG_UPSERTS;
    Node *node = input->notes.node;
    if (!keeps_source_order(input)) {
        const NetChangesSpec spec = {table->primary_key, table->primary_key_count, is_upsert};
        return net_changes_add(graph, node, &spec);
    }
    return is_upsert ? last_changes_add(graph, node, table->primary_key, table->primary_key_count)
                     : node;
}

static bool sink_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const Rel *input = rel_input(rel);
    Node *changes = sink_takes_keyed_changes(rel->table, input)
                        ? order_keyed_changes(graph, rel->table, input)
                        : input->notes.node;
    rel->notes.node = graph_add_sink(graph, changes, rel->details);
    rel->notes.node->feed_name = rel->notes.identity.rows;
    return true;
}

static const RelRules sink_rules = {
    .identify = sink_identify,
    .demand = sink_demand,
    .require = sink_require,
    .lower = sink_lower,
};

Rel *rel_sink(const Planner *planner, Rel *input, const TableAccess *access) {
    Rel *rel = rel_new(planner, &sink_rules, access, sizeof(*access), input,
                       type_row(planner->arena, NULL, 0));
    rel->table = access->table;
    return rel;
}
