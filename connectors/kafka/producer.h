/* A librdkafka producer, with or without transactions. One thread at a time may use it. After any
 * failure it can only be destroyed. */
#pragma once
#include "connectors/kafka/client.h"
#include "connectors/kafka/parcel.h"
#include "runtime/data/hash_table.h"

#include <stdatomic.h>

typedef struct KafkaProducer {
    KafkaClient *client;
    const atomic_bool *is_cancelled; /* Once it is set, waiting ends with ERROR_CANCELLED. */
    HashTable topics;
    uint64_t parcel_count;
    int64_t batch_bytes;
    int64_t batches_in_full_queue;
    int64_t nudged_at_ms;              /* When librdkafka was last made to send what it has. */
    LIST(rd_kafka_message_t) messages; /* Room for one call. */

    char *transactional_id; /* NULL without transactions. */
    int64_t transaction_timeout_ms;
    int64_t commit_interval_ms;   /* What to expect between two commits. */
    int64_t transaction_began_ms; /* 0 while none is open. */
    size_t marker_choice;         /* The first of the marker's that has not been denied. */
} KafkaProducer;

/* Connects. `properties` are the table's, with the sizes of the queue, and with transactional.id
 * and transaction.timeout.ms added for a producer with transactions, and only that heeds the
 * interval. It leaves what it has made in *producer even if it fails. */
MUST_CHECK bool kafka_producer_open(KafkaProducer *producer, const char *servers,
                                    const PropertyList *properties, int64_t commit_interval_ms,
                                    const atomic_bool *is_cancelled, Error *error);
/* Accepts one that is all zeroes. */
void kafka_producer_close(KafkaProducer *producer);

/* Returns once the topic exists, which it does on a broker that creates topics on demand. */
MUST_CHECK bool kafka_producer_await_topic(KafkaProducer *producer, Slice name, Error *error);
/* Queues copies of the records, and waits while the queue is full. */
MUST_CHECK bool kafka_producer_send(KafkaProducer *producer, const KafkaParcel *parcel,
                                    Error *error);
/* Returns once the brokers have all records. */
MUST_CHECK bool kafka_producer_flush(KafkaProducer *producer, Error *error);
