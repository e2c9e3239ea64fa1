/* What SET and -D can change. */
#pragma once
#include "runtime/config/options.h"
#include "runtime/config/restart_settings.h"
#include "runtime/config/s3_settings.h"
#include "runtime/types/time_zone.h"

#define BATCH_MOST_ROWS 8192
/* The program and its libraries take half of this. */
#define LEAST_MEMORY_LIMIT_MB 64

typedef enum NotNullEnforcer {
    NOT_NULL_ERROR,
    NOT_NULL_DROP,
} NotNullEnforcer;

typedef enum RuntimeMode {
    RUNTIME_STREAMING,
    RUNTIME_BATCH,
    RUNTIME_AUTOMATIC,
} RuntimeMode;

typedef struct Settings {
    const char *pipeline_name;
    RuntimeMode runtime_mode;
    int64_t worker_count;
    int64_t batch_rows;
    int64_t stop_after_records; /* 0 for never. */
    const char *time_zone_name;
    const TimeZone *time_zone;

    int64_t checkpoint_interval_ms;
    const char *checkpoint_folder;
    const char *savepoint_path;
    bool allows_state_loss;
    int64_t apply_threshold_bytes;
    int64_t apply_interval_ms;
    int64_t state_ttl_ms; /* 0 for never. */
    int64_t memory_limit_bytes;
    bool evicts_always;

    int64_t idle_timeout_ms; /* 0 for never. */
    int64_t max_ahead_ms;
    int64_t max_drift_ms;
    bool has_repeated_changes;

    const char *dead_letter_table;
    const char *late_rows_table;
    const char *metrics_table;
    int64_t metrics_interval_ms;
    const char *events_table;
    NotNullEnforcer not_null_enforcer;

    int64_t diagnosis_window_ms;

    RestartSettings restart;
    S3Settings s3;

    /* For plug-ins. */
    PropertyList job_parameters;
    PropertyList given;
} Settings;

extern const Option settings_options[];

/* The defaults, then `given` in order. See options_bind() for `ignored`. */
MUST_CHECK bool settings_bind(Arena *arena, const PropertyList *given, const Settings **settings,
                              PropertyList *ignored, Error *error);
/* Whether they have any part of one. */
bool settings_hold_s3_login(const PropertyList *given);
/* Refuses what a confined script may not `set`, on top of the administrator's `initial` settings.
 */
MUST_CHECK bool settings_check_confined(Arena *arena, const PropertyList *initial,
                                        const PropertyList *set, const Confinement *confinement,
                                        Error *error);
