/* Runs one job of a script to its end, through as many restarts as its strategy allows. */
#pragma once
#include "app/watch/watch.h"
#include "sql/script.h"

typedef struct JobOutcome {
    bool is_finished; /* And not merely stopped. */
    uint64_t fingerprint;
} JobOutcome;

MUST_CHECK bool job_runner_run(Watch *watch, const Script *script, size_t index, JobOptions options,
                               JobOutcome *outcome, Error *error);
