/* All committed state: the database, and the deltas that it does not hold yet. The archive loads
 * state tables from both, and applies the deltas on a thread of its own. */
#pragma once
#include "runtime/checkpoint/store.h"
#include "runtime/config/settings.h"
#include "runtime/state/state_set.h"

typedef struct Archive Archive;

typedef void (*FailureHandler)(void *context, const Error *error);

/* The database is not opened until it is needed. `fail` is called on the archive's thread. */
Archive *archive_create(const Store *store, const Settings *settings, FailureHandler fail,
                        void *fail_context);
/* Waits for an application that is under way, but not for compactions. Accepts NULL. */
void archive_destroy(Archive *archive);

/* Before any archive_add(): fills the tables as they were at `checkpoint`. Each entry goes to the
 * set that has both its table and its key group. Large state is not loaded: the database is brought
 * up to date, and the tables are attached to it. */
MUST_CHECK bool archive_load(Archive *archive, uint64_t checkpoint, StateSet *const *sets,
                             size_t set_count, Error *error);
/* The next checkpoint counts, and has been published. */
void archive_add(Archive *archive, uint64_t checkpoint, size_t size);
/* False while deltas gather faster than they are applied. The job should wait then, which bounds
 * them and so the time that a restart takes. */
bool archive_has_room(Archive *archive);
/* Whether a checkpoint should be cut ahead of its time, since a restart would have to apply its
 * delta at once. `in_flight_bytes` are those of a checkpoint that is still to be added. */
bool archive_wants_delta(Archive *archive, size_t in_flight_bytes, size_t changed_bytes);
/* Has the checkpoint applied as soon as it has been added. */
void archive_hurry(Archive *archive, uint64_t checkpoint);
/* NULL until the database holds the checkpoint. It is valid until the archive is destroyed. */
const Disk *archive_disk_with(Archive *archive, uint64_t checkpoint);
/* How often deltas have been applied. */
uint64_t archive_apply_count(Archive *archive);
