/* A short task that one thread starts and waits for. */
#pragma once
#include "app/serve/child.h"

typedef struct Errand {
    Child child;
    int output;
    int64_t deadline_ms;
    int alarm; /* It is given up when this descriptor hangs up. -1 for none. */
    bool is_given_up;
} Errand;

/* `patience_ms` may be TIME_NEVER. End it only if this succeeds. */
MUST_CHECK bool errand_start(Errand *errand, const json_t *order, int64_t patience_ms, int alarm,
                             Error *error);
/* Waits for its next message. False if it has ended or is given up. */
bool errand_next(Errand *errand, Slice *line);
/* The same, if one has come already. */
bool errand_next_at_hand(Errand *errand, Slice *line);
/* Ends the process. Sets `error` to why there was no last message, in case there was none. */
void errand_end(Errand *errand, Error *error);

/* All of that. The caller owns the last message, which tells of the task's own errors.
 * `printed` may be NULL, and else gets the start of what the task has printed. */
MUST_CHECK bool errand_run(const json_t *order, int64_t patience_ms, int alarm, json_t **message,
                           Buffer *printed, Error *error);
