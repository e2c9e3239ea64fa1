/* One thread's connections to a table's servers, and which of them it believes to have each slot.
 * Without a cluster there is one, and it has them all. */
#pragma once
#include "connectors/redis/redis_connection.h"
#include "connectors/redis/redis_slot.h"

/* All zeroes is closed. */
typedef struct RedisTopology {
    LIST(RedisConnection *) connections;     /* They are opened when they are needed. */
    uint16_t node_of_slot[REDIS_SLOT_COUNT]; /* Indexes into them. */
} RedisTopology;

/* Asks the first known server that answers, unless it is open already. */
MUST_CHECK bool redis_topology_open(RedisTopology *topology, const RedisConfig *config,
                                    const Patience *patience, Error *error);
void redis_topology_close(RedisTopology *topology);

size_t redis_topology_node_of(const RedisTopology *topology, Slice key);
/* The node that a MOVED or an ASK from `sender` names, and only the first is remembered. False if
 * it names none. */
MUST_CHECK bool redis_topology_follow(RedisTopology *topology, const RedisConnection *sender,
                                      const redisReply *redirection, size_t *node);
