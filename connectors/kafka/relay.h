/* Exactly-once output for a Kafka sink that cannot join the job's transaction, such as one on a
 * second cluster. Its records go into the checkpoint's outbox. Once the checkpoint counts they are
 * sent in a transaction of the sink's own, whose marker tells recovery whether that has happened.
 *
 * These are stored formats, in the terms of wire.h. The marker is "relay1 N", where N is the last
 * checkpoint that has been sent. A checkpoint has one outbox entry at most:
 *
 *   the byte 2, and the checkpoint's id (varint)
 *   any number of parcels, each of them:
 *     its KafkaRouting and its worker's index (varints)
 *     its topic, keys, values and envelopes (slices), as in parcel.h
 *     the number of records, and for each its key and its value: twice the length, plus 1 unless it
 *     is null (varints) */
#pragma once
#include "connectors/kafka/sender.h"

typedef struct KafkaRelay KafkaRelay;

KafkaRelay *kafka_relay_create(const SinkContext *context);
/* Accepts NULL. */
void kafka_relay_destroy(KafkaRelay *relay);

/* Whether any outbox entry of a Kafka sink holds a relay's records, which may be unsent. */
bool kafka_relay_has_records(const SinkRecovery *recovery);
/* These two are as in SinkType. Recovery comes before all that follows. */
MUST_CHECK bool kafka_relay_recover(KafkaRelay *relay, const SinkRecovery *recovery, Error *error);
MUST_CHECK bool kafka_relay_publish(KafkaRelay *relay, Slice outbox, Error *error);
const KafkaSizeLimits *kafka_relay_size_limits(const KafkaRelay *relay);

/* Any worker may call these. Parcels are copied, and are sent in the order in which they came. */
void kafka_relay_add(KafkaRelay *relay, const KafkaParcel *parcel);
bool kafka_relay_is_full(KafkaRelay *relay);
/* Each worker calls it once per checkpoint, and the last to do so gets the entry. */
void kafka_relay_cut(KafkaRelay *relay, Buffer *outbox);
