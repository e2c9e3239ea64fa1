#include "app/job_runner.h"

#include "app/state/replan.h"
#include "app/tables/health_tables.h"
#include "app/watch/progress.h"
#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/exec/restart_policy.h"

/* For another copy of the job to start, which may have to download all of the state first. */
#define SUCCESSOR_PATIENCE_MS (10 * MILLIS_PER_MINUTE)
#define SUCCESSOR_POLL_MS 250

typedef struct Runner {
    Watch *watch;
    const Graph *graph;
    JobOptions options;
    RestartPolicy policy;
    size_t restart_count;
    const Script *script;
    size_t index;
    const RunObserver *observer;
    Arena plan_arena;
    const Graph *better_graph; /* For the next run. */
    HealthTables *tables;
} Runner;

static bool has_better_plan(void *context, const Manifest *stored) {
    Runner *runner = context;
    if (runner->better_graph != NULL) {
        return false;
    }
    runner->better_graph =
        replan_for_state(&runner->plan_arena, runner->script, runner->index, stored);
    return runner->better_graph != NULL;
}

static void report_success(const Runner *runner, const JobStatus *status, bool was_finished,
                           bool has_published) {
    if (was_finished && runner->policy.has_started) {
        log_notice("%s: finished", runner->options.name);
    } else if (was_finished && has_published) {
        log_notice("%s: already finished, and the output that was waiting is now published",
                   runner->options.name);
    } else if (was_finished) {
        log_notice("%s: already finished, so nothing was written. "
                   "--fresh runs it again, and its output may then repeat.",
                   runner->options.name);
    } else if (runner->options.number != 0) {
        progress_summarize(status);
    }
}

/* Returns whether the job is to run again, once its pause is over. */
static bool await_restart(Runner *runner, const JobStatus *status, const Error *error) {
    /* A query without state could only print everything again. */
    TRY(runner->options.state_folder != NULL && !watch_is_stop_wanted(runner->watch));
    const FailedRun run = {error->code, status->commit_count, clock_steady_ms()};
    int64_t pause_ms = 0;
    const RestartVerdict verdict = restart_policy_judge(&runner->policy, run, &pause_ms);
    if (verdict == RESTART_USED_UP) {
        log_notice("%s: giving up after %zu restart%s; see 'restart-strategy.type'",
                   runner->options.name, runner->restart_count,
                   runner->restart_count == 1 ? "" : "s");
    }
    TRY(verdict == RESTART_AFTER_PAUSE);
    log_warning("%s; restarting in %.1f s", error->message, (double)pause_ms / 1000);
    runner->restart_count++;
    if (runner->observer->note_restart != NULL) {
        runner->observer->note_restart(runner->observer->context, error);
    }
    health_tables_tell(runner->tables, "restarting", error->message, error->hint);
    TRY(watch_pause_for_restart(runner->watch, pause_ms));
    health_tables_tell(runner->tables, "started", "the job has been started again", NULL);
    return true;
}

/* Returns whether the job is to run again, because the copy that took it over could not start. That
 * copy has also published the open files, so the failure need not speak of fencing. */
static bool await_return(const Runner *runner, bool has_run, const Error *error) {
    Mirror *mirror = runner->options.mirror;
    TRY(mirror != NULL && error->code != ERROR_UNAVAILABLE &&
        (has_run || error->code == ERROR_FENCED));
    MirrorOutlook outlook = mirror_outlook(mirror);
    if (outlook == OUTLOOK_UNDECIDED) {
        log_notice("%s: waiting to see whether another copy starts", runner->options.name);
    }
    const int64_t deadline_ms = clock_steady_ms() + SUCCESSOR_PATIENCE_MS;
    while (outlook == OUTLOOK_UNDECIDED && clock_steady_ms() < deadline_ms &&
           !watch_is_stop_wanted(runner->watch)) {
        clock_sleep_ms(SUCCESSOR_POLL_MS);
        outlook = mirror_outlook(mirror);
    }
    TRY(outlook == OUTLOOK_GIVEN_BACK);
    log_warning("another copy took the job over but could not start it, so this one goes on");
    return true;
}

/* A failed job stays on show during the pause, so that its metrics tell of the restart. */
static bool run_once(Runner *runner, JobOutcome *outcome, bool *runs_again, Error *error) {
    Job *job = job_create(runner->graph, &runner->options);
    bool was_finished = false;
    watch_set_job(runner->watch, job);
    const bool succeeded = job_run(job, &was_finished, error);
    Arena arena = {0};
    const JobStatus status = job_status(job, &arena);
    *outcome = (JobOutcome){status.phase == JOB_FINISHED, job_fingerprint(job)};
    const bool is_replanned = runner->better_graph != NULL && runner->better_graph != runner->graph;
    runner->graph = is_replanned ? runner->better_graph : runner->graph;
    if (runner->options.mirror != NULL && !is_replanned) {
        mirror_give_back(runner->options.mirror);
    }
    const bool has_run = job_has_run(job);
    *runs_again = is_replanned || (!succeeded && (await_restart(runner, &status, error) ||
                                                  await_return(runner, has_run, error)));
    runner->options.is_fresh &= !has_run;
    runner->options.is_restart |= has_run;
    const bool has_published = job_has_completed_finish(job);
    watch_set_job(runner->watch, NULL);
    job_destroy(job);
    if (succeeded) {
        report_success(runner, &status, was_finished, has_published);
    }
    arena_free(&arena);
    return succeeded;
}

bool job_runner_run(Watch *watch, const Script *script, size_t index, JobOptions options,
                    const RunObserver *observer, JobOutcome *outcome, Error *error) {
    const Graph *graph = script->jobs.items[index].graph;
    Runner runner = {watch,
                     graph,
                     options,
                     .policy = {.settings = &graph->settings->restart},
                     .script = script,
                     .index = index,
                     .observer = observer};
    runner.options.has_better_plan = has_better_plan;
    runner.options.plan_context = &runner;
    runner.tables = health_tables_open(watch, &script->jobs.items[index], &options);
    bool succeeded = false;
    for (bool runs_again = true; runs_again;) {
        succeeded = run_once(&runner, outcome, &runs_again, error);
    }
    health_tables_close(runner.tables, outcome->is_finished, succeeded ? NULL : error);
    restart_policy_free(&runner.policy);
    arena_free(&runner.plan_arena);
    return succeeded;
}
