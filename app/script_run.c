#include "app/script_run.h"

#include "app/job_options.h"
#include "app/script_progress.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/temp_folder.h"
#include "runtime/exec/sink_node.h"

/* A query writes nothing, so it matters little if it comes again. */
static size_t count_writing_jobs(const Script *script, size_t first) {
    size_t count = 0;
    for (size_t i = first; i < script->jobs.count; i++) {
        count += !script->jobs.items[i].graph->is_query;
    }
    return count;
}

/* Such a job may fail after its last checkpoint, and be edited for that reason. */
static bool writes_outside_store(const Graph *graph) {
    bool does = false;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        does |= node_is_sink(node) && node->table->connector->sink->store != NULL;
    }
    return does;
}

/* The job beside whose state the script's progress is kept, or NULL if it needs no such record. */
static const JobOptions *progress_keeper(const Script *script, const JobOptions *options) {
    const size_t writer_count = count_writing_jobs(script, 0);
    if (writer_count == 0) {
        return NULL;
    }
    size_t first = 0;
    while (script->jobs.items[first].graph->is_query) {
        first++;
    }
    return writer_count > 1 || writes_outside_store(script->jobs.items[first].graph)
               ? &options[first]
               : NULL;
}

typedef struct ScriptRun {
    const RunObserver *observer;
    ScriptProgress progress; /* Without a keeper if it needs no record. */
    size_t job_number;
    bool is_last_writer;
    bool is_fresh; /* The job has yet to start over. */
} ScriptRun;

/* What --fresh has yet to discard is on record, in case this process does not get that far. */
static bool note_fresh_start(ScriptRun *run, bool is_done, Error *error) {
    run->is_fresh = !is_done;
    run->progress.fresh_from = run->job_number + is_done;
    if (is_done && run->is_last_writer) {
        run->progress.fresh_from = 0;
    }
    TRY(run->progress.keeper == NULL || script_progress_save(&run->progress, false, error));
    const RunObserver *observer = run->observer;
    return !is_done || observer->note_fresh_start == NULL ||
           observer->note_fresh_start(observer->context, error);
}

static bool note_start(void *context, bool is_done, Error *error) {
    ScriptRun *run = context;
    if (run->is_fresh) {
        return note_fresh_start(run, is_done, error);
    }
    return !is_done || run->progress.keeper == NULL ||
           script_progress_save(&run->progress, false, error);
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
    run->is_fresh = options->is_fresh;
    options->note_start = note_start;
    options->start_context = run;
}

static bool run_jobs(Watch *watch, const Script *script, const JobOptions *all_options,
                     const RunObserver *observer, bool *is_finished, Error *error) {
    const JobOptions *keeper = progress_keeper(script, all_options);
    ScriptRun run = {observer, {keeper, script->hash, script->hash}};
    TRY(keeper == NULL || keeper->is_fresh || script_progress_load(&run.progress, error));
    const bool has_writer = count_writing_jobs(script, 0) > 0;
    uint64_t hash = run.progress.run_hash;
    for (size_t i = 0; i < script->jobs.count; i++) {
        const Graph *graph = script->jobs.items[i].graph;
        JobOptions options = all_options[i];
        if (options.is_passed_over) {
            continue;
        }
        options.script_hash = graph->is_query ? script->hash : hash;
        if (!graph->is_query || (!has_writer && options.number != 0)) {
            follow_job(&run, count_writing_jobs(script, i + 1) == 0, &options);
        }
        JobOutcome outcome;
        TRY(job_runner_run(watch, script, i, options, observer, &outcome, error));
        if (!outcome.is_finished) {
            return true;
        }
        if (keeper != NULL && !graph->is_query) {
            /* A later job may read this one's topic, in which it sees no change. */
            hash = outcome.fingerprint;
            TRY(script_progress_save(&run.progress, run.is_last_writer, error));
        }
    }
    *is_finished = true;
    return true;
}

bool script_run(Arena *arena, const Arguments *arguments, const Script *script, Watch *watch,
                const RunObserver *observer, bool *is_finished, Error *error) {
    temp_folders_sweep(folder_for_spills());
    *is_finished = false;
    JobOptions *options = NULL;
    const bool succeeded = job_options_choose_all(arena, arguments, script, &options, error) &&
                           run_jobs(watch, script, options, observer, is_finished, error);
    for (size_t i = 0; i < script->jobs.count; i++) {
        job_options_close(&options[i]);
    }
    return succeeded;
}
