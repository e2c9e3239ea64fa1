/* What a lookup connector implements. Batching, the cache and retries are the lookup join's. */
#pragma once
#include "runtime/base/patience.h"
#include "runtime/io/connector.h"
#include "runtime/io/format.h"

typedef struct LookupContext {
    const TableAccess *access;
    const Settings *settings;
    const size_t *key_fields; /* Indexes into the table's own row, ascending. */
    size_t key_count;
} LookupContext;

/* Flink's 'lookup.*' options, which every lookup connector embeds in its config. */
typedef struct LookupPolicy {
    int64_t cache_max_rows;        /* 0 for no cache, INT64_MAX for no bound. */
    int64_t expire_after_write_ms; /* 0 for never. */
    int64_t expire_after_access_ms;
    bool caches_missing_keys;
    int64_t max_retries;
} LookupPolicy;

struct LookupType {
    /* Refuses, with ERROR_SQL, key fields that the store cannot look up by. May be NULL. */
    MUST_CHECK bool (*check_keys)(const LookupContext *context, Error *error);
    LookupPolicy (*policy)(const Table *table);
    /* One client per worker. It connects at once, so that an unreachable service is named at the
     * start. It leaves what it has made in *client even if it fails, for close(). It waits for no
     * answer once `patience` has ended. */
    MUST_CHECK bool (*open)(const LookupContext *context, const Patience *patience, void **client,
                            Error *error);
    /* Fetches the rows of distinct keys without NULLs, which have the key fields' types. The result
     * has the columns of the access, and each key is a "record" of it, with any number of rows. It
     * fails with ERROR_UNAVAILABLE if trying again may help, and then reconnects on the next call.
     */
    MUST_CHECK bool (*fetch)(void *client, Arena *arena, const Batch *keys, Decoded *found,
                             Error *error);
    void (*close)(void *client);
};
