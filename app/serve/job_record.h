/* What the server keeps on disk of each job. This is a stored format. The folder JOBS/ID, which
 * only its owner can enter, holds:
 *
 *   job.json          the record, with its "format". A folder without it is no job, and is removed.
 *   version-N.json    "version", "time", the "sql" without its passwords, and the "variables"
 *   report.json       the last report, or one that has only the plan
 *   fresh-N           a flag: see app/task/protocol.h
 *   state/, log, process.lock */
#pragma once
#include "runtime/text/json_values.h"

#define JOB_ID_LENGTH 32
#define JOB_NAME_MOST_CHARACTERS 80

typedef struct JobId {
    char text[JOB_ID_LENGTH + 1];
} JobId;

/* With Flink's names. Only RUNNING and the last three are stored. */
typedef enum ServedState {
    SERVED_CREATED, /* It waits for its turn, or for memory. */
    SERVED_INITIALIZING,
    SERVED_RUNNING,
    SERVED_RESTARTING,
    SERVED_CANCELLING,
    SERVED_CANCELED,
    SERVED_FAILED,
    SERVED_FINISHED,
    SERVED_STATE_COUNT,
} ServedState;

extern const char *const served_state_names[SERVED_STATE_COUNT];

/* Its JSON values are shared between copies, and so are replaced and never changed. */
typedef struct JobRecord {
    JobId id;
    json_t *name;
    ServedState course; /* What it is to be: RUNNING, or how it has ended. */
    json_int_t version;
    json_int_t created_at_ms;
    json_int_t started_at_ms; /* When it was last told to run. */
    json_int_t changed_at_ms;
    json_int_t restart_count;

    json_int_t worker_count;
    json_int_t memory_limit_bytes;
    int pins_workers; /* Its script sets them, so the server does not. */
    int pins_memory;

    json_int_t fresh_number; /* Of its flag. Each request to start over has a new one. */
    json_t *savepoint;       /* A path, or null. */
    int allows_state_loss;
    json_t *failures; /* Newest first. */
} JobRecord;

JobId job_id_new(void);
bool job_id_parse(const char *text, JobId *id);

JobRecord job_record_copy(const JobRecord *record);
void job_record_free(JobRecord *record);
/* Takes over the failure. Only the latest are kept. */
void job_record_add_failure(JobRecord *record, json_t *failure);

/* `folder` is the job's own. */
MUST_CHECK bool job_record_read(const char *folder, JobId id, JobRecord *record, Error *error);
MUST_CHECK bool job_record_write(const char *folder, const JobRecord *record, Error *error);
MUST_CHECK bool job_version_read(const char *folder, json_int_t number, json_t **version,
                                 Error *error);
MUST_CHECK bool job_version_write(const char *folder, const json_t *version, Error *error);
