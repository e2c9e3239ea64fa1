/* Flink's restart-strategy.* keys. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum RestartStrategy {
    RESTART_EXPONENTIAL_DELAY,
    RESTART_FIXED_DELAY,
    RESTART_FAILURE_RATE,
    RESTART_NONE,
} RestartStrategy;

typedef struct RestartSettings {
    int spelling; /* Of the strategy, among all that Flink takes. */
    RestartStrategy strategy;
    bool is_chosen; /* The user has named the strategy. */

    int64_t initial_backoff_ms;
    int64_t max_backoff_ms;
    double backoff_multiplier;
    double jitter_factor;
    int64_t reset_threshold_ms;
    int64_t attempts_before_reset;

    int64_t fixed_attempts;
    int64_t fixed_delay_ms;

    int64_t most_failures_per_interval;
    int64_t failure_interval_ms;
    int64_t failure_rate_delay_ms;
} RestartSettings;
