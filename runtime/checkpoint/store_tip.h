/* The last checkpoint in a store that is known to count, and the one after it that may. */
#pragma once
#include "runtime/checkpoint/store.h"

typedef struct StoreTip {
    bool has_latest;
    Checkpoint latest;
    bool is_published; /* The job ended cleanly after `latest`. */
    bool has_pending;
    bool is_pending_whole; /* One that a crash cut short cannot have been committed. */
    uint64_t pending_id;
    Checkpoint pending;
} StoreTip;

/* The id after the last checkpoint that counts. Any file may vouch for that one, so that a lost
 * delta is an error and not a step back. */
MUST_CHECK bool store_tip_next_id(const Store *store, uint64_t *next_id, Error *error);
/* A delta that is missing or damaged is an error. Free the tip even after a failure. */
MUST_CHECK bool store_tip_read(const Store *store, StoreTip *tip, Error *error);
/* The same for the mirror, without disturbing a copy of the job that may be running. Finds nothing
 * if there is no mirror, or if it is empty. */
MUST_CHECK bool store_tip_peek(const Store *store, StoreTip *tip, bool *is_found, Error *error);
/* Leaves all zeroes. */
void store_tip_free(StoreTip *tip);
