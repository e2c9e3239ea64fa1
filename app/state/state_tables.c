#include "app/state/state_tables.h"

#include "runtime/state/state_set.h"

bool state_tables_read(Arena *arena, Slice manifest, StateTables *tables, Error *error) {
    *tables = (StateTables){0};
    TRY(manifest_read(arena, manifest, &tables->manifest, error));
    for (size_t i = 0; i < tables->manifest.items.count; i++) {
        const ManifestItem *item = &tables->manifest.items.items[i];
        const char *state_name = manifest_numbered_name(arena, item->meaning, item->number);
        for (size_t at = 0; at < item->tables.count; at++) {
            const ManifestTable listed = item->tables.items[at];
            KnownTable table = {state_table_id(state_name, listed.name), i, listed.name};
            /* A layout is only for showing, so one that a newer weir wrote stops nothing. */
            if (!table_layout_parse(arena, listed.layout, &table.layout)) {
                table.layout = (ParsedLayout){0};
            }
            ARENA_PUSH(arena, &tables->tables, table);
        }
    }
    return true;
}

/* Entries come table by table. */
const KnownTable *state_tables_find(StateTables *tables, uint64_t id) {
    for (size_t i = 0; i < tables->tables.count; i++) {
        const size_t at = (tables->last_found + i) % tables->tables.count;
        if (tables->tables.items[at].id == id) {
            tables->last_found = at;
            return &tables->tables.items[at];
        }
    }
    return NULL;
}
