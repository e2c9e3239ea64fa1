#include "connectors/kafka/kafka.h"

#include "connectors/kafka/config.h"
#include "connectors/kafka/metadata.h"
#include "connectors/kafka/sink.h"
#include "connectors/kafka/source.h"

static const char *const start_modes[] = {
    "earliest-offset", "latest-offset", "group-offsets", "timestamp", "specific-offsets", NULL,
};
static const char *const end_modes[] = {
    "unbounded", "latest-offset", "group-offsets", "timestamp", "specific-offsets", NULL,
};
static const char *const resets[] = {"none", "earliest", "latest", NULL};
static const char *const value_fields[] = {"ALL", "EXCEPT_KEY", NULL};
static const char *const partitioners[] = {"default", "fixed", "round-robin", NULL};
static const char *const guarantees[] = {"exactly-once", "at-least-once", "none", NULL};

#define AT(field) offsetof(KafkaConfig, field)

/* So many options at the head of the table are not upsert-kafka's. */
#define PLAIN_OPTION_COUNT 6

static const Option options[] = {
    {.name = "format",
     .type = OPTION_FORMAT,
     .offset = AT(plain_format),
     .help = "The same as `value.format`, with the format's options under its name alone."},
    {.name = "key.fields",
     .type = OPTION_STRING,
     .offset = AT(key_fields),
     .help = "The columns that make up the key, separated by semicolons."},
    {.name = "scan.startup.mode",
     .type = OPTION_CHOICE,
     .offset = AT(start.mode),
     .default_value = "group-offsets",
     .choices = start_modes,
     .help = "Where a new job starts to read. A job that resumes goes on from its checkpoint."},
    {.name = "scan.startup.timestamp-millis",
     .type = OPTION_STRING,
     .offset = AT(start.timestamp_text),
     .help = "The read starts with the first record of this time or later, in milliseconds since "
             "1970."},
    {.name = "scan.startup.specific-offsets",
     .type = OPTION_STRING,
     .offset = AT(start.offsets_text),
     .help = "The first offsets, as in `partition:0,offset:42;partition:1,offset:300`. Other "
             "partitions start at the group's offset, or else at their beginning."},
    {.name = "sink.partitioner",
     .type = OPTION_CHOICE,
     .offset = AT(partitioner),
     .default_value = "default",
     .choices = partitioners,
     .help = "`default` hashes keys as Kafka's Java client does and spreads records without one; "
             "`fixed` gives each worker one partition."},
    {.name = "topic",
     .type = OPTION_STRING,
     .offset = AT(topic_text),
     .help = "The topic, or several separated by semicolons. A sink with several takes each row's "
             "from the metadata column `topic`."},
    {.name = "topic-pattern",
     .type = OPTION_STRING,
     .offset = AT(topic_pattern),
     .help = "In place of `topic`, a regular expression that must match a topic's whole name."},
    {.name = "properties.bootstrap.servers",
     .type = OPTION_STRING,
     .required = true,
     .offset = AT(servers),
     .help = "The brokers to ask first, as HOST:PORT, separated by commas."},
    {.name = "properties.group.id",
     .type = OPTION_STRING,
     .offset = AT(group_id),
     .help = "The consumer group that gets the source's offsets after each checkpoint, and that "
             "the `group-offsets` modes read."},
    {.name = "properties.auto.offset.reset",
     .type = OPTION_CHOICE,
     .offset = AT(reset),
     .default_value = "none",
     .choices = resets,
     .help = "Where `group-offsets` starts in a partition for which the group has no offset."},
    {.name = "properties.",
     .type = OPTION_PREFIX,
     .secret = true,
     .offset = AT(java_properties),
     .help = "Any other property of Kafka's Java client, or of librdkafka."},
    {.name = "value.format",
     .type = OPTION_FORMAT,
     .offset = AT(value.format),
     .help = "The format of a record's value. Its options go under `value.`."},
    {.name = "value.fields-include",
     .type = OPTION_CHOICE,
     .offset = AT(value_fields),
     .default_value = "ALL",
     .choices = value_fields,
     .help = "Whether the value holds the key's columns too."},
    {.name = "key.format",
     .type = OPTION_FORMAT,
     .offset = AT(key.format),
     .help = "The format of a record's key."},
    {.name = "key.fields-prefix",
     .type = OPTION_STRING,
     .offset = AT(key_prefix),
     .help = "What the names of the key's columns begin with in the table, but not in the key."},
    {.name = "scan.bounded.mode",
     .type = OPTION_CHOICE,
     .offset = AT(end.mode),
     .default_value = "unbounded",
     .choices = end_modes,
     .help = "Where the read ends. The offsets are fixed when the job first starts."},
    {.name = "scan.bounded.timestamp-millis",
     .type = OPTION_STRING,
     .offset = AT(end.timestamp_text),
     .help = "The read ends before the first record of this time or later."},
    {.name = "scan.bounded.specific-offsets",
     .type = OPTION_STRING,
     .offset = AT(end.offsets_text),
     .help = "The offsets before which the read ends. Other partitions are not read."},
    {.name = "scan.topic-partition-discovery.interval",
     .type = OPTION_DURATION,
     .offset = AT(discovery_interval_ms),
     .default_value = "10 s",
     .help = "How often to look for new partitions and topics, which are read from their "
             "beginning. With 0 they are found only when the job starts."},
    {.name = "sink.delivery-guarantee",
     .type = OPTION_CHOICE,
     .offset = AT(guarantee),
     .default_value = "exactly-once",
     .choices = guarantees,
     .help = "With `exactly-once`, records appear when their checkpoint commits. With the others "
             "they appear at once, and may repeat after a crash."},
    {.name = "sink.semantic",
     .type = OPTION_CHOICE,
     .offset = AT(guarantee),
     .choices = guarantees,
     .help = "The older name of `sink.delivery-guarantee`."},
    {.name = "sink.transactional-id-prefix",
     .type = OPTION_STRING,
     .offset = AT(transactional_id_prefix),
     .help = "The job's identity on the cluster, which no other job may share. Without it, the "
             "job's name and its sink topics make the identity."},
    {.name = "scan.parallelism", .type = OPTION_IGNORED},
    {.name = "sink.parallelism", .type = OPTION_IGNORED},
    {.name = "sink.buffer-flush.", .type = OPTION_IGNORED},
    {.name = "sink.transaction-naming-strategy", .type = OPTION_IGNORED},
    {0},
};

/* The brokers are left out, since their addresses may change while the data stays. */
static const char *location(Arena *arena, const Table *table) {
    const KafkaConfig *config = table->config;
    if (config->topic_pattern != NULL) {
        return arena_printf(arena, "kafka topics like %s", config->topic_pattern);
    }
    const char *text = config->topics.count == 1 ? "kafka topic" : "kafka topics";
    for (size_t i = 0; i < config->topics.count; i++) {
        text = arena_printf(arena, "%s%c%s", text, i == 0 ? ' ' : ';', config->topics.items[i]);
    }
    return text;
}

const Connector kafka_connector = {
    .name = "kafka",
    .help = "Reads and writes Kafka topics, exactly once by default.",
    .options = options,
    .config_size = sizeof(KafkaConfig),
    .metadata = kafka_metadata_fields,
    .check = kafka_config_check,
    .location = location,
    .has_queues = true,
    .source = &kafka_source_type,
    .sink = &kafka_sink_type,
};

static bool check_upsert(Arena *arena, Table *table, TableUse use, Error *error) {
    table->changelog = CHANGELOG_UPSERTS;
    return kafka_config_check(arena, table, use, error);
}

const Connector upsert_kafka_connector = {
    .name = "upsert-kafka",
    .help =
        "A Kafka topic as a table with a primary key, which is the records' key. A record replaces "
        "its key's row, and one without a value deletes it. A read starts at the earliest offsets.",
    .options = options + PLAIN_OPTION_COUNT,
    .config_size = sizeof(KafkaConfig),
    .metadata = kafka_metadata_fields,
    .check = check_upsert,
    .location = location,
    .has_queues = true,
    .source = &kafka_source_type,
    .sink = &kafka_sink_type,
};
