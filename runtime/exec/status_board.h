/* Where a job posts its status, so that other threads can read it without touching the workers. */
#pragma once
#include "runtime/exec/endpoints.h"

typedef struct StatusBoard {
    pthread_mutex_t mutex; /* Guards the rest. */
    JobStatus status;
    Arena arena;
    Arena split_names;
    bool has_warned[COUNTER_COUNT];
} StatusBoard;

void status_board_open(StatusBoard *board, const Workplace *workplace, const char *job_name);
void status_board_close(StatusBoard *board);

void status_board_set_phase(StatusBoard *board, JobPhase phase);
void status_board_set_resumed(StatusBoard *board, uint64_t checkpoint);
/* Only while no worker works. Also warns of the first rows that were set aside or dropped. */
void status_board_post_step(StatusBoard *board, const Worker *workers, const Endpoints *endpoints);
void status_board_post_commit(StatusBoard *board, uint64_t checkpoint, size_t size,
                              int64_t duration_ms, uint64_t apply_count);
JobStatus status_board_read(StatusBoard *board, Arena *arena);
