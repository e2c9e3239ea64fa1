/* For the files that make up the supervisor. */
#pragma once
#include "app/serve/served_job.h"
#include "app/serve/supervisor.h"

#include <pthread.h>

struct Supervisor {
    const ServerConfig *config;
    Roster *roster;
    int lock;
    int poller;
    int signals;
    int bell; /* Tells the supervisor's thread that a record has changed. */

    pthread_mutex_t mutex;      /* Guards the rest, and the jobs. */
    pthread_cond_t job_settled; /* A process has ended, or a job has been released. */
    LIST(ServedJob *) jobs;     /* Oldest first. */
    int64_t relieve_at_ms;
    bool is_closing;
};

/* job_changes.c */
MUST_CHECK bool supervisor_load_jobs(Supervisor *supervisor, Error *error);
