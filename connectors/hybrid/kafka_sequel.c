#include "connectors/hybrid/kafka_sequel.h"

#include "connectors/hybrid/part_table.h"
#include "connectors/kafka/kafka.h"
#include "connectors/kafka/partitions.h"

#include <inttypes.h>

#define STARTUP_MODE "scan.startup.mode"

static bool is_whole_number(const Type *type) {
    return type->kind == TYPE_SMALLINT || type->kind == TYPE_INT || type->kind == TYPE_BIGINT;
}

/* The column for that metadata, or else a physical one of its name. */
static const char *find_column(const HybridConfig *config, const char *key) {
    const HybridColumn *declared = hybrid_metadata_column(config, key);
    for (size_t i = 0; declared == NULL && i < config->columns.count; i++) {
        const HybridColumn *column = &config->columns.items[i];
        if (column->metadata_key == NULL && strcmp(column->field.name, key) == 0 &&
            is_whole_number(column->field.type)) {
            declared = column;
        }
    }
    return declared == NULL ? NULL : declared->field.name;
}

void kafka_sequel_plan(Arena *arena, HybridConfig *config) {
    HybridPart *live = hybrid_last_part(config);
    const Connector *connector = live->table.connector;
    const char *partition = find_column(config, "partition");
    const char *offset = find_column(config, "offset");
    if (!config->may_follow_offsets || connector->source != kafka_connector.source ||
        partition == NULL || offset == NULL) {
        return;
    }
    config->partition_column = partition;
    config->offset_column = offset;
    if (connector == &kafka_connector && property_find(&live->options, STARTUP_MODE) == NULL) {
        ARENA_PUSH(arena, &live->options, (Property){STARTUP_MODE, "earliest-offset"});
        config->starts_at_zero = true;
    }
}

static const KafkaConfig *live_config(const HybridConfig *config) {
    return hybrid_last_part(config)->table.config;
}

bool kafka_sequel_check(const Table *table, Error *error) {
    const HybridConfig *config = table->config;
    if (config->offset_column == NULL || live_config(config)->topics.count == 1) {
        return true;
    }
    error_at(error, table->position, "to go on from the history's offsets, \"%s\" needs one topic",
             hybrid_last_part(config)->identifier);
    return error_hint(error, "Declare a hybrid table for each topic, or set "
                             "'switched-start-position-enabled' = 'false'.");
}

void kafka_sequel_free(KafkaSequel *sequel) {
    free((void *)sequel->next_offsets.items);
}

static bool check_place(const KafkaSequel *sequel, int64_t partition, int64_t offset,
                        Error *error) {
    if (partition < 0 || partition >= (int64_t)sequel->next_offsets.count) {
        return error_set(error, ERROR_DATA,
                         "a row is from partition %" PRId64 ", but the topic \"%s\" has only %zu",
                         partition, live_config(sequel->config)->topics.items[0],
                         sequel->next_offsets.count);
    }
    return (offset >= 0 && offset < INT64_MAX - 1) ||
           error_set(error, ERROR_DATA, "a row has the offset %" PRId64 ", which Kafka never gives",
                     offset);
}

static void raise_to(_Atomic int64_t *highest, int64_t value) {
    int64_t known = atomic_load(highest);
    while (known < value && !atomic_compare_exchange_weak(highest, &known, value)) {
    }
}

/* Backwards, since offsets mostly rise, so that few rows write to memory that the workers share. */
bool kafka_sequel_note(KafkaSequel *sequel, const Type *row, const Batch *batch, Error *error) {
    size_t partition_column = 0;
    size_t offset_column = 0;
    if (!type_find_field(row, sequel->config->partition_column, &partition_column) ||
        !type_find_field(row, sequel->config->offset_column, &offset_column)) {
        return true; /* This part has them as metadata, of a topic of its own. */
    }
    const Vector *partitions = &batch->columns[partition_column];
    const Vector *offsets = &batch->columns[offset_column];
    bool has_offset = false;
    for (size_t i = batch->row_count; i-- > 0;) {
        if (vector_is_null(partitions, i) != vector_is_null(offsets, i)) {
            return error_set(error, ERROR_DATA, "a row has only one of \"%s\" and \"%s\"",
                             sequel->config->partition_column, sequel->config->offset_column);
        }
        if (!vector_is_null(offsets, i)) {
            TRY(check_place(sequel, partitions->ints[i], offsets->ints[i], error));
            raise_to(&sequel->next_offsets.items[partitions->ints[i]], offsets->ints[i] + 1);
            has_offset = true;
        }
    }
    if (has_offset) {
        sequel->has_read_offset = true;
    }
    return true;
}

static size_t partition_of(const char *split_name) {
    Arena arena = {0};
    const int32_t number = kafka_partition_of_split(&arena, split_name).number;
    arena_free(&arena);
    return (size_t)number;
}

void kafka_sequel_add_split(KafkaSequel *sequel, const char *name) {
    const size_t partition = partition_of(name);
    while (sequel->next_offsets.count <= partition) {
        LIST_PUSH(&sequel->next_offsets, 0);
    }
}

/* Whether the user has said where a partition starts of which the history has nothing. The latest
 * offsets and a group's have nothing to do with where the history ends, and would leave a gap. */
static bool has_chosen_start(const HybridConfig *config) {
    const KafkaBoundMode mode = live_config(config)->start.mode;
    return !config->starts_at_zero && mode != KAFKA_BOUND_LATEST && mode != KAFKA_BOUND_GROUP;
}

/* A `start` of 0 says that the position is the history's, and no longer the startup mode's. */
void kafka_sequel_move_split(const KafkaSequel *sequel, const char *name, Split *split) {
    const int64_t next = sequel->next_offsets.items[partition_of(name)];
    const bool follows_history =
        next > 0 || (sequel->has_read_offset && !has_chosen_start(sequel->config));
    if (follows_history && split->start != 0) {
        split->start = 0;
        split->position = 0;
        split->check = 0;
    }
    split->position = MAX(split->position, next);
}

void kafka_sequel_explain(const KafkaSequel *sequel, const Split *split, Error *error) {
    if (error->code == ERROR_DATA && split->position == 0) {
        error_hint(error,
                   "The history has nothing of this partition. To start at what is left of it, set "
                   "'%s." STARTUP_MODE "' = 'earliest-offset', and run with --fresh.",
                   hybrid_last_part(sequel->config)->identifier);
    } else if (error->code == ERROR_DATA && split->check == 0) {
        error_hint(error, "The history must reach up to what the topic still has. Complete it, and "
                          "run with --fresh.");
    }
}
