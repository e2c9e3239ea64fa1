/* One run of a graph: recovery, the workers, the checkpoints. It keeps no global state. */
#pragma once
#include "runtime/checkpoint/mirror.h"
#include "runtime/exec/graph.h"
#include "runtime/metrics/job_status.h"

typedef struct JobOptions {
    const char *name;
    size_t number; /* Among the jobs of its script, from 1. */
    /* NULL for a query that is not to be resumed, and then nothing is stored. */
    const char *state_folder;
    Mirror *mirror;  /* NULL unless the state is in S3. The folder is then its working copy. */
    bool is_fresh;   /* Discard the stored state and the marker. */
    bool is_restart; /* This process has run the job, so a finished run is that one. */
    const char *savepoint_path; /* To start from, unless the job has done so already. Or NULL. */
    bool allows_state_loss;     /* By an edit. */
    bool is_passed_over;        /* It had finished when a later job's savepoint was taken. */
    /* May be NULL. It is shown the manifest that the job would go on from. If it returns true, the
     * run fails, and the caller makes another with a graph that suits that state better. */
    bool (*has_better_plan)(void *context, const Manifest *stored);
    void *plan_context;
    uint64_t script_hash; /* Of the text and the variables. */
    /* May be NULL. It is called before any state is discarded, and with `is_done` once the first
     * checkpoint counts, before any record is read. */
    MUST_CHECK bool (*note_start)(void *context, bool is_done, Error *error);
    void *start_context;
} JobOptions;

typedef struct Job Job;

/* Borrows the graph and the options. Opens nothing yet. */
Job *job_create(const Graph *graph, const JobOptions *options);
void job_destroy(Job *job);

/* Runs until the input ends, the job is stopped, or it fails. Call it once. Sets *was_finished, and
 * reads nothing, if an earlier run had already done this very job. */
MUST_CHECK bool job_run(Job *job, bool *was_finished, Error *error);

/* After job_run(): whether it got as far as starting its workers. */
bool job_has_run(const Job *job);
/* After job_run(): whether it published what an earlier, finished run had left waiting. */
bool job_has_completed_finish(const Job *job);
/* After job_run(), of a job that is finished: a hash of its script and its input. */
uint64_t job_fingerprint(const Job *job);

/* Any thread may call these two, before, during and after job_run(). */
/* Asks for a last checkpoint. */
void job_stop(Job *job);
/* All that the status points to is in `arena` or in the graph. */
JobStatus job_status(Job *job, Arena *arena);
