/* Keeps each job on the course that is on record for it. One thread starts the processes, listens
 * to them and shares the machine out. Other threads only change the records. */
#pragma once
#include "app/serve/roster.h"
#include "app/serve/server_config.h"

typedef struct Supervisor Supervisor;

/* Locks the server's folder and loads its jobs. Call it before any other thread starts, since they
 * inherit its signal mask. Close it even after a failure. */
MUST_CHECK bool supervisor_open(const ServerConfig *config, Roster *roster, Supervisor **supervisor,
                                Error *error);
/* Runs until SIGINT or SIGTERM, and then until each job has taken its last checkpoint. */
void supervisor_run(Supervisor *supervisor);
void supervisor_close(Supervisor *supervisor);

/* How a job is to start. */
typedef struct Launch {
    bool is_fresh;
    const char *savepoint_path; /* May be NULL. */
    bool allows_state_loss;
    /* NULL unless it gets a new version: the reply of the task "prepare", with all its variables.
     */
    const json_t *prepared;
} Launch;

/* Any thread may call the rest. Once one succeeds, what it asked for outlasts a crash. A job that
 * is not there is an ERROR_IO, and a name that is taken an ERROR_REFUSED. */

MUST_CHECK bool supervisor_add(Supervisor *supervisor, JobId id, json_t *name, const Launch *launch,
                               Error *error);
/* A job that runs is stopped first, unless nothing is to change. Gives its version. */
MUST_CHECK bool supervisor_launch(Supervisor *supervisor, JobId id, const Launch *launch,
                                  json_int_t *version, Error *error);
/* Keeps the job's state from changing its shape until the release: a process that is still starting
 * is stopped, and none is started. A job that runs goes on. Callers take turns. */
MUST_CHECK bool supervisor_hold(Supervisor *supervisor, JobId id, Error *error);
void supervisor_release(Supervisor *supervisor, JobId id);
/* A job that has ended stays as it is. */
MUST_CHECK bool supervisor_stop(Supervisor *supervisor, JobId id, ServedState ending, Error *error);
/* Returns once the process that the job has now, if any, has ended. */
void supervisor_await_stop(Supervisor *supervisor, JobId id);
MUST_CHECK bool supervisor_delete(Supervisor *supervisor, JobId id, Error *error);
