/* MySQL, MariaDB and TiDB, under the name and the options of Flink's JDBC connector. */
#pragma once
#include "connectors/jdbc/jdbc_url.h"
#include "connectors/jdbc/scan_partitioning.h"
#include "connectors/lookup_options.h"
#include "connectors/outbox/store_type.h"

typedef enum JdbcGuarantee {
    JDBC_EXACTLY_ONCE,
    JDBC_AT_LEAST_ONCE,
} JdbcGuarantee;

typedef struct JdbcConfig {
    const char *url_text;
    const char *table_name;
    const char *username;
    const char *password;
    int64_t request_timeout_ms;
    LookupOptions lookup;
    bool inserts_missing_keys;
    ScanPartitioning partition;
    int64_t fetch_size;
    JdbcGuarantee guarantee;
    const char *marker_table;
    int64_t sink_parallelism;

    /* Set by the connector's check, with the options above and the defaults filled in. */
    JdbcUrl url;
    atomic_bool *has_warned_of_collation; /* For a lookup, whose workers share it. */
} JdbcConfig;

extern const Connector jdbc_connector;
extern const LookupType jdbc_lookup;
extern const SourceType jdbc_scan;
extern const StoreType jdbc_store;

const char *jdbc_guarantee(const Table *table);

/* Between instants and wall clocks. */
static inline const TimeZone *jdbc_zone(const Table *table, const Settings *settings) {
    const JdbcConfig *config = table->config;
    return config->url.zone != NULL ? config->url.zone : settings->time_zone;
}
