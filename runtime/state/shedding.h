/* For a step that changes more records than memory holds. The operator deals with its keys a share
 * at a time. It writes each share's changes to a file that becomes part of the next checkpoint, and
 * then removes the share's records from memory, where they remain in the state.
 *
 * Nothing can fetch them until the database has that checkpoint. So do this only in an end_step()
 * that a checkpoint follows, come to no key twice, and call operator_demand_eviction(). The table
 * is not in parts, and drops no scope. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/state/state_table.h"

typedef struct Shedding {
    StateScope *scope;
    /* What it knew of keys that are not in memory. */
    size_t absent_count;
    size_t owner_count;
} Shedding;

/* Before a share's keys are looked up. */
Shedding state_shedding_begin(StateScope *scope);
/* Once its records are as they should be. Removing one then only frees its memory. */
MUST_CHECK bool state_shedding_write(Shedding *shedding, Error *error);
void state_shedding_end(Shedding *shedding);
