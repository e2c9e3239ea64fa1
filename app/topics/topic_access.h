/* A cluster as a person names it, with variables for what must not be shown. */
#pragma once
#include "connectors/kafka/browser.h"
#include "runtime/base/buffer.h"

typedef struct TopicAccess {
    KafkaCluster written;
    PropertyList variables; /* They win over the environment. */
} TopicAccess;

/* Fills in the variables. */
MUST_CHECK bool topic_access_resolve(Arena *arena, const TopicAccess *access, KafkaCluster *cluster,
                                     Error *error);
/* The options of a table that reads the topic from its start. They keep their variables, and a
 * secret that was written out becomes one, whose name is added to `new_variables`. */
PropertyList topic_access_options(Arena *arena, const TopicAccess *access, const char *topic,
                                  Buffer *new_variables);
