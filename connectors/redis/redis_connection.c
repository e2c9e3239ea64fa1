#include "connectors/redis/redis_connection.h"

#include "runtime/types/number_text.h"

#include <errno.h>
#include <inttypes.h>

#define NO_ANSWER "no answer in time"

void redis_connection_close(RedisConnection *connection) {
    freeReplyObject(connection->reply);
    redisFree(connection->context);
    buffer_free(&connection->commands);
    *connection = (RedisConnection){connection->config, connection->patience};
}

bool redis_connection_fail(RedisConnection *connection, const char *cause, Error *error) {
    error_set(error, ERROR_UNAVAILABLE, "Redis at %s:%" PRId64 ": %s", connection->config->host,
              connection->config->port, cause);
    redis_connection_close(connection);
    return false;
}

/* Whether the last reply, which is an error, tells of a state that the server will leave. */
static bool may_pass(const RedisConnection *connection) {
    static const char *const beginnings[] = {
        "LOADING",     "BUSY", "MASTERDOWN", "TRYAGAIN",
        "CLUSTERDOWN", "OOM",  "MISCONF",    "ERR max number of clients",
    };
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        if (slice_starts_with(redis_reply_text(connection->reply), slice_of(beginnings[i]))) {
            return true;
        }
    }
    return false;
}

static bool fail_with_reply(RedisConnection *connection, const char *cause, Error *error) {
    const ErrorCode code = may_pass(connection) ? ERROR_UNAVAILABLE : ERROR_REFUSED;
    redis_connection_fail(connection, cause, error);
    error->code = code;
    return false;
}

static void append_header(Buffer *commands, char marker, size_t number) {
    buffer_append_char(commands, marker);
    buffer_commit(commands,
                  integer_write(buffer_reserve(commands, NUMBER_TEXT_BYTES), (int64_t)number));
    buffer_append_slice(commands, SLICE("\r\n"));
}

/* This is what redisAppendCommandArgv() writes, less its allocation and formatting per command. */
void redis_connection_queue(RedisConnection *connection, const Slice *words, size_t word_count) {
    append_header(&connection->commands, '*', word_count);
    for (size_t i = 0; i < word_count; i++) {
        append_header(&connection->commands, '$', words[i].length);
        buffer_append_slice(&connection->commands, words[i]);
        buffer_append_slice(&connection->commands, SLICE("\r\n"));
    }
}

static bool fail_as_reported(RedisConnection *connection, Error *error) {
    const redisContext *context = connection->context;
    const bool timed_out = context->err == REDIS_ERR_IO && errno == EAGAIN;
    return redis_connection_fail(connection, timed_out ? NO_ANSWER : context->errstr, error);
}

/* hiredis would wait for the answer too, but not in a way that can be cut short. */
static bool send_and_await_answer(RedisConnection *connection, Error *error) {
    redisContext *context = connection->context;
    Buffer *commands = &connection->commands;
    int status = redisAppendFormattedCommand(context, commands->data, commands->length);
    commands->length = 0;
    for (int is_sent = false; status == REDIS_OK && !is_sent;) {
        status = redisBufferWrite(context, &is_sent);
    }
    TRY(status == REDIS_OK || fail_as_reported(connection, error));
    return patience_await_input(connection->patience, context->fd, connection->timeout_ms) ||
           redis_connection_fail(connection, NO_ANSWER, error);
}

/* Leaves any reply, an error too, in connection->reply. */
static bool receive(RedisConnection *connection, Error *error) {
    freeReplyObject(connection->reply);
    connection->reply = NULL;
    TRY(connection->commands.length == 0 || send_and_await_answer(connection, error));
    void *reply = NULL;
    TRY(redisGetReply(connection->context, &reply) == REDIS_OK ||
        fail_as_reported(connection, error));
    connection->reply = reply;
    return true;
}

bool redis_connection_receive(RedisConnection *connection, const redisReply **reply, Error *error) {
    TRY(receive(connection, error));
    *reply = connection->reply;
    if ((*reply)->type != REDIS_REPLY_ERROR ||
        slice_starts_with(redis_reply_text(*reply), SLICE("WRONGTYPE"))) {
        return true;
    }
    return fail_with_reply(connection, (*reply)->str, error);
}

static bool call(RedisConnection *connection, const Slice *words, size_t word_count, Error *error) {
    const redisReply *reply = NULL;
    redis_connection_queue(connection, words, word_count);
    return redis_connection_receive(connection, &reply, error);
}

static bool log_in(RedisConnection *connection, Error *error) {
    const RedisConfig *config = connection->config;
    Slice words[3] = {SLICE("AUTH")};
    size_t word_count = 1;
    if (config->username != NULL) {
        words[word_count++] = slice_of(config->username);
    }
    words[word_count++] = slice_of(config->password);
    redis_connection_queue(connection, words, word_count);
    TRY(receive(connection, error));
    /* The server's text is not shown: one that does not know AUTH quotes its arguments. */
    return connection->reply->type != REDIS_REPLY_ERROR ||
           fail_with_reply(connection, "the login was refused", error) ||
           error_hint(error, "Check 'username' and 'password', and that the server asks for them.");
}

static bool select_database(RedisConnection *connection, Error *error) {
    char digits[NUMBER_TEXT_BYTES];
    const char *end = integer_write(digits, connection->config->database);
    const Slice words[] = {SLICE("SELECT"), {digits, (size_t)(end - digits)}};
    return call(connection, words, COUNT_OF(words), error);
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
    redisContext *context = redisConnectWithTimeout(config->host, (int)config->port,
                                                    timeval_of(config->connect_timeout_ms));
    connection->context = context;
    if (context == NULL || context->err != 0) {
        return redis_connection_fail(connection, context ? context->errstr : "out of memory",
                                     error);
    }
    TRY(set_timeout(connection, config->connect_timeout_ms, error));
    TRY(config->password == NULL || log_in(connection, error));
    TRY(config->database == 0 || select_database(connection, error));
    /* This finds a server that is silent or wants a password. A user who may not PING is fine. */
    redis_connection_queue(connection, &SLICE("PING"), 1);
    TRY(receive(connection, error));
    const redisReply *reply = connection->reply;
    if (reply->type == REDIS_REPLY_ERROR &&
        !slice_starts_with(redis_reply_text(reply), SLICE("NOPERM"))) {
        return fail_with_reply(connection, reply->str, error);
    }
    return set_timeout(connection, config->command_timeout_ms, error);
}
