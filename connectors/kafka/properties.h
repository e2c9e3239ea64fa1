/* Turns a table's 'properties.*', which Flink hands to Kafka's Java client, into librdkafka's. */
#pragma once
#include "runtime/config/options.h"

typedef enum KafkaRole {
    KAFKA_CONSUMER,
    KAFKA_PRODUCER,
} KafkaRole;

/* Leaves out what only the other role uses, and what has no counterpart. librdkafka's own names
 * pass as they are. An unknown name or a bad value is an ERROR_SQL that quotes no secret. */
MUST_CHECK bool kafka_properties_translate(Arena *arena, const PropertyList *given, KafkaRole role,
                                           PropertyList *translated, Error *error);

/* Lets only listed properties pass, and those that name a file only within the folders. */
MUST_CHECK bool kafka_properties_check_confined(Arena *arena, const PropertyList *given,
                                                const Confinement *confinement, Error *error);

/* The functions below take translated properties. */

/* A property that an idempotent producer cannot have, or NULL. */
const Property *kafka_properties_against_idempotence(const PropertyList *properties);
/* The name of a property for which one producer cannot serve both lists, or NULL. */
const char *kafka_properties_conflict(const PropertyList *a, const PropertyList *b);
/* The value of a property, or `otherwise` if it is absent. */
const char *kafka_property_text(const PropertyList *properties, const char *key,
                                const char *otherwise);
int64_t kafka_property_number(const PropertyList *properties, const char *key, int64_t otherwise);
void kafka_properties_add(Arena *arena, PropertyList *properties, const char *key,
                          const char *value);
void kafka_properties_add_number(Arena *arena, PropertyList *properties, const char *key,
                                 int64_t value);
/* Copies each of `more` to the end, where it wins over an earlier one of the same name. */
void kafka_properties_add_all(Arena *arena, PropertyList *properties, const PropertyList *more);
