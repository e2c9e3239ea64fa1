/* The job's RocksDB database, which receives only committed deltas and so never rolls back. One
 * thread at a time may use it, but any may read its Disk meanwhile.
 *
 * This is a stored format, now in version 2. Numbers in keys are big-endian, and signed ones have
 * their sign bit flipped. Values are in the terms of wire.h.
 *
 *   head      key    one NUL byte
 *             value  the format's version, the last checkpoint applied, and estimates of the bytes
 *                    dropped and the keys removed since the last full compaction (varints); then,
 *                    if it is not the least, the size of blocks (varint; see block_size.h)
 *   entry     key    table (8 bytes), scope (two times 8, signed), key group (2), the low 32 bits
 * of the hash of the entry's owner (4), and the entry's key value  the entry's
 *
 * A table's indexes of wake-ups (state/wake_index.h) follow its entries:
 *
 *   progress  key    table (8), 16 bytes of 0xff, 0x8000 (2), and the clock (1): 0 for the due
 *                    time, 1 for the time of writing
 *             value  the time until which the wake-ups are done with (signed varint)
 *   page      key    the same, then the first and the last time in the page (8 each, signed), the
 *                    checkpoint that was applied with it (8), and a number (8)
 *             value  a scope (two signed varints), then for each wake-up in order: its time less
 * the first (varint), its key group (varint) and its key (slice)
 */
#pragma once
#include "runtime/config/settings.h"
#include "runtime/state/disk_reader.h"

#include <stdatomic.h>

/* RocksDB's cache takes up to one part in so many of `memory.limit`. */
#define DATABASE_CACHE_SHARE 6

typedef struct Database Database;

/* Creates it if it is absent. Call database_close(), which accepts NULL, even after a failure. */
MUST_CHECK bool database_open(const char *path, const Settings *settings, Database **database,
                              Error *error);
/* The same for a scratch copy of a crash image, whose SST files may be links to another's. It is
 * never compacted, and the files that it has no use for are removed. */
MUST_CHECK bool database_open_image(const char *path, Database **database, Error *error);
void database_close(Database *database);
/* Of the file from which RocksDB learned its contents, for messages. */
const char *database_manifest_name(const Database *database);
/* The first checkpoint that it does not hold yet. */
uint64_t database_next_checkpoint(const Database *database);
const Disk *database_disk(const Database *database);
/* The same, on any thread. From then on new files are brought into the page cache. */
const Disk *database_disk_for_workers(Database *database);

typedef bool (*EntryVisitor)(void *context, ScopeAddress address, const DeltaEntry *entry,
                             Error *error);

MUST_CHECK bool database_scan(Database *database, EntryVisitor visit, void *context, Error *error);
/* Makes a database of its own in `folder`, which may not exist. Within one file system the large
 * files are links. */
MUST_CHECK bool database_copy(Database *database, const char *folder, Error *error);
/* Durably applies the deltas up to `checkpoint`. After a crash in here, applying the same ones
 * again, or these and later ones, gives the right result. It waits for compactions that have
 * fallen behind, until another thread sets `is_urgent`. */
MUST_CHECK bool database_apply(Database *database, const DeltaSum *sum, uint64_t checkpoint,
                               const atomic_bool *is_urgent, Error *error);
