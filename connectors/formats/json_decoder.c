/* Decodes JSON records: in groups where it can, and otherwise one by one. */
#include "connectors/formats/json.h"
#include "connectors/formats/json_group.h"

typedef struct JsonDecoder {
    JsonRecordReader single;
    JsonGroup group;
    JsonField rows;
    JsonField unwanted;
    JsonKeys unwanted_keys;
    CellColumn spare_column;
    Cell spare_cell;
    const ByteScanner *scanner;
    CellRules rules;
    bool ignores_parse_errors;
    Arena arena;
} JsonDecoder;

static const char *explain(JsonReader *reader, Slice record, bool is_utf8) {
    const char *reason = fault_not_plain_text(record);
    if (reason != NULL) {
        return reason;
    }
    return is_utf8 ? json_failure_reason(reader) : fault_not_utf8(reader->arena, record);
}

static void read_singly(JsonDecoder *decoder, const Slice *records, size_t record, Faults *faults) {
    const bool is_utf8 = decoder->scanner->is_utf8(records[record]);
    json_record_turn_to(&decoder->single, records, record);
    if (UNLIKELY(!is_utf8 || !json_record_read(&decoder->single))) {
        cells_take_back(decoder->rows.column, record);
        faults_add(
            faults, record, NULL,
            faults->are_ignored ? "" : explain(&decoder->single.reader, records[record], is_utf8));
    }
}

/* How many of the first records can be a group. */
static size_t count_groupable(const JsonDecoder *decoder, const Slice *records, size_t most) {
    size_t count = 0;
    while (count < most && records[count].length > 0 && records[count].data[0] == '{' &&
           decoder->scanner->is_utf8(records[count])) {
        count++;
    }
    return count;
}

CellColumn *json_decoder_scan(void *untyped_decoder, const Slice *records, Faults *faults) {
    JsonDecoder *decoder = untyped_decoder;
    decoder->single.reader.arena = faults->arena;
    for (size_t first = 0; first < faults->record_count;) {
        const size_t most = MIN(faults->record_count - first, JSON_GROUP_RECORDS);
        const size_t count = count_groupable(decoder, records + first, most);
        const size_t end = first + MAX(count, 1);
        if (count < JSON_GROUP_LEAST_RECORDS ||
            !json_group_read(&decoder->group, records, first, count)) {
            for (size_t record = first; record < end; record++) {
                read_singly(decoder, records, record, faults);
            }
        }
        first = end;
    }
    return decoder->rows.column;
}

static void json_decode(void *untyped_decoder, Arena *arena, const Slice *records,
                        size_t record_count, Decoded *decoded) {
    JsonDecoder *decoder = untyped_decoder;
    Faults faults = {arena, record_count, decoder->ignores_parse_errors};
    cells_finish(json_decoder_scan(decoder, records, &faults), &decoder->rules, &faults, decoded);
}

CellRules json_cell_rules(const JsonConfig *config, Arena *arena, const char *format_name) {
    const char *other = config->timestamps == JSON_TIMESTAMPS_SQL ? "ISO-8601" : "SQL";
    return (CellRules){
        .timestamp_separator = json_timestamp_separator(config),
        .fails_on_absent = config->fails_on_missing_field,
        .timestamp_hint =
            arena_printf(arena, "set '%s.timestamp-format.standard' = '%s'", format_name, other),
    };
}

static void open_field(JsonDecoder *decoder, CellColumn *column, JsonField *field) {
    const Type *type = column->type;
    *field =
        (JsonField){column, SIZE_MAX, ARENA_NEW(&decoder->arena, JsonField, type->field_count)};
    for (size_t i = 0; i < type->field_count; i++) {
        open_field(decoder, &column->children[i], &field->children[i]);
    }
    if (type->kind == TYPE_ROW) {
        field->keys = ARENA_NEW(&decoder->arena, JsonKeys, 1);
        json_keys_init(field->keys, &decoder->arena, type->field_count, &decoder->unwanted);
        for (size_t i = 0; i < type->field_count; i++) {
            json_keys_add(field->keys, type->fields[i].name, &field->children[i]);
        }
    }
}

static void *json_decoder_open(const Format *format, const void *untyped_config,
                               const Type *declared, const Type *wanted) {
    const JsonConfig *config = untyped_config;
    JsonDecoder *decoder = MEMORY_NEW(JsonDecoder, 1);
    decoder->scanner = byte_scanner_fastest();
    decoder->ignores_parse_errors = config->ignores_parse_errors;
    decoder->rules = json_cell_rules(config, &decoder->arena, "json");
    decoder->spare_column = (CellColumn){.cells = &decoder->spare_cell, .type = &type_null};
    decoder->unwanted.column = &decoder->spare_column;
    open_field(decoder, cells_open(&decoder->arena, wanted), &decoder->rows);
    decoder->single.rows = &decoder->rows;
    decoder->group.single = &decoder->single;
    json_keys_init(&decoder->unwanted_keys, &decoder->arena, 0, &decoder->unwanted);
    decoder->group.unwanted_keys = &decoder->unwanted_keys;
    decoder->group.passes = json_passes_fastest();
    return decoder;
}

static void json_decoder_close(void *untyped_decoder) {
    JsonDecoder *decoder = untyped_decoder;
    cells_close(decoder->rows.column);
    buffer_free(&decoder->single.scratch);
    arena_free(&decoder->arena);
    free(decoder);
}

const DecoderType json_decoder_type = {json_decoder_open, json_decode, json_decoder_close};
