#include "runtime/metrics/history.h"

#define MOMENTS_PER_WINDOW 12

static size_t operators_size(const JobStatus *status) {
    return status->operators.count * sizeof(OperatorStatus);
}

/* The last state before a silence is noted too, or what came before it would pass for recent. */
static bool is_moment_due(const JobStatus *status, int64_t now_ms) {
    if (status->history.count == 0) {
        return true;
    }
    const int64_t period_ms = status->window_ms / MOMENTS_PER_WINDOW;
    const int64_t last_ms = status->history.items[status->history.count - 1].at_ms;
    return status->at_ms > last_ms &&
           (status->at_ms - last_ms >= period_ms || now_ms - status->at_ms >= period_ms);
}

void history_note(JobStatus *status, int64_t now_ms) {
    if (!is_moment_due(status, now_ms)) {
        return;
    }
    OperatorStatus *operators = MEMORY_NEW(OperatorStatus, status->operators.count);
    memcpy(operators, status->operators.items, operators_size(status));
    LIST_PUSH(&status->history,
              (Moment){status->at_ms, status->idle_us, status->stalled_us, operators});
    for (size_t id = 0; id < status->operators.count; id++) {
        status->operators.items[id].disorder_ms = 0;
    }
    while (status->history.count > 1 &&
           now_ms - status->history.items[1].at_ms >= status->window_ms) {
        free(status->history.items[0].operators);
        LIST_REMOVE(&status->history, 0);
    }
}

void history_free(JobStatus *status) {
    for (size_t i = 0; i < status->history.count; i++) {
        free(status->history.items[i].operators);
    }
    free(status->history.items);
}

void history_copy(JobStatus *status, Arena *arena) {
    Moment *moments =
        arena_copy(arena, status->history.items, status->history.count * sizeof(Moment));
    for (size_t i = 0; i < status->history.count; i++) {
        moments[i].operators = arena_copy(arena, moments[i].operators, operators_size(status));
    }
    status->history.items = moments;
    status->history.capacity = status->history.count;
}

const Moment *history_before(const JobStatus *status, int64_t age_ms) {
    size_t index = status->history.count - 1;
    while (index > 0 && status->at_ms - status->history.items[index].at_ms < age_ms) {
        index--;
    }
    return &status->history.items[index];
}
