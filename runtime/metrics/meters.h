/* What a job's threads record as they work. Unlike the counters, it can be read in mid-step, which
 * is where a job that is stuck stands. */
#pragma once
#include "runtime/metrics/key_sample.h"
#include "runtime/metrics/meter.h"
#include "runtime/metrics/reject_log.h"

typedef struct NodeMeters {
    Meter *workers;
    Stopwatch commit; /* The checkpoint thread waits for this sink. */
    KeySample keys;   /* Of an exchange. */
} NodeMeters;

/* It may not move once it is open. */
typedef struct Meters {
    size_t node_count;
    size_t worker_count;
    NodeMeters *nodes;
    Meter *upkeep;  /* Per worker. */
    Stopwatch idle; /* These two are as in JobStatus. */
    Stopwatch stalled;
    RejectLog rejects;
    _Atomic uint64_t eviction_count;
} Meters;

void meters_open(Meters *meters, size_t node_count, size_t worker_count);
void meters_close(Meters *meters);

/* Brings the times of the status, and its `at_ms`, up to now. None goes back. */
void meters_read_times(const Meters *meters, JobStatus *status);
/* Sets the hot keys and the rejects of a status, which then point into `arena`. */
void meters_read_samples(Meters *meters, Arena *arena, JobStatus *status);
