#include "connectors/kafka/producer_failure.h"

#include "runtime/base/clock.h"

#include <inttypes.h>

static bool means_fenced(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
           code == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH;
}

static bool means_too_large(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

static bool means_bad_record(rd_kafka_resp_err_t code) {
    return means_too_large(code) || code == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
           code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP || code == RD_KAFKA_RESP_ERR_INVALID_MSG ||
           code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION;
}

static bool fail_with_bad_record(const KafkaDeliveryFailure *failure, Error *error) {
    error_set(error, ERROR_DATA, "Kafka refuses %s: %s", failure->record,
              rd_kafka_err2str(failure->code));
    if (means_too_large(failure->code)) {
        error_hint(error, "Raise 'properties.max.request.size' and the topic's max.message.bytes, "
                          "or leave such rows out.");
    } else if (failure->code == RD_KAFKA_RESP_ERR_INVALID_RECORD) {
        error_hint(error, "A compacted topic takes only records with a key. See 'key.fields'.");
    }
    return false;
}

static bool has_timed_out(const KafkaProducer *producer) {
    const int64_t began_ms = producer->transaction_began_ms;
    return began_ms != 0 && clock_steady_ms() - began_ms >= producer->transaction_timeout_ms;
}

static bool fail_as_timed_out(const KafkaProducer *producer, Error *error) {
    error_set(error, ERROR_COMMIT, "a Kafka transaction timed out after %" PRId64 " ms",
              producer->transaction_timeout_ms);
    return error_hint(error, "If this recurs, raise 'properties.transaction.timeout.ms'.");
}

static bool fail_as_fenced(const KafkaProducer *producer, Error *error) {
    error_set(
        error, ERROR_FENCED,
        "another copy of the job has taken over, and fenced this one (transactional id \"%s\")",
        producer->transactional_id);
    return error_hint(error, "If that is a different job, give each a "
                             "'sink.transactional-id-prefix' of its own.");
}

bool kafka_producer_fail(const KafkaProducer *producer, rd_kafka_resp_err_t code,
                         const char *reason, Error *error) {
    /* What a call reports is often only the consequence of an earlier failure. */
    const KafkaDeliveryFailure undelivered = kafka_client_delivery_failure(producer->client);
    if (means_bad_record(undelivered.code)) {
        return fail_with_bad_record(&undelivered, error);
    }
    /* A broker ends a transaction that has timed out by fencing its producer, just as another copy
     * of the job would. If there is such a copy as well, recovery will find its marker. */
    if (has_timed_out(producer)) {
        return fail_as_timed_out(producer, error);
    }
    char fatal_reason[512];
    const rd_kafka_resp_err_t fatal_code = rd_kafka_fatal_error(
        kafka_client_handle(producer->client), fatal_reason, sizeof(fatal_reason));
    if (producer->transactional_id != NULL &&
        (means_fenced(code) || means_fenced(fatal_code) || means_fenced(undelivered.code))) {
        return fail_as_fenced(producer, error);
    }
    const bool is_refused = kafka_error_is_denial(code) || kafka_error_is_denial(fatal_code) ||
                            kafka_error_is_denial(undelivered.code);
    const ErrorCode kind = is_refused ? ERROR_REFUSED : ERROR_COMMIT;
    if (fatal_code == 0 && undelivered.code != 0) {
        return error_set(error, kind, "Kafka did not take %s: %s", undelivered.record,
                         rd_kafka_err2str(undelivered.code));
    }
    return error_set(error, kind, "cannot write to Kafka: %s",
                     fatal_code != 0 ? fatal_reason : reason);
}

bool kafka_producer_fail_record(const KafkaProducer *producer, const KafkaDeliveryFailure *failure,
                                Error *error) {
    return means_bad_record(failure->code)
               ? fail_with_bad_record(failure, error)
               : kafka_producer_fail(producer, failure->code, rd_kafka_err2str(failure->code),
                                     error);
}

bool kafka_producer_check(const KafkaProducer *producer, Error *error) {
    if (*producer->is_cancelled) {
        return error_set(error, ERROR_CANCELLED, "the job is ending");
    }
    const KafkaDeliveryFailure undelivered = kafka_client_delivery_failure(producer->client);
    return undelivered.code == 0 || kafka_producer_fail_record(producer, &undelivered, error);
}
