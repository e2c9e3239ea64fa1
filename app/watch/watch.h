/* The job that this process is running just now, for the threads that watch it. It also turns
 * SIGINT and SIGTERM into a stop, and keeps the progress line on a terminal. */
#pragma once
#include "runtime/exec/job.h"

#include <jansson.h>

typedef struct Watch Watch;

/* Call it before any other thread starts, since they inherit its signal mask. */
Watch *watch_create(void);
void watch_destroy(Watch *watch);

/* `job` is NULL between jobs. Once this returns, the one before is no longer in use. */
void watch_set_job(Watch *watch, Job *job);
bool watch_is_stop_wanted(Watch *watch);
/* Shows the job as restarting, and sleeps. Returns false as soon as a stop is wanted. */
bool watch_pause_for_restart(Watch *watch, int64_t pause_ms);
/* The job's report (runtime/metrics/report.h) with its diagnoses, which the caller owns. Between
 * jobs and after the last, it is the final report of the one before. NULL if there never was one.
 */
json_t *watch_report(Watch *watch);
