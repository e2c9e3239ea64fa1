/* Sends sinks and operators that an edit has added the result that was there before them, so that
 * they are complete, and are never sent the retraction of a row that they have not had. */
#pragma once
#include "runtime/exec/lineup.h"
#include "runtime/exec/worker.h"

/* All zeroes has nothing to send. */
typedef struct Resend {
    LIST(size_t) senders; /* Node ids. */
    bool *is_muted;       /* By node id: the rows would reach it, and are not meant for it. */
} Resend;

/* For the items that await rows. It lives in the lineup's arena. */
Resend resend_plan(const Lineup *lineup);
/* Every worker calls it, in the first step and before it reads. */
MUST_CHECK bool resend_run(const Resend *resend, Worker *worker, Error *error);
