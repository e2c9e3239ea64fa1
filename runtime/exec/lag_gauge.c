#include "runtime/exec/lag_gauge.h"

#define MEASURE_INTERVAL_MS 1000

static bool can_measure(const SourceRun *run) {
    return run->type->measure != NULL && !run->is_bounded;
}

bool lag_gauge_is_needed(const Endpoints *endpoints) {
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        if (can_measure(endpoints->sources.items[i])) {
            return true;
        }
    }
    return false;
}

/* A source's splits stand together. */
static void measure_source(const SourceRun *run, Reaches *reaches) {
    size_t first = 0;
    size_t count = 0;
    for (size_t i = reaches->count; i-- > 0;) {
        if (reaches->sources[i] == run->node->id) {
            first = i;
            count++;
        }
    }
    if (count > 0) {
        run->type->measure(run->source, &reaches->splits[first], count);
    }
}

static void measure_all(StatusBoard *board, const Endpoints *endpoints) {
    Reaches reaches = status_board_list_splits(board);
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        if (can_measure(endpoints->sources.items[i])) {
            measure_source(endpoints->sources.items[i], &reaches);
        }
    }
    status_board_post_reaches(board, reaches);
}

void lag_gauge_run(StatusBoard *board, const Endpoints *endpoints, Control *control) {
    for (int64_t due_ms = 0; control_sleep(control, due_ms);) {
        if (status_board_wants_reaches(board)) {
            measure_all(board, endpoints);
            due_ms = clock_steady_ms() + MEASURE_INTERVAL_MS;
        } else {
            waker_wait(&board->lag_waker, TIME_NEVER);
        }
    }
}
