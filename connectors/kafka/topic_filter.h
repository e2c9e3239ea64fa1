/* Which topics belong to a table: those in its list, or those that match its pattern. */
#pragma once
#include "connectors/kafka/config.h"

typedef struct KafkaTopicFilter KafkaTopicFilter;

bool kafka_topic_name_is_legal(Slice name);
bool kafka_topic_is_internal(Slice name);

/* Borrows the config. One thread at a time may use the filter. A bad pattern is an ERROR_SQL. */
MUST_CHECK bool kafka_topic_filter_create(const KafkaConfig *config, KafkaTopicFilter **filter,
                                          Error *error);
bool kafka_topic_filter_accepts(KafkaTopicFilter *filter, Slice name);
/* Accepts NULL. */
void kafka_topic_filter_destroy(KafkaTopicFilter *filter);
