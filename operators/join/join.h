/* What every join of two streams is told by the planner. */
#pragma once
#include "operators/expr/expr.h"
#include "runtime/data/keys.h"
#include "runtime/exec/graph.h"

/* Also the number of the node's input. */
typedef enum Side {
    SIDE_LEFT,
    SIDE_RIGHT,
    SIDE_COUNT,
} Side;

typedef enum JoinType {
    JOIN_TYPE_INNER,
    JOIN_TYPE_LEFT,
    JOIN_TYPE_RIGHT,
    JOIN_TYPE_FULL,
    /* The rest give left rows only. */
    JOIN_TYPE_SEMI,          /* Those with a match. */
    JOIN_TYPE_ANTI,          /* Those without. */
    JOIN_TYPE_MARK,          /* All, with a BOOLEAN that says whether there is a match. */
    JOIN_TYPE_AT_MOST_ONE,   /* All, but one with several matches is rejected. */
    JOIN_TYPE_INTERSECT_ALL, /* As many copies as it has matches, at most. */
    JOIN_TYPE_EXCEPT_ALL,    /* One copy fewer for each match. */
} JoinType;

/* Each input begins with its keys. A *joined row* has the columns of the left input, then those of
 * the right, then the mark. */
typedef struct JoinSpec {
    JoinType type;
    size_t key_count;
    const bool *matches_null; /* Per key: it is compared by IS NOT DISTINCT FROM. */
    const Expr *condition;    /* The rest of ON, over the joined row. May be NULL. */
    const size_t *outputs;    /* Per field of `row`, its column of the joined row. */
    const Type *row;
    const char *state_name;
} JoinSpec;

static inline Side side_other(Side side) {
    return side == SIDE_LEFT ? SIDE_RIGHT : SIDE_LEFT;
}

static inline bool join_type_has_pairs(JoinType type) {
    return type <= JOIN_TYPE_FULL;
}

/* Whether a row of this side can reach the result without having a match. */
static inline bool join_type_keeps_unmatched(JoinType type, Side side) {
    if (side == SIDE_RIGHT) {
        return type == JOIN_TYPE_RIGHT || type == JOIN_TYPE_FULL;
    }
    return type != JOIN_TYPE_INNER && type != JOIN_TYPE_RIGHT && type != JOIN_TYPE_SEMI &&
           type != JOIN_TYPE_INTERSECT_ALL;
}

static inline const Type *join_side_row(const Node *node, Side side) {
    return node->inputs.items[side]->row;
}

/* "LEFT", "SEMI" and so on. State names contain this text, so it may not change. */
const char *join_type_name(JoinType type);

/* Of either input. */
const size_t *join_key_columns(Arena *arena, const JoinSpec *spec);
KeyBatch join_keys(Arena *arena, const JoinSpec *spec, const Batch *batch);
/* The key with which a stored row of either side begins. */
Slice join_key_within(const Node *node, const JoinSpec *spec, Slice row);
/* Exchanges both inputs by their keys, and adds `node` behind them with the row and the state name
 * of `spec`. */
Node *join_add_node(Graph *graph, Node node, Node *const inputs[SIDE_COUNT], const JoinSpec *spec);
/* For describe(): the type, the keys and the condition. */
void join_describe(const Node *node, const JoinSpec *spec, Buffer *text);
/* A byte per row, which is 1 where a NULL key rules out any match. NULL if there is no such row. */
const uint8_t *join_null_keys(Arena *arena, const JoinSpec *spec, const Batch *batch);
