/* Canonical text of what a node computes, from which state is named. It is made before
 * optimization, and holds no alias. A column's text is apart from that of the rows, so that a
 * column which an operator does not read is no part of its name. Stored state is found by this
 * text, so its form may not change. */
#pragma once
#include "sql/logical/planner.h"

typedef struct Rel Rel;

typedef struct IdentityFilter {
    const char *text;
    const Expr *expr;
} IdentityFilter;

/* A chain of calcs as if it were one, so that it does not matter how a query is cut into views. */
typedef struct Derivation {
    const Rel *base; /* The node under the chain. NULL if there is no chain. */
    /* What the expressions read: the columns of `base`, and then any that were too large to be
     * spelt out again. */
    const Type *operands;
    const Expr *const *columns;
    LIST(IdentityFilter) filters; /* The operands of AND, in the order of their texts. */
} Derivation;

typedef struct Identity {
    const char *rows;
    const Type *columns; /* The node's row, with each column's text for its name. */
    Derivation derivation;
} Identity;

/* Empties `text`. Long text is cut and ends in a hash, so views on views cannot make it explode. */
const char *identity_finish(const Planner *planner, Buffer *text);
/* With the time zone, if the result depends on it. */
void identity_write_expr(const Planner *planner, const Identity *input, const Expr *expr,
                         Buffer *text);
void identity_write_zone(const Planner *planner, Buffer *text);
/* For a node that computes the columns from `first` on, and whose rows are `rows`. Marks them as
 * its own, since another node may add columns of the same text, such as COUNT(*) or window_start.
 */
Identity identity_with_own_columns(const Planner *planner, const char *rows, const Type *columns,
                                   size_t first);
/* Whether the result of the expression depends on the job's time zone. */
bool identity_uses_zone(const Expr *expr);
