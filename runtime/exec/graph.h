/* The plan of one job: nodes in an order in which each follows its inputs. It lives in the plan's
 * arena and is read-only once the job starts. Every worker runs an operator for every node. */
#pragma once
#include "runtime/checkpoint/manifest.h"
#include "runtime/data/batch.h"
#include "runtime/exec/extension.h"
#include "runtime/io/connector.h"

typedef struct OperatorType OperatorType;
typedef struct Node Node;

typedef struct Edge {
    const Node *consumer;
    size_t input; /* Which of the consumer's inputs this is. */
} Edge;

struct Node {
    const OperatorType *type;
    const void *plan; /* The operator's own. */
    const Type *row;  /* The columns that it emits; NULL for a sink. */
    bool is_updating; /* Whether what it emits may retract. */
    /* For a node with state: what it computes, in words that stay the same for as long as the state
     * means the same. Stored state is found by it. See node_number_state(). */
    const char *state_name;
    StateShape shape;
    StateVersions state_versions; /* Of the plug-ins that have a part in that state. */
    const char *feed_name;        /* For a sink: what it is given, in such words. */
    const Table *table;           /* What it reads, looks up or writes, if anything. */
    /* How far its consumers' watermark stays behind its own, because it emits older rows. Such a
     * node passes on no per-row watermarks. */
    int64_t watermark_delay_ms;

    /* Set by graph_add(). */
    size_t id;
    const char *state_meaning; /* The state name, less its number. */
    size_t state_number;
    LIST(const Node *) inputs;
    LIST(Edge) outputs;
};

typedef enum RejectKind {
    REJECT_DEAD_LETTER,
    REJECT_LATE_ROW,
    REJECT_KIND_COUNT,
} RejectKind;

typedef struct Graph {
    Arena *arena;
    const Settings *settings;
    bool is_query; /* It prints a result, and commits nothing outside. */
    /* It runs beside the process's main job, which it must not disturb. So it has no committer and
     * no database, queues little, and leaves the memory limit to that job. It never resumes: its
     * checkpoints serve only to publish the output that a crash has left. */
    bool is_side;
    LIST(Node *) nodes;
    const Node *rejects[REJECT_KIND_COUNT]; /* NULL where no table is named. */
    ExtensionList extensions;
} Graph;

/* Copies `node` into the graph. A state name that is taken already gets a number. */
Node *graph_add(Graph *graph, Node node, Node *const *inputs, size_t input_count);
/* Nodes whose state has one meaning are told apart by a number, from 1, which goes into the state
 * name. A job that resumes gives them the numbers that its stored state has, before it starts. */
void node_number_state(Arena *arena, Node *node, size_t number);
/* Whether every source ends. */
bool graph_is_bounded(const Graph *graph);
/* Whether the node lies on the way from graph_add_rejects() to its sink. */
bool graph_follows_rejects(const Graph *graph, const Node *node);

/* What each source and sink whose connector has queues may hold in them. */
size_t graph_queue_share_bytes(const Graph *graph);

/* The connector's location(), or else the names of the connector and the table. */
const char *table_location(Arena *arena, const Table *table);
/* The columns of a batch of `access`. */
const Type *table_access_row(Arena *arena, const TableAccess *access);

/* The nodes that are the runtime's own. Those of other operators are made by their headers. */

/* Emits the columns of `access`. See SourceContext for `may_divide`. */
Node *graph_add_source(Graph *graph, const TableAccess *access, bool may_divide);
/* Emits `rows` once. They are borrowed from the plan's arena. */
Node *graph_add_values(Graph *graph, const Type *row, const Batch *rows);

typedef struct WatermarkSpec {
    size_t time_column; /* The event time. A row where it is NULL is rejected. */
    /* The watermark is this column less the delay. It is the time column itself in the usual case,
     * and otherwise one that the planner has computed. Both hold milliseconds. */
    size_t watermark_column;
    int64_t delay_ms;
    /* The table's 'scan.watermark.*' options, or else the job's settings. */
    int64_t idle_timeout_ms;
    int64_t max_ahead_ms;
    int64_t max_drift_ms;
    bool marks_every_batch; /* With Batch.watermarks, and not only those that have a late row. */
} WatermarkSpec;

/* Moves the watermark of each row's split, and passes the rows on. Only nodes with one input and no
 * exchange may lie between it and its source, which can have one such node. */
Node *graph_add_watermark(Graph *graph, Node *input, const WatermarkSpec *spec);

/* Sends each row to the worker that owns the key made of these columns, in this order. With no
 * columns, all rows go to one worker. */
Node *graph_add_exchange(Graph *graph, Node *input, const size_t *key_columns, size_t key_count);
/* The same, for rows that carry the hash of their encoded key in a BIGINT column. `key` has the
 * fields of the encoded key in `key_column`, so that a hot one can be named. It may be NULL. */
Node *graph_add_exchange_by_hash(Graph *graph, Node *input, size_t hash_column, size_t key_column,
                                 const Type *key);
/* The inputs have the same column types. */
Node *graph_add_union(Graph *graph, Node *const *inputs, size_t input_count);
/* `input` has the columns of `access`, with their types. It enforces NOT NULL. */
Node *graph_add_sink(Graph *graph, Node *input, const TableAccess *access);

/* Emits the rows that any operator rejects, in the same step. Add it after all other operators, and
 * then the nodes that lead from it to a sink, which must not exchange. Its columns are:
 *   source STRING, split STRING, offset BIGINT, operator STRING, field STRING, reason STRING,
 *   record STRING, raw BYTES, rejected_at TIMESTAMP_LTZ(3) */
Node *graph_add_rejects(Graph *graph, RejectKind kind);
