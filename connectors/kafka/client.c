#include "connectors/kafka/client.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/base/log.h"
#include "runtime/base/thread.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>

#define FIRST_TIMEOUT_MS 500
#define LONGEST_TIMEOUT_MS 8000
#define RETRY_PAUSE_MS 20
/* When to give up on a cluster that takes no connection, and on one that does but is slow. */
#define DOWN_PATIENCE_MS 3000
#define SLOW_PATIENCE_MS 30000
/* librdkafka repeats a lasting failure every 30 s, so this much silence ends an outage. */
#define OUTAGE_SILENCE_MS 90000
/* Earlier versions of librdkafka send their nonce twice. */
#define SOUND_SCRAM_VERSION 0x02060100
#define TIMER_SLACK_NS 1000000UL

struct KafkaClient {
    rd_kafka_t *handle;
    char *servers;
    char *username;
    char *password;
    bool shows_logs;
    int64_t slow_patience_ms;
    Thread destroyer;

    pthread_mutex_t mutex;
    bool has_connected;
    bool is_down; /* No broker has answered since all were found to be down. */
    rd_kafka_resp_err_t problem_code;
    char problem[512]; /* Why the latest connection failed. */
    KafkaDeliveryFailure delivery_failure;
    KafkaListener listener;
};

/* A job has several handles per cluster, and a person wants one warning for all of them. Like
 * standard error itself, this belongs to the process. */
static bool outage_is_news(const char *servers) {
    static _Atomic int64_t latest_ms_by_hash[64];
    const size_t slot = hash_bytes(slice_of(servers)) % COUNT_OF(latest_ms_by_hash);
    const int64_t now_ms = clock_steady_ms();
    const int64_t latest_ms = atomic_exchange(&latest_ms_by_hash[slot], now_ms);
    return latest_ms == 0 || now_ms - latest_ms > OUTAGE_SILENCE_MS;
}

static bool is_refusal(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
}

static void note_error(KafkaClient *client, rd_kafka_resp_err_t code, const char *text) {
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        client->is_down = true;
    } else if (code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__RESOLVE ||
               is_refusal(code)) {
        if (client->listener.on_trouble != NULL) {
            client->listener.on_trouble(client->listener.context);
        }
        client->problem_code = code;
        snprintf(client->problem, sizeof(client->problem), "%s", text);
        if (client->has_connected && outage_is_news(client->servers)) {
            log_warning("cannot reach a Kafka broker, and will keep trying: %s", text);
        }
    }
}

KafkaDeliveryFailure kafka_describe_failure(const rd_kafka_message_t *message, const char *topic) {
    char start[41] = "";
    for (size_t i = 0; i < MIN(message->len, sizeof(start) - 1); i++) {
        const char byte = ((const char *)message->payload)[i];
        start[i] = byte >= ' ' && byte <= '~' ? byte : '?';
    }
    KafkaDeliveryFailure failure = {message->err};
    snprintf(failure.record, sizeof(failure.record),
             "a record of %zu bytes for topic \"%s\", whose value begins with `%s`",
             message->len + message->key_len, topic, start);
    return failure;
}

/* A broker refuses a batch as a whole, and its largest record is the likeliest cause. */
static void note_undelivered(KafkaClient *client, rd_kafka_event_t *event) {
    const rd_kafka_message_t *largest = rd_kafka_event_message_next(event);
    for (const rd_kafka_message_t *message = largest; message != NULL;
         message = rd_kafka_event_message_next(event)) {
        largest = message->len > largest->len ? message : largest;
    }
    if (largest != NULL && largest->err != 0 && client->delivery_failure.code == 0) {
        client->delivery_failure =
            kafka_describe_failure(largest, rd_kafka_topic_name(largest->rkt));
    }
}

static void on_event(rd_kafka_t *handle, rd_kafka_event_t *event, void *opaque) {
    KafkaClient *client = opaque;
    pthread_mutex_lock(&client->mutex);
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR) {
        note_error(client, rd_kafka_event_error(event), rd_kafka_event_error_string(event));
    } else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR) {
        note_undelivered(client, event);
    }
    pthread_mutex_unlock(&client->mutex);
    rd_kafka_event_destroy(event);
}

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text) {
    const KafkaClient *client = rd_kafka_opaque(handle);
    if (client != NULL && client->shows_logs) {
        log_notice("librdkafka: %s: %s", facility, text);
    }
}

/* A handle's main thread rounds the time to its next timer down to milliseconds, and spins through
 * the rest, which is most of what an idle job costs. It has no rest if it may oversleep. */
static rd_kafka_resp_err_t on_thread_start(rd_kafka_t *handle, rd_kafka_thread_type_t type,
                                           const char *name, void *opaque) {
    if (type == RD_KAFKA_THREAD_MAIN) {
        prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_response(rd_kafka_t *handle, int socket, const char *broker_name,
                                       int32_t broker_id, int16_t api_key, int16_t api_version,
                                       int32_t correlation_id, size_t bytes, int64_t round_trip_us,
                                       rd_kafka_resp_err_t code, void *opaque) {
    KafkaClient *client = opaque;
    pthread_mutex_lock(&client->mutex);
    if (code == 0 && client->listener.on_response != NULL) {
        client->listener.on_response(client->listener.context, bytes);
    }
    pthread_mutex_unlock(&client->mutex);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new_handle(rd_kafka_t *handle, const rd_kafka_conf_t *conf,
                                         void *opaque, char *reason, size_t reason_size) {
    rd_kafka_interceptor_add_on_response_received(handle, "weir", on_response, opaque);
    return rd_kafka_interceptor_add_on_thread_start(handle, "weir", on_thread_start, NULL);
}

static const Property default_properties[] = {
    {"client.id", "weir"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"socket.connection.setup.timeout.ms", "10000"},
    /* Each transaction is at first refused while the broker completes the one before. */
    {"retry.backoff.ms", "10"},
    /* This also sets how soon a handle that has no connection yet tries for one. */
    {"reconnect.backoff.ms", "20"},
    {"reconnect.backoff.max.ms", "1000"},
    /* Brokers close idle connections, and that is no outage. */
    {"log.connection.close", "false"},
};

static bool set_all(rd_kafka_conf_t *conf, const Property *properties, size_t count, char *reason,
                    size_t reason_size) {
    for (size_t i = 0; i < count; i++) {
        TRY(rd_kafka_conf_set(conf, properties[i].key, properties[i].value, reason, reason_size) ==
            RD_KAFKA_CONF_OK);
    }
    return true;
}

/* Takes over `conf`. `last` is set after all other properties. */
static bool create_handle(KafkaRole role, rd_kafka_conf_t *conf, const PropertyList *properties,
                          Property last, rd_kafka_t **handle, Error *error) {
    char reason[512];
    rd_kafka_conf_set_log_cb(conf, on_log);
    *handle = NULL;
    if (set_all(conf, default_properties, COUNT_OF(default_properties), reason, sizeof(reason)) &&
        set_all(conf, properties->items, properties->count, reason, sizeof(reason)) &&
        set_all(conf, &last, 1, reason, sizeof(reason))) {
        *handle = rd_kafka_new(role == KAFKA_CONSUMER ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER, conf,
                               reason, sizeof(reason));
    }
    if (*handle == NULL) {
        rd_kafka_conf_destroy(conf);
        return error_set(error, ERROR_SQL, "the Kafka properties cannot be used: %s", reason);
    }
    return true;
}

bool kafka_client_check(KafkaRole role, const PropertyList *properties, Error *error) {
    const Property no_kinit = {"sasl.kerberos.min.time.before.relogin", "0"};
    rd_kafka_t *handle = NULL;
    TRY(create_handle(role, rd_kafka_conf_new(), properties, no_kinit, &handle, error));
    rd_kafka_destroy(handle);
    return true;
}

/* So nobody has to poll the handle, and a flush ends as soon as the last record is delivered. */
static void serve_events_in_background(rd_kafka_t *handle) {
    rd_kafka_queue_t *events = rd_kafka_queue_get_main(handle);
    rd_kafka_queue_t *background = rd_kafka_queue_get_background(handle);
    rd_kafka_queue_forward(events, background);
    rd_kafka_queue_destroy(background);
    rd_kafka_queue_destroy(events);
}

bool kafka_client_create(KafkaRole role, const char *servers, const PropertyList *properties,
                         KafkaClient **client, Error *error) {
    KafkaClient *created = MEMORY_NEW(KafkaClient, 1);
    created->servers = memory_strdup(servers);
    created->username = memory_strdup(kafka_property_text(properties, "sasl.username", ""));
    created->password = memory_strdup(kafka_property_text(properties, "sasl.password", ""));
    created->shows_logs = property_find(properties, "debug") != NULL;
    created->slow_patience_ms = SLOW_PATIENCE_MS;
    pthread_mutex_init(&created->mutex, NULL);

    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, created);
    rd_kafka_conf_interceptor_add_on_new(conf, "weir", on_new_handle, created);
    rd_kafka_conf_set_background_event_cb(conf, on_event);
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_ERROR |
                                       (role == KAFKA_PRODUCER ? RD_KAFKA_EVENT_DR : 0));
    const Property bootstrap = {"bootstrap.servers", servers};
    if (!create_handle(role, conf, properties, bootstrap, &created->handle, error)) {
        kafka_client_destroy(created);
        return false;
    }
    serve_events_in_background(created->handle);
    *client = created;
    return true;
}

void kafka_client_listen(KafkaClient *client, KafkaListener listener) {
    pthread_mutex_lock(&client->mutex);
    client->listener = listener;
    pthread_mutex_unlock(&client->mutex);
}

static void destroy_handle(void *handle) {
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void kafka_client_destroy(KafkaClient *client) {
    if (client == NULL) {
        return;
    }
    kafka_client_listen(client, (KafkaListener){0});
    if (client->handle != NULL) {
        thread_start(&client->destroyer, "weir-kafka-end", destroy_handle, client->handle);
    }
    /* A broker thread that is stuck in a name lookup must not hold up the exit. */
    if (thread_join_within(&client->destroyer, KAFKA_CLOSE_PATIENCE_MS)) {
        pthread_mutex_destroy(&client->mutex);
        free(client->servers);
        free(client->username);
        free(client->password);
        free(client);
    }
}

rd_kafka_t *kafka_client_handle(const KafkaClient *client) {
    return client->handle;
}

bool kafka_client_is_down(KafkaClient *client) {
    pthread_mutex_lock(&client->mutex);
    const bool is_down = client->is_down;
    pthread_mutex_unlock(&client->mutex);
    return is_down;
}

void kafka_client_hurry(KafkaClient *client) {
    client->slow_patience_ms = DOWN_PATIENCE_MS;
}

KafkaAttempts kafka_attempts(KafkaClient *client) {
    return (KafkaAttempts){client, clock_steady_ms(), FIRST_TIMEOUT_MS};
}

static bool is_unanswered(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
           code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE || code == RD_KAFKA_RESP_ERR__WAIT_COORD ||
           code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
}

bool kafka_error_is_denial(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
}

bool kafka_error_may_pass(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT:
        return true;
    default:
        return is_unanswered(code);
    }
}

bool kafka_attempt_again(KafkaAttempts *attempts, rd_kafka_resp_err_t code) {
    KafkaClient *client = attempts->client;
    pthread_mutex_lock(&client->mutex);
    if (!is_unanswered(code)) {
        client->has_connected = true;
        client->is_down = false;
        client->problem_code = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    const bool is_refused = is_refusal(client->problem_code);
    const bool is_down = client->is_down;
    pthread_mutex_unlock(&client->mutex);

    const int64_t waited_ms = clock_steady_ms() - attempts->started_ms;
    if (!kafka_error_may_pass(code) || is_refused ||
        waited_ms > (is_down ? DOWN_PATIENCE_MS : client->slow_patience_ms)) {
        return false;
    }
    attempts->timeout_ms = (int)MIN(FIRST_TIMEOUT_MS + waited_ms, LONGEST_TIMEOUT_MS);
    clock_sleep_ms(RETRY_PAUSE_MS);
    return true;
}

static const char *hint_for(const KafkaClient *client) {
    switch (client->problem_code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
        if (strstr(client->problem, "SCRAM") != NULL && rd_kafka_version() < SOUND_SCRAM_VERSION) {
            return "Check the user name and the password. If they are right: Kafka 4 refuses SCRAM "
                   "as librdkafka speaks it before 2.6.1, so run weir with a later librdkafka, or "
                   "log in with PLAIN over TLS.";
        }
        return "Check the user name, the password and 'properties.sasl.mechanism'.";
    case RD_KAFKA_RESP_ERR__SSL:
        return "Check 'properties.ssl.truststore.location', and that this port speaks TLS.";
    default:
        return "Check 'properties.bootstrap.servers' and 'properties.security.protocol', and that "
               "the addresses which the brokers advertise can be reached from here.";
    }
}

/* librdkafka has one code for a login or a certificate that is rejected, and for a handshake that a
 * restarting broker breaks off. Only its text tells them apart. */
static bool was_turned_away(const KafkaClient *client) {
    return is_refusal(client->problem_code) &&
           (strstr(client->problem, "Authentication failed") != NULL ||
            strstr(client->problem, "certificate verify failed") != NULL);
}

bool kafka_client_fail(KafkaClient *client, rd_kafka_resp_err_t code, Error *error,
                       const char *action_format, ...) {
    char action[512];
    va_list arguments;
    va_start(arguments, action_format);
    vsnprintf(action, sizeof(action), action_format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&client->mutex);
    const bool knows_cause = is_unanswered(code) && client->problem_code != 0;
    const bool lasts = kafka_error_is_denial(code) || (knows_cause && was_turned_away(client));
    error_set(error, lasts ? ERROR_REFUSED : ERROR_UNAVAILABLE, "cannot %s Kafka at %s: %s", action,
              client->servers, knows_cause ? client->problem : rd_kafka_err2str(code));
    if (is_unanswered(code)) {
        error_hint(error, "%s", hint_for(client));
    }
    pthread_mutex_unlock(&client->mutex);
    return false;
}

bool kafka_client_metadata(KafkaClient *client, bool wants_all,
                           const rd_kafka_metadata_t **metadata, Error *error) {
    KafkaAttempts attempts = kafka_attempts(client);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = rd_kafka_metadata(client->handle, wants_all, NULL, metadata, attempts.timeout_ms);
    } while (kafka_attempt_again(&attempts, code));
    return code == 0 || kafka_client_fail(client, code, error, "connect to");
}

bool kafka_client_connect(KafkaClient *client, Error *error) {
    const rd_kafka_metadata_t *metadata = NULL;
    TRY(kafka_client_metadata(client, false, &metadata, error));
    rd_kafka_metadata_destroy(metadata);
    return true;
}

rd_kafka_resp_err_t kafka_client_count_partitions(KafkaClient *client, rd_kafka_topic_t *topic,
                                                  int timeout_ms, size_t *count) {
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(client->handle, false, topic, &metadata, timeout_ms);
    if (code != 0) {
        return code;
    }
    code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
    if (code == 0 && metadata->topics[0].partition_cnt == 0) {
        code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    } else if (code == 0) {
        *count = (size_t)metadata->topics[0].partition_cnt;
    }
    rd_kafka_metadata_destroy(metadata);
    return code;
}

rd_kafka_resp_err_t kafka_first_error(rd_kafka_resp_err_t code,
                                      const rd_kafka_topic_partition_list_t *partitions) {
    for (int i = 0; code == 0 && i < partitions->cnt; i++) {
        code = partitions->elems[i].err;
    }
    return code;
}

bool kafka_client_committed(KafkaClient *client, const char *group,
                            rd_kafka_topic_partition_list_t *partitions, Error *error) {
    KafkaAttempts attempts = kafka_attempts(client);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = rd_kafka_committed(client->handle, partitions, attempts.timeout_ms);
        code = kafka_first_error(code, partitions);
    } while (kafka_attempt_again(&attempts, code));
    return code == 0 ||
           kafka_client_fail(client, code, error, "read the offsets of group \"%s\" from", group);
}

/* librdkafka has no call for just this. Setting the login that it already has is the one call that
 * wakes its threads without waiting or sending anything. */
void kafka_client_wake_brokers(KafkaClient *client) {
    rd_kafka_error_destroy(
        rd_kafka_sasl_set_credentials(client->handle, client->username, client->password));
}

KafkaDeliveryFailure kafka_client_delivery_failure(KafkaClient *client) {
    pthread_mutex_lock(&client->mutex);
    const KafkaDeliveryFailure failure = client->delivery_failure;
    pthread_mutex_unlock(&client->mutex);
    return failure;
}
