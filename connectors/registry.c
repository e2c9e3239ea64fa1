#include "connectors/registry.h"

#include "connectors/builtin/builtin.h"
#include "connectors/filesystem/filesystem.h"
#include "connectors/formats/formats.h"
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
    &filesystem_connector,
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

const Connector *registry_find_connector(const char *name) {
    const Connector *const *known = registry_connectors;
    while (*known != NULL && strcmp((*known)->name, name) != 0) {
        known++;
    }
    return *known;
}
