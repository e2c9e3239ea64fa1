/* One thread's connection to a Redis server. Every failure names the server, and closes the
 * connection, since replies that are still due would answer the wrong requests. It is
 * ERROR_UNAVAILABLE unless trying again cannot help. */
#pragma once
#include "connectors/redis/redis.h"
#include "connectors/redis/redis_command.h"

#include <hiredis/hiredis.h>

/* Start with `(RedisConnection){config, patience, address}`. */
typedef struct RedisConnection {
    const RedisConfig *config;
    const Patience *patience;
    RedisAddress address;
    int64_t timeout_ms;
    redisContext *context; /* NULL while closed. */
    redisReply *reply;     /* The last one received. A caller that sets this to NULL owns it. */
    Buffer commands;       /* Those that are yet to be sent. Append to them freely. */
    bool awaits_answer;
} RedisConnection;

/* Connects, logs in and selects the database, unless the connection is open already. */
MUST_CHECK bool redis_connection_open(RedisConnection *connection, Error *error);
void redis_connection_close(RedisConnection *connection);

/* Sends the commands, if there are any, and does not wait. */
MUST_CHECK bool redis_connection_send(RedisConnection *connection, Error *error);
/* Does that too, and leaves the next reply in `reply`, even if it is an error. */
MUST_CHECK bool redis_connection_receive(RedisConnection *connection, Error *error);

/* Fails with ERROR_UNAVAILABLE, as the functions above do. Returns false. */
bool redis_connection_fail(RedisConnection *connection, const char *cause, Error *error);
/* The same for a reply that is an error, which decides whether trying again may help. */
bool redis_connection_fail_with(RedisConnection *connection, const redisReply *reply, Error *error);

static inline Slice redis_reply_text(const redisReply *reply) {
    return (Slice){reply->str, reply->len};
}

static inline bool redis_reply_is_error(const redisReply *reply, const char *beginning) {
    return reply->type == REDIS_REPLY_ERROR &&
           slice_starts_with(redis_reply_text(reply), slice_of(beginning));
}
