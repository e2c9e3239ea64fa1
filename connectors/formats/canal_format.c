/* Canal's and TiCDC's messages have several rows, and for an update their old values: of all
 * columns, or only of those that changed. */
#include "connectors/formats/cdc.h"
#include "connectors/formats/formats.h"
#include "connectors/formats/json_options.h"

enum {
    MEMBER_DATA,
    MEMBER_TYPE,
    MEMBER_OLD,
    MEMBER_DATABASE,
    MEMBER_TABLE,
    MEMBER_IS_DDL,
    MEMBER_MYSQL_TYPES,
    MEMBER_TIDB,
};

enum {
    TIDB_ONLY_KEY,
    TIDB_CLAIM_CHECK
};

static const Option options[] = {
    {.name = "database.include",
     .type = OPTION_STRING,
     .offset = offsetof(CdcConfig, database_pattern),
     .help = "Only changes whose whole database name matches this regular expression are read."},
    {.name = "table.include",
     .type = OPTION_STRING,
     .offset = offsetof(CdcConfig, table_pattern),
     .help = "The same for the table's name."},
    JSON_SHARED_OPTIONS,
    {0},
};

static const Type number_map = {
    .kind = TYPE_MAP,
    .field_count = 2,
    .fields = (const Field[]){{"key", &type_string}, {"value", &type_int}},
};

static const MetadataField metadata[] = {
    {"database", &type_string, .help = "The database's name."},
    {"table", &type_string, .help = "The table's name."},
    {"sql-type", &number_map, .help = "The JDBC type of each column."},
    {"pk-names", &cdc_name_list, .help = "The names of the key's columns."},
    {"ingestion-timestamp", &type_timestamp_ltz, .help = "When the message was sent."},
    {"event-timestamp", &type_timestamp_ltz, .help = "When the database made the change."},
    {0},
};

static const CdcMetadata metadata_places[] = {
    {"database"},
    {"table"},
    {"sqlType"},
    {"pkNames"},
    {"ts", .millis_per_unit = 1},
    {"es", .millis_per_unit = 1},
};

static bool check(const void *untyped_config, const Type *row, Error *error) {
    const CdcConfig *config = untyped_config;
    NamePattern *databases = NULL;
    NamePattern *tables = NULL;
    const bool are_valid =
        name_pattern_create("canal-json.database.include", config->database_pattern, &databases,
                            error) &&
        name_pattern_create("canal-json.table.include", config->table_pattern, &tables, error);
    name_pattern_destroy(databases);
    name_pattern_destroy(tables);
    return are_valid && json_check(&config->json, row, error);
}

static const Type *message_type(Arena *arena, const CdcConfig *config, const Type *row) {
    const Field tidb[] = {{"onlyHandleKey", &type_boolean}, {"claimCheckLocation", &type_string}};
    const Field members[] = {
        {"data", type_array(arena, row)},
        {"type", &type_string},
        {"old", type_array(arena, row)},
        {"database", &type_string},
        {"table", &type_string},
        {"isDdl", &type_boolean},
        {"mysqlType", type_row(arena, NULL, 0)},
        {"_tidb", type_row(arena, tidb, COUNT_OF(tidb))},
    };
    return type_row(arena, members, COUNT_OF(members));
}

static const Type *written_type(Arena *arena, const Type *row) {
    return type_row(arena, message_type(arena, NULL, row)->fields, MEMBER_OLD);
}

static bool is_included(NamePattern *pattern, CdcValue name) {
    return pattern == NULL || name_pattern_matches(pattern, cdc_text(name));
}

static bool is_passed_over(const CdcDecoder *decoder, CdcValue message) {
    const Slice type = cdc_text(cdc_member(message, MEMBER_TYPE));
    return slice_equal(cdc_text(cdc_member(message, MEMBER_IS_DDL)), SLICE("true")) ||
           slice_equal(type, SLICE("CREATE")) || slice_equal(type, SLICE("TIDB_WATERMARK")) ||
           !is_included(decoder->databases, cdc_member(message, MEMBER_DATABASE)) ||
           !is_included(decoder->tables, cdc_member(message, MEMBER_TABLE));
}

static const char *check_rows(CdcValue message, bool is_update) {
    const CdcValue tidb = cdc_member(message, MEMBER_TIDB);
    if (slice_equal(cdc_text(cdc_member(tidb, TIDB_ONLY_KEY)), SLICE("true")) ||
        cdc_text(cdc_member(tidb, TIDB_CLAIM_CHECK)).length > 0) {
        return "TiCDC sent only the key of a large row; raise the changefeed's max-message-bytes";
    }
    const CdcValue data = cdc_member(message, MEMBER_DATA);
    for (size_t i = 0; i < cdc_length(data); i++) {
        if (!cdc_is_nested(cdc_element(data, i, 0))) {
            return "its \"data\" holds something other than rows";
        }
    }
    if (is_update && cdc_length(cdc_member(message, MEMBER_OLD)) < cdc_length(data)) {
        return "an update lacks the \"old\" values of a row";
    }
    return cdc_is_nested(data) ? NULL : "it lacks the array \"data\"";
}

static const char *read_message(CdcDecoder *decoder, CdcValue message) {
    if (is_passed_over(decoder, message)) {
        return NULL;
    }
    const CdcValue type = cdc_member(message, MEMBER_TYPE);
    const bool is_update = slice_equal(cdc_text(type), SLICE("UPDATE"));
    const bool is_insert = slice_equal(cdc_text(type), SLICE("INSERT"));
    if (!is_update && !is_insert && !slice_equal(cdc_text(type), SLICE("DELETE"))) {
        return cdc_unknown_operation(decoder, "type", type);
    }
    const char *reason = check_rows(message, is_update);
    if (reason != NULL) {
        return reason;
    }
    /* Canal and TiCDC name the columns' types. Flink and weir do not, and write Base64. */
    decoder->has_latin1_bytes = cdc_is_nested(cdc_member(message, MEMBER_MYSQL_TYPES));
    const CdcValue data = cdc_member(message, MEMBER_DATA);
    for (size_t i = 0; i < cdc_length(data); i++) {
        const CdcValue row = cdc_element(data, i, 0);
        if (is_update) {
            const CdcValue old = cdc_element(cdc_member(message, MEMBER_OLD), i, 0);
            cdc_add(decoder, CHANGE_UPDATE_BEFORE, row, old);
            cdc_add(decoder, CHANGE_UPDATE_AFTER, row, (CdcValue){0});
        } else {
            cdc_add(decoder, is_insert ? CHANGE_INSERT : CHANGE_DELETE, row, (CdcValue){0});
        }
    }
    return NULL;
}

static void write_messages(Arena *arena, const Batch *batch, Vector rows, Vector *members) {
    Vector *data = &members[MEMBER_DATA];
    *data = vector_new(arena, type_array(arena, rows.type), batch->row_count);
    data->children = arena_copy(arena, &rows, sizeof(rows));
    for (uint32_t row = 0; row < batch->row_count; row++) {
        data->lists[row] = (ListRange){row, 1};
    }
    members[MEMBER_TYPE] = cdc_operation_names(arena, batch, SLICE("INSERT"), SLICE("DELETE"));
}

static const CdcDialect dialect = {
    .name = "canal-json",
    .metadata = metadata,
    .metadata_places = metadata_places,
    .message_type = message_type,
    .read = read_message,
    .written_type = written_type,
    .write = write_messages,
};

const Format canal_format = {
    .name = "canal-json",
    .help = "Canal's and TiCDC's change events. Schema changes and TiCDC's watermarks are skipped.",
    .options = options,
    .config_size = sizeof(CdcConfig),
    .check = check,
    .frame = json_frame,
    .is_line_based = true,
    .is_changelog = true,
    .metadata = metadata,
    .decoder = &cdc_decoder_type,
    .encoder = &cdc_encoder_type,
    .dialect = &dialect,
};
