#include "connectors/redis/redis_topology.h"

#include "runtime/types/number_text.h"

static void add_connection(RedisTopology *topology, RedisConnection closed) {
    RedisConnection *connection = MEMORY_NEW(RedisConnection, 1);
    *connection = closed;
    LIST_PUSH(&topology->connections, connection);
}

static size_t node_at(RedisTopology *topology, const RedisAddress *address) {
    for (size_t node = 0; node < topology->connections.count; node++) {
        if (redis_address_equal(&topology->connections.items[node]->address, address)) {
            return node;
        }
    }
    const RedisConnection *first = topology->connections.items[0];
    add_connection(topology, (RedisConnection){first->config, first->patience, *address});
    redis_nodes_add(first->config->nodes, address);
    return topology->connections.count - 1;
}

static void assign_slots(RedisTopology *topology, int64_t first, int64_t last, size_t node) {
    for (int64_t slot = MAX(first, 0); slot <= MIN(last, REDIS_SLOT_COUNT - 1); slot++) {
        topology->node_of_slot[slot] = (uint16_t)node;
    }
}

static bool is_array_of(const redisReply *reply, size_t least_count) {
    return reply->type == REDIS_REPLY_ARRAY && reply->elements >= least_count;
}

/* A node that does not know its own name gives none, and is then where it was asked. */
static bool read_address(const RedisConnection *sender, const redisReply *node,
                         RedisAddress *address) {
    TRY(is_array_of(node, 2));
    const Slice host = redis_reply_text(node->element[0]);
    return redis_address_make(host.length == 0 ? slice_of(sender->address.host) : host,
                              node->element[1]->integer, address);
}

/* The first slot, the last, the master, and then its replicas. */
static void learn_range(RedisTopology *topology, const redisReply *range) {
    const RedisConnection *sender = topology->connections.items[0];
    for (size_t i = 2; is_array_of(range, i + 1); i++) {
        RedisAddress address;
        if (read_address(sender, range->element[i], &address)) {
            const size_t node = node_at(topology, &address);
            if (i == 2) {
                assign_slots(topology, range->element[0]->integer, range->element[1]->integer,
                             node);
            }
        }
    }
}

/* A single server answers with an error. So does a cluster to a user who may not ask, who then
 * learns of each slot by being redirected. */
static bool learn_slots(RedisTopology *topology, Error *error) {
    RedisConnection *connection = topology->connections.items[0];
    const Slice words[] = {SLICE("CLUSTER"), SLICE("SLOTS")};
    redis_command_write(&connection->commands, words, COUNT_OF(words));
    TRY(redis_connection_receive(connection, error));
    for (size_t i = 0; is_array_of(connection->reply, i + 1); i++) {
        learn_range(topology, connection->reply->element[i]);
    }
    return true;
}

static bool open_at(RedisTopology *topology, RedisConnection first, Error *error) {
    add_connection(topology, first);
    if (redis_connection_open(topology->connections.items[0], error) &&
        learn_slots(topology, error)) {
        return true;
    }
    redis_topology_close(topology);
    return false;
}

bool redis_topology_open(RedisTopology *topology, const RedisConfig *config,
                         const Patience *patience, Error *error) {
    if (topology->connections.count > 0) {
        return true;
    }
    for (size_t left = redis_nodes_count(config->nodes);; left--) {
        const RedisAddress address = redis_nodes_first(config->nodes);
        if (open_at(topology, (RedisConnection){config, patience, address}, error)) {
            return true;
        }
        redis_nodes_pass_over(config->nodes, &address);
        TRY(left > 1 && error->code == ERROR_UNAVAILABLE && !patience_has_ended(patience));
    }
}

void redis_topology_close(RedisTopology *topology) {
    for (size_t node = 0; node < topology->connections.count; node++) {
        redis_connection_close(topology->connections.items[node]);
        free(topology->connections.items[node]);
    }
    free((void *)topology->connections.items);
    memset(topology, 0, sizeof(*topology));
}

size_t redis_topology_node_of(const RedisTopology *topology, Slice key) {
    return topology->connections.count == 1 ? 0 : topology->node_of_slot[redis_slot_of(key)];
}

/* Such as: MOVED 3999 10.0.0.7:6381 */
bool redis_topology_follow(RedisTopology *topology, const RedisConnection *sender,
                           const redisReply *redirection, size_t *node) {
    const char *before_slot = strchr(redirection->str, ' ');
    const char *before_address = strrchr(redirection->str, ' ');
    TRY(before_slot != NULL && before_address > before_slot);
    int64_t slot = 0;
    RedisAddress address;
    TRY(integer_parse((Slice){before_slot + 1, (size_t)(before_address - before_slot - 1)}, &slot));
    TRY(redis_address_parse(slice_of(before_address + 1), sender->address.host, &address));
    *node = node_at(topology, &address);
    if (redis_reply_is_error(redirection, "MOVED")) {
        assign_slots(topology, slot, slot, *node);
    }
    return true;
}
