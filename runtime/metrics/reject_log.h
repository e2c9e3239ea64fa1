/* The latest bad and late rows of a job. Any thread may use it. */
#pragma once
#include "runtime/metrics/job_status.h"

#include <pthread.h>

/* Of each kind, so that a flood of one hides no other. */
#define REJECT_LOG_ROWS 20
#define REJECT_LOG_TEXT_BYTES 1000

typedef struct LoggedReject {
    Arena arena;
    uint64_t number; /* From 1, over all kinds. 0 for an unused place. */
    RejectStatus reject;
} LoggedReject;

/* All zeroes, but for the mutex, is empty. */
typedef struct RejectLog {
    pthread_mutex_t mutex; /* Guards the rest. */
    LoggedReject rings[REJECTED_KIND_COUNT][REJECT_LOG_ROWS];
    uint64_t counts[REJECTED_KIND_COUNT];
    uint64_t total_count;
} RejectLog;

void reject_log_free(RejectLog *log);
/* Copies the texts, and cuts long ones. The record must be an excerpt already, since it may be
 * huge and hold any bytes. */
void reject_log_add(RejectLog *log, const RejectStatus *reject);
/* Sets the rejects of the status, which then point into `arena`. */
void reject_log_read(RejectLog *log, Arena *arena, JobStatus *status);
