/* The life of a job: opening, recovery, its threads, and closing. The thread that calls job_run()
 * is the checkpoint thread. */
#include "runtime/exec/job.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/base/thread.h"
#include "runtime/exec/afterword.h"
#include "runtime/exec/lag_gauge.h"
#include "runtime/exec/resumption.h"
#include "runtime/exec/stepper.h"

#include <inttypes.h>

/* A thread of the job: a worker's, that of a source's discovery, or the lag gauge's. */
typedef struct Task {
    Thread thread;
    Job *job;
    void *subject;
} Task;

struct Job {
    const JobOptions *options;
    Workplace workplace;
    Worker *workers;
    Endpoints endpoints;
    StateSet state; /* Splits and watermarks. */
    NodeWatermarks watermarks;
    Store *store; /* NULL if nothing is stored. */
    Archive *archive;
    Resumption resumption;
    Control control;
    StatusBoard board;
    Stepper stepper;
    LIST(Task *) tasks;
    bool has_completed_finish;
};

Job *job_create(const Graph *graph, const JobOptions *options) {
    const size_t worker_count = (size_t)graph->settings->worker_count;
    const int64_t stop_after = graph->settings->stop_after_records;
    Job *job = MEMORY_NEW(Job, 1);
    job->options = options;
    job->workplace = (Workplace){.graph = graph,
                                 .worker_count = worker_count,
                                 .team = team_create(worker_count, graph->nodes.count),
                                 .nodes = MEMORY_NEW(NodeRun, graph->nodes.count),
                                 .step = {.now_ms = clock_wall_ms()},
                                 .record_allowance = stop_after > 0 ? stop_after : INT64_MAX};
    /* What waits in a queue when memory is full still becomes state. */
    team_limit_queues(job->workplace.team, 2 * batch_size_new(graph->settings).most_bytes);
    job->workers = MEMORY_NEW(Worker, worker_count);
    job->state = state_set_new(0, 1);
    job->control =
        control_new(job->workplace.team, &job->endpoints.committer, &job->workplace.patience);
    meters_open(&job->workplace.meters, graph->nodes.count, worker_count);
    node_watermarks_open(&job->watermarks, &job->workplace, &job->state);
    status_board_open(&job->board, &job->workplace, options->name);
    return job;
}

void job_destroy(Job *job) {
    status_board_close(&job->board);
    meters_close(&job->workplace.meters);
    node_watermarks_close(&job->watermarks);
    state_set_free(&job->state);
    team_destroy(job->workplace.team);
    free(job->workplace.nodes);
    free(job->workers);
    free(job);
}

bool job_has_run(const Job *job) {
    return job->tasks.count > 0;
}

bool job_has_completed_finish(const Job *job) {
    return job->has_completed_finish;
}

uint64_t job_fingerprint(const Job *job) {
    return job->stepper.next.fingerprint;
}

void job_stop(Job *job) {
    control_stop(&job->control);
}

JobStatus job_status(Job *job, Arena *arena) {
    return status_board_read(&job->board, arena);
}

static void fail_job(void *context, const Error *error) {
    Job *job = context;
    control_fail(&job->control, error);
}

/* A job that has ended has nothing left to publish, and a finished one needs no state. */
static bool record_end(Job *job, const Checkpoint *last, Error *error) {
    if (job->store == NULL) {
        return true;
    }
    TRY(store_mark_published(job->store, last->id, error));
    return !last->is_finished || (store_remove_before(job->store, last->id, error) &&
                                  store_remove_database(job->store, error));
}

static bool open_and_decide(Job *job, Recovery *recovery, Error *error) {
    const JobOptions *options = job->options;
    const bool can_resume = options->state_folder != NULL;
    TRY(!can_resume || store_open(options->state_folder, &job->store, error));
    TRY(endpoints_open(&job->endpoints, &job->workplace, options, &job->control.step_waker, error));
    if (can_resume && !job->workplace.graph->is_side) {
        store_set_mirror(job->store, options->mirror);
        status_board_set_state_path(&job->board, store_state_path(job->store));
        job->archive = archive_create(job->store, job->workplace.graph->settings, fail_job, job);
    }
    job->resumption = (Resumption){job->workplace.graph, options, &job->endpoints};
    TRY(resumption_decide(&job->resumption, job->store, recovery, error));
    endpoints_open_state(&job->endpoints, &job->state);
    return true;
}

static bool open_workers(Job *job, Error *error) {
    for (size_t i = 0; i < job->workplace.worker_count; i++) {
        TRY(worker_open(&job->workers[i], &job->workplace, i, error));
    }
    return true;
}

static bool load_state(Job *job, uint64_t checkpoint, Error *error) {
    LIST(StateSet *) sets = {0};
    for (size_t i = 0; i < job->workplace.worker_count; i++) {
        LIST_PUSH(&sets, &job->workers[i].state);
    }
    LIST_PUSH(&sets, &job->state);
    const bool succeeded = archive_load(job->archive, checkpoint, sets.items, sets.count, error);
    free(sets.items);
    return succeeded;
}

static bool resume(Job *job, Recovery *recovery, Error *error) {
    Checkpoint *last = &recovery->checkpoint;
    for (size_t i = 0; i < job->endpoints.sinks.count; i++) {
        TRY(sink_run_take_up(job->endpoints.sinks.items[i], last, error));
    }
    if (recovery->is_published) {
        last->outbox.count = 0;
    }
    TRY(endpoints_recover(&job->endpoints, last, false, error));
    TRY(open_workers(job, error));
    TRY(load_state(job, last->id, error));
    for (size_t i = 0; i < job->endpoints.sources.count; i++) {
        source_run_resume(job->endpoints.sources.items[i]);
    }
    TRY(endpoints_discover(&job->endpoints, &job->resumption.edit.lineup, error));
    job->stepper.next = (Checkpoint){.id = last->id + 1,
                                     .instance = last->instance,
                                     .origin = last->origin,
                                     .is_blank = last->is_blank};
    status_board_set_resumed(&job->board, last->id);
    log_notice("%s: %s checkpoint %" PRIu64 " in %s", job->options->name,
               job->resumption.has_restored ? "starting from" : "resuming from", last->id,
               job->resumption.place);
    return true;
}

static bool note_start(const JobOptions *options, bool is_done, Error *error) {
    return options->note_start == NULL ||
           options->note_start(options->start_context, is_done, error);
}

static bool commit(Job *job, Cut *cut, Error *error) {
    const int64_t began_at_ms = clock_steady_ms();
    TRY(cut_commit(cut, job->store, error));
    if (job->archive != NULL && !cut->is_last) {
        archive_add(job->archive, cut->checkpoint.id, cut->size);
    }
    if (job->store != NULL && job->workplace.graph->is_side) {
        TRY(store_remove_before(job->store, cut->checkpoint.id, error));
    }
    status_board_post_commit(&job->board, cut->checkpoint.id, cut->size,
                             clock_steady_ms() - began_at_ms,
                             job->archive == NULL ? 0 : archive_apply_count(job->archive));
    return true;
}

/* `last` is followed by `next`, and becomes that. Without `workers`, `next` holds no rows. */
static bool commit_afterword(Job *job, Worker *workers, Checkpoint next, Checkpoint *last,
                             Error *error) {
    Cut *cut = cut_create(&job->endpoints, job->workplace.worker_count, job->store, &next, true);
    bool succeeded = workers == NULL || afterword_write(workers, cut, error);
    if (succeeded) {
        cut_seal(cut, &job->state);
        succeeded = commit(job, cut, error);
        last->id = next.id;
    }
    cut_destroy(cut);
    return succeeded;
}

static bool start_workers(Job *job, Error *error) {
    for (size_t i = 0; i < job->workplace.worker_count; i++) {
        TRY(worker_start(&job->workers[i], error));
    }
    return true;
}

static void close_workers(Job *job) {
    for (size_t i = 0; i < job->workplace.worker_count; i++) {
        worker_close(&job->workers[i]);
        job->workers[i] = (Worker){0};
    }
}

/* The workers serve only this, and have no state. */
static bool make_up_afterword(Job *job, Checkpoint *last, Error *error) {
    Checkpoint next = {last->id + 1, .instance = last->instance, .origin = last->origin,
                       .fingerprint = last->fingerprint, .is_finished = true};
    buffer_append_slice(&job->endpoints.manifest, last->manifest);
    TRY(open_workers(job, error) && start_workers(job, error));
    /* As in any run, the sinks expect a first checkpoint without rows. */
    TRY(commit_afterword(job, NULL, next, last, error));
    next.id++;
    TRY(commit_afterword(job, job->workers, next, last, error) && store_settle(job->store, error));
    close_workers(job);
    return true;
}

/* For a job that crashed after its last commit. */
static bool complete_finish(Job *job, Checkpoint *last, Error *error) {
    TRY(endpoints_recover(&job->endpoints, last, false, error));
    TRY(!afterword_is_needed(&job->endpoints) || make_up_afterword(job, last, error));
    TRY(record_end(job, last, error));
    job->has_completed_finish = last->outbox.count > 0;
    /* With no outbox left, the sinks discard what they kept in order to recover it. */
    const Checkpoint emptied = {.id = last->id, .instance = last->instance};
    return endpoints_recover(&job->endpoints, &emptied, false, error);
}

/* What was stored before is wiped only once nothing else stands in the way of starting. */
static bool start_anew(Job *job, Recovery *recovery, bool *was_finished, Error *error) {
    const bool follows_finish = recovery->kind == RECOVERY_FINISHED;
    if (follows_finish && recovery->has_checkpoint && !recovery->is_published) {
        TRY(complete_finish(job, &recovery->checkpoint, error));
    }
    TRY(endpoints_discover(&job->endpoints, &job->resumption.edit.lineup, error));
    const uint64_t fingerprint = endpoints_fingerprint(&job->endpoints, job->options->script_hash);
    *was_finished =
        follows_finish && (job->options->is_restart || recovery->fingerprint == fingerprint);
    if (*was_finished) {
        job->stepper.next.fingerprint = recovery->fingerprint;
        return true;
    }
    TRY(resumption_check_new_start(&job->resumption, error) && open_workers(job, error));
    job->stepper.next = (Checkpoint){.instance = random_u64(), .is_blank = true};
    if (job->store != NULL) {
        TRY(note_start(job->options, false, error) && store_wipe(job->store, error));
    }
    if (job->archive != NULL) {
        log_notice("%s: starting as a new job%s, with its state in %s", job->options->name,
                   follows_finish ? " (its script or input changed since it finished)" : "",
                   store_name(job->store));
    }
    return endpoints_recover(&job->endpoints, &job->stepper.next, false, error);
}

static bool open_extensions(const Graph *graph, Error *error) {
    for (size_t i = 0; i < graph->extensions.count; i++) {
        TRY(graph->extensions.items[i]->open(graph->extensions.items[i], error));
    }
    return true;
}

static bool prepare(Job *job, bool *was_finished, Error *error) {
    Recovery recovery = {.kind = RECOVERY_NEW};
    bool succeeded =
        open_extensions(job->workplace.graph, error) && open_and_decide(job, &recovery, error);
    job->stepper = (Stepper){.workplace = &job->workplace,
                             .workers = job->workers,
                             .endpoints = &job->endpoints,
                             .watermarks = &job->watermarks,
                             .state = &job->state,
                             .store = job->store,
                             .archive = job->archive,
                             .control = &job->control,
                             .board = &job->board,
                             .script_hash = job->options->script_hash};
    succeeded = succeeded && (recovery.kind == RECOVERY_RESUME
                                  ? resume(job, &recovery, error)
                                  : start_anew(job, &recovery, was_finished, error));
    checkpoint_free(&recovery.checkpoint);
    return succeeded;
}

/* It holds no rows. It makes an edit count: the new manifest, and the end of unclaimed state. */
static bool commit_first(Job *job, Error *error) {
    const StateSet *const sets[] = {&job->workers[0].state, &job->state};
    resumption_write_manifest(&job->resumption, sets, COUNT_OF(sets), true);
    Cut *cut = stepper_first_cut(&job->stepper);
    resumption_drop_unclaimed(&job->resumption, &cut->deltas[0]);
    cut_seal(cut, &job->state);
    const bool is_committed = commit(job, cut, error);
    cut_destroy(cut);
    resumption_write_manifest(&job->resumption, sets, COUNT_OF(sets), false);
    job->stepper.resend = resend_plan(&job->resumption.edit.lineup);
    job->stepper.has_changed = job->stepper.resend.senders.count > 0;
    return is_committed;
}

static void run_worker(void *argument) {
    const Task *task = argument;
    Error error = {0};
    if (!stepper_run(&task->job->stepper, task->subject, &error)) {
        fail_job(task->job, &error);
    }
    worker_turn_to(task->subject, NULL);
}

static void run_lag_gauge(void *argument) {
    Job *job = ((const Task *)argument)->job;
    lag_gauge_run(&job->board, &job->endpoints, &job->control);
}

static void run_discovery(void *argument) {
    const Task *task = argument;
    SourceRun *source = task->subject;
    const int64_t interval_ms = source->type->discovery_interval_ms(source->node->table);
    Error error = {0};
    while (control_sleep(&task->job->control, clock_after(clock_steady_ms(), interval_ms))) {
        if (!source_run_discover(source, false, &error)) {
            fail_job(task->job, &error);
        }
    }
}

static void start_task(Job *job, const char *name, void (*run)(void *task), void *subject) {
    Task *task = MEMORY_NEW(Task, 1);
    *task = (Task){.job = job, .subject = subject};
    LIST_PUSH(&job->tasks, task);
    thread_start(&task->thread, name, run, task);
}

static bool launch(Job *job, Error *error) {
    node_watermarks_start(&job->watermarks);
    TRY(start_workers(job, error));
    eviction_open(&job->stepper.eviction, job->workers, job->archive, &job->control);
    TRY(commit_first(job, error) && note_start(job->options, true, error));
    TRY(job->store == NULL || store_settle(job->store, error));
    status_board_set_phase(&job->board, JOB_RUNNING);
    for (size_t i = 0; i < job->endpoints.sources.count; i++) {
        SourceRun *source = job->endpoints.sources.items[i];
        if (!source->is_bounded && source->type->discovery_interval_ms != NULL &&
            source->type->discovery_interval_ms(source->node->table) > 0) {
            start_task(job, "weir-discovery", run_discovery, source);
        }
    }
    if (lag_gauge_is_needed(&job->endpoints)) {
        start_task(job, "weir-lag", run_lag_gauge, NULL);
    }
    for (size_t i = 0; i < job->workplace.worker_count; i++) {
        start_task(job, "weir-worker", run_worker, &job->workers[i]);
    }
    return true;
}

static bool commit_until_over(Job *job, Checkpoint *last, Error *error) {
    for (Cut *cut; (cut = control_await_cut(&job->control)) != NULL;) {
        TRY(commit(job, cut, error));
        *last = (Checkpoint){.id = cut->checkpoint.id, .is_finished = cut->checkpoint.is_finished};
        control_complete_cut(&job->control);
    }
    return true;
}

static void join_threads(Job *job) {
    waker_wake(&job->board.lag_waker);
    for (size_t i = 0; i < job->tasks.count; i++) {
        thread_join(&job->tasks.items[i]->thread);
        free(job->tasks.items[i]);
    }
    free(job->tasks.items);
}

static void close_database(Job *job) {
    /* Their cursors may not outlive the database. */
    for (size_t i = 0; i < job->workplace.worker_count; i++) {
        disk_reader_rest(&job->workers[i].state.reader);
    }
    eviction_close(&job->stepper.eviction, &job->control.failure);
    archive_destroy(job->archive);
}

static void close_all(Job *job) {
    cut_destroy(job->stepper.cut);
    cut_destroy(job->control.in_flight);
    close_workers(job);
    endpoints_close(&job->endpoints);
    resumption_free(&job->resumption);
    store_close(job->store);
    const ExtensionList *extensions = &job->workplace.graph->extensions;
    for (size_t i = 0; i < extensions->count; i++) {
        extensions->items[i]->close(extensions->items[i]);
    }
}

bool job_run(Job *job, bool *was_finished, Error *error) {
    *was_finished = false;
    Checkpoint last = {.is_finished = true};
    if (!prepare(job, was_finished, error) ||
        (!*was_finished && !(launch(job, error) && commit_until_over(job, &last, error)))) {
        fail_job(job, error);
    }
    join_threads(job);
    if (job->control.failure.code == ERROR_NONE && afterword_is_needed(&job->endpoints)) {
        if (!commit_afterword(job, job->workers, job->stepper.next, &last, error)) {
            fail_job(job, error);
        }
        status_board_post_step(&job->board, job->workers, &job->endpoints, false);
    }
    close_database(job);
    *error = job->control.failure;
    bool succeeded = error->code == ERROR_NONE;
    if (succeeded && !*was_finished) {
        succeeded = record_end(job, &last, error) && endpoints_finish(&job->endpoints, error);
    }
    const JobPhase ending = last.is_finished ? JOB_FINISHED : JOB_STOPPED;
    status_board_set_phase(&job->board, succeeded ? ending : JOB_FAILED);
    close_all(job);
    return succeeded;
}
