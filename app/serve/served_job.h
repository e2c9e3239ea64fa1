/* One job under the supervisor: its process, and what follows when that ends. Whoever calls these
 * holds the supervisor's mutex. */
#pragma once
#include "app/serve/child.h"
#include "app/serve/roster.h"
#include "app/serve/sizing.h"
#include "runtime/exec/restart_policy.h"

#define LOCK_RETRY_MS 100

typedef struct ServedJob {
    const ServerConfig *config;
    Roster *roster;
    char *folder;
    JobRecord record;
    json_t *report;
    bool is_deleted;
    bool is_held; /* It is not started, since an update is being checked against its state. */
    bool awaits_memory;
    bool is_recovering; /* It has failed, and has not run since. */
    /* Times are by the steady clock. */
    int64_t start_at_ms;
    RestartPolicy policy;
    RestartSettings restart;

    /* Of the process, while there is one. */
    Child child;
    LineReader output;
    bool has_reported;
    bool has_run;
    json_t *last_message;
    int64_t began_at_ms;
    int64_t kill_at_ms; /* TIME_NEVER unless it has been asked to stop. */
    int64_t review_at_ms;
    Review review;
} ServedJob;

char *job_folder_path(const ServerConfig *config, JobId id);
/* Whether any process runs the job, even one of an earlier server. This needs no mutex. */
bool job_is_in_use(const ServerConfig *config, JobId id);
/* The order for a task on the job's present version and its state. */
MUST_CHECK bool job_order(const ServerConfig *config, const JobRecord *record, const char *kind,
                          json_t **order, Error *error);

/* Takes over the record and the report. */
ServedJob *served_job_create(const ServerConfig *config, Roster *roster, JobRecord record,
                             json_t *report);
void served_job_destroy(ServedJob *job);

/* Shows the job to callers as it now is. */
void served_job_post(const ServedJob *job);
/* Stores the record, and only then makes it the job's. Takes it over in any case. */
MUST_CHECK bool served_job_change(ServedJob *job, JobRecord record, Error *error);
/* To its log and to the server's. */
PRINTF_LIKE(2, 3) void served_job_say(const ServedJob *job, const char *format, ...);

static inline bool served_job_has_process(const ServedJob *job) {
    return job->child.id != 0;
}

/* It has a process, which has reported that it runs, and has not been asked to stop. */
bool served_job_is_running(const ServedJob *job);
/* Starts its process, or else sets when to try again. */
void served_job_start(ServedJob *job);
/* Asks its process, if it has one, to stop. The job starts again if its course is to run. */
void served_job_interrupt(ServedJob *job);
void served_job_resize(ServedJob *job, JobSize size);
/* Takes in some of what its process has sent and printed. Returns whether there was any. */
bool served_job_listen(ServedJob *job);
/* With the status from waitpid(). `room_bytes` is what the other jobs leave of the budget. */
void served_job_end(ServedJob *job, int status, int64_t room_bytes);
