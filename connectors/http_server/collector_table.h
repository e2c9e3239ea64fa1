/* The http-server connector: a table of the requests that reach a port. */
#pragma once
#include "runtime/io/source.h"
#include "runtime/remote/listen_address.h"

typedef struct CollectorConfig {
    const char *listen;
    FormatChoice format;
    const char *cookie; /* NULL for none. */
    const char *cookie_attributes;
    const char *allowed_origins;
    int64_t most_body_bytes;
    int64_t most_log_bytes;
    int64_t most_connections;
    int64_t request_timeout_ms;

    ListenAddress address;
} CollectorConfig;

extern const Connector http_server_connector;
extern const SourceType collector_source_type;
