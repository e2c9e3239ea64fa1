/* Hands a table's options to its connector. */
#pragma once
#include "runtime/exec/graph.h"
#include "sql/catalog/catalog.h"

/* The 'scan.watermark.*' options, which are the planner's and not a connector's. Their config is a
 * WatermarkOptions. */
extern const Option watermark_options[];

typedef struct WatermarkOptions {
    int64_t idle_timeout_ms;
    int64_t max_ahead_ms;
    int64_t max_drift_ms;
} WatermarkOptions;

typedef struct ConnectionRequest {
    TableUse use;
    SqlPosition position;        /* Of the use. */
    const PropertyList *options; /* Of two with one key the later wins. */
    const Settings *settings;
    PropertyList *ignored;             /* As for options_bind(). */
    const Confinement *confinement;    /* May be NULL. */
    const TableDefinition *definition; /* For connection_bind(). */
} ConnectionRequest;

/* Sets the connector and the config of a table that has the rest. `watermark` gets the job's
 * settings where the table says nothing. */
MUST_CHECK bool connection_bind(Arena *arena, const ConnectionRequest *request, Table *table,
                                WatermarkOptions *watermark, Error *error);
/* Makes only those checks that depend neither on the use nor on the columns. */
MUST_CHECK bool connection_check_options(Arena *arena, const ConnectionRequest *request,
                                         Table *table, Error *error);
