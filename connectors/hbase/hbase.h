/* Lookups in HBase and a sink to it, through its REST gateway. A table has Flink's shape: one
 * column is the row key, and each other is a ROW, which is a column family. */
#pragma once
#include "connectors/http_service.h"
#include "connectors/lookup_options.h"
#include "connectors/outbox/store_type.h"

#define HBASE_MOST_KEY_BYTES 32767

typedef struct HbaseColumn {
    const char *name;    /* family:qualifier */
    const char *encoded; /* That in base64, as the gateway's JSON has it. */
    size_t family;       /* Indexes into the table's row, and into that ROW. */
    size_t qualifier;
} HbaseColumn;

typedef struct HbaseConfig {
    const char *url;
    const char *table_name;
    const char *null_text;
    bool ignores_nulls;
    int64_t most_rows;
    int64_t most_bytes;
    int64_t lane_count;
    HttpServiceOptions http;
    LookupOptions lookup;

    /* Set by the connector's check. */
    const char *table_url;
    size_t key_field;
    LIST(HbaseColumn) columns;
} HbaseConfig;

extern const Connector hbase_connector;
extern const LookupType hbase_lookup;
extern const StoreType hbase_store;
