#include "app/tables/side_job.h"

#include "connectors/builtin/feed.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/base/thread.h"
#include "runtime/base/waker.h"
#include "runtime/exec/job.h"
#include "runtime/text/json_values.h"
#include "sql/plan/side_jobs.h"

#include <stdatomic.h>

#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 30000

struct SideJob {
    SidePlan plan;
    const char *setting;
    JobOptions options;
    char *state_folder;
    Thread thread;
    Waker end_waker;
    atomic_bool has_dropped;
    /* Only the thread uses these. */
    int64_t pause_ms;
    Error last_failure;
};

static bool run_once(SideJob *side, Error *error) {
    /* No run may pass for one that has finished already. */
    side->options.script_hash = random_u64();
    Job *job = job_create(side->plan.graph, &side->options);
    bool was_finished = false;
    const bool succeeded = job_run(job, &was_finished, error);
    Arena arena = {0};
    /* Each run begins with a commit that holds no rows. */
    if (job_status(job, &arena).commit_count > 1) {
        side->pause_ms = FIRST_PAUSE_MS;
        side->last_failure = (Error){0};
    }
    arena_free(&arena);
    job_destroy(job);
    return succeeded;
}

/* Gives up what would fail the next run in the same way. */
static void clear_the_way(SideJob *side, const Error *failure) {
    Error error = {0};
    if (failure->code == ERROR_DATA) {
        feed_clear(side->plan.feed);
    } else if (failure->code == ERROR_STATE && side->state_folder != NULL &&
               !file_remove(side->state_folder, &error)) {
        log_warning("%s", error.message);
    }
}

static void run_until_end(void *argument) {
    SideJob *side = argument;
    for (;;) {
        const bool is_last = feed_has_ended(side->plan.feed);
        Error error = {0};
        if (run_once(side, &error)) {
            return;
        }
        if (strcmp(error.message, side->last_failure.message) != 0) {
            log_warning("cannot write '%s': %s", side->setting, error.message);
            side->last_failure = error;
        }
        clear_the_way(side, &error);
        if (is_last) {
            return;
        }
        waker_wait(&side->end_waker, clock_steady_ms() + side->pause_ms);
        side->pause_ms = MIN(2 * side->pause_ms, LONGEST_PAUSE_MS);
    }
}

SideJob *side_job_start(const ScriptJob *job, SideKind kind, const char *job_name,
                        const char *folder) {
    if (job->sides[kind].graph == NULL) {
        return NULL;
    }
    SideJob *side = MEMORY_NEW(SideJob, 1);
    side->plan = job->sides[kind];
    side->setting = side_job_setting(kind);
    side->state_folder = folder == NULL ? NULL : memory_printf("%s/%s", folder, side->setting);
    side->options = (JobOptions){job_name, job->number, side->state_folder};
    side->end_waker = WAKER_INITIALIZER;
    side->pause_ms = FIRST_PAUSE_MS;
    thread_start(&side->thread, "weir-side", run_until_end, side);
    return side;
}

void side_job_send(SideJob *side, json_t *rows) {
    Buffer lines = {0};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_append(&lines, json_array_get(rows, i));
        buffer_append_char(&lines, '\n');
    }
    if (feed_add(side->plan.feed, buffer_slice(&lines)) &&
        !atomic_exchange(&side->has_dropped, true)) {
        log_warning("'%s' does not keep up, so its oldest rows are dropped", side->setting);
    }
    buffer_free(&lines);
    json_decref(rows);
}

void side_job_end(SideJob *side) {
    if (side != NULL) {
        feed_end(side->plan.feed);
        waker_wake(&side->end_waker);
    }
}

bool side_job_await(SideJob *side, int64_t deadline_ms) {
    if (side == NULL) {
        return true;
    }
    if (!thread_join_within(&side->thread, MAX(deadline_ms - clock_steady_ms(), 0))) {
        log_warning("'%s' does not answer, so its last rows may be lost", side->setting);
        return false;
    }
    feed_clear(side->plan.feed);
    free(side->state_folder);
    free(side);
    return true;
}
