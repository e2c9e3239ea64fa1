#include "runtime/exec/control.h"

#include "runtime/base/clock.h"

#define ROOM_POLL_MS 5
/* A stop needs the step to end, but waits only so long for a service that holds the step up. */
#define STOP_PATIENCE_MS 5000

Control control_new(Team *team, const Committer *committer, Patience *patience) {
    return (Control){.step_waker = WAKER_INITIALIZER,
                     .team = team,
                     .committer = committer,
                     .patience = patience,
                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
}

static void announce_and_unlock(Control *control) {
    pthread_cond_broadcast(&control->changed);
    pthread_mutex_unlock(&control->mutex);
    waker_wake(&control->step_waker);
}

void control_fail(Control *control, const Error *error) {
    pthread_mutex_lock(&control->mutex);
    if (control->failure.code == ERROR_NONE || control->failure.code == ERROR_CANCELLED) {
        control->failure = *error;
    }
    control->is_over = true;
    team_cancel(control->team);
    patience_limit(control->patience, 0);
    announce_and_unlock(control);
    if (control->committer->type != NULL) {
        control->committer->type->cancel(control->committer->self);
    }
}

void control_stop(Control *control) {
    pthread_mutex_lock(&control->mutex);
    control->is_stop_wanted = true;
    patience_limit(control->patience, STOP_PATIENCE_MS);
    announce_and_unlock(control);
}

bool control_is_stop_wanted(Control *control) {
    pthread_mutex_lock(&control->mutex);
    const bool is_wanted = control->is_stop_wanted;
    pthread_mutex_unlock(&control->mutex);
    return is_wanted;
}

bool control_sleep(Control *control, int64_t deadline_ms) {
    const struct timespec deadline = clock_timespec(deadline_ms);
    pthread_mutex_lock(&control->mutex);
    while (!control->is_over && clock_steady_ms() < deadline_ms) {
        pthread_cond_clockwait(&control->changed, &control->mutex, CLOCK_MONOTONIC, &deadline);
    }
    const bool goes_on = !control->is_over;
    pthread_mutex_unlock(&control->mutex);
    return goes_on;
}

void control_await_room(Control *control, Archive *archive) {
    while (archive != NULL && !archive_has_room(archive) && !control_is_stop_wanted(control)) {
        if (!control_sleep(control, clock_steady_ms() + ROOM_POLL_MS)) {
            return;
        }
    }
}

bool control_has_cut_in_flight(Control *control) {
    pthread_mutex_lock(&control->mutex);
    const bool has_cut = control->in_flight != NULL;
    pthread_mutex_unlock(&control->mutex);
    return has_cut;
}

bool control_submit(Control *control, Cut *cut, Error *error) {
    pthread_mutex_lock(&control->mutex);
    while (!control->is_over && control->in_flight != NULL) {
        pthread_cond_wait(&control->changed, &control->mutex);
    }
    const bool is_taken = !control->is_over;
    if (is_taken) {
        control->in_flight = cut;
        pthread_cond_broadcast(&control->changed);
    }
    pthread_mutex_unlock(&control->mutex);
    if (!is_taken) {
        cut_destroy(cut);
    }
    return is_taken || error_set(error, ERROR_CANCELLED, "the job has failed");
}

Cut *control_await_cut(Control *control) {
    pthread_mutex_lock(&control->mutex);
    while (!control->is_over && control->in_flight == NULL) {
        pthread_cond_wait(&control->changed, &control->mutex);
    }
    Cut *cut = control->is_over ? NULL : control->in_flight;
    pthread_mutex_unlock(&control->mutex);
    return cut;
}

void control_complete_cut(Control *control) {
    pthread_mutex_lock(&control->mutex);
    Cut *cut = control->in_flight;
    control->in_flight = NULL;
    control->is_over |= cut->is_last;
    announce_and_unlock(control);
    cut_destroy(cut);
}
