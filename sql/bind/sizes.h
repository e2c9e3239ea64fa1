/* The limits on the size of a plan. Views and WITH can make it far deeper and wider than the text
 * of a statement is, and the binder, the passes and the running job all walk it by recursion. */
#pragma once
#include "sql/logical/rel.h"

/* These fail with an error that names the limit. */
MUST_CHECK bool check_plan_size(const Planner *planner, const Rel *rel, SqlPosition position);
/* Only counts, for a row that is still growing. */
MUST_CHECK bool check_column_count(const Planner *planner, size_t count, SqlPosition position);
