/* Reads one partition: moves its split's position, and notices its end and any gap. */
#pragma once
#include "connectors/kafka/audit.h"
#include "connectors/kafka/fetcher.h"
#include "connectors/kafka/records.h"

typedef struct KafkaCursor KafkaCursor;

KafkaCursor *kafka_cursor_open(const SourceContext *context, KafkaAudit *audit,
                               KafkaFetcher *fetcher, const Split *split);
/* Adds the records that are at hand to `records`, which must be empty. */
MUST_CHECK bool kafka_cursor_read(KafkaCursor *cursor, Split *split, KafkaRecords *records,
                                  Error *error);
void kafka_cursor_close(KafkaCursor *cursor);
