/* A client of Confluent's Schema Registry, or of a service with its REST calls. */
#pragma once
#include "connectors/formats/avro/schema.h"

typedef struct RegistryOptions {
    const char *urls; /* Between commas. */
    const char *subject;
    bool registers_schemas;
    const char *user_info; /* "user:password". Each of these three may be NULL. */
    const char *bearer_token;
    const char *ca_file;
} RegistryOptions;

/* One thread at a time may use it. */
typedef struct RegistryClient RegistryClient;

/* Refuses, with ERROR_SQL, options that no request could be made with. */
MUST_CHECK bool registry_check_options(const RegistryOptions *options, Error *error);
/* Borrows the options. Connects to nothing yet. */
RegistryClient *registry_client_create(const RegistryOptions *options);
/* Accepts NULL. */
void registry_client_destroy(RegistryClient *client);

/* Both fail with ERROR_UNAVAILABLE if no server answers, and with ERROR_REFUSED if one says no. */

/* With all that it refers to. Fails with ERROR_DATA only if the registry itself answers that it
 * lacks the id, or gives what is no Avro schema. */
MUST_CHECK bool registry_fetch_schema(RegistryClient *client, Arena *arena, uint32_t id,
                                      const AvroSchema **schema, Error *error);
/* The id of the schema under the options' subject, where it is added if they allow that. */
MUST_CHECK bool registry_find_id(RegistryClient *client, const char *schema, uint32_t *id,
                                 Error *error);
