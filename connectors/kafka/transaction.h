/* The transactions of a producer that has a transactional id. */
#pragma once
#include "connectors/kafka/marker_places.h"
#include "connectors/kafka/producer.h"

/* Fences every earlier producer with this id, and settles its transaction. It comes first. */
MUST_CHECK bool kafka_transactions_start(KafkaProducer *producer, Error *error);
/* Does nothing if a transaction is open. */
MUST_CHECK bool kafka_transaction_begin(KafkaProducer *producer, Error *error);
/* Commits the marker with all that was sent since the last commit. Until something has been sent,
 * it goes on to the marker's next choice if one is denied. */
MUST_CHECK bool kafka_transaction_commit(KafkaProducer *producer, const KafkaMarker *marker,
                                         Error *error);
/* Aborts an open transaction, so that readers need not wait for its timeout, and waits until the
 * last one's records can be read. It gives up after a few seconds. */
void kafka_transactions_finish(KafkaProducer *producer, const KafkaMarker *latest);
