/* One librdkafka handle, with what every use of one needs: quiet logs, a memory of why the brokers
 * cannot be reached, patient requests, and a shutdown that cannot hang. Any thread may use it. */
#pragma once
#include "connectors/kafka/properties.h"

#include <librdkafka/rdkafka.h>

/* How long each part of a shutdown may wait for the brokers. */
#define KAFKA_CLOSE_PATIENCE_MS 5000

typedef struct KafkaClient KafkaClient;

/* Whether librdkafka accepts the properties together. Connects to nothing. */
MUST_CHECK bool kafka_client_check(KafkaRole role, const PropertyList *properties, Error *error);

/* Copies what it keeps. Of two properties with one name the later wins. */
MUST_CHECK bool kafka_client_create(KafkaRole role, const char *servers,
                                    const PropertyList *properties, KafkaClient **client,
                                    Error *error);
/* Accepts NULL. Every topic, queue and message of the handle must have been released. */
void kafka_client_destroy(KafkaClient *client);
rd_kafka_t *kafka_client_handle(const KafkaClient *client);
/* Whether all connections have failed since a broker last answered a request of the caller's. */
bool kafka_client_is_down(KafkaClient *client);
/* Before the first request: gives up on a slow cluster as soon as on one that is down. */
void kafka_client_hurry(KafkaClient *client);

/* Hears, on librdkafka's threads, of each response and of each connection that fails. It must be
 * quick, and may not use the client. */
typedef struct KafkaListener {
    void (*on_response)(void *context, size_t bytes);
    void (*on_trouble)(void *context);
    void *context;
} KafkaListener;

/* It is not called once kafka_client_destroy() has begun. */
void kafka_client_listen(KafkaClient *client, KafkaListener listener);

/* The attempts at one request. A cluster in which a leader moves refuses requests for a moment, so
 * they are repeated:
 *
 *     KafkaAttempts attempts = kafka_attempts(client);
 *     do {
 *         code = rd_kafka_...(handle, ..., attempts.timeout_ms);
 *     } while (kafka_attempt_again(&attempts, code));
 */
typedef struct KafkaAttempts {
    KafkaClient *client;
    int64_t started_ms;
    int timeout_ms;
} KafkaAttempts;

/* Whether the code says that this client is not allowed what it asks. */
bool kafka_error_is_denial(rd_kafka_resp_err_t code);
bool kafka_error_may_pass(rd_kafka_resp_err_t code);
KafkaAttempts kafka_attempts(KafkaClient *client);
/* False on success, on an error that will not pass, or when it is time to give up. */
bool kafka_attempt_again(KafkaAttempts *attempts, rd_kafka_resp_err_t code);

/* Fills in the offsets that a consumer's group has committed, and a negative one where it has none.
 */
MUST_CHECK bool kafka_client_committed(KafkaClient *client, const char *group,
                                       rd_kafka_topic_partition_list_t *partitions, Error *error);
/* `code` if that is an error, or else the first error of a partition. */
rd_kafka_resp_err_t kafka_first_error(rd_kafka_resp_err_t code,
                                      const rd_kafka_topic_partition_list_t *partitions);

/* Sets an ERROR_UNAVAILABLE or an ERROR_REFUSED that says what could not be done and why, and
 * returns false. */
PRINTF_LIKE(4, 5)
bool kafka_client_fail(KafkaClient *client, rd_kafka_resp_err_t code, Error *error,
                       const char *action_format, ...);

/* Asks for all topics, or for those that the handle has an rd_kafka_topic_t of. The caller destroys
 * the answer. Until a broker has first answered, a connection that fails draws no warning, and is
 * left for the caller's error. */
MUST_CHECK bool kafka_client_metadata(KafkaClient *client, bool wants_all,
                                      const rd_kafka_metadata_t **metadata, Error *error);
/* Returns once a broker has told the handle where its topics are. Left to itself, it may take a
 * second to ask. */
MUST_CHECK bool kafka_client_connect(KafkaClient *client, Error *error);

/* Asks once, and gives the topic's own error or that of the request. Only success sets *count. */
rd_kafka_resp_err_t kafka_client_count_partitions(KafkaClient *client, rd_kafka_topic_t *topic,
                                                  int timeout_ms, size_t *count);

/* Makes the handle's broker threads look again at what they could fetch. */
void kafka_client_wake_brokers(KafkaClient *client);

/* The first record that a producer could not deliver. */
typedef struct KafkaDeliveryFailure {
    rd_kafka_resp_err_t code; /* 0 if there is none. */
    char record[512];         /* Its size, its topic and how it begins. */
} KafkaDeliveryFailure;

KafkaDeliveryFailure kafka_client_delivery_failure(KafkaClient *client);
KafkaDeliveryFailure kafka_describe_failure(const rd_kafka_message_t *message, const char *topic);
