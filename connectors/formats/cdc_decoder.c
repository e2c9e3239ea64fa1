#include "connectors/formats/cdc.h"
#include "connectors/formats/formats.h"
#include "runtime/text/base64.h"

#include <assert.h>

typedef LIST(Field) FieldList;

/* The members of a record that has a schema. */
enum {
    OUTER_PAYLOAD,
    OUTER_SCHEMA
};

const Type cdc_name_list = {
    .kind = TYPE_ARRAY,
    .field_count = 1,
    .fields = &(const Field){"element", &type_string},
};

static size_t add_member(Arena *arena, FieldList *members, Field member) {
    for (size_t i = 0; i < members->count; i++) {
        if (strcmp(members->items[i].name, member.name) == 0) {
            return i;
        }
    }
    ARENA_PUSH(arena, members, member);
    return members->count - 1;
}

static FieldList fields_of(Arena *arena, const Type *row) {
    FieldList fields = {0};
    for (size_t i = 0; i < row->field_count; i++) {
        ARENA_PUSH(arena, &fields, row->fields[i]);
    }
    return fields;
}

/* Adds the metadata to what is read of a message, and to the columns of a change. */
static void add_metadata(CdcDecoder *decoder, FieldList *members, FieldList *columns) {
    Arena *arena = &decoder->arena;
    decoder->metadata_members = ARENA_NEW(arena, size_t, decoder->metadata_count);
    for (size_t i = 0; i < decoder->metadata_count; i++) {
        const CdcMetadata *place = &decoder->dialect->metadata_places[decoder->metadata[i]];
        const MetadataField *field = &decoder->dialect->metadata[decoder->metadata[i]];
        const Type *type = place->millis_per_unit != 0 ? &type_bigint : field->type;
        ARENA_PUSH(arena, columns, (Field){field->name, type});
        if (!place->is_beside_payload) {
            const Type *holder =
                place->key != NULL ? type_map(arena, &type_string, &type_string) : type;
            decoder->metadata_members[i] =
                add_member(arena, members, (Field){place->member, holder});
        }
    }
}

static void *open_with_metadata(const Format *format, const void *untyped_config,
                                const Type *wanted, const size_t *metadata, size_t metadata_count) {
    const CdcDialect *dialect = format->dialect;
    const CdcConfig *config = untyped_config;
    CdcDecoder *decoder = MEMORY_NEW(CdcDecoder, 1);
    *decoder =
        (CdcDecoder){dialect, config, .metadata = metadata, .metadata_count = metadata_count};
    Arena *arena = &decoder->arena;
    FieldList members = fields_of(arena, dialect->message_type(arena, config, wanted));
    FieldList columns = fields_of(arena, wanted);
    add_metadata(decoder, &members, &columns);

    const Type *record = type_row(arena, members.items, members.count);
    if (config->includes_schema) {
        const Field outer[] = {{"payload", record}, {"schema", &type_string}};
        record = type_row(arena, outer, metadata_count > 0 ? COUNT_OF(outer) : 1);
    }
    decoder->json = json_decoder_type.open(&json_format, &config->json, record, record);
    decoder->changed_rows = cells_open(arena, type_row(arena, columns.items, columns.count));

    Error unused;
    const bool were_checked =
        name_pattern_create("", config->database_pattern, &decoder->databases, &unused) &&
        name_pattern_create("", config->table_pattern, &decoder->tables, &unused);
    assert(were_checked);
    (void)were_checked;
    return decoder;
}

static void *cdc_decoder_open(const Format *format, const void *config, const Type *declared,
                              const Type *wanted) {
    return open_with_metadata(format, config, wanted, NULL, 0);
}

static void cdc_decoder_close(void *untyped_decoder) {
    CdcDecoder *decoder = untyped_decoder;
    json_decoder_type.close(decoder->json);
    cells_close(decoder->changed_rows);
    name_pattern_destroy(decoder->databases);
    name_pattern_destroy(decoder->tables);
    free(decoder->changes.items);
    arena_free(&decoder->arena);
    free(decoder);
}

/* Text that stands for one byte per character, respelt as the conversion of cells expects bytes.
 * Other text is left for that to judge. */
static Cell latin1_as_base64(Arena *arena, Cell cell) {
    char *bytes = arena_bytes(arena, cell.length);
    size_t length = 0;
    for (size_t at = 0; at < cell.length; at++) {
        const uint8_t lead = (uint8_t)cell.data[at];
        if (lead > 0xc3) {
            return cell;
        }
        bytes[length++] = (char)(lead < 0x80 ? lead : lead << 6 | (cell.data[++at] & 0x3f));
    }
    char *text = arena_bytes(arena, base64_length(length) + CELL_PADDING_BYTES);
    return cell_of(CELL_TEXT,
                   (Slice){text, (size_t)(base64_write(text, (Slice){bytes, length}) - text)});
}

static void copy_parts(CdcDecoder *decoder, CdcValue from, CellColumn *to, size_t row);

ALWAYS_INLINE void copy_value(CdcDecoder *decoder, CdcValue from, CellColumn *to, size_t row) {
    const Cell cell = cdc_cell(from);
    to->cells[row] = cell;
    if (cell.kind == CELL_NESTED) {
        copy_parts(decoder, from, to, row);
    } else if (decoder->has_latin1_bytes && cell.kind == CELL_TEXT && type_is_binary(to->type)) {
        to->cells[row] = latin1_as_base64(decoder->call_arena, cell);
    }
}

static void copy_parts(CdcDecoder *decoder, CdcValue from, CellColumn *to, size_t row) {
    if (to->type->kind == TYPE_ROW) {
        for (size_t i = 0; i < to->type->field_count; i++) {
            copy_value(decoder, cdc_member(from, i), &to->children[i], row);
        }
        return;
    }
    to->cells[row].first_element = to->element_count;
    for (size_t index = 0; index < cdc_length(from); index++) {
        const size_t element = cells_add_element(to, decoder->record);
        for (size_t part = 0; part < to->type->field_count; part++) {
            copy_value(decoder, cdc_element(from, index, part), &to->children[part], element);
        }
    }
}

static CdcValue find_metadata(const CdcDecoder *decoder, size_t index) {
    const CdcMetadata *place = &decoder->dialect->metadata_places[decoder->metadata[index]];
    if (place->is_beside_payload) {
        return decoder->config->includes_schema ? cdc_member(decoder->outer, OUTER_SCHEMA)
                                                : (CdcValue){0};
    }
    const CdcValue member = cdc_member(decoder->message, decoder->metadata_members[index]);
    if (place->key == NULL) {
        return member;
    }
    for (size_t entry = cdc_length(member); entry-- > 0;) {
        if (slice_equal(cdc_text(cdc_element(member, entry, 0)), slice_of(place->key))) {
            return cdc_element(member, entry, 1);
        }
    }
    return (CdcValue){0};
}

void cdc_add(CdcDecoder *decoder, Change change, CdcValue row, CdcValue overlay) {
    const size_t added = cells_add_element(decoder->changed_rows, decoder->record);
    const CellColumn *columns = decoder->changed_rows->children;
    const size_t field_count = columns->type->field_count - decoder->metadata_count;
    const bool has_overlay = cdc_is_nested(overlay);
    LIST_PUSH(&decoder->changes, change);
    columns->cells[added].kind = CELL_NESTED;
    for (size_t i = 0; i < field_count; i++) {
        const bool is_covered = has_overlay && cdc_cell(cdc_member(overlay, i)).kind != CELL_ABSENT;
        copy_value(decoder, cdc_member(is_covered ? overlay : row, i), &columns->children[i],
                   added);
    }
    for (size_t i = 0; i < decoder->metadata_count; i++) {
        copy_value(decoder, find_metadata(decoder, i), &columns->children[field_count + i], added);
    }
}

const char *cdc_unknown_operation(const CdcDecoder *decoder, const char *member, CdcValue value) {
    if (cdc_cell(value).kind < CELL_TEXT) {
        return arena_printf(decoder->call_arena, "it has no \"%s\", so it is not %s", member,
                            decoder->dialect->name);
    }
    return arena_printf(decoder->call_arena, "its \"%s\" is %s, which %s does not know", member,
                        fault_quote(decoder->call_arena, cdc_text(value)), decoder->dialect->name);
}

static const char *read_record(CdcDecoder *decoder, CdcValue outer) {
    decoder->outer = outer;
    decoder->message = decoder->config->includes_schema ? cdc_member(outer, OUTER_PAYLOAD) : outer;
    if (cdc_is_nested(decoder->message)) {
        return decoder->dialect->read(decoder, decoder->message);
    }
    /* Kafka Connect wraps a tombstone like any other value. */
    return cdc_cell(decoder->message).kind == CELL_NULL
               ? NULL
               : "it has no \"payload\"; set 'debezium-json.schema-include' = 'false'";
}

static void finish_instants(const CdcDecoder *decoder, const Batch *batch) {
    Vector *columns = batch->columns + batch->column_count - decoder->metadata_count;
    for (size_t i = 0; i < decoder->metadata_count; i++) {
        const int64_t unit =
            decoder->dialect->metadata_places[decoder->metadata[i]].millis_per_unit;
        columns[i].type = decoder->dialect->metadata[decoder->metadata[i]].type;
        for (size_t row = 0; unit > 1 && row < batch->row_count; row++) {
            if (__builtin_mul_overflow(columns[i].ints[row], unit, &columns[i].ints[row])) {
                vector_ensure_nulls(decoder->call_arena, &columns[i], batch->row_count)[row] = 1;
            }
        }
    }
}

static void cdc_decode(void *untyped_decoder, Arena *arena, const Slice *records,
                       size_t record_count, Decoded *decoded) {
    CdcDecoder *decoder = untyped_decoder;
    Faults faults = {arena, record_count, decoder->config->json.ignores_parse_errors};
    CellColumn *messages = json_decoder_scan(decoder->json, records, &faults);
    decoder->call_arena = arena;
    decoder->changes.count = 0;
    for (size_t i = 0; i < messages->element_count; i++) {
        decoder->record = messages->element_records[i];
        const char *reason = read_record(decoder, (CdcValue){messages->children, i});
        if (reason != NULL) {
            faults_add(&faults, decoder->record, NULL, reason);
        }
    }
    cells_take_back(messages, 0);
    const CellRules rules = json_cell_rules(&decoder->config->json, arena, decoder->dialect->name);
    const uint8_t *changes =
        arena_grow(arena, decoder->changes.items, decoder->changes.count, decoder->changes.count);
    cells_finish_changes(decoder->changed_rows, changes, &rules, &faults, decoded);
    finish_instants(decoder, &decoded->batch);
}

const DecoderType cdc_decoder_type = {cdc_decoder_open, cdc_decode, cdc_decoder_close,
                                      open_with_metadata};
