/* A connection to the REST gateway, and the spelling of keys in its URLs. */
#pragma once
#include "connectors/hbase/hbase.h"

/* What a proxy before the gateway can be expected to take. */
#define HBASE_MOST_URL_BYTES 7000

/* One thread at a time may use it, and it may not move. */
typedef struct HbaseGateway {
    const HbaseConfig *config;
    const Patience *patience; /* For reading. A write is waited for. */
    HttpCaller caller;
    bool takes_base64; /* Set by hbase_gateway_check(). Older gateways take only text in URLs. */
} HbaseGateway;

/* Connects to nothing yet. */
void hbase_gateway_open(HbaseGateway *gateway, const HbaseConfig *config, const Patience *patience);
void hbase_gateway_close(HbaseGateway *gateway);
/* The gateway reports a missing table or column family as it does a missing row, so this asks. */
MUST_CHECK bool hbase_gateway_check(HbaseGateway *gateway, const Table *table, Error *error);

/* As http_caller_send(), with JSON both ways. Only a fault of the rows is an ERROR_DATA. */
MUST_CHECK bool hbase_gateway_send(HbaseGateway *gateway, const char *method, const char *url,
                                   Slice body, Error *error);
/* The same for a multiget. If it finds no row, it succeeds and the reply's body is empty. */
MUST_CHECK bool hbase_gateway_get_rows(HbaseGateway *gateway, const char *url, Error *error);

typedef enum UrlPart {
    URL_PATH,
    URL_QUERY,
} UrlPart;

/* Why the gateway would take this row key for another, or NULL. */
const char *hbase_gateway_key_fault(const HbaseGateway *gateway, Slice key, UrlPart part);
/* Appends a row key or a column. */
void hbase_gateway_spell(const HbaseGateway *gateway, Slice name, UrlPart part, Buffer *url);
/* The query, or its start, that says how they are spelt. */
const char *hbase_gateway_query(const HbaseGateway *gateway);
