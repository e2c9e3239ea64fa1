/* A table that is read from several sources, its *parts*, one after the other. Each part is a table
 * of its own, which the catalog binds like any other. */
#pragma once
#include "runtime/io/source.h"

/* A physical or a metadata column, as the hybrid table declares it. */
typedef struct HybridColumn {
    Field field;
    const char *metadata_key; /* NULL for a physical column. */
} HybridColumn;

typedef LIST(HybridColumn) HybridColumns;

typedef struct HybridPart {
    const char *identifier;
    PropertyList options; /* Without the identifier and its dot. */
    Table table;
} HybridPart;

typedef struct HybridConfig {
    const char *identifiers;
    bool may_follow_offsets;

    /* The catalog sets these two, and the parts' connectors. */
    LIST(HybridPart) parts;
    HybridColumns columns;

    /* The columns in which the history has Kafka's partition and offset. NULL if it has none. */
    const char *partition_column;
    const char *offset_column;
    bool starts_at_zero; /* The last part names no startup mode. */
} HybridConfig;

extern const Connector hybrid_connector;
extern const SourceType hybrid_source_type;

/* Takes the parts' options out of a table's, and leaves the rest in `own`. */
MUST_CHECK bool hybrid_divide_options(Arena *arena, const PropertyList *options,
                                      SqlPosition position, HybridConfig *divided,
                                      PropertyList *own, Error *error);

/* Gives a part its columns and keys, before it is bound. The last part must be bound first. */
void hybrid_describe_part(Arena *arena, const Table *table, HybridPart *part);

static inline HybridPart *hybrid_last_part(const HybridConfig *config) {
    return &config->parts.items[config->parts.count - 1];
}
