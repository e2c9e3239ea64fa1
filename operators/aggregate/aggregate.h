/* GROUP BY, with or without a window. */
#pragma once
#include "runtime/exec/graph.h"

typedef struct AggregateFunction AggregateFunction;

/* Without regard to case. NULL if no aggregate function has this name. */
const AggregateFunction *aggregate_function_find(const char *name);
/* Checks the arguments, and derives the type as Flink does. COUNT(*) has none. */
MUST_CHECK bool aggregate_function_bind(Arena *arena, const AggregateFunction *function,
                                        const Type *const *args, size_t arg_count,
                                        SqlPosition position, const Type **result, Error *error);

#define AGGREGATE_NO_FILTER SIZE_MAX

typedef struct AggregateCall {
    const AggregateFunction *function;
    const size_t *args; /* Columns of the input. */
    size_t arg_count;
    bool is_distinct;
    size_t filter; /* A BOOLEAN column of the input, or AGGREGATE_NO_FILTER. */
    const Type *type;
    int64_t parameter; /* A constant that some functions take. */
    SqlPosition position;
} AggregateCall;

typedef enum WindowKind {
    WINDOW_NONE,
    WINDOW_TUMBLE,
    WINDOW_HOP,
    WINDOW_CUMULATE,
    WINDOW_SESSION,
} WindowKind;

typedef struct WindowSpec {
    WindowKind kind;
    /* TIMESTAMP or TIMESTAMP_LTZ of precision 0 to 3. The latter is cut in the job's time zone. */
    size_t time_column;
    bool is_processing_time; /* The clock closes the windows, and not the watermark. */
    bool is_legacy;          /* Written as GROUP BY TUMBLE(...). The operators do not mind. */
    int64_t size_ms;         /* For SESSION, the gap. */
    int64_t slide_ms;        /* HOP's slide or CUMULATE's step. */
    int64_t offset_ms;
} WindowSpec;

typedef struct AggregateSpec {
    const size_t *keys; /* Columns of the input. A session is kept per key. */
    size_t key_count;
    const AggregateCall *calls;
    size_t call_count;
    WindowSpec window;
    /* The keys, then the calls, then for a window its start, end and time. */
    const Type *row;
    const char *state_name;
    /* Only committed sinks see the result, so it may wait for the checkpoint. */
    bool may_emit_per_checkpoint;
    int64_t state_ttl_ms; /* 0 for never, as it is with a window. */
    SqlPosition position;
} AggregateSpec;

/* Adds the nodes that compute the aggregate, exchanges included, and gives the last. Without a
 * window its result is updating. Borrows what `spec` points to from the plan's arena. */
MUST_CHECK bool aggregate_add(Graph *graph, Node *input, const AggregateSpec *spec, Node **output,
                              Error *error);

/* For a TUMBLE, HOP or CUMULATE table function whose rows are not aggregated by window: emits each
 * row once per window. `row` has the input's columns, then the window's start, end and time. */
Node *window_expand_add(Graph *graph, Node *input, const WindowSpec *window, const Type *row);
/* The same for SESSION, whose rows come out when their session closes. `spec` has no calls, and its
 * row is like that above. The input's rows are stored, so the state name must say what they hold.
 */
Node *session_expand_add(Graph *graph, Node *input, const AggregateSpec *spec);
