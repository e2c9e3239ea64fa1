/* Waits for a service that another thread can cut short, since the job is stopping or has failed.
 * Any thread may call these. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeroes is endless. */
typedef struct Patience {
    _Atomic int64_t ends_at_ms; /* By the steady clock. */
} Patience;

/* Has it end after `duration_ms`, unless it ends sooner already. */
void patience_limit(Patience *patience, int64_t duration_ms);
bool patience_has_ended(const Patience *patience);

/* False, as soon as that is known, if patience ends before the sleep would. */
bool patience_sleep(const Patience *patience, int64_t duration_ms);
/* Whether reading the socket would no longer block. False after `timeout_ms`, or once patience has
 * ended. */
bool patience_await_input(const Patience *patience, int socket, int64_t timeout_ms);
