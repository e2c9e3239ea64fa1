/* Between weir's changelogs, in which a retraction repeats its row, and tables with a primary key.
 * Each function adds an exchange by the key too, and borrows `key` from the plan's arena. */
#pragma once
#include "runtime/exec/graph.h"

typedef struct NormalizeSpec {
    const size_t *key;
    size_t key_count;
    int64_t ttl_ms;
    const char *state_name;
} NormalizeSpec;

/* Takes any addition for the key's new row and any retraction for its end, whatever else they hold,
 * and emits each change that this makes. */
Node *normalize_add(Graph *graph, Node *input, const NormalizeSpec *spec);

typedef struct NetChangesSpec {
    const size_t *key; /* Unique in the input. */
    size_t key_count;
    bool omits_update_before;
} NetChangesSpec;

/* Cancels the equal additions and retractions of a step, which may arrive in any order. Of what is
 * left, a key's retraction comes first, and is -U where an addition follows, or else -D. */
Node *net_changes_add(Graph *graph, Node *input, const NetChangesSpec *spec);

/* The last change of each key in a step, as +U or -D, for input whose changes of one key arrive in
 * their order. A retraction need not repeat its row. */
Node *last_changes_add(Graph *graph, Node *input, const size_t *key, size_t key_count);

/* For describe(): "a, b". */
void describe_columns(const Type *row, const size_t *columns, size_t count, Buffer *text);
