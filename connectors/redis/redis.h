/* Lookups and writes in Redis, by the table's primary key. */
#pragma once
#include "connectors/lookup_options.h"
#include "connectors/redis/redis_nodes.h"

typedef struct RedisConfig {
    const char *host;
    int64_t port;
    const char *cluster_nodes;
    const char *username;
    const char *password;
    int64_t database;
    bool uses_tls;
    int64_t connect_timeout_ms;
    int64_t command_timeout_ms;
    const char *key_prefix;
    const char *key_delimiter;
    FormatChoice format;
    int64_t ttl_ms;
    LookupOptions lookup;

    /* Set by the connector's check. */
    const Type *value_row;       /* The columns outside the primary key. */
    const size_t *value_columns; /* Their indexes in the table's row. */
    RedisNodes *nodes;
} RedisConfig;

extern const Connector redis_connector;
extern const LookupType redis_lookup;
