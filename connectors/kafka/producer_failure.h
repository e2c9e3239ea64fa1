/* Says what a producer's failure means for the job. */
#pragma once
#include "connectors/kafka/producer.h"

/* These set the error and return false: ERROR_FENCED, ERROR_DATA for a record that no second try
 * can deliver, ERROR_REFUSED for a refusal, or else ERROR_COMMIT. */
bool kafka_producer_fail(const KafkaProducer *producer, rd_kafka_resp_err_t code,
                         const char *reason, Error *error);
bool kafka_producer_fail_record(const KafkaProducer *producer, const KafkaDeliveryFailure *failure,
                                Error *error);

/* Fails if the producer is cancelled, or if a record could not be delivered. */
MUST_CHECK bool kafka_producer_check(const KafkaProducer *producer, Error *error);
