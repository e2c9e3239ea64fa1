/* The thread that owns a producer, and the queue by which workers hand it their parcels. Parcels
 * are sent in the order in which they were handed over. With transactions, those of a later
 * checkpoint are held until the one before has been committed. */
#pragma once
#include "connectors/kafka/size_limits.h"
#include "connectors/kafka/transaction.h"

typedef struct KafkaSender KafkaSender;

typedef struct KafkaSenderSetup {
    const char *servers;
    const PropertyList *properties; /* These two are as for kafka_producer_open(). */
    int64_t commit_interval_ms;
    const KafkaNames *topics;
    size_t queue_bytes; /* For its own queues and the producer's. */
} KafkaSenderSetup;

KafkaSender *kafka_sender_create(void);
MUST_CHECK bool kafka_sender_connect(KafkaSender *sender, const KafkaSenderSetup *setup,
                                     Error *error);
/* Known once it is connected. */
const KafkaSizeLimits *kafka_sender_size_limits(const KafkaSender *sender);
/* Waits for the topics to exist, fences if the producer has transactions, and starts the thread. */
MUST_CHECK bool kafka_sender_start(KafkaSender *sender, const KafkaNames *topics, Error *error);

/* An empty parcel, which the caller hands over or destroys. */
KafkaParcel *kafka_sender_new_parcel(KafkaSender *sender);
/* Takes over the parcel even if it fails. Waits while too many bytes are queued. */
MUST_CHECK bool kafka_sender_hand_over(KafkaSender *sender, KafkaParcel *parcel, Error *error);

/* One thread at a time may call these two. Each waits for what has been handed over so far. */
MUST_CHECK bool kafka_sender_flush(KafkaSender *sender, Error *error);
MUST_CHECK bool kafka_sender_commit(KafkaSender *sender, const KafkaMarker *marker, Error *error);

/* From any thread: whoever waits, now or later, fails with ERROR_CANCELLED. */
void kafka_sender_cancel(KafkaSender *sender);
/* Gives up whatever has not been flushed or committed. */
void kafka_sender_destroy(KafkaSender *sender);
