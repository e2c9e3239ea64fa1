#include "connectors/registry.h"

#include "connectors/builtin/builtin.h"
#include "connectors/elasticsearch/elasticsearch.h"
#include "connectors/filesystem/filesystem.h"
#include "connectors/formats/formats.h"
#include "connectors/hbase/hbase.h"
#include "connectors/http_server/collector_table.h"
#include "connectors/http_sink/http_sink.h"
#include "connectors/hybrid/hybrid.h"
#include "connectors/jdbc/jdbc.h"
#include "connectors/kafka/kafka.h"
#include "connectors/prometheus/prometheus.h"
#include "connectors/redis/redis.h"

// clang-format off
const Connector *const registry_connectors[] = {
    &blackhole_connector,
    &datagen_connector,
    &elasticsearch_connector,
    &filesystem_connector,
    &hbase_connector,
    &http_server_connector,
    &http_sink_connector,
    &hybrid_connector, &jdbc_connector,
    &kafka_connector,
    &print_connector,
    &prometheus_connector,
    &redis_connector,
    &upsert_kafka_connector,
    NULL,
};
// clang-format on

const Format *const registry_formats[] = {
    &avro_format,          &avro_confluent_format, &canal_format,  &csv_format,
    &debezium_avro_format, &debezium_format,       &json_format,   &maxwell_format,
    &raw_format,           &regex_format,          &thrift_format, NULL,
};

/* Flink has a connector for each version of some stores. */
static const char *usual_name(const char *name) {
    static const char *const aliases[][2] = {
        {"elasticsearch-7", "elasticsearch"},
        {"elasticsearch-8", "elasticsearch"},
        {"opensearch", "elasticsearch"},
        {"opensearch-2", "elasticsearch"},
        {"hbase-2.2", "hbase"},
        {"hbase-2.6", "hbase"},
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (strcmp(name, aliases[i][0]) == 0) {
            return aliases[i][1];
        }
    }
    return name;
}

const Connector *registry_find_connector(const char *name) {
    name = usual_name(name);
    const Connector *const *known = registry_connectors;
    while (*known != NULL && strcmp((*known)->name, name) != 0) {
        known++;
    }
    return *known;
}
