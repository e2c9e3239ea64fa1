/* The tables that a checkpoint's manifest lists, by their ids. */
#pragma once
#include "runtime/checkpoint/manifest.h"
#include "runtime/state/table_layout.h"

typedef struct KnownTable {
    uint64_t id;
    size_t item; /* Its place in the manifest. */
    const char *name;
    ParsedLayout layout;
} KnownTable;

typedef struct StateTables {
    Manifest manifest;
    LIST(KnownTable) tables; /* In the order of the manifest. */
    size_t last_found;
} StateTables;

MUST_CHECK bool state_tables_read(Arena *arena, Slice manifest, StateTables *tables, Error *error);
/* NULL for one that is the job's own, and no item's. */
const KnownTable *state_tables_find(StateTables *tables, uint64_t id);
