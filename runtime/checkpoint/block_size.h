/* The size of the blocks in RocksDB's files. A file's index has a key for each block, as long as
 * what the keys around the block's end have in common, and a compaction holds that index in memory.
 * The entries of one long owner have much in common, so they need large blocks. */
#pragma once
#include "runtime/state/delta.h"

#define LEAST_BLOCK_BYTES 4096

/* All zeroes has seen no entry. */
typedef struct BlockSizing {
    size_t entry_bytes;
    size_t shared_key_bytes; /* Each entry's, times its size. */
    Slice last_long_key;
} BlockSizing;

void block_sizing_add_long(BlockSizing *sizing, const DeltaEntry *entry);
size_t block_sizing_result(const BlockSizing *sizing);

/* In the order of the file. Borrows the key. */
static inline void block_sizing_add(BlockSizing *sizing, const DeltaEntry *entry) {
    const size_t longest_short_key = 256;
    sizing->entry_bytes += entry->key.length + entry->value.length;
    if (UNLIKELY(entry->key.length > longest_short_key) && entry->has_owner_hash) {
        block_sizing_add_long(sizing, entry);
    }
}
