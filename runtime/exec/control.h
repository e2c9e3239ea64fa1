/* What passes between a job's threads, other than rows: the checkpoint in flight, the request to
 * stop, and the first failure. Any thread may call these. */
#pragma once
#include "runtime/base/waker.h"
#include "runtime/checkpoint/archive.h"
#include "runtime/exec/cut.h"

typedef struct Control {
    Waker step_waker; /* Starts the next step of an idle job. */
    Team *team;
    const Committer *committer;
    Patience *patience;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t changed;
    Cut *in_flight;
    bool is_stop_wanted;
    bool is_over; /* The job has failed, or its last checkpoint is done. */
    Error failure;
} Control;

Control control_new(Team *team, const Committer *committer, Patience *patience);

/* Ends all waiting. Only the first failure is kept. */
void control_fail(Control *control, const Error *error);
void control_stop(Control *control);
bool control_is_stop_wanted(Control *control);
/* Sleeps until the steady clock reaches the deadline. Returns false, at once, if the job is over.
 */
bool control_sleep(Control *control, int64_t deadline_ms);
/* Waits until the archive, which may be NULL, has room, or the job is over or asked to stop. */
void control_await_room(Control *control, Archive *archive);

bool control_has_cut_in_flight(Control *control);
/* Takes over the cut, even if it fails, once the one before it is done. */
MUST_CHECK bool control_submit(Control *control, Cut *cut, Error *error);
/* For the checkpoint thread: the next cut, or NULL once the job is over. */
Cut *control_await_cut(Control *control);
/* Frees the cut in flight, which has been committed. */
void control_complete_cut(Control *control);
