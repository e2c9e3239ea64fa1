/* Turns records into a table's rows, from their values, their keys and their metadata. */
#pragma once
#include "connectors/kafka/records.h"
#include "runtime/io/connector.h"
#include "runtime/io/format.h"

/* One thread at a time may use it. */
typedef struct KafkaDecoder KafkaDecoder;

KafkaDecoder *kafka_decoder_open(const TableAccess *access);
KafkaWanted kafka_decoder_wants(const KafkaDecoder *decoder);
/* Comes before each kafka_decoder_decode(). Fails if a format cannot get what it needs. */
MUST_CHECK bool kafka_decoder_prepare(KafkaDecoder *decoder, const KafkaRecords *records,
                                      Error *error);
/* The result lives in the records' arena. */
void kafka_decoder_decode(KafkaDecoder *decoder, const KafkaRecords *records, Decoded *decoded);
void kafka_decoder_close(KafkaDecoder *decoder);
