#include "connectors/redis/redis_router.h"

/* While a slot changes hands, two nodes may each name the other for a moment. */
#define HASTY_ROUNDS 3
#define MOST_ROUNDS 16
#define ROUND_PAUSE_MS 20

bool redis_router_open(RedisRouter *router, Error *error) {
    return redis_topology_open(&router->topology, router->config, router->patience, error);
}

void redis_router_clear(RedisRouter *router) {
    for (size_t i = 0; i < router->requests.count; i++) {
        freeReplyObject(router->requests.items[i].reply);
    }
    router->requests.count = 0;
    router->commands.length = 0;
}

void redis_router_close(RedisRouter *router) {
    redis_router_clear(router);
    free(router->requests.items);
    buffer_free(&router->commands);
    redis_topology_close(&router->topology);
}

void redis_router_add(RedisRouter *router, Slice key, size_t command_count) {
    const size_t count = router->requests.count;
    const size_t start = count == 0 ? 0 : router->requests.items[count - 1].end;
    LIST_PUSH(&router->requests,
              (RedisRequest){key, start, router->commands.length, command_count});
}

static RedisConnection *connection_of(const RedisRouter *router, const RedisRequest *request) {
    return router->topology.connections.items[request->node];
}

/* ASKING holds for one command, or for a whole transaction. */
static bool queue_request(RedisRouter *router, const RedisRequest *request, Error *error) {
    RedisConnection *connection = connection_of(router, request);
    TRY(redis_connection_open(connection, error));
    if (request->is_asking) {
        redis_command_write(&connection->commands, &SLICE("ASKING"), 1);
    }
    if (request->command_count > 1) {
        redis_command_write(&connection->commands, &SLICE("MULTI"), 1);
    }
    buffer_append(&connection->commands, router->commands.data + request->start,
                  request->end - request->start);
    if (request->command_count > 1) {
        redis_command_write(&connection->commands, &SLICE("EXEC"), 1);
    }
    return true;
}

/* Keeps the first reply that is an error, or else the last. */
static bool receive_replies(RedisConnection *connection, RedisRequest *request, Error *error) {
    const size_t count =
        request->is_asking + request->command_count + (request->command_count > 1 ? 2 : 0);
    for (size_t i = 0; i < count; i++) {
        TRY(redis_connection_receive(connection, error));
        if (request->reply == NULL &&
            (connection->reply->type == REDIS_REPLY_ERROR || i == count - 1)) {
            request->reply = connection->reply;
            connection->reply = NULL;
        }
    }
    return true;
}

const redisReply *redis_router_reply(const RedisRouter *router, size_t request) {
    const RedisRequest *answered = &router->requests.items[request];
    const redisReply *reply = answered->reply;
    for (size_t i = 0; answered->command_count > 1 && i < reply->elements; i++) {
        if (reply->element[i]->type == REDIS_REPLY_ERROR) {
            return reply->element[i];
        }
    }
    return reply;
}

/* One that is redirected is left without a reply. */
static bool settle_request(RedisRouter *router, size_t index, bool is_optional, Error *error) {
    RedisRequest *request = &router->requests.items[index];
    RedisConnection *connection = connection_of(router, request);
    TRY(receive_replies(connection, request, error));
    const redisReply *reply = redis_router_reply(router, index);
    if (reply->type != REDIS_REPLY_ERROR || redis_reply_is_error(reply, "WRONGTYPE") ||
        (is_optional && redis_reply_is_error(reply, "NOPERM"))) {
        return true;
    }
    request->is_asking = redis_reply_is_error(reply, "ASK ");
    if ((!request->is_asking && !redis_reply_is_error(reply, "MOVED ")) ||
        !redis_topology_follow(&router->topology, connection, reply, &request->node)) {
        return redis_connection_fail_with(connection, reply, error);
    }
    freeReplyObject(request->reply);
    request->reply = NULL;
    return true;
}

/* All nodes are sent their requests before any is waited for. */
static bool run_round(RedisRouter *router, bool are_optional, const RedisRequest **redirected,
                      Error *error) {
    RedisRequest *requests = router->requests.items;
    for (size_t i = 0; i < router->requests.count; i++) {
        TRY(requests[i].reply != NULL || queue_request(router, &requests[i], error));
    }
    for (size_t node = 0; node < router->topology.connections.count; node++) {
        TRY(redis_connection_send(router->topology.connections.items[node], error));
    }
    *redirected = NULL;
    for (size_t i = 0; i < router->requests.count; i++) {
        TRY(requests[i].reply != NULL || settle_request(router, i, are_optional, error));
        *redirected = requests[i].reply == NULL ? &requests[i] : *redirected;
    }
    return true;
}

static bool run_rounds(RedisRouter *router, bool are_optional, Error *error) {
    for (size_t round = 1;; round++) {
        const RedisRequest *redirected = NULL;
        TRY(run_round(router, are_optional, &redirected, error));
        if (redirected == NULL) {
            return true;
        }
        if (round == MOST_ROUNDS ||
            (round >= HASTY_ROUNDS && !patience_sleep(router->patience, ROUND_PAUSE_MS))) {
            return redis_connection_fail(connection_of(router, redirected),
                                         "the nodes do not agree on which has a key", error);
        }
    }
}

bool redis_router_run(RedisRouter *router, bool are_optional, Error *error) {
    TRY(redis_router_open(router, error));
    for (size_t i = 0; i < router->requests.count; i++) {
        RedisRequest *request = &router->requests.items[i];
        request->node = redis_topology_node_of(&router->topology, request->key);
    }
    if (run_rounds(router, are_optional, error)) {
        return true;
    }
    /* The node that told of the slots may be cut off from the others, so another is asked next. */
    redis_nodes_pass_over(router->config->nodes, &router->topology.connections.items[0]->address);
    redis_topology_close(&router->topology);
    return false;
}

bool redis_router_fail_on_reply(RedisRouter *router, size_t request, Error *error) {
    return redis_connection_fail(connection_of(router, &router->requests.items[request]),
                                 "a reply has an unexpected form", error);
}
