/* What is wrong with a job and what to do about it, for someone who knows SQL but not streaming. It
 * is worked out anew from each status, so a diagnosis goes when its cause does. */
#pragma once
#include "runtime/metrics/job_status.h"

#include <jansson.h>

/* The `diagnoses` of a report, the gravest first. The caller owns them. */
json_t *diagnoses_make(const JobStatus *status);
