/* Reads a table. */
#include "sql/logical/access.h"
#include "sql/logical/kinds.h"
#include "sql/logical/unique.h"

static Identity scan_identify(const Planner *planner, const Rel *rel) {
    const TableAccess *access = rel->details;
    Field *columns = arena_copy(planner->arena, rel->row->fields, rel_width(rel) * sizeof(Field));
    for (size_t i = access->row->field_count; i < rel_width(rel); i++) {
        columns[i].name = arena_printf(planner->arena, "METADATA '%s'", columns[i].name);
    }
    /* Operators store rows that may be retracted in other ways. */
    const char *rows = arena_printf(planner->arena, "%s%s", rel->is_updating ? "changes of " : "",
                                    table_location(planner->arena, rel->table));
    return (Identity){rows, type_row(planner->arena, columns, rel_width(rel))};
}

static Rel *scan_prune(const Planner *planner, Rel *rel) {
    return rel_scan(planner, access_prune(planner, rel->details, rel, 0, 0));
}

static bool scan_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const Demand demand = rel->notes.demand;
    rel->notes.node = graph_add_source(
        graph, rel->details, !demand.needs_watermark && !demand.needs_order && !rel->is_updating);
    return true;
}

static const RelRules scan_rules = {
    .identify = scan_identify,
    .prune = scan_prune,
    .lower = scan_lower,
};

static void derive_key(const Planner *planner, const TableAccess *access, Rel *rel) {
    const Table *table = access->table;
    size_t *columns = ARENA_ARRAY(planner->arena, size_t, table->primary_key_count);
    bool has_key = table->primary_key_count > 0;
    for (size_t i = 0; has_key && i < table->primary_key_count; i++) {
        const Field field = table->row->fields[table->primary_key[i]];
        has_key =
            field.type->kind != TYPE_ROW && type_find_field(access->row, field.name, &columns[i]);
    }
    if (has_key) {
        rel_add_key(planner, rel, columns, table->primary_key_count);
    }
}

Rel *rel_scan(const Planner *planner, const TableAccess *access) {
    Rel *rel = rel_new(planner, &scan_rules, access, sizeof(*access), NULL,
                       table_access_row(planner->arena, access));
    rel->table = access->table;
    rel->is_updating = access->table->changelog != CHANGELOG_INSERTS;
    derive_key(planner, access, rel);
    return rel;
}

bool rel_is_scan(const Rel *rel) {
    return rel->rules == &scan_rules;
}
