#include "runtime/config/settings.h"

#include "runtime/base/process_memory.h"
#include "runtime/data/keys.h"
#include "runtime/remote/s3_address.h"

#include <sched.h>
#include <strings.h>

/* Of the machine's or the cgroup's memory. The rest is for the page cache and for other programs.
 */
#define DEFAULT_MEMORY_SHARE 2
/* Of the limit. Deltas are in memory while they are applied. */
#define APPLY_THRESHOLD_SHARE 8

#define AT(field) .offset = offsetof(Settings, field)
#define IGNORED(key) \
    { .name = (key), .type = OPTION_IGNORED }

static const char *const not_null_enforcers[] = {"ERROR", "DROP", NULL};
static const char *const runtime_modes[] = {"streaming", "batch", "automatic", NULL};
/* In the order of RestartStrategy, and then again in Flink's other spellings. */
static const char *const restart_strategies[] = {
    "exponential-delay", "fixed-delay", "failure-rate", "none",    "exponentialdelay",
    "fixeddelay",        "failurerate", "off",          "disable", NULL};

const Option settings_options[] = {
    {"pipeline.name", OPTION_STRING, AT(pipeline_name),
     .help = "The job's name, and that of its state folder. By default the SQL file's name."},
    {"pipeline.global-job-parameters.", OPTION_PREFIX, AT(job_parameters),
     .help = "A setting of your own, which plug-ins read."},
    {"execution.runtime-mode", OPTION_CHOICE, AT(runtime_mode), .choices = runtime_modes,
     .default_value = "streaming",
     .help = "In `batch` mode the input must end, no row is late, and only final rows are emitted. "
             "`automatic` is refused."},
    {"parallelism.default", OPTION_INTEGER, AT(worker_count), .minimum = 1,
     .help = "Worker threads. By default one per core. It may change between runs."},
    {"table.local-time-zone", OPTION_STRING, AT(time_zone_name),
     .help = "The zone in which TIMESTAMP_LTZ is shown and cut into windows. By default the "
             "machine's."},
    {"execution.checkpointing.interval", OPTION_DURATION, AT(checkpoint_interval_ms),
     .default_value = "1 s", .minimum = 1,
     .help = "Time between checkpoints, and so the delay before output becomes visible."},
    {"execution.checkpointing.dir", OPTION_STRING, AT(checkpoint_folder), .is_path = true,
     .help = "A local folder or an [s3:// URI](s3.md), in which each job keeps its state under its "
             "name. By default `.weir`."},
    {"state.checkpoints.dir", OPTION_STRING, AT(checkpoint_folder), .is_path = true,
     .help = "The older name of `execution.checkpointing.dir`."},
    {"memory.limit", OPTION_SIZE, AT(memory_limit_bytes), .minimum = 1,
     .help = "The resident memory of the whole process, at least 64 MB. State that does not fit is "
             "kept on disk. By default half of the machine's or the cgroup's memory."},
    {"execution.state-recovery.path", OPTION_STRING, AT(savepoint_path), .is_path = true,
     .help = "A savepoint to start from, unless the job has done so already, as with "
             "`--from-savepoint`."},
    {"execution.savepoint.path", OPTION_STRING, AT(savepoint_path), .is_path = true,
     .help = "The older name of `execution.state-recovery.path`."},
    {"execution.state-recovery.ignore-unclaimed-state", OPTION_BOOLEAN, AT(allows_state_loss),
     .help = "Whether an edited job may drop state, or start some empty, as with "
             "`--allow-state-loss`."},
    {"execution.savepoint.ignore-unclaimed-state", OPTION_BOOLEAN, AT(allows_state_loss),
     .help = "The older name of `execution.state-recovery.ignore-unclaimed-state`."},
    {"state.apply-threshold", OPTION_SIZE, AT(apply_threshold_bytes), .default_value = "256 mb",
     .help = "Committed deltas are written to RocksDB once this much has gathered, or an eighth "
             "of `memory.limit`, or 32 MB once the state has 1.5 GB. The job waits while twice as "
             "much has gathered behind those being written."},
    {"state.apply-interval", OPTION_DURATION, AT(apply_interval_ms), .default_value = "1 min",
     .help = "Committed deltas are also written to RocksDB once the oldest is this old."},
    {"table.exec.state.ttl", OPTION_DURATION, AT(state_ttl_ms),
     .help = "State that no window or time bound frees expires this long after its last change, "
             "by processing time. By default it never does."},
    {.name = "table.exec.source.cdc-events-duplicate",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(Settings, has_repeated_changes),
     .default_value = "false",
     .help = "Whether changelog sources may deliver a change twice. The last row of each primary "
             "key is then kept, and repeats change nothing."},
    {"table.exec.source.idle-timeout", OPTION_DURATION, AT(idle_timeout_ms),
     .help = "A split that has no lag and has been silent this long stops holding the watermark."},
    {"scan.watermark.max-ahead", OPTION_DURATION, AT(max_ahead_ms), .default_value = "1 d",
     .help = "A row further ahead of the clock is processed, but does not move the watermark."},
    {"scan.watermark.alignment.max-drift", OPTION_DURATION, AT(max_drift_ms),
     .default_value = "1 h", .minimum = 1,
     .help = "A split waits while it is this far ahead of another that has rows to read."},
    {"dead-letter.table", OPTION_STRING, AT(dead_letter_table),
     .help = "The table that takes bad records and failing rows. Without one they fail the job."},
    {"late-rows.table", OPTION_STRING, AT(late_rows_table),
     .help = "The table that takes late rows. Without one they are counted and dropped."},
    {"metrics.table", OPTION_STRING, AT(metrics_table),
     .help = "The table that takes the job's [metrics](health-tables.md)."},
    {"metrics.interval", OPTION_DURATION, AT(metrics_interval_ms), .default_value = "10 s",
     .minimum = 1, .help = "How often the metrics are sent to that table."},
    {"events.table", OPTION_STRING, AT(events_table),
     .help = "The table that takes the [events](health-tables.md) of the job's life."},
    {"table.exec.sink.not-null-enforcer", OPTION_CHOICE, AT(not_null_enforcer),
     .choices = not_null_enforcers, .default_value = "ERROR",
     .help = "What becomes of a row with NULL in a sink's NOT NULL column."},
    {"diagnosis.window", OPTION_DURATION, AT(diagnosis_window_ms), .default_value = "1 min",
     .minimum = 1000,
     .help = "How far back a diagnosis looks. A bottleneck or a silence must last a sixth of it."},
    {"execution.batch-rows", OPTION_INTEGER, AT(batch_rows), .default_value = "1024", .minimum = 1,
     .help = "Rows per batch, at most 8192. It never changes a result."},
    {"execution.stop-after-records", OPTION_INTEGER, AT(stop_after_records),
     .help = "Stop, as on SIGTERM, once this run has read this many records."},
    {"debug.evict-always", OPTION_BOOLEAN, AT(evicts_always), .default_value = "false",
     .help = "For tests: move all state to disk after every batch. It never changes a result."},

    {"restart-strategy.type", OPTION_CHOICE, AT(restart.spelling), .choices = restart_strategies,
     .help = "How a job restarts after a fault that may pass. By default with exponential delays, "
             "but not if it has never started, and 5 times at most for a disk or a commit that "
             "keeps it from getting on."},
    {"restart-strategy", OPTION_CHOICE, AT(restart.spelling), .choices = restart_strategies,
     .help = "The older name of `restart-strategy.type`."},
    {"restart-strategy.exponential-delay.initial-backoff", OPTION_DURATION,
     AT(restart.initial_backoff_ms), .default_value = "1 s", .minimum = 1,
     .help = "The first pause."},
    {"restart-strategy.exponential-delay.max-backoff", OPTION_DURATION, AT(restart.max_backoff_ms),
     .default_value = "1 min", .minimum = 1, .help = "The longest pause."},
    {"restart-strategy.exponential-delay.backoff-multiplier", OPTION_REAL,
     AT(restart.backoff_multiplier), .default_value = "1.5", .minimum = 1,
     .help = "Each pause is this many times as long as the one before."},
    {"restart-strategy.exponential-delay.jitter-factor", OPTION_REAL, AT(restart.jitter_factor),
     .default_value = "0.1", .help = "The share of a pause by which it varies at random."},
    {"restart-strategy.exponential-delay.reset-backoff-threshold", OPTION_DURATION,
     AT(restart.reset_threshold_ms), .default_value = "1 h", .minimum = 1,
     .help = "After a run of this length, pauses and attempts are counted from the first again."},
    {"restart-strategy.exponential-delay.attempts-before-reset-backoff", OPTION_INTEGER,
     AT(restart.attempts_before_reset), .default_value = "2147483647",
     .help = "The most restarts without such a run."},
    {"restart-strategy.fixed-delay.attempts", OPTION_INTEGER, AT(restart.fixed_attempts),
     .default_value = "1", .help = "The most restarts in all."},
    {"restart-strategy.fixed-delay.delay", OPTION_DURATION, AT(restart.fixed_delay_ms),
     .default_value = "1 s", .help = "The pause before each."},
    {"restart-strategy.failure-rate.max-failures-per-interval", OPTION_INTEGER,
     AT(restart.most_failures_per_interval), .default_value = "1",
     .help = "The most restarts within the interval."},
    {"restart-strategy.failure-rate.failure-rate-interval", OPTION_DURATION,
     AT(restart.failure_interval_ms), .default_value = "1 min", .minimum = 1,
     .help = "That interval."},
    {"restart-strategy.failure-rate.delay", OPTION_DURATION, AT(restart.failure_rate_delay_ms),
     .default_value = "1 s", .help = "The pause before each restart."},

    {"s3.endpoint", OPTION_STRING, AT(s3.endpoint),
     .help = "The S3 server. By default `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, or else AWS."},
    {"s3.endpoint.region", OPTION_STRING, AT(s3.region),
     .help = "The bucket's region. By default `AWS_REGION`, `AWS_DEFAULT_REGION` or `us-east-1`."},
    {"s3.region", OPTION_STRING, AT(s3.region), .help = "The same."},
    {"s3.access-key", OPTION_STRING, AT(s3.access_key), .secret = true,
     .help = "By default `AWS_ACCESS_KEY_ID`."},
    {"s3.access.key", OPTION_STRING, AT(s3.access_key), .secret = true, .help = "The same."},
    {"s3.secret-key", OPTION_STRING, AT(s3.secret_key), .secret = true,
     .help = "By default `AWS_SECRET_ACCESS_KEY`."},
    {"s3.secret.key", OPTION_STRING, AT(s3.secret_key), .secret = true, .help = "The same."},
    {"s3.session.token", OPTION_STRING, AT(s3.session_token), .secret = true,
     .help = "For temporary keys. If they are from the environment, `AWS_SESSION_TOKEN`."},
    {"s3.path.style.access", OPTION_BOOLEAN, AT(s3.uses_path_style), .default_value = "false",
     .help = "Whether the bucket goes in the path, even where it could go in the host's name."},
    {"s3.path-style-access", OPTION_BOOLEAN, AT(s3.uses_path_style), .help = "The same."},
    {"s3.connection.ssl.enabled", OPTION_BOOLEAN, AT(s3.uses_tls), .default_value = "true",
     .help = "Whether an endpoint without a scheme is reached by HTTPS."},
    {"s3.ssl.enabled", OPTION_BOOLEAN, AT(s3.uses_tls), .help = "The same."},
    {"s3.attempts.maximum", OPTION_INTEGER, AT(s3.most_attempts), .default_value = "7",
     .minimum = 1, .help = "How often a request is tried, with pauses that double from 100 ms."},
    {"s3.connection.establish.timeout", OPTION_DURATION, AT(s3.connect_timeout_ms),
     .default_value = "10 s", .minimum = 1, .help = "The longest wait for a connection."},
    {"s3.connection.timeout", OPTION_DURATION, AT(s3.stall_timeout_ms), .default_value = "30 s",
     .minimum = 1, .help = "An attempt fails once no byte has moved for this long."},

    IGNORED("execution.checkpointing."),
    IGNORED("execution.buffer-timeout"),
    IGNORED("execution.buffer-timeout."),
    IGNORED("execution.attached"),
    IGNORED("execution.target"),
    IGNORED("execution.shutdown-on-attached-exit"),
    IGNORED("execution.savepoint-restore-mode"),
    IGNORED("execution.state-recovery.claim-mode"),
    IGNORED("execution.state-recovery.from-local"),
    IGNORED("state.backend"),
    IGNORED("state.backend."),
    IGNORED("state.changelog."),
    IGNORED("state.checkpoint-storage"),
    IGNORED("state.checkpoints.num-retained"),
    IGNORED("state.savepoints.dir"),
    IGNORED("state.storage."),
    IGNORED("state.latency-track."),
    IGNORED("s3.connection.maximum"),
    IGNORED("s3.max-connections"),
    IGNORED("s3.entropy."),
    IGNORED("s3.multipart."),
    IGNORED("s3.s5cmd."),
    IGNORED("s3.threads."),
    IGNORED("s3.upload."),
    IGNORED("taskmanager."),
    IGNORED("jobmanager."),
    IGNORED("rest."),
    IGNORED("akka."),
    IGNORED("pekko."),
    IGNORED("yarn."),
    IGNORED("kubernetes."),
    IGNORED("heartbeat."),
    IGNORED("blob."),
    IGNORED("cluster."),
    IGNORED("historyserver."),
    IGNORED("io.tmp.dirs"),
    IGNORED("job.autoscaler."),
    IGNORED("resourcemanager."),
    IGNORED("slot."),
    IGNORED("slotmanager."),
    IGNORED("web."),
    IGNORED("high-availability"),
    IGNORED("high-availability."),
    IGNORED("classloader."),
    IGNORED("env."),
    IGNORED("metrics."),
    IGNORED("sql-client."),
    IGNORED("pipeline.auto-watermark-interval"),
    IGNORED("pipeline.jars"),
    IGNORED("pipeline.classpaths"),
    IGNORED("pipeline.closure-cleaner-level"),
    IGNORED("pipeline.generic-types"),
    IGNORED("pipeline.global-job-parameters"),
    IGNORED("pipeline.max-parallelism"),
    IGNORED("pipeline.object-reuse"),
    IGNORED("pipeline.operator-chaining"),
    IGNORED("pipeline.operator-chaining."),
    IGNORED("table.dml-sync"),
    IGNORED("table.display."),
    IGNORED("table.dynamic-table-options.enabled"),
    IGNORED("table.generated-code."),
    IGNORED("table.optimizer."),
    IGNORED("table.exec.async-lookup."),
    IGNORED("table.exec.async-state."),
    IGNORED("table.exec.mini-batch."),
    IGNORED("table.exec.deduplicate.mini-batch."),
    IGNORED("table.exec.rank.topn-cache-size"),
    IGNORED("table.exec.window-agg.buffer-size-limit"),
    IGNORED("table.exec.resource."),
    IGNORED("table.exec.simplify-operator-name-enabled"),
    IGNORED("table.exec.sink.keyed-shuffle"),
    IGNORED("table.exec.sink.upsert-materialize"),
    IGNORED("table.exec.uid."),
    IGNORED("pipeline.time-characteristic"),
    IGNORED("table.sql-dialect"),
    IGNORED("table.exec.legacy-cast-behaviour"),
    IGNORED("table.exec.sink.type-length-enforcer"),
    IGNORED("table.exec.emit.early-fire.enabled"),
    IGNORED("table.exec.emit.late-fire.enabled"),
    {0},
};

/* Keys that are without effect at Flink's default only, since any other value changes results. */
static const Property fixed_settings[] = {
    {"pipeline.time-characteristic", "EventTime"},
    {"table.sql-dialect", "default"},
    {"table.exec.legacy-cast-behaviour", "DISABLED"},
    {"table.exec.sink.type-length-enforcer", "IGNORE"},
    {"table.exec.emit.early-fire.enabled", "false"},
    {"table.exec.emit.late-fire.enabled", "false"},
};

static bool check_fixed_settings(const PropertyList *given, Error *error) {
    for (size_t i = 0; i < COUNT_OF(fixed_settings); i++) {
        const Property *fixed = &fixed_settings[i];
        const Property *setting = property_find(given, fixed->key);
        if (setting != NULL && strcasecmp(setting->value, fixed->value) != 0) {
            return error_at(error, setting->position, "'%s' is supported only as '%s'", fixed->key,
                            fixed->value);
        }
    }
    return true;
}

static int64_t core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static bool check_at_most(const PropertyList *given, const char *key, int64_t value, int most,
                          Error *error) {
    return value <= most || error_at(error, property_find(given, key)->position,
                                     "'%s' must be at most %d", key, most);
}

static bool settle_memory_limit(const PropertyList *given, Settings *settings, Error *error) {
    const int64_t least_bytes = LEAST_MEMORY_LIMIT_MB * (int64_t)MIB;
    if (settings->memory_limit_bytes == 0) {
        settings->memory_limit_bytes =
            MAX((int64_t)(process_memory_allowed() / DEFAULT_MEMORY_SHARE), least_bytes);
    } else if (settings->memory_limit_bytes < least_bytes) {
        return error_at(error, property_find(given, "memory.limit")->position,
                        "'memory.limit' must be at least %d MB", LEAST_MEMORY_LIMIT_MB);
    }
    settings->apply_threshold_bytes =
        MIN(settings->apply_threshold_bytes, settings->memory_limit_bytes / APPLY_THRESHOLD_SHARE);
    return true;
}

static bool load_zone(Arena *arena, const PropertyList *given, Settings *settings, Error *error) {
    const char *name = settings->time_zone_name;
    const bool is_default = name == NULL || strcmp(name, "default") == 0;
    if (time_zone_load(arena, is_default ? NULL : name, &settings->time_zone, error)) {
        return true;
    }
    error->code = ERROR_SQL;
    if (name != NULL) {
        error->position = property_find(given, "table.local-time-zone")->position;
    }
    return false;
}

static void resolve_restart_strategy(const PropertyList *given, RestartSettings *restart) {
    const int count = RESTART_NONE + 1;
    restart->strategy = restart->spelling < 2 * count ? restart->spelling % count : RESTART_NONE;
    restart->is_chosen = property_find(given, "restart-strategy.type") != NULL ||
                         property_find(given, "restart-strategy") != NULL;
}

bool settings_bind(Arena *arena, const PropertyList *given, const Settings **settings,
                   PropertyList *ignored, Error *error) {
    static const OptionSchema schema = {
        .owner = "SET", .options = settings_options, .config_size = sizeof(Settings)};
    void *config = NULL;
    TRY(options_bind(arena, &schema, given, (SqlPosition){0}, &config, ignored, error));
    Settings *bound = config;
    properties_append(arena, &bound->given, given);
    TRY(check_fixed_settings(given, error));
    TRY(check_at_most(given, "parallelism.default", bound->worker_count, KEY_GROUP_COUNT, error));
    TRY(check_at_most(given, "execution.batch-rows", bound->batch_rows, BATCH_MOST_ROWS, error));
    TRY(settle_memory_limit(given, bound, error));
    if (bound->runtime_mode == RUNTIME_AUTOMATIC) {
        error_at(error, property_find(given, "execution.runtime-mode")->position,
                 "the runtime mode '%s' is not supported", runtime_modes[bound->runtime_mode]);
        return error_hint(error, "Choose 'streaming' or 'batch'.");
    }
    if (bound->runtime_mode == RUNTIME_BATCH) {
        bound->state_ttl_ms = 0;
    }
    if (bound->worker_count == 0) {
        bound->worker_count = core_count();
    }
    resolve_restart_strategy(given, &bound->restart);
    *settings = bound;
    return load_zone(arena, given, bound, error);
}

bool settings_hold_s3_login(const PropertyList *given) {
    for (const Option *option = settings_options; option->name != NULL; option++) {
        if (option->secret && slice_starts_with(slice_of(option->name), SLICE("s3.")) &&
            property_find(given, option->name) != NULL) {
            return true;
        }
    }
    return false;
}

/* The server's keys must not be sent elsewhere, nor its bucket be used for anything else. */
static bool check_s3_left_alone(const PropertyList *initial, const Property *setting,
                                Error *error) {
    return !settings_hold_s3_login(initial) ||
           !(slice_starts_with(slice_of(setting->key), SLICE("s3.")) ||
             s3_is_uri(setting->value)) ||
           error_at(error, setting->position,
                    "'%s' cannot be set, since this server keeps state in S3 itself", setting->key);
}

bool settings_check_confined(Arena *arena, const PropertyList *initial, const PropertyList *set,
                             const Confinement *confinement, Error *error) {
    const OptionSchema schema = {"SET", settings_options, sizeof(Settings), NULL, confinement};
    for (size_t i = 0; i < set->count; i++) {
        TRY(check_s3_left_alone(initial, &set->items[i], error));
    }
    void *config = NULL;
    return options_bind(arena, &schema, set, (SqlPosition){0}, &config, NULL, error);
}
