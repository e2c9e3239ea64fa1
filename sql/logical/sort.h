/* ORDER BY without a limit. With one, a query is a rank node. */
#pragma once
#include "sql/logical/ordering.h"

typedef struct SortDetails {
    Ordering ordering; /* Without a partition. */
    SqlPosition position;
    const Type *kept; /* See rel_kept_columns(). */
} SortDetails;

/* Has the input's columns. */
Rel *rel_sort(const Planner *planner, Rel *input, const SortDetails *details);
/* NULL for another kind of node. */
const SortDetails *rel_as_sort(const Rel *rel);
