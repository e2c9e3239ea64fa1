/* A sink to Elasticsearch and OpenSearch, through their bulk API.
 *
 * An item's key is the line of its action, less the last two braces and the line end:
 *     {"index":{"_index":"users","_id":"7"
 * A deletion and an upsert of one document must have equal keys, so a deletion has the upsert's
 * action, which is replaced on delivery. The action "create" has no id yet, and gets one then.
 * An item's value is the document. */
#pragma once
#include "connectors/elasticsearch/index_name.h"
#include "connectors/http_service.h"
#include "connectors/outbox/store_type.h"

#define ACTION_CREATE "{\"create\""
#define ACTION_DELETE "{\"delete\""
#define ACTION_INDEX "{\"index\""
#define ACTION_UPDATE "{\"update\""

typedef enum UpsertMode {
    UPSERT_AUTOMATIC,
    UPSERT_MERGE,
    UPSERT_REPLACE,
} UpsertMode;

typedef struct ElasticsearchConfig {
    const char *hosts;
    const char *path_prefix;
    const char *index;
    const char *key_delimiter;
    UpsertMode upsert_mode; /* The connector's check settles UPSERT_AUTOMATIC. */
    int64_t most_actions;
    int64_t most_bytes;
    int64_t lane_count;
    FormatChoice format;
    HttpServiceOptions http;

    /* Set by the connector's check. */
    LIST(const char *) urls; /* Of the hosts, with the prefix and without a final slash. */
    IndexPattern index_pattern;
    bool keeps_earlier_values;
} ElasticsearchConfig;

extern const Connector elasticsearch_connector;

/* As in StoreType. */
void *document_encoder_open(const SinkContext *context);
MUST_CHECK bool document_encoder_encode(void *encoder, Arena *arena, const Batch *batch,
                                        StoreItem *items, Error *error);
void document_encoder_close(void *encoder);

MUST_CHECK bool bulk_client_open(const SinkContext *context, void **client, Error *error);
MUST_CHECK bool bulk_client_deliver(void *client, Shipment *shipment, Error *error);
void bulk_client_describe(const ShippedItem *item, Buffer *text);
void bulk_client_close(void *client);

/* Sets the items' fates by the reply to their request. */
MUST_CHECK bool bulk_reply_read(const ElasticsearchConfig *config, Slice reply, Shipment *shipment,
                                Error *error);
