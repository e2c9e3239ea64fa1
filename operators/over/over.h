/* The calls that share one window of OVER. */
#pragma once
#include "operators/aggregate/aggregate.h"
#include "runtime/data/sort_key.h"

#define FRAME_UNBOUNDED INT64_MAX

/* How far it reaches from the current row: in rows, in milliseconds, or in units of an integer sort
 * key. A negative distance goes the other way. */
typedef struct OverFrame {
    bool is_rows; /* Or else RANGE. */
    int64_t preceding;
    int64_t following;
} OverFrame;

/* Those between the first and the last depend on the row's place, and their frame starts with the
 * partition. */
typedef enum OverFunction {
    OVER_AGGREGATE,
    OVER_ROW_NUMBER,
    OVER_RANK,
    OVER_DENSE_RANK,
    OVER_PERCENT_RANK,
    OVER_CUME_DIST,
    OVER_NTILE, /* Its call's parameter is the number of tiles. */
    OVER_LAG,   /* Its arguments are the value and the default. A negative parameter makes LEAD. */
    /* No name gives this. It is MIN or MAX over a frame that slides in order of time. */
    OVER_SLIDING_EXTREME,
} OverFunction;

/* `name` is in upper case. */
OverFunction over_function_of(const char *name);
/* Whether the call's result depends on rows after the current one, whatever the frame. */
bool over_call_looks_ahead(OverFunction function, const AggregateCall *call);

typedef enum OverOrder {
    /* The input only inserts, the first key is its time, and nothing reaches past the current row
     * and its peers. So each row's result is final. */
    OVER_BY_EVENT_TIME,
    OVER_BY_PROCESSING_TIME,
    /* Anything else. The result is updating. */
    OVER_BY_VALUE,
} OverOrder;

/* The numbers are those of the input's columns. */
typedef struct OverSpec {
    const size_t *partition;
    size_t partition_count;
    const SortKey *keys;
    size_t key_count;
    OverOrder order;
    OverFrame frame;
    const AggregateCall *calls;
    const char *const *call_names;
    size_t call_count;
    const Type *row; /* The input's columns, then the calls. */
    /* The input's rows are stored, so it must say what they hold. */
    const char *state_name;
    bool may_emit_per_checkpoint;
} OverSpec;

/* Adds an exchange and the operator. Borrows what `spec` points to from the plan's arena. */
Node *over_add(Graph *graph, Node *input, const OverSpec *spec);
