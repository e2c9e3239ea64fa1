#include "runtime/base/patience.h"

#include "runtime/base/clock.h"
#include "runtime/base/macros.h"

#include <poll.h>

/* How often a wait looks whether patience has been limited. */
#define GLANCE_MS 50

static int64_t end_of(const Patience *patience) {
    const int64_t ends_at_ms = patience->ends_at_ms;
    return ends_at_ms == 0 ? TIME_NEVER : ends_at_ms;
}

void patience_limit(Patience *patience, int64_t duration_ms) {
    const int64_t wanted_ms = clock_steady_ms() + duration_ms;
    int64_t ends_at_ms = patience->ends_at_ms;
    while ((ends_at_ms == 0 || wanted_ms < ends_at_ms) &&
           !atomic_compare_exchange_weak(&patience->ends_at_ms, &ends_at_ms, wanted_ms)) {
    }
}

bool patience_has_ended(const Patience *patience) {
    return clock_steady_ms() >= end_of(patience);
}

bool patience_sleep(const Patience *patience, int64_t duration_ms) {
    const int64_t wake_at_ms = clock_after(clock_steady_ms(), duration_ms);
    while (wake_at_ms <= end_of(patience)) {
        const int64_t left_ms = wake_at_ms - clock_steady_ms();
        if (left_ms <= 0) {
            return true;
        }
        clock_sleep_ms(MIN(left_ms, GLANCE_MS));
    }
    return false;
}

bool patience_await_input(const Patience *patience, int socket, int64_t timeout_ms) {
    const int64_t timeout_at_ms = clock_after(clock_steady_ms(), timeout_ms);
    struct pollfd watched = {.fd = socket, .events = POLLIN};
    while (poll(&watched, 1, (int)MIN(timeout_ms, GLANCE_MS)) <= 0) {
        if (clock_steady_ms() >= timeout_at_ms || patience_has_ended(patience)) {
            return false;
        }
    }
    return true;
}
