/* How a job stood at moments of the last 'diagnosis.window', from which rates follow. It needs no
 * timer: moments are noted when the status is about to change anyway. */
#pragma once
#include "runtime/metrics/job_status.h"

/* Call it before the status is brought up to `now_ms`. Its moments are on the heap. */
void history_note(JobStatus *status, int64_t now_ms);
void history_free(JobStatus *status);
/* Makes the moments of a copy of such a status live in `arena`. */
void history_copy(JobStatus *status, Arena *arena);
/* The latest moment that is at least so old, or else the first of the run. There must be one. */
const Moment *history_before(const JobStatus *status, int64_t age_ms);
