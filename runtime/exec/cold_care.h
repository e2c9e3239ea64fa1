/* What a worker does for its cold state in each step. eviction.h decides for all workers how much
 * that is. */
#pragma once
#include "runtime/exec/worker.h"

ColdSizes cold_care_sizes(const Settings *settings);

/* Before state expires: goes on with the survey, and fetches what the clock has reached. */
void cold_care_begin_step(Worker *worker);
/* Before its end_step(): fetches what the operator's watermark has reached. */
void cold_care_follow_watermark(Operator *self);
/* After all operators have ended the step. */
void cold_care_end_step(Worker *worker);
