/* Text in, operator graphs out. Compiling connects to nothing and writes nothing. It loads the
 * script's plug-ins, but calls none. */
#pragma once
#include "runtime/exec/graph.h"
#include "sql/parse/statement.h"

typedef struct ScriptInput {
    Slice text;
    PropertyList settings;  /* From -D. As in Flink, the script's SET wins over them. */
    PropertyList variables; /* From --var. They win over the environment. */
    /* How a query prints: a value of the print connector's 'style'. */
    const char *result_style;
    const char *folder; /* Where the paths of plug-ins start. With NULL none can be loaded. */
    StateShapes shapes; /* Operators that have these stems are planned to store no less. */
    const Confinement *confinement; /* NULL unless the script is someone else's. */
    /* The script's only job is then to print a table or a view, or without one its last query or
     * what its last INSERT would write. */
    bool is_preview;
    const char *previewed_table;
    bool wants_outline;
} ScriptInput;

typedef struct DeclaredTable {
    const char *name;
    bool is_view;
    const Type *row;
} DeclaredTable;

typedef enum SideKind {
    SIDE_METRICS,
    SIDE_EVENTS,
    SIDE_KIND_COUNT,
} SideKind;

/* A small job that runs beside another, and writes what it is fed to a table. */
typedef struct SidePlan {
    const Graph *graph; /* NULL if no such table is named. */
    struct Feed *feed;
} SidePlan;

typedef struct ScriptJob {
    const Graph *graph;
    /* From 1. It is 0 for SHOW, DESCRIBE and EXPLAIN, so that adding one to a script does not part
     * the other jobs from their state. */
    size_t number;
    SidePlan sides[SIDE_KIND_COUNT];
} ScriptJob;

typedef struct Script {
    ScriptInput input;
    LIST(ScriptJob) jobs; /* To be run one after the other. */
    /* Of the text and of the values of the variables that it uses. */
    uint64_t hash;
    PropertyList ignored;        /* Flink's tuning keys that mean nothing here, each once. */
    ErrorList errors;            /* In the order of the text. */
    LIST(DeclaredTable) outline; /* If it is wanted: what is declared at the end, despite errors. */
} Script;

/* The script lives in `arena`. If this fails, `errors` has all that is wrong or unsupported, and
 * `error` the first of them. Each is an ERROR_SQL, with a position if it has one. */
MUST_CHECK bool script_compile(Arena *arena, const ScriptInput *input, Script *script,
                               Error *error);

/* What `weir explain` prints for one job. It holds no secret. */
void script_explain(const Graph *job, Buffer *text);
/* A line each for its 'metrics.table' and its 'events.table', if it has them. */
void script_explain_sides(const ScriptJob *job, Buffer *text);
