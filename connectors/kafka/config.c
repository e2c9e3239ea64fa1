#include "connectors/kafka/config.h"

#include "connectors/formats/formats.h"
#include "connectors/kafka/client.h"
#include "connectors/kafka/metadata.h"
#include "connectors/kafka/properties.h"
#include "connectors/kafka/topic_filter.h"
#include "runtime/base/suggest.h"

#include <errno.h>

KafkaNames kafka_split_list(Arena *arena, const char *text) {
    KafkaNames names = {0};
    while (*(text += strspn(text, "; ")) != '\0') {
        Slice item = {text, strcspn(text, ";")};
        text += item.length;
        while (item.data[item.length - 1] == ' ') {
            item.length--;
        }
        ARENA_PUSH(arena, &names, arena_string(arena, item));
    }
    return names;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void kafka_names_sort(KafkaNames *names) {
    if (names->count == 0) {
        return;
    }
    LIST_SORT(names, compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < names->count; i++) {
        if (strcmp(names->items[i], names->items[kept - 1]) != 0) {
            names->items[kept++] = names->items[i];
        }
    }
    names->count = kept;
}

static bool check_topics(Arena *arena, KafkaConfig *config, Error *error) {
    config->topics = kafka_split_list(arena, config->topic_text ? config->topic_text : "");
    kafka_names_sort(&config->topics);
    if ((config->topics.count == 0) == (config->topic_pattern == NULL)) {
        return error_set(error, ERROR_SQL, "a Kafka table needs either 'topic' or 'topic-pattern'");
    }
    for (size_t i = 0; i < config->topics.count; i++) {
        if (!kafka_topic_name_is_legal(slice_of(config->topics.items[i]))) {
            error_set(error, ERROR_SQL, "\"%s\" cannot be the name of a topic",
                      config->topics.items[i]);
            return error_hint(error, "A name has up to 249 letters, digits, dots, underscores and "
                                     "hyphens. Semicolons separate several.");
        }
    }
    KafkaTopicFilter *filter = NULL;
    TRY(kafka_topic_filter_create(config, &filter, error));
    kafka_topic_filter_destroy(filter);
    return true;
}

bool kafka_part_is_nullable(const KafkaPart *part) {
    return part->format.format == &raw_format;
}

bool kafka_part_holds(const KafkaPart *part, size_t count, size_t column) {
    for (size_t i = 0; i < count; i++) {
        if (part->columns[i] == column) {
            return true;
        }
    }
    return false;
}

static bool find_key_column(const Type *row, const char *name, size_t *column, Error *error) {
    if (type_find_field(row, name, column)) {
        return true;
    }
    error_set(error, ERROR_SQL, "'key.fields' names \"%s\", which is not a physical column", name);
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < row->field_count; i++) {
        suggestion_offer(&suggestion, row->fields[i].name);
    }
    suggestion_hint(&suggestion, error);
    return false;
}

static KafkaNames key_names(Arena *arena, const Table *table) {
    const KafkaConfig *config = table->config;
    if (table->changelog != CHANGELOG_UPSERTS) {
        return kafka_split_list(arena, config->key_fields ? config->key_fields : "");
    }
    KafkaNames names = {0};
    for (size_t i = 0; i < table->primary_key_count; i++) {
        ARENA_PUSH(arena, &names, table->row->fields[table->primary_key[i]].name);
    }
    return names;
}

static bool check_key(Arena *arena, const Table *table, Error *error) {
    KafkaConfig *config = table->config;
    const Type *row = table->row;
    const KafkaNames names = key_names(arena, table);
    KafkaPart *key = &config->key;
    if ((key->format.format == NULL) != (names.count == 0)) {
        return error_set(error, ERROR_SQL, "'key.format' and 'key.fields' must be given together");
    }
    if (names.count == 0) {
        return true;
    }
    const Slice prefix = slice_of(config->key_prefix ? config->key_prefix : "");
    if (prefix.length > 0 && config->value_fields == KAFKA_VALUE_ALL) {
        return error_set(error, ERROR_SQL,
                         "'key.fields-prefix' needs 'value.fields-include' = 'EXCEPT_KEY'");
    }
    Field *fields = ARENA_NEW(arena, Field, names.count);
    key->columns = ARENA_NEW(arena, size_t, names.count);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        TRY(find_key_column(row, name, &key->columns[i], error));
        if (kafka_part_holds(key, i, key->columns[i])) {
            return error_set(error, ERROR_SQL, "'key.fields' names \"%s\" twice", name);
        }
        if (!slice_starts_with(slice_of(name), prefix)) {
            return error_set(error, ERROR_SQL, "the key field \"%s\" lacks the prefix \"%s\"", name,
                             prefix.data);
        }
        fields[i] = (Field){name + prefix.length, row->fields[key->columns[i]].type};
    }
    if (key->format.format->is_changelog) {
        return error_set(error, ERROR_SQL, "'key.format' cannot be %s, which is for changes",
                         key->format.format->name);
    }
    key->row = type_row(arena, fields, names.count);
    TRY(format_refuse_header(key->format, error));
    return key->format.format->check(key->format.config, key->row, error);
}

static bool check_value(Arena *arena, KafkaConfig *config, const Type *row, Error *error) {
    KafkaPart *value = &config->value;
    if (config->plain_format.format != NULL) {
        if (value->format.format != NULL && value->format.config != config->plain_format.config) {
            return error_set(error, ERROR_SQL, "'format' and 'value.format' exclude each other");
        }
        value->format = config->plain_format;
    }
    if (value->format.format == NULL) {
        error_set(error, ERROR_SQL, "a Kafka table needs the option 'format' or 'value.format'");
        return error_hint(error, "For example, add 'format' = 'json'.");
    }
    const bool omits_key =
        config->value_fields == KAFKA_VALUE_EXCEPT_KEY && config->key.row != NULL;
    const size_t omitted_count = omits_key ? config->key.row->field_count : 0;
    Field *fields = ARENA_NEW(arena, Field, row->field_count);
    value->columns = ARENA_NEW(arena, size_t, row->field_count);
    size_t count = 0;
    for (size_t column = 0; column < row->field_count; column++) {
        if (!kafka_part_holds(&config->key, omitted_count, column)) {
            fields[count] = row->fields[column];
            value->columns[count++] = column;
        }
    }
    value->row = type_row(arena, fields, count);
    TRY(format_refuse_header(value->format, error));
    return value->format.format->check(value->format.config, value->row, error);
}

/* Reads `label` and the digits after it, and moves past them. */
static bool take_number(const char **text, const char *label, int64_t *number) {
    TRY(slice_starts_with(slice_of(*text), slice_of(label)));
    const char *digits = *text + strlen(label);
    TRY(*digits >= '0' && *digits <= '9');
    char *end = NULL;
    errno = 0;
    *number = strtoll(digits, &end, 10);
    *text = end;
    return errno == 0;
}

static bool parse_offsets(Arena *arena, KafkaBound *bound) {
    TRY(bound->offsets_text != NULL);
    const KafkaNames pairs = kafka_split_list(arena, bound->offsets_text);
    bound->offsets.count = 0;
    for (size_t i = 0; i < pairs.count; i++) {
        const char *text = pairs.items[i];
        int64_t partition = 0;
        int64_t offset = 0;
        TRY(take_number(&text, "partition:", &partition) && partition <= INT32_MAX);
        TRY(take_number(&text, ",offset:", &offset) && *text == '\0');
        ARENA_PUSH(arena, &bound->offsets, (KafkaOffset){(int32_t)partition, offset});
    }
    return pairs.count > 0;
}

static bool parse_timestamp(KafkaBound *bound) {
    const char *text = bound->timestamp_text;
    return text != NULL && take_number(&text, "", &bound->timestamp_ms) && *text == '\0';
}

/* `stem` is how the names of the bound's options begin. */
static bool check_bound(Arena *arena, const KafkaConfig *config, KafkaBound *bound,
                        const char *stem, Error *error) {
    if (bound->mode == KAFKA_BOUND_TIMESTAMP && !parse_timestamp(bound)) {
        return error_set(error, ERROR_SQL,
                         "'%s.mode' = 'timestamp' needs '%s.timestamp-millis', a whole number of "
                         "milliseconds since 1970",
                         stem, stem);
    }
    if (bound->mode == KAFKA_BOUND_SPECIFIC && !parse_offsets(arena, bound)) {
        return error_set(error, ERROR_SQL,
                         "'%s.mode' = 'specific-offsets' needs '%s.specific-offsets', in the form "
                         "'partition:0,offset:42;partition:1,offset:300'",
                         stem, stem);
    }
    if (bound->mode == KAFKA_BOUND_SPECIFIC && config->topics.count != 1) {
        return error_set(error, ERROR_SQL, "'%s.specific-offsets' needs a single 'topic'", stem);
    }
    return true;
}

static bool check_source(Arena *arena, KafkaConfig *config, Error *error) {
    TRY(check_bound(arena, config, &config->start, "scan.startup", error));
    TRY(check_bound(arena, config, &config->end, "scan.bounded", error));
    if (config->group_id == NULL && config->end.mode == KAFKA_BOUND_GROUP) {
        return error_set(error, ERROR_SQL,
                         "'scan.bounded.mode' = 'group-offsets' needs 'properties.group.id'");
    }
    if (config->group_id == NULL && config->start.mode == KAFKA_BOUND_GROUP &&
        config->reset == KAFKA_RESET_NONE) {
        error_set(error, ERROR_SQL,
                  "the read starts at a group's offsets, but 'properties.group.id' is not set");
        return error_hint(error, "Name the group, or set 'scan.startup.mode' to 'earliest-offset' "
                                 "or 'latest-offset'.");
    }
    TRY(kafka_properties_translate(arena, &config->java_properties, KAFKA_CONSUMER,
                                   &config->consumer_properties, error));
    return kafka_client_check(KAFKA_CONSUMER, &config->consumer_properties, error);
}

static bool check_written(Arena *arena, const KafkaConfig *config, const KafkaPart *part,
                          const char *name, Error *error) {
    if (part->row == NULL) {
        return true;
    }
    const char *subject = config->topics.count == 1
                              ? arena_printf(arena, "%s-%s", config->topics.items[0], name)
                              : NULL;
    return format_check_written(part->format, part->row, subject, error);
}

static bool check_sink(Arena *arena, KafkaConfig *config, Error *error) {
    TRY(check_written(arena, config, &config->key, "key", error));
    TRY(check_written(arena, config, &config->value, "value", error));
    if (config->partitioner == KAFKA_PARTITIONER_ROUND_ROBIN && config->key.row != NULL) {
        return error_set(error, ERROR_SQL,
                         "'sink.partitioner' = 'round-robin' is for records without a key");
    }
    TRY(kafka_properties_translate(arena, &config->java_properties, KAFKA_PRODUCER,
                                   &config->producer_properties, error));
    const Property *obstacle = kafka_properties_against_idempotence(&config->producer_properties);
    if (obstacle != NULL && config->guarantee == KAFKA_EXACTLY_ONCE) {
        error_at(error, obstacle->position, "exactly-once output cannot have '%s' = '%s'",
                 obstacle->key, obstacle->value);
        return error_hint(error, "Remove the property, or set 'sink.delivery-guarantee' = "
                                 "'at-least-once'.");
    }
    return kafka_client_check(KAFKA_PRODUCER, &config->producer_properties, error);
}

static bool check_upsert(const Table *table, Error *error) {
    const KafkaConfig *config = table->config;
    if (table->primary_key_count == 0) {
        error_set(error, ERROR_SQL, "an upsert-kafka table needs a primary key");
        return error_hint(error, "Declare PRIMARY KEY (...) NOT ENFORCED.");
    }
    if (config->key.format.format == NULL || config->value.format.format == NULL) {
        return error_set(error, ERROR_SQL,
                         "an upsert-kafka table needs 'key.format' and 'value.format'");
    }
    if (config->value.format.format->is_changelog) {
        error_set(error, ERROR_SQL, "upsert-kafka holds rows, and %s is for changes",
                  config->value.format.format->name);
        return error_hint(error, "Use 'connector' = 'kafka' with this format.");
    }
    return true;
}

/* What follows from the value's format. */
static bool check_changelog(Arena *arena, Table *table, Error *error) {
    const Format *format = ((const KafkaConfig *)table->config)->value.format.format;
    table->metadata = kafka_metadata_with_value(arena, format->metadata);
    if (format->is_changelog) {
        table->changelog = CHANGELOG_RETRACTIONS;
    }
    if (table->changelog == CHANGELOG_INSERTS && table->primary_key_count > 0) {
        error_set(error, ERROR_SQL, "a Kafka table of inserts cannot keep a PRIMARY KEY unique");
        return error_hint(error, "Remove the key, or use 'connector' = 'upsert-kafka'.");
    }
    return true;
}

static bool check_options(Arena *arena, Table *table, TableUse use, Error *error) {
    KafkaConfig *config = table->config;
    TRY(table->changelog != CHANGELOG_UPSERTS || check_upsert(table, error));
    if (config->servers[strspn(config->servers, " ,")] == '\0') {
        return error_set(error, ERROR_SQL, "'properties.bootstrap.servers' names no broker");
    }
    if (config->group_id != NULL && config->group_id[0] == '\0') {
        config->group_id = NULL;
    }
    TRY(table->confinement == NULL ||
        kafka_properties_check_confined(arena, &config->java_properties, table->confinement,
                                        error));
    TRY(check_topics(arena, config, error));
    TRY(check_key(arena, table, error));
    TRY(check_value(arena, config, table->row, error));
    TRY(check_changelog(arena, table, error));
    return use == TABLE_SINK ? check_sink(arena, config, error)
                             : check_source(arena, config, error);
}

bool kafka_config_check(Arena *arena, Table *table, TableUse use, Error *error) {
    if (check_options(arena, table, use, error)) {
        return true;
    }
    if (error->position.line == 0) {
        error->position = table->position;
    }
    return false;
}
