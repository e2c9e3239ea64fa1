/* A Bloom filter of the owners that one worker has on disk. RocksDB has a filter in each file, but
 * asking them all costs microseconds, and this costs one cache miss. */
#pragma once
#include "runtime/state/delta.h"

/* With more owners than this in a word, one in thirty that are absent seems to be there. */
#define OWNERS_PER_FILTER_WORD 8

/* All zeroes has no room yet. */
typedef struct OwnerFilter {
    uint64_t *words;
    size_t word_count;
    size_t owner_count; /* It misses those that seemed to be there already. */
} OwnerFilter;

static inline uint64_t filter_mix(uint64_t bits) {
    const unsigned __int128 product = (unsigned __int128)bits * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t owner_filter_seed(ScopeAddress address) {
    return filter_mix(filter_mix(address.table + (uint64_t)address.scope.major) +
                      (uint64_t)address.scope.minor);
}

/* Stands for one owner in one scope. */
static inline uint64_t owner_filter_probe(uint64_t seed, uint16_t group, uint32_t owner_hash) {
    return filter_mix(filter_mix(seed ^ ((uint64_t)group << 32 | owner_hash)));
}

static inline uint64_t *owner_filter_word(const OwnerFilter *filter, uint64_t probe) {
    return &filter->words[(unsigned __int128)probe * filter->word_count >> 64];
}

static inline uint64_t owner_filter_bits(uint64_t probe) {
    return UINT64_C(1) << (probe & 63) | UINT64_C(1) << (probe >> 6 & 63) |
           UINT64_C(1) << (probe >> 12 & 63) | UINT64_C(1) << (probe >> 18 & 63);
}

static inline bool owner_filter_may_have(const OwnerFilter *filter, uint64_t probe) {
    return (owner_filter_bits(probe) & ~*owner_filter_word(filter, probe)) == 0;
}

static inline void owner_filter_add(OwnerFilter *filter, uint64_t probe) {
    filter->owner_count += !owner_filter_may_have(filter, probe);
    *owner_filter_word(filter, probe) |= owner_filter_bits(probe);
}
