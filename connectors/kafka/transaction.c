#include "connectors/kafka/transaction.h"

#include "connectors/kafka/producer_failure.h"
#include "runtime/base/clock.h"
#include "runtime/base/crash_point.h"

#include <inttypes.h>

#define LEAST_WAIT_MS 1000
#define FINISH_STEP_MS (KAFKA_CLOSE_PATIENCE_MS / 3)

/* Takes over `failure`, which is NULL on success. */
static bool settle(const KafkaProducer *producer, rd_kafka_error_t *failure, Error *error) {
    if (failure == NULL) {
        return true;
    }
    kafka_producer_fail(producer, rd_kafka_error_code(failure), rd_kafka_error_string(failure),
                        error);
    rd_kafka_error_destroy(failure);
    return false;
}

static bool explain_refused_start(const KafkaProducer *producer, rd_kafka_resp_err_t code,
                                  Error *error) {
    if (code == RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT) {
        error_set(error, ERROR_REFUSED,
                  "the broker does not allow a transaction timeout of %" PRId64 " ms",
                  producer->transaction_timeout_ms);
        return error_hint(error, "Lower 'properties.transaction.timeout.ms' to the broker's "
                                 "transaction.max.timeout.ms, which is 900000 by default.");
    }
    kafka_client_fail(producer->client, code, error, "start the transactions of \"%s\" in",
                      producer->transactional_id);
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT && !kafka_client_is_down(producer->client)) {
        error_hint(error, "A cluster of fewer than three brokers needs a lower "
                          "transaction.state.log.replication.factor and .min.isr.");
    }
    return false;
}

bool kafka_transactions_start(KafkaProducer *producer, Error *error) {
    KafkaAttempts attempts = kafka_attempts(producer->client);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        rd_kafka_error_t *failure =
            rd_kafka_init_transactions(kafka_client_handle(producer->client), attempts.timeout_ms);
        code = rd_kafka_error_is_retriable(failure) ? RD_KAFKA_RESP_ERR__TIMED_OUT
                                                    : rd_kafka_error_code(failure);
        rd_kafka_error_destroy(failure);
    } while (kafka_attempt_again(&attempts, code));
    return code == 0 || explain_refused_start(producer, code, error);
}

bool kafka_transaction_begin(KafkaProducer *producer, Error *error) {
    if (producer->transaction_began_ms != 0) {
        return true;
    }
    TRY(settle(producer, rd_kafka_begin_transaction(kafka_client_handle(producer->client)), error));
    producer->transaction_began_ms = clock_steady_ms();
    return true;
}

static rd_kafka_error_t *send_marker(KafkaProducer *producer, const KafkaMarker *marker,
                                     int timeout_ms) {
    rd_kafka_topic_partition_list_t *offsets =
        kafka_marker_offsets(marker, producer->marker_choice);
    rd_kafka_consumer_group_metadata_t *group = rd_kafka_consumer_group_metadata_new(marker->group);
    rd_kafka_error_t *failure = rd_kafka_send_offsets_to_transaction(
        kafka_client_handle(producer->client), offsets, group, timeout_ms);
    rd_kafka_consumer_group_metadata_destroy(group);
    rd_kafka_topic_partition_list_destroy(offsets);
    return failure;
}

/* Left to itself, librdkafka would wait for the end of a transaction for ever. */
static int time_left_ms(const KafkaProducer *producer) {
    const int64_t open_ms = clock_steady_ms() - producer->transaction_began_ms;
    return (int)MAX(producer->transaction_timeout_ms - open_ms, LEAST_WAIT_MS);
}

/* Whether the call that gave `failure` is to be made again, in which case that is released. */
static bool may_repeat(const KafkaProducer *producer, rd_kafka_error_t *failure) {
    const int64_t open_ms = clock_steady_ms() - producer->transaction_began_ms;
    if (!rd_kafka_error_is_retriable(failure) || *producer->is_cancelled ||
        open_ms > producer->transaction_timeout_ms) {
        return false;
    }
    rd_kafka_error_destroy(failure);
    return true;
}

static bool add_marker(KafkaProducer *producer, const KafkaMarker *marker, Error *error) {
    rd_kafka_error_t *failure = NULL;
    do {
        failure = send_marker(producer, marker, time_left_ms(producer));
    } while (may_repeat(producer, failure));
    if (rd_kafka_error_code(failure) != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
        producer->parcel_count > 0 || producer->marker_choice + 1 == marker->choice_count) {
        return settle(producer, failure, error);
    }
    rd_kafka_error_destroy(failure);
    failure =
        rd_kafka_abort_transaction(kafka_client_handle(producer->client), time_left_ms(producer));
    TRY(settle(producer, failure, error));
    producer->transaction_began_ms = 0;
    producer->marker_choice++;
    return kafka_transaction_begin(producer, error) && add_marker(producer, marker, error);
}

bool kafka_transaction_commit(KafkaProducer *producer, const KafkaMarker *marker, Error *error) {
    TRY(kafka_transaction_begin(producer, error));
    TRY(kafka_producer_flush(producer, error));
    crash_point("transaction-flushed");
    TRY(add_marker(producer, marker, error));
    crash_point("marker-sent");

    rd_kafka_error_t *failure = NULL;
    do {
        failure = rd_kafka_commit_transaction(kafka_client_handle(producer->client),
                                              time_left_ms(producer));
    } while (may_repeat(producer, failure));
    TRY(settle(producer, failure, error));
    producer->transaction_began_ms = 0;
    return true;
}

void kafka_transactions_finish(KafkaProducer *producer, const KafkaMarker *latest) {
    rd_kafka_t *handle = kafka_client_handle(producer->client);
    Error ignored;
    /* A broker answers a commit before the records become readable, but takes up no further
     * transaction until they are. So one is begun only to be aborted. */
    if (producer->transaction_began_ms == 0 && latest->text[0] != '\0' &&
        kafka_transaction_begin(producer, &ignored)) {
        rd_kafka_error_destroy(send_marker(producer, latest, FINISH_STEP_MS));
    }
    if (producer->transaction_began_ms != 0) {
        rd_kafka_error_destroy(rd_kafka_abort_transaction(handle, FINISH_STEP_MS));
    }
}
