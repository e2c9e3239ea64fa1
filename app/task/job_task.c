/* Runs a served job, and reports on it. */
#include "app/script_run.h"
#include "app/task/served_advice.h"
#include "app/task/task.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/thread.h"
#include "runtime/base/waker.h"

#include <libgen.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

/* Hundreds of threads may wake for one record, and the server must answer all the same. */
#define JOB_NICENESS 15
#define STARTING_INTERVAL_MS 50
#define RUNNING_INTERVAL_MS 1000
/* Most of a server's jobs are small, and reading their reports would be most of its work. */
#define IDLE_INTERVAL_MS 5000
/* So that the rates are seen to fall. */
#define IDLE_AFTER_MS 3000

typedef struct Reporter {
    Watch *watch;
    Thread thread;
    Waker waker;
    atomic_bool is_closing;
    json_t *last_sent;
    int64_t sent_at_ms;
    int64_t changed_at_ms;
} Reporter;

static bool differs_at(const json_t *before, const json_t *after, const char *key) {
    return !json_equal(json_object_get(before, key), json_object_get(after, key));
}

static bool has_news(const json_t *before, const json_t *after) {
    return differs_at(before, after, "state") || differs_at(before, after, "records_read") ||
           differs_at(before, after, "rows_written") || differs_at(before, after, "lag") ||
           json_array_size(json_object_get(before, "diagnoses")) !=
               json_array_size(json_object_get(after, "diagnoses"));
}

/* Takes over the report. Returns false once the server is gone. */
static bool send_if_due(Reporter *reporter, json_t *report, bool is_running) {
    const int64_t now_ms = clock_steady_ms();
    const bool is_news = has_news(reporter->last_sent, report);
    reporter->changed_at_ms = is_news ? now_ms : reporter->changed_at_ms;
    if (!is_news && !(is_running && now_ms - reporter->changed_at_ms < IDLE_AFTER_MS) &&
        now_ms - reporter->sent_at_ms < IDLE_INTERVAL_MS) {
        json_decref(report);
        return true;
    }
    json_decref(reporter->last_sent);
    reporter->last_sent = report;
    reporter->sent_at_ms = now_ms;
    return task_send(json_pack("{sO}", "report", report));
}

static void report_until_closed(void *argument) {
    Reporter *reporter = argument;
    const int64_t hurry_until_ms = clock_steady_ms() + IDLE_INTERVAL_MS;
    int64_t deadline_ms = TIME_NEVER;
    for (bool is_running = false; !reporter->is_closing;) {
        const int64_t now_ms = clock_steady_ms();
        /* Without a server nobody would end a job that cannot stop, and it keeps the next out. */
        if (now_ms > deadline_ms) {
            _exit(1);
        }
        waker_wait(&reporter->waker,
                   now_ms + (is_running || now_ms > hurry_until_ms ? RUNNING_INTERVAL_MS
                                                                   : STARTING_INTERVAL_MS));
        json_t *report = watch_report(reporter->watch);
        is_running = report != NULL && strcmp(json_text_at(report, "state"), "RUNNING") == 0;
        if (report != NULL && !send_if_due(reporter, report, is_running)) {
            deadline_ms = MIN(deadline_ms, now_ms + STOP_DEADLINE_MS);
        }
    }
}

static void close_reporter(Reporter *reporter) {
    reporter->is_closing = true;
    waker_wake(&reporter->waker);
    thread_join(&reporter->thread);
    json_decref(reporter->last_sent);
    task_send(json_pack("{so*}", "report", watch_report(reporter->watch)));
}

/* The job does this itself, since output would repeat if it went on while the flag was there. */
static bool remove_fresh_flag(void *context, Error *error) {
    const Task *task = context;
    char *flag = arena_strdup(task->arena, json_text_at(task->order, "fresh_flag"));
    return file_remove(flag, error) && file_sync(dirname(flag), error);
}

static void send_failure(void *context, const Error *cause) {
    task_send(json_pack("{so}", "failure", with_served_hint(failure_of_error(cause))));
}

static bool has_own_strategy(const Script *script) {
    bool has_one = false;
    for (size_t i = 0; i < script->jobs.count; i++) {
        has_one |= script->jobs.items[i].graph->settings->restart.is_chosen;
    }
    return has_one;
}

bool task_run_job(Task *task, Error *error) {
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + JOB_NICENESS);
    TRY(task_compile(task, (ScriptInput){0}, error));
    Reporter reporter = {watch_create(), .waker = WAKER_INITIALIZER};
    thread_start(&reporter.thread, "weir-report", report_until_closed, &reporter);
    const RunObserver observer = {remove_fresh_flag, send_failure, task};
    bool is_finished = false;
    const bool succeeded = script_run(task->arena, &task->arguments, &task->script, reporter.watch,
                                      &observer, &is_finished, error);
    close_reporter(&reporter);
    watch_destroy(reporter.watch);
    task->reply = json_pack("{sb sb}", "is_finished", is_finished, "has_own_strategy",
                            has_own_strategy(&task->script));
    return succeeded;
}
