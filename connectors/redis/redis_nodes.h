/* The servers that a table knows of: those that its options name, and those that a cluster has told
 * of since. All of the table's clients share them, so a new one finds the cluster even if the nodes
 * in the options are gone. Any thread may use them. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"

#define REDIS_HOST_BYTES 256

typedef struct RedisAddress {
    char host[REDIS_HOST_BYTES];
    int port;
} RedisAddress;

typedef struct RedisNodes RedisNodes;

/* False if the host is empty, too long or a URL, or the port is none. */
MUST_CHECK bool redis_address_make(Slice host, int64_t port, RedisAddress *address);
/* From HOST:PORT. Where the host is empty, it is `same_host`. */
MUST_CHECK bool redis_address_parse(Slice text, const char *same_host, RedisAddress *address);
bool redis_address_equal(const RedisAddress *a, const RedisAddress *b);

RedisNodes *redis_nodes_create(Arena *arena);
/* One that is known is ignored, and so is any beyond the first few dozen. */
void redis_nodes_add(RedisNodes *nodes, const RedisAddress *address);
size_t redis_nodes_count(RedisNodes *nodes);
/* The one to ask first. There must be one. */
RedisAddress redis_nodes_first(RedisNodes *nodes);
/* If this is the one to ask first, the next takes its place. */
void redis_nodes_pass_over(RedisNodes *nodes, const RedisAddress *address);
