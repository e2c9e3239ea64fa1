#include "runtime/exec/restart_policy.h"

#include "runtime/base/clock.h"
#include "runtime/base/random.h"

#include <math.h>

/* Unless the user chooses a strategy. A service that is away will be back, but a commit or a disk
 * that fails every time needs a person. */
#define MOST_FRUITLESS_RUNS 5

bool restart_may_help(ErrorCode code) {
    return code == ERROR_UNAVAILABLE || code == ERROR_COMMIT || code == ERROR_DISK;
}

static bool is_getting_nowhere(RestartPolicy *policy, FailedRun run) {
    /* Each run begins with a commit that holds no rows. */
    if (run.commit_count > 1) {
        policy->fruitless_runs = 0;
    } else if (run.code != ERROR_UNAVAILABLE) {
        policy->fruitless_runs++;
    }
    return policy->fruitless_runs > MOST_FRUITLESS_RUNS;
}

static int64_t exponential_pause_ms(const RestartSettings *settings, int64_t attempt) {
    const double longest_ms = (double)MIN(settings->max_backoff_ms, TIME_NEVER / 2);
    const double growth = pow(settings->backoff_multiplier, (double)(attempt - 1));
    const double pause_ms = fmin((double)settings->initial_backoff_ms * growth, longest_ms);
    const double jitter = (2 * random_fraction() - 1) * settings->jitter_factor;
    return (int64_t)fmin(fmax(pause_ms * (1 + jitter), (double)settings->initial_backoff_ms),
                         longest_ms);
}

static bool is_within_failure_rate(RestartPolicy *policy, int64_t now_ms) {
    const RestartSettings *settings = policy->settings;
    LIST_PUSH(&policy->recent_failures_ms, now_ms);
    while (now_ms - policy->recent_failures_ms.items[0] > settings->failure_interval_ms) {
        LIST_REMOVE(&policy->recent_failures_ms, 0);
    }
    return (int64_t)policy->recent_failures_ms.count <= settings->most_failures_per_interval;
}

static bool strategy_allows(RestartPolicy *policy, FailedRun run, int64_t *pause_ms) {
    const RestartSettings *settings = policy->settings;
    switch (settings->strategy) {
    case RESTART_FIXED_DELAY:
        *pause_ms = settings->fixed_delay_ms;
        return ++policy->attempts <= settings->fixed_attempts;
    case RESTART_FAILURE_RATE:
        *pause_ms = settings->failure_rate_delay_ms;
        return is_within_failure_rate(policy, run.ended_at_ms);
    default:
        if (run.ended_at_ms - policy->restarted_at_ms >= settings->reset_threshold_ms) {
            policy->attempts = 0;
            policy->fruitless_runs = 0;
        }
        *pause_ms = exponential_pause_ms(settings, ++policy->attempts);
        return policy->attempts <= settings->attempts_before_reset &&
               (settings->is_chosen || !is_getting_nowhere(policy, run));
    }
}

RestartVerdict restart_policy_judge(RestartPolicy *policy, FailedRun run, int64_t *pause_ms) {
    const RestartSettings *settings = policy->settings;
    policy->has_started |= run.commit_count > 0;
    /* What keeps a job from starting at all is mostly a wrong address. */
    if (!restart_may_help(run.code) || settings->strategy == RESTART_NONE ||
        !(policy->has_started || settings->is_chosen)) {
        return RESTART_POINTLESS;
    }
    if (!strategy_allows(policy, run, pause_ms)) {
        return RESTART_USED_UP;
    }
    policy->restarted_at_ms = clock_after(run.ended_at_ms, *pause_ms);
    return RESTART_AFTER_PAUSE;
}

void restart_policy_free(RestartPolicy *policy) {
    free(policy->recent_failures_ms.items);
}
