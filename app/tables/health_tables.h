/* Sends a job's metrics to 'metrics.table' and the events of its life to 'events.table'. */
#pragma once
#include "app/watch/watch.h"
#include "sql/script.h"

typedef struct HealthTables HealthTables;

/* Before the job's first run. NULL if it names neither table, which the other functions accept. */
HealthTables *health_tables_open(Watch *watch, const ScriptJob *job, const JobOptions *options);

/* Any thread may call it, and it never waits for a sink. `remedy` may be NULL or empty. */
void health_tables_tell(HealthTables *tables, const char *event, const char *message,
                        const char *remedy);

/* After the job's last run. Sends the final metrics and a last event, and waits a few seconds at
 * most for both. `failure` is NULL unless the job has failed. */
void health_tables_close(HealthTables *tables, bool is_finished, const Error *failure);
