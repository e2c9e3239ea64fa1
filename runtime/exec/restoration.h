/* Puts a savepoint in the place of whatever state a job has. */
#pragma once
#include "runtime/exec/resumption.h"

/* It is not due if the stored state has come from that savepoint. Otherwise this fences the state's
 * owner, publishes what it had committed, and sets `recovery` and `resumption->has_restored`. */
MUST_CHECK bool restoration_run_if_due(Resumption *resumption, Store *store, Recovery *recovery,
                                       Error *error);
/* Whether the job began at the savepoint, which has since been deleted. Its command may stay as it
 * is, and resumes it from `last`. */
bool restoration_is_past(Arena *arena, const JobOptions *options, const Checkpoint *last);
