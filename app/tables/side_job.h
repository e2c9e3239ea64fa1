/* Runs the job that writes a table of metrics or events, on a thread of its own. Whatever befalls
 * it is a warning, and it is tried again for as long as the main job runs. */
#pragma once
#include "sql/script.h"

#include <jansson.h>

typedef struct SideJob SideJob;

/* NULL if there is no such table. It keeps its state below `folder`, which may be NULL, and which
 * no other process may use meanwhile. */
SideJob *side_job_start(const ScriptJob *job, SideKind kind, const char *job_name,
                        const char *folder);
/* Takes an array of objects, whose keys are columns. It never waits. Any thread may call it. */
void side_job_send(SideJob *side, json_t *rows);
/* No more rows follow. These two accept NULL. */
void side_job_end(SideJob *side);
/* Waits for the rows to be written, until a time by the steady clock. If they are not, it returns
 * false, and the thread goes on: its plan must then outlast the process. */
bool side_job_await(SideJob *side, int64_t deadline_ms);
