/* One job while statements are added to it, and its way to a graph. */
#pragma once
#include "sql/bind/binder.h"
#include "sql/script.h"

typedef struct JobPlan {
    Binder binder;
    bool is_query;
    bool is_report; /* A query that prints what SHOW, DESCRIBE or EXPLAIN found. */
    bool is_side;
    RelList sinks;
    RelList reject_sinks;
    SidePlan sides[SIDE_KIND_COUNT];
} JobPlan;

/* Whether the sinks read a bounded table that the job writes, and so must wait for its end. */
bool job_plan_feeds(const JobPlan *job, const RelList *sinks);
/* Whether any of them is an INSERT OVERWRITE. */
bool sinks_overwrite(const RelList *sinks);
/* Optimizes the plan, and adds its operators to a new graph. */
MUST_CHECK bool job_plan_finish(JobPlan *job, const Graph **graph);
