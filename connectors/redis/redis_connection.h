/* One thread's connection to a Redis server. Every failure names the server, and closes the
 * connection, since replies that are still due would answer the wrong requests. It is
 * ERROR_UNAVAILABLE unless trying again cannot help. */
#pragma once
#include "connectors/redis/redis.h"

#include <hiredis/hiredis.h>

/* Start with `(RedisConnection){config, patience}`. */
typedef struct RedisConnection {
    const RedisConfig *config;
    const Patience *patience;
    int64_t timeout_ms;
    redisContext *context; /* NULL while closed. */
    redisReply *reply;     /* The last one received. */
    Buffer commands;
} RedisConnection;

/* Connects, logs in and selects the database, unless the connection is open already. */
MUST_CHECK bool redis_connection_open(RedisConnection *connection, Error *error);
void redis_connection_close(RedisConnection *connection);

/* Queues a command. All that are queued are sent when the first reply is asked for. */
void redis_connection_queue(RedisConnection *connection, const Slice *words, size_t word_count);
/* The next reply, borrowed until the next call. Of the server's errors only WRONGTYPE is handed on
 * as a reply, since it alone concerns one key and not the service. */
MUST_CHECK bool redis_connection_receive(RedisConnection *connection, const redisReply **reply,
                                         Error *error);
/* Fails with ERROR_UNAVAILABLE, as the functions above do. Returns false. */
bool redis_connection_fail(RedisConnection *connection, const char *cause, Error *error);

static inline Slice redis_reply_text(const redisReply *reply) {
    return (Slice){reply->str, reply->len};
}
