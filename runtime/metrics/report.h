/* A job's status as JSON: the `Report` of app/rest/openapi.yaml. All its strings are valid UTF-8.
 */
#pragma once
#include "runtime/metrics/job_status.h"

#include <jansson.h>

/* The caller owns the result, whose `diagnoses` are empty. The job need not have run. It adds what
 * the process uses just now: CPU time, memory, and the state folder's size. */
json_t *report_make(const JobStatus *status);
