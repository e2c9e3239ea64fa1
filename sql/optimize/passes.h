/* The optimizer. Each pass changes in place the plan that ends in `sinks`. */
#pragma once
#include "sql/logical/rel.h"

/* Names the state, and then runs the passes below. */
MUST_CHECK bool optimize(const Planner *planner, const RelList *sinks);

/* While identities are derived: makes an aggregate a calc over one whose keys and calls are in the
 * order of their texts. That is one of `earlier` if it computes the same, and else is added there.
 */
void arrange_aggregate(const Planner *planner, Rel *rel, RelList *earlier);
/* Sets every node's notes.demand. */
void derive_demands(const Planner *planner, const RelList *sinks);
/* Leaves out the columns and nested fields that no sink depends on. */
void prune_columns(const Planner *planner, const RelList *sinks);
/* Makes one calc of two, where that repeats no work. */
MUST_CHECK bool merge_calcs(const Planner *planner, const RelList *sinks);
/* Moves conditions towards the sources. */
MUST_CHECK bool push_filters(const Planner *planner, const RelList *sinks);
/* Gives scans their partition filters. No pass that rebuilds a scan may follow. */
MUST_CHECK bool prune_partitions(const Planner *planner, const RelList *sinks);
