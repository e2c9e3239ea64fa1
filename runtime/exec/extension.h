/* Code from outside the engine that a job's operators call. All workers share it. It is opened
 * before the job touches its state, and closed after the workers. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <stdatomic.h>

typedef struct Extension {
    const char *name;
    MUST_CHECK bool (*open)(struct Extension *self, Error *error);
    /* Does nothing unless it is open. */
    void (*close)(struct Extension *self);
    size_t counter_count;
    const char *const *counter_names;
    _Atomic int64_t *counters;
} Extension;

typedef LIST(Extension *) ExtensionList;
