#include "connectors/redis/redis_connection.h"

#include <errno.h>

#define NO_ANSWER "no answer in time"

void redis_connection_close(RedisConnection *connection) {
    freeReplyObject(connection->reply);
    redisFree(connection->context);
    buffer_free(&connection->commands);
    *connection = (RedisConnection){connection->config, connection->patience, connection->address};
}

bool redis_connection_fail(RedisConnection *connection, const char *cause, Error *error) {
    error_set(error, ERROR_UNAVAILABLE, "Redis at %s:%d: %s", connection->address.host,
              connection->address.port, cause);
    redis_connection_close(connection);
    return false;
}

/* Whether the error tells of a state that the server will leave. A replica may be promoted, or its
 * name be given to the master. */
static bool may_pass(const redisReply *reply) {
    static const char *const beginnings[] = {
        "LOADING", "BUSY",     "MASTERDOWN", "TRYAGAIN", "CLUSTERDOWN", "OOM",
        "MISCONF", "READONLY", "NOREPLICAS", "MOVED",    "ASK",         "ERR max number of clients",
    };
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        if (redis_reply_is_error(reply, beginnings[i])) {
            return true;
        }
    }
    /* EXEC quotes the reason, if that has come up since the commands were queued. */
    static const char aborted[] = "EXECABORT Transaction discarded because of: ";
    if (redis_reply_is_error(reply, aborted)) {
        return may_pass(&(redisReply){.type = REDIS_REPLY_ERROR,
                                      .str = reply->str + strlen(aborted),
                                      .len = reply->len - strlen(aborted)});
    }
    return false;
}

static bool fail_with_reply(RedisConnection *connection, const redisReply *reply, const char *cause,
                            Error *error) {
    const ErrorCode code = may_pass(reply) ? ERROR_UNAVAILABLE : ERROR_REFUSED;
    redis_connection_fail(connection, cause, error);
    error->code = code;
    return false;
}

bool redis_connection_fail_with(RedisConnection *connection, const redisReply *reply,
                                Error *error) {
    return fail_with_reply(connection, reply, reply->str, error);
}

static bool fail_as_reported(RedisConnection *connection, Error *error) {
    const redisContext *context = connection->context;
    const bool timed_out = context->err == REDIS_ERR_IO && errno == EAGAIN;
    return redis_connection_fail(connection, timed_out ? NO_ANSWER : context->errstr, error);
}

bool redis_connection_send(RedisConnection *connection, Error *error) {
    redisContext *context = connection->context;
    Buffer *commands = &connection->commands;
    if (commands->length == 0) {
        return true;
    }
    int status = redisAppendFormattedCommand(context, commands->data, commands->length);
    commands->length = 0;
    for (int is_sent = false; status == REDIS_OK && !is_sent;) {
        status = redisBufferWrite(context, &is_sent);
    }
    connection->awaits_answer = true;
    return status == REDIS_OK || fail_as_reported(connection, error);
}

bool redis_connection_receive(RedisConnection *connection, Error *error) {
    freeReplyObject(connection->reply);
    connection->reply = NULL;
    TRY(redis_connection_send(connection, error));
    /* hiredis would wait for the answer too, but not in a way that can be cut short. */
    TRY(!connection->awaits_answer ||
        patience_await_input(connection->patience, connection->context->fd,
                             connection->timeout_ms) ||
        redis_connection_fail(connection, NO_ANSWER, error));
    connection->awaits_answer = false;
    void *reply = NULL;
    TRY(redisGetReply(connection->context, &reply) == REDIS_OK ||
        fail_as_reported(connection, error));
    connection->reply = reply;
    return true;
}

static bool log_in(RedisConnection *connection, Error *error) {
    const RedisConfig *config = connection->config;
    Slice words[3] = {SLICE("AUTH")};
    size_t word_count = 1;
    if (config->username != NULL) {
        words[word_count++] = slice_of(config->username);
    }
    words[word_count++] = slice_of(config->password);
    redis_command_write(&connection->commands, words, word_count);
    TRY(redis_connection_receive(connection, error));
    /* The server's text is not shown: one that does not know AUTH quotes its arguments. */
    return connection->reply->type != REDIS_REPLY_ERROR ||
           fail_with_reply(connection, connection->reply, "the login was refused", error) ||
           error_hint(error, "Check 'username' and 'password', and that the server asks for them.");
}

static bool select_database(RedisConnection *connection, Error *error) {
    redis_command_begin(&connection->commands, 2);
    redis_command_add_word(&connection->commands, SLICE("SELECT"));
    redis_command_add_number(&connection->commands, connection->config->database);
    TRY(redis_connection_receive(connection, error));
    return connection->reply->type != REDIS_REPLY_ERROR ||
           redis_connection_fail_with(connection, connection->reply, error);
}

static struct timeval timeval_of(int64_t ms) {
    return (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
}

static bool set_timeout(RedisConnection *connection, int64_t timeout_ms, Error *error) {
    connection->timeout_ms = timeout_ms;
    return redisSetTimeout(connection->context, timeval_of(timeout_ms)) == REDIS_OK ||
           redis_connection_fail(connection, connection->context->errstr, error);
}

bool redis_connection_open(RedisConnection *connection, Error *error) {
    if (connection->context != NULL) {
        return true;
    }
    const RedisConfig *config = connection->config;
    redisContext *context = redisConnectWithTimeout(
        connection->address.host, connection->address.port, timeval_of(config->connect_timeout_ms));
    connection->context = context;
    if (context == NULL || context->err != 0) {
        return redis_connection_fail(connection, context ? context->errstr : "out of memory",
                                     error);
    }
    TRY(set_timeout(connection, config->connect_timeout_ms, error));
    TRY(config->password == NULL || log_in(connection, error));
    TRY(config->database == 0 || select_database(connection, error));
    /* This finds a server that is silent or wants a password. A user who may not PING is fine. */
    redis_command_write(&connection->commands, &SLICE("PING"), 1);
    TRY(redis_connection_receive(connection, error));
    const redisReply *reply = connection->reply;
    if (reply->type == REDIS_REPLY_ERROR && !redis_reply_is_error(reply, "NOPERM")) {
        return redis_connection_fail_with(connection, reply, error);
    }
    return set_timeout(connection, config->command_timeout_ms, error);
}
