/* What Debezium's messages mean, whether they are in JSON or in Avro. */
#pragma once
#include "runtime/data/batch.h"

enum {
    DEBEZIUM_BEFORE,
    DEBEZIUM_AFTER,
    DEBEZIUM_OPERATION,
    DEBEZIUM_MEMBER_COUNT
};

/* clang-format off */
#define DEBEZIUM_SHARED_METADATA                                                              \
    {"ingestion-timestamp", &type_timestamp_ltz, .help = "When Debezium saw the change."},    \
    {"source.timestamp", &type_timestamp_ltz, .help = "When the database made the change."},  \
    {"source.database", &type_string, .help = "The database's name."},                        \
    {"source.schema", &type_string, .help = "The name of the table's schema."},               \
    {"source.table", &type_string, .help = "The table's name."}
/* clang-format on */

/* One that is unknown does neither. */
typedef struct DebeziumOperation {
    bool retracts;
    bool adds;
} DebeziumOperation;

const Type *debezium_message_type(Arena *arena, const Type *row);
/* The reason why a message with these rows is bad, or NULL. */
const char *debezium_missing_row(DebeziumOperation operation, bool has_before, bool has_after);
/* Fills the members of a message for each row of the batch. `rows` is the batch as one column. */
void debezium_write_messages(Arena *arena, const Batch *batch, Vector rows, Vector *members);

static inline DebeziumOperation debezium_operation(Slice name) {
    const char letter = (char)(name.length == 1 ? name.data[0] : '?');
    return (DebeziumOperation){letter == 'u' || letter == 'd',
                               letter == 'u' || letter == 'c' || letter == 'r'};
}

static inline Change debezium_retraction(DebeziumOperation operation) {
    return operation.adds ? CHANGE_UPDATE_BEFORE : CHANGE_DELETE;
}

static inline Change debezium_addition(DebeziumOperation operation) {
    return operation.retracts ? CHANGE_UPDATE_AFTER : CHANGE_INSERT;
}
