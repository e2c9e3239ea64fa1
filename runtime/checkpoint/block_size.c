#include "runtime/checkpoint/block_size.h"

#include "runtime/base/hash.h"

#define BLOCK_BYTES_PER_INDEX_BYTE 64
#define MOST_BLOCK_BYTES (512 * KIB)
/* Larger blocks make every look-up dearer, so a few odd keys must not bring them about. */
#define LEAST_TELLING_BYTES MIB

/* An ordered map may gain one entry per file, and those meet only in a compaction. Its entries are
 * known by the owner that leads their keys (ordered_map.h). */
void block_sizing_add_long(BlockSizing *sizing, const DeltaEntry *entry) {
    const Slice lead = wire_get_slice(&(WireReader){entry->key});
    const size_t shared = (uint32_t)hash_bytes(lead) == entry->owner_hash
                              ? lead.length
                              : slice_shared_length(entry->key, sizing->last_long_key, 0);
    sizing->shared_key_bytes += shared * (entry->key.length + entry->value.length);
    sizing->last_long_key = entry->key;
}

size_t block_sizing_result(const BlockSizing *sizing) {
    const size_t index_key_bytes = sizing->entry_bytes < LEAST_TELLING_BYTES
                                       ? 0
                                       : sizing->shared_key_bytes / sizing->entry_bytes;
    size_t block_bytes = LEAST_BLOCK_BYTES;
    while (block_bytes < MIN(index_key_bytes * BLOCK_BYTES_PER_INDEX_BYTE, MOST_BLOCK_BYTES)) {
        block_bytes *= 2;
    }
    return block_bytes;
}
