/* Where a job posts its status, so that other threads can read it without touching the workers. */
#pragma once
#include "runtime/exec/endpoints.h"

/* How far the input of each split of the status was found to reach. All zeroes is none. */
typedef struct Reaches {
    Arena arena;
    size_t count;
    size_t *sources; /* Node ids. */
    SplitPosition *splits;
} Reaches;

typedef struct StatusBoard {
    Meters *meters;
    Waker lag_waker;       /* Woken when status_board_wants_reaches() may have become true. */
    pthread_mutex_t mutex; /* Guards the rest. */
    JobStatus status;
    Arena arena;
    Arena split_names;
    bool has_warned[COUNTER_COUNT];
    Reaches reaches;
    int64_t read_at_ms;      /* These two are by the steady clock, and 0 for never. */
    int64_t caught_up_at_ms; /* When a step last left nothing to read. */
} StatusBoard;

void status_board_open(StatusBoard *board, Workplace *workplace, const char *job_name);
void status_board_close(StatusBoard *board);

void status_board_set_phase(StatusBoard *board, JobPhase phase);
void status_board_set_resumed(StatusBoard *board, uint64_t checkpoint);
void status_board_set_state_path(StatusBoard *board, const char *path);
/* Only while no worker works. Also warns of the first rows that were set aside or dropped, and sets
 * how keys are sampled in the next step. */
void status_board_post_step(StatusBoard *board, const Worker *workers, const Endpoints *endpoints,
                            bool has_backlog);
void status_board_post_commit(StatusBoard *board, uint64_t checkpoint, size_t size,
                              int64_t duration_ms, uint64_t apply_count);
JobStatus status_board_read(StatusBoard *board, Arena *arena);

/* These three are for lag_gauge.h. The list has the splits' positions, and posting takes it over.
 */
bool status_board_wants_reaches(StatusBoard *board);
Reaches status_board_list_splits(StatusBoard *board);
void status_board_post_reaches(StatusBoard *board, Reaches reaches);
