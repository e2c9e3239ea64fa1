/* Debezium's messages have the row before the change and the row after it. */
#include "connectors/formats/cdc.h"
#include "connectors/formats/debezium.h"
#include "connectors/formats/formats.h"
#include "connectors/formats/json_options.h"

static const Option options[] = {
    {.name = "schema-include",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(CdcConfig, includes_schema),
     .default_value = "false",
     .help = "Whether a record wraps its message as `payload`, beside a `schema`. No schema is "
             "written."},
    JSON_SHARED_OPTIONS,
    {0},
};

static const Type text_map = {
    .kind = TYPE_MAP,
    .field_count = 2,
    .fields = (const Field[]){{"key", &type_string}, {"value", &type_string}},
};

static const MetadataField metadata[] = {
    {"schema", &type_string, .help = "The schema as JSON, with `schema-include`."},
    DEBEZIUM_SHARED_METADATA,
    {"source.properties", &text_map, .help = "All that the message says of its source."},
    {0},
};

static const CdcMetadata metadata_places[] = {
    {.is_beside_payload = true},
    {"ts_ms", .millis_per_unit = 1},
    {"source", "ts_ms", .millis_per_unit = 1},
    {"source", "db"},
    {"source", "schema"},
    {"source", "table"},
    {"source"},
};

const Type *debezium_message_type(Arena *arena, const Type *row) {
    const Field members[] = {{"before", row}, {"after", row}, {"op", &type_string}};
    return type_row(arena, members, COUNT_OF(members));
}

static const Type *message_type(Arena *arena, const CdcConfig *config, const Type *row) {
    return debezium_message_type(arena, row);
}

static const char *refuse_operation(const CdcDecoder *decoder, CdcValue operation) {
    const char *reason = cdc_unknown_operation(decoder, "op", operation);
    if (decoder->config->includes_schema || cdc_cell(operation).kind != CELL_ABSENT) {
        return reason;
    }
    return arena_printf(decoder->call_arena,
                        "%s; if it has a \"payload\", set 'debezium-json.schema-include' = 'true'",
                        reason);
}

const char *debezium_missing_row(DebeziumOperation operation, bool has_before, bool has_after) {
    if (operation.retracts && !has_before) {
        return "an update or a deletion lacks the row \"before\"; in PostgreSQL, give the table "
               "REPLICA IDENTITY FULL";
    }
    return operation.adds && !has_after ? "an insertion or an update lacks the row \"after\""
                                        : NULL;
}

static const char *read_message(CdcDecoder *decoder, CdcValue message) {
    const CdcValue before = cdc_member(message, DEBEZIUM_BEFORE);
    const CdcValue after = cdc_member(message, DEBEZIUM_AFTER);
    const CdcValue name = cdc_member(message, DEBEZIUM_OPERATION);
    const DebeziumOperation operation = debezium_operation(cdc_text(name));
    if (!operation.retracts && !operation.adds) {
        return refuse_operation(decoder, name);
    }
    const char *fault =
        debezium_missing_row(operation, cdc_is_nested(before), cdc_is_nested(after));
    if (fault == NULL && operation.retracts) {
        cdc_add(decoder, debezium_retraction(operation), before, (CdcValue){0});
    }
    if (fault == NULL && operation.adds) {
        cdc_add(decoder, debezium_addition(operation), after, (CdcValue){0});
    }
    return fault;
}

void debezium_write_messages(Arena *arena, const Batch *batch, Vector rows, Vector *members) {
    members[DEBEZIUM_BEFORE] = rows;
    members[DEBEZIUM_AFTER] = rows;
    uint8_t *lacks_before = vector_ensure_nulls(arena, &members[DEBEZIUM_BEFORE], batch->row_count);
    uint8_t *lacks_after = vector_ensure_nulls(arena, &members[DEBEZIUM_AFTER], batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        lacks_before[row] = change_adds(batch_change(batch, row));
        lacks_after[row] = !lacks_before[row];
    }
    members[DEBEZIUM_OPERATION] = cdc_operation_names(arena, batch, SLICE("c"), SLICE("d"));
}

static const CdcDialect dialect = {
    .name = "debezium-json",
    .metadata = metadata,
    .metadata_places = metadata_places,
    .message_type = message_type,
    .read = read_message,
    .written_type = debezium_message_type,
    .write = debezium_write_messages,
};

const Format debezium_format = {
    .name = "debezium-json",
    .help = "Debezium's change events.",
    .options = options,
    .config_size = sizeof(CdcConfig),
    .check = json_check,
    .frame = json_frame,
    .is_line_based = true,
    .is_changelog = true,
    .metadata = metadata,
    .decoder = &cdc_decoder_type,
    .encoder = &cdc_encoder_type,
    .dialect = &dialect,
};
