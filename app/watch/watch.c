#include "app/watch/watch.h"

#include "app/watch/diagnosis.h"
#include "app/watch/progress.h"
#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/base/thread.h"
#include "runtime/base/waker.h"
#include "runtime/metrics/report.h"

#include <signal.h>
#include <unistd.h>

#define PROGRESS_INTERVAL_MS 500

struct Watch {
    sigset_t signals;
    Thread thread;
    Waker stop_waker;
    pthread_mutex_t mutex; /* Guards the rest. */
    Job *job;
    json_t *final_report; /* Of the job before. */
    Progress progress;
    int64_t stop_wanted_at_ms; /* 0 until a signal has come. */
    uint64_t restart_count;
    bool is_restarting;
    bool is_closing;
};

static void show_progress(Watch *watch) {
    Arena arena = {0};
    const JobStatus status = job_status(watch->job, &arena);
    progress_show(&watch->progress, &status);
    arena_free(&arena);
}

static void handle_signal(Watch *watch, int signal_number) {
    if (watch->stop_wanted_at_ms == 0) {
        watch->stop_wanted_at_ms = clock_steady_ms();
        log_notice(watch->is_restarting ? "stopping" : "stopping after a last checkpoint");
        waker_wake(&watch->stop_waker);
        if (watch->job != NULL) {
            job_stop(watch->job);
        }
    } else if (clock_steady_ms() - watch->stop_wanted_at_ms > PROGRESS_INTERVAL_MS) {
        /* Not sooner, since a signal sent to a process and to its group arrives twice. */
        log_notice("ending at once; the job will resume from its last checkpoint");
        _exit(128 + signal_number);
    }
}

static void watch_forever(void *argument) {
    Watch *watch = argument;
    const struct timespec interval = clock_timespec(PROGRESS_INTERVAL_MS);
    const bool shows_progress = isatty(STDERR_FILENO);
    for (bool is_closing = false; !is_closing;) {
        const int signal_number =
            sigtimedwait(&watch->signals, NULL, shows_progress ? &interval : NULL);
        pthread_mutex_lock(&watch->mutex);
        is_closing = watch->is_closing;
        if (signal_number > 0 && !is_closing) {
            handle_signal(watch, signal_number);
        } else if (shows_progress && watch->job != NULL && !watch->is_restarting) {
            show_progress(watch);
        }
        pthread_mutex_unlock(&watch->mutex);
    }
}

Watch *watch_create(void) {
    Watch *watch = MEMORY_NEW(Watch, 1);
    *watch = (Watch){.signals = thread_stop_signals(),
                     .stop_waker = WAKER_INITIALIZER,
                     .mutex = PTHREAD_MUTEX_INITIALIZER};
    pthread_sigmask(SIG_BLOCK, &watch->signals, NULL);
    thread_start(&watch->thread, "weir-watch", watch_forever, watch);
    return watch;
}

void watch_destroy(Watch *watch) {
    pthread_mutex_lock(&watch->mutex);
    watch->is_closing = true;
    pthread_kill(watch->thread.handle, SIGINT);
    pthread_mutex_unlock(&watch->mutex);
    thread_join(&watch->thread);
    json_decref(watch->final_report);
    free(watch);
}

static json_t *make_report(const Watch *watch) {
    Arena arena = {0};
    JobStatus status = job_status(watch->job, &arena);
    status.restart_count = watch->restart_count;
    status.phase = watch->is_restarting ? JOB_RESTARTING : status.phase;
    json_t *report = report_make(&status);
    json_object_set_new(report, "diagnoses", diagnoses_make(&status));
    arena_free(&arena);
    return report;
}

void watch_set_job(Watch *watch, Job *job) {
    pthread_mutex_lock(&watch->mutex);
    if (watch->job != NULL) {
        json_decref(watch->final_report);
        watch->final_report = make_report(watch);
    }
    watch->job = job;
    watch->progress = (Progress){0};
    watch->is_restarting = false;
    if (job != NULL && watch->stop_wanted_at_ms != 0) {
        job_stop(job);
    }
    log_status_line("");
    pthread_mutex_unlock(&watch->mutex);
}

bool watch_is_stop_wanted(Watch *watch) {
    pthread_mutex_lock(&watch->mutex);
    const bool is_wanted = watch->stop_wanted_at_ms != 0;
    pthread_mutex_unlock(&watch->mutex);
    return is_wanted;
}

bool watch_pause_for_restart(Watch *watch, int64_t pause_ms) {
    pthread_mutex_lock(&watch->mutex);
    watch->is_restarting = true;
    watch->restart_count++;
    log_status_line("");
    pthread_mutex_unlock(&watch->mutex);
    waker_wait(&watch->stop_waker, clock_after(clock_steady_ms(), pause_ms));
    return !watch_is_stop_wanted(watch);
}

json_t *watch_report(Watch *watch) {
    pthread_mutex_lock(&watch->mutex);
    json_t *report = watch->job != NULL ? make_report(watch) : json_deep_copy(watch->final_report);
    pthread_mutex_unlock(&watch->mutex);
    return report;
}
