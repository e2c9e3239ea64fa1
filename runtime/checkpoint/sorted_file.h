/* Turns the sum of some deltas into one file that RocksDB can take in as it is. */
#pragma once
#include "runtime/state/disk_reader.h"

typedef struct SortedFile {
    const Disk *disk;
    struct rocksdb_options_t *options; /* The database's. */
    const char *path;
    uint64_t checkpoint; /* The last in the sum. */
    /* It goes before all that the sum holds. */
    Slice first_key;
    Slice first_value;
    /* Set by writing. */
    size_t removal_count;
    size_t fitting_block_bytes;
} SortedFile;

/* Leaves the sum's drops to the caller. */
MUST_CHECK bool sorted_file_write(SortedFile *file, const DeltaSum *sum, Error *error);
/* RocksDB's writer puts the file out of the page cache, so that each look-up in it would wait for
 * the disk. This asks for it back, and does not wait. */
void sorted_file_read_ahead(const SortedFile *file);
