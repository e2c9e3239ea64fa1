/* A file beside a job's state that says whether a run is under way. The next process learns from it
 * that the last was killed. Whoever holds it may use its folder. */
#pragma once
#include <stdbool.h>

typedef struct RunMark {
    char *folder; /* NULL if the mark is not held. */
    int descriptor;
    bool was_left_set; /* By the run before. */
} RunMark;

/* It is not held if the folder is NULL, cannot be written, or belongs to a running job. The job
 * itself then meets the same, and says so. */
RunMark run_mark_set(const char *state_folder);
void run_mark_clear(const RunMark *mark);
void run_mark_release(RunMark *mark);
