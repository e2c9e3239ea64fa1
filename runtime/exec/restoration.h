/* Puts a savepoint in the place of whatever state a job has. */
#pragma once
#include "runtime/exec/resumption.h"

/* It is not due if the job's `last` checkpoint, which may be NULL, has come from that savepoint.
 * The savepoint starts as all zeroes, is open if it is due, and is freed by the caller. */
MUST_CHECK bool restoration_is_due(const JobOptions *options, const Checkpoint *last,
                                   Savepoint *savepoint, bool *is_due, Error *error);
/* If it is due, this fences the state's owner, publishes what it had committed, and sets `recovery`
 * and `resumption->has_restored`. */
MUST_CHECK bool restoration_run_if_due(Resumption *resumption, Store *store, Recovery *recovery,
                                       Error *error);
