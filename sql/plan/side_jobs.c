#include "sql/plan/side_jobs.h"

#include "connectors/builtin/feed.h"
#include "sql/logical/kinds.h"
#include "sql/plan/job_plan.h"

#define LONGEST_COMMIT_INTERVAL_MS 1000

static const Field label_fields[] = {{"key", &type_string}, {"value", &type_string}};
static const Type labels_type = {.kind = TYPE_MAP, .field_count = 2, .fields = label_fields};

static const Field metric_fields[] = {
    {"job", &type_string},
    {"job_number", &type_int},
    {"metric", &type_string},
    {"kind", &type_string},
    {"value", &type_double},
    {"labels", &labels_type},
    {"node", &type_int},
    {"operator", &type_string},
    {"table_name", &type_string},
    {"split", &type_string},
    {"measured_at", &type_timestamp_ltz},
};

static const Field event_fields[] = {
    {"job", &type_string},
    {"job_number", &type_int},
    {"event", &type_string},
    {"diagnosis", &type_string},
    {"message", &type_string},
    {"remedy", &type_string},
    {"occurred_at", &type_timestamp_ltz},
};

static const struct {
    const char *setting;
    const char *rows;
    Type row;
} sides[SIDE_KIND_COUNT] = {
    [SIDE_METRICS] = {"metrics.table",
                      "metrics",
                      {TYPE_ROW, .field_count = COUNT_OF(metric_fields), .fields = metric_fields}},
    [SIDE_EVENTS] = {"events.table",
                     "events",
                     {TYPE_ROW, .field_count = COUNT_OF(event_fields), .fields = event_fields}},
};

const char *side_job_setting(SideKind kind) {
    return sides[kind].setting;
}

static const Settings *settings_beside(Arena *arena, const Settings *of_job) {
    Settings *settings = arena_copy(arena, of_job, sizeof(Settings));
    settings->runtime_mode = RUNTIME_STREAMING;
    settings->worker_count = 1;
    settings->stop_after_records = 0;
    settings->checkpoint_interval_ms = MIN(of_job->metrics_interval_ms, LONGEST_COMMIT_INTERVAL_MS);
    return settings;
}

bool side_job_plan(Binder binder, SideKind kind, Name table, SidePlan *plan) {
    Arena *arena = binder.planner.arena;
    binder.planner.settings = settings_beside(arena, binder.planner.settings);
    JobPlan job = {binder, .is_side = true};
    plan->feed = feed_new(arena, sides[kind].rows, &sides[kind].row);
    Rel *rows =
        rel_scan(&job.binder.planner, &(TableAccess){feed_table(plan->feed), &sides[kind].row});
    Rel *sink = NULL;
    TRY(bind_table_by_names(&job.binder, rows, sides[kind].rows, table, &sink));
    ARENA_PUSH(arena, &job.sinks, sink);
    return job_plan_finish(&job, &plan->graph);
}
