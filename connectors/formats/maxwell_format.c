/* Maxwell's messages have one row, and for an update the old values of what changed in it. */
#include "connectors/formats/cdc.h"
#include "connectors/formats/formats.h"
#include "connectors/formats/json_options.h"

enum {
    MEMBER_DATA,
    MEMBER_TYPE,
    MEMBER_OLD
};

static const Option options[] = {JSON_SHARED_OPTIONS, {0}};

static const MetadataField metadata[] = {
    {"database", &type_string, .help = "The database's name."},
    {"table", &type_string, .help = "The table's name."},
    {"primary-key-columns", &cdc_name_list, .help = "The names of its key's columns."},
    {"ingestion-timestamp", &type_timestamp_ltz, .help = "The message's `ts`."},
    {0},
};

static const CdcMetadata metadata_places[] = {
    {"database"},
    {"table"},
    {"primary_key_columns"},
    {"ts", .millis_per_unit = MILLIS_PER_SECOND},
};

static const Type *message_type(Arena *arena, const CdcConfig *config, const Type *row) {
    const Field members[] = {{"data", row}, {"type", &type_string}, {"old", row}};
    return type_row(arena, members, COUNT_OF(members));
}

static const Type *written_type(Arena *arena, const Type *row) {
    return type_row(arena, message_type(arena, NULL, row)->fields, MEMBER_OLD);
}

static const char *read_message(CdcDecoder *decoder, CdcValue message) {
    const CdcValue data = cdc_member(message, MEMBER_DATA);
    const CdcValue type = cdc_member(message, MEMBER_TYPE);
    const bool is_update = slice_equal(cdc_text(type), SLICE("update"));
    const bool is_insert = slice_equal(cdc_text(type), SLICE("insert"));
    if (!is_update && !is_insert && !slice_equal(cdc_text(type), SLICE("delete"))) {
        return cdc_unknown_operation(decoder, "type", type);
    }
    if (!cdc_is_nested(data)) {
        return "it lacks the row \"data\"";
    }
    if (is_update) {
        cdc_add(decoder, CHANGE_UPDATE_BEFORE, data, cdc_member(message, MEMBER_OLD));
        cdc_add(decoder, CHANGE_UPDATE_AFTER, data, (CdcValue){0});
    } else {
        cdc_add(decoder, is_insert ? CHANGE_INSERT : CHANGE_DELETE, data, (CdcValue){0});
    }
    return NULL;
}

static void write_messages(Arena *arena, const Batch *batch, Vector rows, Vector *members) {
    members[MEMBER_DATA] = rows;
    members[MEMBER_TYPE] = cdc_operation_names(arena, batch, SLICE("insert"), SLICE("delete"));
}

static const CdcDialect dialect = {
    .name = "maxwell-json",
    .metadata = metadata,
    .metadata_places = metadata_places,
    .message_type = message_type,
    .read = read_message,
    .written_type = written_type,
    .write = write_messages,
};

const Format maxwell_format = {
    .name = "maxwell-json",
    .help = "Maxwell's change events.",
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
