/* The typed logical plan. A Rel is one relational operator; those of a job form a graph without
 * cycles, in which a table, a view or a WITH entry is one node however often it is named.
 *
 * Each kind of node is one file, with a constructor and a RelRules. The constructor derives the
 * columns, the time attributes, the unique keys and the changelog mode. The passes know only the
 * rules. */
#pragma once
#include "operators/aggregate/aggregate.h"
#include "sql/logical/identity.h"
#include "sql/logical/usage.h"

typedef enum TimeRole {
    ROLE_NONE,
    ROLE_EVENT_TIME,
    ROLE_PROCESSING_TIME,
    ROLE_WINDOW_START,
    ROLE_WINDOW_END,
} TimeRole;

/* A window's kind and lengths, and the type of the time that it cuts. */
typedef struct Windowing {
    WindowSpec spec;
    const Type *time_type;
} Windowing;

/* What a column has to do with time. It survives being passed on, and nothing else. */
typedef struct TimeAttribute {
    TimeRole role;
    const Windowing *window; /* For window_start, window_end and window_time. */
} TimeAttribute;

/* What the nodes downstream ask of a stream. */
typedef struct Demand {
    bool needs_watermark;
    bool needs_order;     /* Rows of one split must stay in their order. */
    bool is_seen_at_once; /* It reaches a sink that does not wait for the commit. */
    /* Even a row that is on time needs the watermark at its arrival: to retract an older row, whose
     * lateness is then judged, to find state expired, or for CURRENT_WATERMARK. */
    bool needs_row_watermarks;
} Demand;

/* See unique.h. */
typedef struct UniqueKey {
    const size_t *columns;
    size_t count;
} UniqueKey;

typedef struct RelRules RelRules;
typedef LIST(Rel *) RelList;

/* See shape.h. All zeroes for a node that has none. */
typedef struct ShapeNotes {
    uint64_t stem;
    const StateShape *wanted; /* Or NULL. */
    const uint64_t *columns;  /* Per column that it has now. */
    LIST(uint64_t) filters;
} ShapeNotes;

/* What the passes note on a node. It outlasts rel_replace(). */
typedef struct RelNotes {
    bool is_listed;
    size_t consumer_count;
    Identity identity;
    ShapeNotes shape;
    Demand demand;
    Usage usage;
    /* Once it is pruned: for each column that it had, the column now, or NULL. */
    const Expr **survivors;
    Node *node;
} RelNotes;

struct Rel {
    const RelRules *rules;
    const void *details; /* The kind's own. */
    RelList inputs;
    const Type *row;
    TimeAttribute *times; /* One per column. */
    LIST(UniqueKey) keys;
    bool is_updating;
    const Table *table; /* What it reads, looks up or writes, if anything. */
    size_t height;
    RelNotes notes;
};

struct RelRules {
    /* Its state may hold its inputs' rows, and so depends on what the optimizer leaves of them. */
    bool stores_rows;
    /* The inputs have their identities. */
    Identity (*identify)(const Planner *planner, const Rel *rel);
    /* What it asks of its inputs, given notes.demand. NULL if it asks just that. */
    Demand (*demand)(const Rel *rel);
    /* What the column is in terms of the inputs, if a filter on it may as well come before the
     * node; otherwise NULL. NULL if no filter may. */
    const Expr *(*filter_origin)(const Planner *planner, const Rel *rel, size_t column);
    /* In place of filter_origin, for a node whose inputs differ: applies a deterministic condition
     * on its columns to itself or to an input, if it can. */
    MUST_CHECK bool (*take_filter)(const Planner *planner, Rel *rel, const Expr *conjunct,
                                   bool *is_taken);
    /* Adds to the inputs' usage, given its own. NULL without inputs. */
    void (*require)(const Planner *planner, Rel *rel);
    /* The same node over its pruned inputs, less any unused columns. Fills notes.survivors.
     * NULL if it stays as it is. */
    Rel *(*prune)(const Planner *planner, Rel *rel);
    /* Adds its operators to the graph, after those of its inputs, and sets notes.node. */
    MUST_CHECK bool (*lower)(const Planner *planner, Graph *graph, Rel *rel);
};

/* A node with the columns of `row`, none of them a time attribute. It is updating if `input`, which
 * may be NULL, is. Copies `details`. */
Rel *rel_new(const Planner *planner, const RelRules *rules, const void *details,
             size_t details_size, Rel *input, const Type *row);
void rel_add_input(const Planner *planner, Rel *rel, Rel *input);
/* Makes `rel` into `replacement`, for all its consumers. */
void rel_replace(Rel *rel, const Rel *replacement);
/* Every node that the roots read from, each after its inputs, with consumer_count set. */
RelList rel_list(const Planner *planner, const RelList *roots);

static inline Rel *rel_input(const Rel *rel) {
    return rel->inputs.items[0];
}

static inline size_t rel_width(const Rel *rel) {
    return rel->row->field_count;
}

/* The rest is for the rules. */

const Expr *rel_column(const Planner *planner, const Rel *rel, size_t column);
Usage *rel_usage(const Planner *planner, Rel *rel, size_t column);
void rel_use_column(const Planner *planner, Rel *rel, size_t column);
/* The `require` of a node that uses all of its one input. */
void rel_require_whole_input(const Planner *planner, Rel *rel);
/* Where a column that is in use went when the node was pruned. */
size_t rel_survivor(const Rel *rel, size_t old_column);
size_t *rel_survivors(const Planner *planner, const Rel *rel, const size_t *old_columns,
                      size_t count);

/* For the state name of a node that stores its input's rows: the identities and types of the
 * columns that pruning has just left them. `before` is the last pruning's result, or NULL in the
 * first. */
const Type *rel_kept_columns(const Planner *planner, const Rel *input, const Type *before);
/* The node's state name, with those columns. */
const char *rel_name_keeping(const Planner *planner, const Rel *rel, const Type *kept);

/* For a node whose first columns are those of its input. */
void rel_pass_times(Rel *rel);
void rel_pass_usage(const Planner *planner, Rel *rel, size_t column_count);
void rel_pass_survivors(Rel *rel, size_t column_count);
/* Notes that the last `count` columns of `rel` are the last of `pruned`. */
void rel_keep_last(const Planner *planner, Rel *rel, const Rel *pruned, size_t count);

const Type *row_concat(Arena *arena, const Type *first, const Type *second);
