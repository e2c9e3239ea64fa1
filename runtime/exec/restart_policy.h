/* Decides whether a job that has failed runs again, and after what pause. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/base/memory.h"
#include "runtime/config/restart_settings.h"

/* Set `settings`, and leave the rest at zero. Times are by the steady clock. */
typedef struct RestartPolicy {
    const RestartSettings *settings;
    bool has_started;   /* Some run has committed a checkpoint. */
    int64_t attempts;   /* Restarts since the back-off was last reset. */
    int fruitless_runs; /* Since the last that got anywhere. */
    int64_t restarted_at_ms;
    LIST(int64_t) recent_failures_ms;
} RestartPolicy;

typedef struct FailedRun {
    ErrorCode code;
    uint64_t commit_count;
    int64_t ended_at_ms;
} FailedRun;

typedef enum RestartVerdict {
    RESTART_AFTER_PAUSE,
    RESTART_POINTLESS, /* The fault is not of a kind that passes, or the job never started. */
    RESTART_USED_UP,   /* The strategy allows no more. */
} RestartVerdict;

/* Whether a fault of this kind may pass. */
bool restart_may_help(ErrorCode code);
RestartVerdict restart_policy_judge(RestartPolicy *policy, FailedRun run, int64_t *pause_ms);
void restart_policy_free(RestartPolicy *policy);
