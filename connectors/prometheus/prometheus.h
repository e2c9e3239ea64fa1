#pragma once
#include "connectors/http_service.h"
#include "connectors/outbox/store_type.h"

typedef struct PrometheusConfig {
    const char *url;
    const char *name_option;
    const char *labels_option;
    const char *value_option;
    const char *time_option;
    int64_t most_samples;
    HttpServiceOptions service;

    /* Indexes into the table's row. */
    size_t name_column;
    size_t value_column;
    size_t time_column;
    LIST(size_t) label_columns; /* A map among them gives a label for each entry. */
} PrometheusConfig;

extern const Connector prometheus_connector;
