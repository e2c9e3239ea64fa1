#include "connectors/redis/redis_nodes.h"

#include "runtime/types/number_text.h"

#include <pthread.h>

#define MOST_NODES 64

struct RedisNodes {
    pthread_mutex_t mutex;
    RedisAddress addresses[MOST_NODES];
    size_t count;
    size_t first;
};

bool redis_address_make(Slice host, int64_t port, RedisAddress *address) {
    TRY(host.length > 0 && host.length < REDIS_HOST_BYTES && port > 0 && port <= UINT16_MAX);
    *address = (RedisAddress){.port = (int)port};
    memcpy(address->host, host.data, host.length);
    return strpbrk(address->host, "/@") == NULL;
}

/* Redis spells an IPv6 address without brackets, and people with them. */
bool redis_address_parse(Slice text, const char *same_host, RedisAddress *address) {
    const char *colon = memrchr(text.data, ':', text.length);
    TRY(colon != NULL);
    Slice host = {text.data, (size_t)(colon - text.data)};
    int64_t port = 0;
    TRY(integer_parse(slice_skip(text, host.length + 1), &port));
    if (slice_starts_with(host, SLICE("[")) && slice_ends_with(host, SLICE("]"))) {
        host = (Slice){host.data + 1, host.length - 2};
    }
    return redis_address_make(host.length == 0 ? slice_of(same_host) : host, port, address);
}

bool redis_address_equal(const RedisAddress *a, const RedisAddress *b) {
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

RedisNodes *redis_nodes_create(Arena *arena) {
    RedisNodes *nodes = ARENA_NEW(arena, RedisNodes, 1);
    nodes->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return nodes;
}

void redis_nodes_add(RedisNodes *nodes, const RedisAddress *address) {
    pthread_mutex_lock(&nodes->mutex);
    size_t at = 0;
    while (at < nodes->count && !redis_address_equal(&nodes->addresses[at], address)) {
        at++;
    }
    if (at == nodes->count && at < MOST_NODES) {
        nodes->addresses[nodes->count++] = *address;
    }
    pthread_mutex_unlock(&nodes->mutex);
}

size_t redis_nodes_count(RedisNodes *nodes) {
    pthread_mutex_lock(&nodes->mutex);
    const size_t count = nodes->count;
    pthread_mutex_unlock(&nodes->mutex);
    return count;
}

RedisAddress redis_nodes_first(RedisNodes *nodes) {
    pthread_mutex_lock(&nodes->mutex);
    const RedisAddress address = nodes->addresses[nodes->first];
    pthread_mutex_unlock(&nodes->mutex);
    return address;
}

void redis_nodes_pass_over(RedisNodes *nodes, const RedisAddress *address) {
    pthread_mutex_lock(&nodes->mutex);
    if (redis_address_equal(&nodes->addresses[nodes->first], address)) {
        nodes->first = (nodes->first + 1) % nodes->count;
    }
    pthread_mutex_unlock(&nodes->mutex);
}
