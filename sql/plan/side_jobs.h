/* Plans the jobs that write 'metrics.table' and 'events.table'. Each has a graph of its own, so the
 * job that it tells of has the same plan and state with it as without. */
#pragma once
#include "sql/bind/binder.h"
#include "sql/script.h"

/* The name of the setting. */
const char *side_job_setting(SideKind kind);
/* `binder` has the main job's settings, and has bound nothing. */
MUST_CHECK bool side_job_plan(Binder binder, SideKind kind, Name table, SidePlan *plan);
