/* Runs a job's steps: when each begins, how long it reads, and after which a checkpoint is cut.
 * There is no thread in charge. Whichever worker comes last to a meeting decides for all. */
#pragma once
#include "runtime/exec/control.h"
#include "runtime/exec/eviction.h"
#include "runtime/exec/node_watermarks.h"
#include "runtime/exec/resend.h"
#include "runtime/exec/status_board.h"

typedef struct Stepper {
    /* Borrowed, and set by the job. */
    Workplace *workplace;
    Worker *workers;
    Endpoints *endpoints;
    NodeWatermarks *watermarks;
    StateSet *state; /* The job's own: splits and watermarks. */
    const Store *store;
    Archive *archive; /* NULL without a store. */
    Control *control;
    StatusBoard *board;
    uint64_t script_hash;
    Resend resend;
    Checkpoint next; /* The id, the instance and the blankness of the next checkpoint. */

    /* All times are by the steady clock. */
    int64_t began_at_ms;
    int64_t cut_at_ms;
    int64_t cut_due_ms;
    int64_t sources_wake_at_ms;
    int64_t reading_ms;      /* Spent since the last cut. */
    int64_t last_reading_ms; /* For the last cut, whose changes took `last_delta_bytes`. */
    size_t last_delta_bytes;
    bool has_backlog;
    bool has_changed;   /* Since the last cut. */
    Cut *cut;           /* The one that follows this step, if any. */
    bool is_held;       /* The watermarks are behind the sources', for the sake of cold records. */
    int64_t held_at_ms; /* Since when, if they are. */
    Eviction eviction;
    bool is_over;
} Stepper;

/* The checkpoint with which every run begins, before any row is read. The caller seals, commits and
 * frees it. It pins down the splits' starting positions, and renews the marker. */
Cut *stepper_first_cut(Stepper *stepper);
/* The body of a worker's thread. Returns after the last checkpoint has been cut. */
MUST_CHECK bool stepper_run(Stepper *stepper, Worker *worker, Error *error);
