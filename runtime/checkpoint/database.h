/* The job's RocksDB database, which receives only committed deltas and so never rolls back. This is
 * a stored format. An entry's key is its table (8 bytes), its scope (two times 8, with the sign bit
 * flipped) and its key group (2), all big-endian, then the key. The key of one NUL byte holds the
 * format's version and the last checkpoint applied (varints). One thread at a time may use it. */
#pragma once
#include "runtime/state/delta.h"

#include <stdatomic.h>

typedef struct Database Database;

/* Creates it if it is absent. Call database_close(), which accepts NULL, even after a failure. */
MUST_CHECK bool database_open(const char *path, Database **database, Error *error);
void database_close(Database *database);
/* The first checkpoint that it does not hold yet. */
uint64_t database_next_checkpoint(const Database *database);

typedef bool (*EntryVisitor)(void *context, ScopeAddress address, const DeltaEntry *entry,
                             Error *error);

MUST_CHECK bool database_scan(Database *database, EntryVisitor visit, void *context, Error *error);
/* Durably applies the deltas up to `checkpoint`. After a crash in here, applying the same ones
 * again, or these and later ones, gives the right result. It waits for compactions that have
 * fallen behind, until another thread sets `is_urgent`. */
MUST_CHECK bool database_apply(Database *database, const DeltaSum *sum, uint64_t checkpoint,
                               const atomic_bool *is_urgent, Error *error);
