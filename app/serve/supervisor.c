/* The supervisor's own thread. */
#include "app/serve/supervisor_parts.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/thread.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_MS 100
#define MOST_EVENTS 64
/* Hundreds that started together would all be slow, and their memory would not be known. */
#define MOST_STARTING_JOBS 8
/* After that, one that is not running yet waits for a service, and makes room for others. */
#define STARTING_MS 2000
/* For a job to give memory back, before the next is asked to. */
#define RELIEF_PAUSE_MS 2000

/* What the jobs that have a process take together. */
typedef struct Load {
    int64_t memory_bytes;
    size_t process_count;
    size_t starting_count;
} Load;

static bool lock_folder(Supervisor *supervisor, Error *error) {
    const char *folder = supervisor->config->folder;
    char *path = memory_printf("%s/serve.lock", folder);
    const bool is_open = file_open(path, O_RDWR | O_CREAT, &supervisor->lock, error);
    free(path);
    TRY(is_open);
    return flock(supervisor->lock, LOCK_EX | LOCK_NB) == 0 ||
           error_set(error, ERROR_STATE, "another `weir serve` is using %s", folder);
}

/* `job` is NULL for the supervisor's own. */
static bool watch_descriptor(const Supervisor *supervisor, int descriptor, ServedJob *job) {
    struct epoll_event event = {EPOLLIN, {.ptr = job}};
    return epoll_ctl(supervisor->poller, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

bool supervisor_open(const ServerConfig *config, Roster *roster, Supervisor **result,
                     Error *error) {
    sigset_t signals = thread_stop_signals();
    sigaddset(&signals, SIGCHLD);
    /* It may have been inherited as ignored, and then no child could be waited for. */
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    Supervisor *supervisor = *result = MEMORY_NEW(Supervisor, 1);
    *supervisor = (Supervisor){config,
                               roster,
                               .lock = -1,
                               .poller = epoll_create1(EPOLL_CLOEXEC),
                               .signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                               .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                               .mutex = PTHREAD_MUTEX_INITIALIZER,
                               .job_settled = PTHREAD_COND_INITIALIZER};
    TRY((watch_descriptor(supervisor, supervisor->signals, NULL) &&
         watch_descriptor(supervisor, supervisor->bell, NULL)) ||
        error_errno(error, "cannot wait for processes"));
    return lock_folder(supervisor, error) && supervisor_load_jobs(supervisor, error);
}

void supervisor_close(Supervisor *supervisor) {
    for (size_t i = 0; i < supervisor->jobs.count; i++) {
        served_job_destroy(supervisor->jobs.items[i]);
    }
    free(supervisor->jobs.items);
    close(supervisor->lock);
    close(supervisor->poller);
    close(supervisor->signals);
    close(supervisor->bell);
    free(supervisor);
}

static int64_t claim_of(const ServedJob *job) {
    return sizing_claim(job->config, &job->record, served_job_is_running(job) ? job->report : NULL);
}

static Load measure_load(const Supervisor *supervisor, int64_t now_ms) {
    Load load = {0};
    for (size_t i = 0; i < supervisor->jobs.count; i++) {
        const ServedJob *job = supervisor->jobs.items[i];
        if (served_job_has_process(job)) {
            load.memory_bytes += claim_of(job);
            load.process_count++;
            load.starting_count +=
                !served_job_is_running(job) && now_ms - job->began_at_ms < STARTING_MS;
        }
    }
    return load;
}

/* What the job could have, were it to start anew. */
static int64_t room_for(const ServedJob *job, const Load *load) {
    return job->config->memory_bytes - load->memory_bytes + claim_of(job);
}

/* Closing it would not be enough while another thread's new process still shares it. */
static void unwatch(const Supervisor *supervisor, const LineReader *reader) {
    epoll_ctl(supervisor->poller, EPOLL_CTL_DEL, reader->descriptor, NULL);
}

static void listen_to(const Supervisor *supervisor, ServedJob *job) {
    served_job_listen(job);
    if (job->child.messages.has_ended) {
        unwatch(supervisor, &job->child.messages);
    }
    if (job->output.has_ended) {
        unwatch(supervisor, &job->output);
    }
}

/* Other threads have children too, so each process is asked after by its id. */
static void reap(Supervisor *supervisor) {
    for (size_t i = 0; i < supervisor->jobs.count; i++) {
        ServedJob *job = supervisor->jobs.items[i];
        int status = 0;
        if (served_job_has_process(job) && waitpid(job->child.id, &status, WNOHANG) > 0) {
            const Load load = measure_load(supervisor, clock_steady_ms());
            unwatch(supervisor, &job->child.messages);
            unwatch(supervisor, &job->output);
            served_job_end(job, status, room_for(job, &load));
            pthread_cond_broadcast(&supervisor->job_settled);
        }
    }
}

static void begin_closing(Supervisor *supervisor) {
    log_notice("stopping after each job's last checkpoint");
    supervisor->is_closing = true;
    for (size_t i = 0; i < supervisor->jobs.count; i++) {
        served_job_interrupt(supervisor->jobs.items[i]);
    }
}

static void take_signals(Supervisor *supervisor) {
    eventfd_read(supervisor->bell, &(eventfd_t){0});
    for (struct signalfd_siginfo taken; read(supervisor->signals, &taken, sizeof(taken)) > 0;) {
        if (taken.ssi_signo == SIGCHLD) {
            reap(supervisor);
        } else if (!supervisor->is_closing) {
            begin_closing(supervisor);
        }
    }
}

static double cores_left_by_others(Supervisor *supervisor, const ServedJob *job) {
    JobViews views = roster_all(supervisor->roster);
    double cores = (double)supervisor->config->core_count;
    for (size_t i = 0; i < views.count; i++) {
        if (strcmp(views.items[i].record.id.text, job->record.id.text) != 0) {
            cores -= views.items[i].last.figures[FIGURE_CPU_CORES];
        }
    }
    job_views_free(&views);
    return cores;
}

static void review(Supervisor *supervisor, ServedJob *job, Load *load, int64_t now_ms) {
    /* An idle job reports seldom, and a review needs two reports to compare. */
    if (job->report == job->review.report) {
        return;
    }
    job->review_at_ms = now_ms + supervisor->config->review_interval_ms;
    const Room room = {room_for(job, load), json_integer_at(job->report, "lag") > 0
                                                ? cores_left_by_others(supervisor, job)
                                                : 0};
    const JobSize size = sizing_review(job->config, &job->record, job->report, room, &job->review);
    if (size.reason != NULL) {
        served_job_resize(job, size);
        *load = measure_load(supervisor, now_ms);
    }
}

static void start_if_room(const Supervisor *supervisor, ServedJob *job, Load *load) {
    const bool has_room =
        load->process_count == 0 || load->memory_bytes + claim_of(job) <= job->config->memory_bytes;
    if (job->awaits_memory == has_room) {
        job->awaits_memory = !has_room;
        served_job_post(job);
    }
    if (!has_room || load->starting_count >= MOST_STARTING_JOBS) {
        return;
    }
    served_job_start(job);
    if (served_job_has_process(job)) {
        watch_descriptor(supervisor, job->child.messages.descriptor, job);
        watch_descriptor(supervisor, job->output.descriptor, job);
        *load = (Load){load->memory_bytes + claim_of(job), load->process_count + 1,
                       load->starting_count + 1};
    }
}

/* The job with the largest claim gives half of its limit back, and keeps more state on disk. */
static void relieve_memory(Supervisor *supervisor, int64_t now_ms) {
    ServedJob *largest = NULL;
    JobSize size = {.reason = "the server is short of memory"};
    for (size_t i = 0; i < supervisor->jobs.count; i++) {
        ServedJob *job = supervisor->jobs.items[i];
        const bool is_running = served_job_is_running(job);
        const int64_t smaller =
            sizing_smaller_limit(job->config, &job->record, is_running ? job->report : NULL);
        if ((is_running || job->awaits_memory) && smaller < job->record.memory_limit_bytes &&
            (largest == NULL || claim_of(job) > claim_of(largest))) {
            largest = job;
            size = (JobSize){job->record.worker_count, smaller, size.reason};
        }
    }
    supervisor->relieve_at_ms = now_ms + RELIEF_PAUSE_MS;
    if (largest != NULL) {
        served_job_resize(largest, size);
    }
}

/* Returns how many processes are left. */
static size_t tend(Supervisor *supervisor) {
    const int64_t now_ms = clock_steady_ms();
    Load load = measure_load(supervisor, now_ms);
    bool is_short = load.memory_bytes > supervisor->config->memory_bytes;
    for (size_t i = 0; i < supervisor->jobs.count; i++) {
        ServedJob *job = supervisor->jobs.items[i];
        if (served_job_has_process(job) && now_ms > job->kill_at_ms) {
            kill(job->child.id, SIGKILL);
        } else if (served_job_is_running(job) && now_ms >= job->review_at_ms) {
            review(supervisor, job, &load, now_ms);
        } else if (!served_job_has_process(job) && job->record.course == SERVED_RUNNING &&
                   now_ms >= job->start_at_ms && !job->is_held && !supervisor->is_closing) {
            start_if_room(supervisor, job, &load);
        }
        is_short |= job->awaits_memory;
    }
    if (is_short && now_ms >= supervisor->relieve_at_ms && !supervisor->is_closing) {
        relieve_memory(supervisor, now_ms);
    }
    return load.process_count;
}

void supervisor_run(Supervisor *supervisor) {
    int64_t tend_at_ms = 0;
    for (bool goes_on = true; goes_on;) {
        struct epoll_event events[MOST_EVENTS];
        const int count = epoll_wait(supervisor->poller, events, MOST_EVENTS,
                                     (int)MAX(tend_at_ms - clock_steady_ms(), 0));
        bool is_called = false;
        pthread_mutex_lock(&supervisor->mutex);
        /* These come before any reaping, after which another thread may free the job. */
        for (int i = 0; i < count; i++) {
            is_called |= events[i].data.ptr == NULL;
            if (events[i].data.ptr != NULL) {
                listen_to(supervisor, events[i].data.ptr);
            }
        }
        if (is_called || clock_steady_ms() >= tend_at_ms) {
            take_signals(supervisor);
            goes_on = tend(supervisor) > 0 || !supervisor->is_closing;
            tend_at_ms = clock_steady_ms() + TICK_MS;
        }
        pthread_mutex_unlock(&supervisor->mutex);
    }
}
