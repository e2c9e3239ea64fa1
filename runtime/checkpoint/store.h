/* A job's state folder:
 *
 *   weir.lock                locked while the job runs
 *   weir.remote              says that all this is a working copy, of the s3:// URI that it holds
 *   weir-state/N.pending     checkpoint N, which may or may not count. It is there, if empty, from
 *                            the commit of N - 1 on, so that the loss of that one is noticed.
 *   weir-state/N.delta       checkpoint N, which counts; the newest is always kept
 *   weir-state/N.sent        says that the sinks have been through N's outbox. It is neither synced
 *                            nor mirrored, so its absence says nothing.
 *   weir-state/N.published   says that the job ended after N, with nothing left to publish
 *   weir-state/rocksdb/      the sum of all deltas up to the one that it records
 *   weir-state.staged/       a savepoint's weir-state/, while it is being copied
 *   weir-state.transfer      scratch, for what goes to or comes from S3
 *
 * A store touches nothing else there. With a mirror, each change is made in S3 first. Once its
 * mirror is set a store is immutable, so threads may share it. */
#pragma once
#include "runtime/checkpoint/checkpoint_file.h"
#include "runtime/checkpoint/mirror.h"

typedef struct Store Store;

typedef enum StoredKind {
    STORED_PENDING,
    STORED_DELTA,
    STORED_SENT,
    STORED_PUBLISHED,
} StoredKind;

/* Creates and locks the folder. Call store_close(), which accepts NULL, even after a failure. */
MUST_CHECK bool store_open(const char *folder, Store **store, Error *error);
void store_close(Store *store);
const char *store_folder(const Store *store);
/* For messages: the folder, or the mirror's URI. */
const char *store_name(const Store *store);
/* Its weir-state/. */
const char *store_state_path(const Store *store);
const char *store_database_path(const Store *store);

/* Borrows the mirror, which may be NULL. */
void store_set_mirror(Store *store, Mirror *mirror);
/* A store for reading only, which takes no lock. Borrows the path, which is of a weir-state/. */
Store *store_view(const char *state_path);
/* Sets *view to a view of the mirror's last checkpoints, in the transfer path, or to NULL. */
MUST_CHECK bool store_peek(const Store *store, Store **view, Error *error);
/* Comes before all that follows. It fences the mirror's earlier owner, and, unless `is_fresh` says
 * that store_wipe() is to follow, makes the folder equal to the mirror. */
MUST_CHECK bool store_claim(const Store *store, bool is_fresh, Error *error);
/* Once the job has shown that it can run. See mirror_settle(). */
MUST_CHECK bool store_settle(const Store *store, Error *error);

/* One more than the highest id of its kind, or 0 if there is none. */
MUST_CHECK bool store_next_id(const Store *store, StoredKind kind, uint64_t *next_id, Error *error);
bool store_has(const Store *store, uint64_t id, StoredKind kind);
MUST_CHECK bool store_read(const Store *store, uint64_t id, StoredKind kind, Checkpoint *checkpoint,
                           Error *error);

/* Where a file is, for messages. The caller frees it. */
char *store_describe(const Store *store, uint64_t id, StoredKind kind);

/* Writes and syncs N.pending. */
MUST_CHECK bool store_write_pending(const Store *store, const Checkpoint *checkpoint, size_t *size,
                                    Error *error);
/* Turns N.pending into N.delta. */
MUST_CHECK bool store_promote(const Store *store, const Checkpoint *checkpoint, Error *error);
MUST_CHECK bool store_mark_sent(const Store *store, uint64_t id, Error *error);
MUST_CHECK bool store_mark_published(const Store *store, uint64_t id, Error *error);
/* Durably empties or creates N.pending. */
MUST_CHECK bool store_clear_pending(const Store *store, uint64_t id, Error *error);
/* Removes the files of all earlier checkpoints. */
MUST_CHECK bool store_remove_before(const Store *store, uint64_t id, Error *error);
MUST_CHECK bool store_remove_database(const Store *store, Error *error);
/* Removes all state, in one atomic step. */
MUST_CHECK bool store_wipe(const Store *store, Error *error);
/* Where another weir-state/ can be put together. Nothing is there until then. */
const char *store_staging_folder(const Store *store);
/* Replaces all state by that. A crash leaves the old state, the new one, or none. */
MUST_CHECK bool store_take_staged(const Store *store, Error *error);

/* Where a copy of the database is to be made for store_upload_database(), or NULL if there is no
 * mirror. Nothing is there until then. */
const char *store_transfer_path(const Store *store);
/* Sends that copy to the mirror, and removes it. Only then may the deltas that it holds go. */
MUST_CHECK bool store_upload_database(const Store *store, const atomic_bool *is_cancelled,
                                      Error *error);
/* Makes the mirror, if there is one, equal to the folder. The database must be closed. */
MUST_CHECK bool store_upload_all(const Store *store, Error *error);
