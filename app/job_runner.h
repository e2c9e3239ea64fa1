/* Runs one job of a script to its end, through as many restarts as its strategy allows. */
#pragma once
#include "app/watch/watch.h"
#include "sql/script.h"

typedef struct JobOutcome {
    bool is_finished; /* And not merely stopped. */
    uint64_t fingerprint;
} JobOutcome;

/* For a server that has its own record of the script. Each callback may be NULL. */
typedef struct RunObserver {
    /* --fresh has taken effect, or is on record with the state. No record has been read since. */
    MUST_CHECK bool (*note_fresh_start)(void *context, Error *error);
    void (*note_restart)(void *context, const Error *cause);
    void *context;
} RunObserver;

MUST_CHECK bool job_runner_run(Watch *watch, const Script *script, size_t index, JobOptions options,
                               const RunObserver *observer, JobOutcome *outcome, Error *error);
