/* The savepoints that have been asked of the server. Each is taken by a thread of its own, and the
 * outcomes of the latest are kept in memory. Any thread may call these. */
#pragma once
#include "app/serve/supervisor.h"

typedef struct Savepoints Savepoints;

typedef struct SavepointRequest {
    JobId job;
    JobId trigger;      /* To ask for it again changes nothing. */
    const char *parent; /* In which it gets a folder. */
    ServedState ending; /* Unless this is RUNNING, the job is stopped first. */
} SavepointRequest;

Savepoints *savepoints_create(const ServerConfig *config, Supervisor *supervisor, Roster *roster);
/* Gives up those that are under way. */
void savepoints_destroy(Savepoints *savepoints);

/* Fails with ERROR_UNAVAILABLE if too many are under way, and as supervisor_stop() does. */
MUST_CHECK bool savepoints_trigger(Savepoints *savepoints, const SavepointRequest *request,
                                   Error *error);
/* Flink's reply on it, which the caller owns. NULL if it is not known. */
json_t *savepoints_outcome(Savepoints *savepoints, JobId job, JobId id);
