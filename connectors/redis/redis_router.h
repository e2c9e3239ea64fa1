/* Gets requests answered, in one pipeline per node, and follows a cluster's redirections. A request
 * is one or more commands on one key, and several are run as a transaction. Each must be safe to
 * repeat, and two for one key may be run in either order. One thread at a time may use a router. */
#pragma once
#include "connectors/redis/redis_topology.h"

typedef struct RedisRequest {
    Slice key;
    size_t start; /* In the router's `commands`. */
    size_t end;
    size_t command_count;
    size_t node;
    bool is_asking;
    redisReply *reply; /* NULL until it is answered. */
} RedisRequest;

/* Start with `(RedisRouter){config, patience}`. */
typedef struct RedisRouter {
    const RedisConfig *config;
    const Patience *patience;
    RedisTopology topology;
    Buffer commands;
    LIST(RedisRequest) requests;
} RedisRouter;

/* Connects now, which redis_router_run() does whenever it must. */
MUST_CHECK bool redis_router_open(RedisRouter *router, Error *error);
void redis_router_close(RedisRouter *router);

/* Forgets all requests and their replies. */
void redis_router_clear(RedisRouter *router);
/* Makes a request of what has been appended to `commands` since the last. It borrows the key. */
void redis_router_add(RedisRouter *router, Slice key, size_t command_count);
/* Of the servers' errors WRONGTYPE is a reply, since it concerns one key and not the service, and
 * so is NOPERM if the requests `are_optional`. Any other fails, as in redis_connection.h. */
MUST_CHECK bool redis_router_run(RedisRouter *router, bool are_optional, Error *error);
/* For a transaction it is the first error in it, or else the array of its replies. */
const redisReply *redis_router_reply(const RedisRouter *router, size_t request);
/* For a reply that Redis would not give. Returns false. */
bool redis_router_fail_on_reply(RedisRouter *router, size_t request, Error *error);
