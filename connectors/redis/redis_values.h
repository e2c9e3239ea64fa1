/* Fetches the values of Redis keys, in a pipeline per node, as the columns outside the primary key.
 */
#pragma once
#include "connectors/found_rows.h"
#include "connectors/redis/redis_router.h"

typedef struct RedisValues {
    RedisRouter router;
    const Type *row; /* The columns to read. */
    void *decoder;   /* NULL for hashes. */
    FoundRows hashes;
} RedisValues;

/* `row` is the config's `value_row` less some fields. `arena` must outlive `values`. Call
 * redis_values_close() even on failure. */
MUST_CHECK bool redis_values_open(RedisValues *values, Arena *arena, const RedisConfig *config,
                                  const Patience *patience, const Type *row, Error *error);
void redis_values_close(RedisValues *values);
/* Each key is a record of `found`. One that holds another Redis type is a bad record. */
MUST_CHECK bool redis_values_fetch(RedisValues *values, Arena *arena, const Slice *keys,
                                   size_t key_count, Decoded *found, Error *error);
