/* The keys of the job's RocksDB database, whose format checkpoint/database.h specifies. */
#pragma once
#include "runtime/state/delta.h"

#include <endian.h>

/* The table, the scope and the key group. */
#define GROUP_PREFIX_BYTES 26
/* With the hash of the owner. */
#define OWNER_PREFIX_BYTES 30
/* In place of a key group, with the last of all scopes. It puts a table's wake-ups after its
 * entries. */
#define WAKE_INDEX_GROUP 0x8000
#define FIRST_SCOPE ((ScopeId){INT64_MIN, INT64_MIN})
#define LAST_SCOPE ((ScopeId){INT64_MAX, INT64_MAX})

typedef struct GroupPrefix {
    char bytes[GROUP_PREFIX_BYTES];
} GroupPrefix;

/* A number whose stored bytes compare as it does. */
static inline uint64_t ordered_bytes_of(int64_t number) {
    return htobe64((uint64_t)number ^ UINT64_C(1) << 63);
}

static inline int64_t ordered_number_at(const char *bytes) {
    return (int64_t)(be64toh(load_u64(bytes)) ^ UINT64_C(1) << 63);
}

/* `group` may be KEY_GROUP_COUNT, for the end of the scope. */
static inline GroupPrefix group_prefix(ScopeAddress address, size_t group) {
    const uint64_t words[] = {htobe64(address.table), ordered_bytes_of(address.scope.major),
                              ordered_bytes_of(address.scope.minor)};
    GroupPrefix prefix;
    memcpy(prefix.bytes, words, sizeof(words));
    prefix.bytes[sizeof(words)] = (char)(group >> 8);
    prefix.bytes[sizeof(words) + 1] = (char)group;
    return prefix;
}

static inline Slice group_prefix_slice(const GroupPrefix *prefix) {
    return (Slice){prefix->bytes, GROUP_PREFIX_BYTES};
}

/* Writes OWNER_PREFIX_BYTES and the entry's key, and returns the end. */
static inline char *disk_key_write(char *to, ScopeAddress address, const DeltaEntry *entry) {
    const GroupPrefix prefix = group_prefix(address, entry->key_group);
    const uint32_t hash = htobe32(entry->owner_hash);
    to = mempcpy(mempcpy(to, &prefix, sizeof(prefix)), &hash, sizeof(hash));
    return bytes_copy(to, entry->key.data, entry->key.length);
}

static inline uint16_t disk_key_group(Slice key) {
    return (uint16_t)((uint8_t)key.data[GROUP_PREFIX_BYTES - 2] << 8 |
                      (uint8_t)key.data[GROUP_PREFIX_BYTES - 1]);
}

static inline bool disk_key_is_entry(Slice key) {
    return key.length >= OWNER_PREFIX_BYTES && disk_key_group(key) < KEY_GROUP_COUNT;
}

/* These two are for the key of an entry. */
static inline ScopeAddress disk_key_address(Slice key) {
    return (ScopeAddress){be64toh(load_u64(key.data)),
                          {ordered_number_at(key.data + 8), ordered_number_at(key.data + 16)}};
}

static inline DeltaEntry disk_entry(Slice key, Slice value) {
    return (DeltaEntry){.key_group = disk_key_group(key),
                        .has_owner_hash = true,
                        .owner_hash = be32toh(load_u32(key.data + GROUP_PREFIX_BYTES)),
                        .key = slice_skip(key, OWNER_PREFIX_BYTES),
                        .value = value};
}
