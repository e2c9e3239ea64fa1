#include "app/commands.h"

#include "app/job_options.h"
#include "app/job_runner.h"
#include "app/script_progress.h"
#include "app/watch/metrics_server.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/temp_folder.h"

/* A query writes nothing, so it matters little if it comes again. */
static size_t count_writing_jobs(const Script *script, size_t first) {
    size_t count = 0;
    for (size_t i = first; i < script->jobs.count; i++) {
        count += !script->jobs.items[i].graph->is_query;
    }
    return count;
}

/* The job beside whose state the script's progress is kept, or NULL if it needs no such record. */
static const JobOptions *progress_keeper(const Script *script, const JobOptions *options) {
    if (count_writing_jobs(script, 0) < 2) {
        return NULL;
    }
    size_t first = 0;
    while (script->jobs.items[first].graph->is_query) {
        first++;
    }
    return &options[first];
}

typedef struct ScriptRun {
    ScriptProgress progress;
    size_t job_number;
    bool is_last_writer;
} ScriptRun;

/* What --fresh has yet to discard is on record, in case this process does not get that far. */
static bool note_fresh_start(void *context, bool is_done, Error *error) {
    ScriptRun *run = context;
    run->progress.fresh_from = run->job_number + is_done;
    if (is_done && run->is_last_writer) {
        run->progress.fresh_from = 0;
    }
    return script_progress_save(&run->progress, false, error);
}

static void follow_job(ScriptRun *run, bool is_last_writer, JobOptions *options) {
    run->job_number = options->number;
    run->is_last_writer = is_last_writer;
    const size_t fresh_from = run->progress.fresh_from;
    if (!options->is_fresh && fresh_from != 0 && options->number >= fresh_from) {
        log_notice("%s: an earlier --fresh ended before job %zu, and takes effect on it now",
                   options->name, options->number);
        options->is_fresh = true;
    }
    options->note_fresh_start = note_fresh_start;
    options->fresh_context = run;
}

static bool run_jobs(Watch *watch, const Script *script, const JobOptions *all_options,
                     Error *error) {
    const JobOptions *keeper = progress_keeper(script, all_options);
    ScriptRun run = {.progress = {keeper, script->hash, script->hash}};
    TRY(keeper == NULL || keeper->is_fresh || script_progress_load(&run.progress, error));
    uint64_t hash = run.progress.run_hash;
    for (size_t i = 0; i < script->jobs.count; i++) {
        const Graph *graph = script->jobs.items[i].graph;
        const bool is_followed = keeper != NULL && !graph->is_query;
        JobOptions options = all_options[i];
        if (options.is_passed_over) {
            continue;
        }
        options.script_hash = graph->is_query ? script->hash : hash;
        if (is_followed) {
            follow_job(&run, count_writing_jobs(script, i + 1) == 0, &options);
        }
        JobOutcome outcome;
        TRY(job_runner_run(watch, script, i, options, &outcome, error));
        if (!outcome.is_finished) {
            break;
        }
        if (is_followed) {
            /* A later job may read this one's topic, in which it sees no change. */
            hash = outcome.fingerprint;
            TRY(script_progress_save(&run.progress, run.is_last_writer, error));
        }
    }
    return true;
}

static bool run_watched(const Arguments *arguments, const Script *script, const JobOptions *options,
                        Error *error) {
    Watch *watch = watch_create();
    MetricsServer *server = NULL;
    const bool succeeded =
        (arguments->listen_address == NULL ||
         metrics_server_start(arguments->listen_address, watch, &server, error)) &&
        run_jobs(watch, script, options, error);
    metrics_server_stop(server);
    watch_destroy(watch);
    return succeeded;
}

bool command_run(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    temp_folders_sweep(folder_for_spills());
    JobOptions *options = NULL;
    const bool succeeded = job_options_choose_all(arena, arguments, script, &options, error) &&
                           run_watched(arguments, script, options, error);
    for (size_t i = 0; i < script->jobs.count; i++) {
        job_options_close(&options[i]);
    }
    return succeeded;
}
