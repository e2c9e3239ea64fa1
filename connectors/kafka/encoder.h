/* Turns a table's rows into records. */
#pragma once
#include "connectors/kafka/parcel.h"
#include "runtime/io/sink.h"

/* One thread at a time may use it. */
typedef struct KafkaEncoder KafkaEncoder;

/* Refuses, with ERROR_SQL, metadata columns from which no record can be made. */
MUST_CHECK bool kafka_encoder_check(const TableAccess *access, Error *error);
KafkaEncoder *kafka_encoder_open(const TableAccess *access, size_t most_record_bytes);
/* Adds a record per row to the parcel, but for the rows that Kafka would not take. */
MUST_CHECK bool kafka_encoder_encode(KafkaEncoder *encoder, const Batch *batch, KafkaParcel *parcel,
                                     Error *error);
/* Those rows of the last batch. */
const Refusals *kafka_encoder_refusals(const KafkaEncoder *encoder);
void kafka_encoder_close(KafkaEncoder *encoder);
