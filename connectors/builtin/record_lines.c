#include "connectors/builtin/record_lines.h"

#include "connectors/formats/formats.h"
#include "runtime/data/value_text.h"

#include <assert.h>

struct RecordLines {
    Arena arena;
    Arena batch_arena;
    const TimeZone *zone;
    const Format *format;
    void *config;
    const Type *row;    /* The table's, with STRING for each column that the format cannot hold. */
    const Type *record; /* What is encoded: `row` and the change. */
    void *encoder;
    Buffer cell;
};

static RecordLines *create(const SinkContext *context, const Format *format,
                           const PropertyList *options) {
    RecordLines *lines = MEMORY_NEW(RecordLines, 1);
    lines->zone = context->settings->time_zone;
    lines->format = format;
    const OptionSchema schema = {format->name, format->options, format->config_size};
    Error error;
    const bool is_bound = options_bind(&lines->arena, &schema, options, (SqlPosition){0},
                                       &lines->config, NULL, &error);
    assert(is_bound);
    (void)is_bound;

    const Type *given = context->access->row;
    Field *fields = ARENA_ARRAY(&lines->arena, Field, given->field_count);
    for (size_t i = 0; i < given->field_count; i++) {
        fields[i] = given->fields[i];
        if (!format->check(lines->config, type_row(&lines->arena, &fields[i], 1), &error)) {
            fields[i].type = &type_string;
        }
    }
    lines->row = type_row(&lines->arena, fields, given->field_count);
    return lines;
}

static RecordLines *with_record(RecordLines *lines, const Type *record) {
    lines->record = record;
    lines->encoder = lines->format->encoder->open(lines->format, lines->config, record, "\n");
    return lines;
}

static const Type *change_and(Arena *arena, const Field *fields, size_t field_count) {
    Field *all = ARENA_ARRAY(arena, Field, field_count + 1);
    all[0] = (Field){"op", &type_string};
    memcpy(all + 1, fields, field_count * sizeof(Field));
    return type_row(arena, all, field_count + 1);
}

RecordLines *record_lines_json(const SinkContext *context) {
    Property keeps_null_keys = {"map-null-key.mode", "LITERAL"};
    RecordLines *lines = create(context, &json_format, &(PropertyList){&keeps_null_keys, 1, 1});
    return with_record(lines, change_and(&lines->arena, &(Field){"row", lines->row}, 1));
}

RecordLines *record_lines_csv(const SinkContext *context) {
    RecordLines *lines = create(context, &csv_format, &(PropertyList){0});
    const Type *row = lines->row;
    return with_record(lines, context->is_updating
                                  ? change_and(&lines->arena, row->fields, row->field_count)
                                  : row);
}

void record_lines_destroy(RecordLines *lines) {
    if (lines == NULL) {
        return;
    }
    lines->format->encoder->close(lines->encoder);
    buffer_free(&lines->cell);
    arena_free(&lines->batch_arena);
    arena_free(&lines->arena);
    free(lines);
}

bool record_lines_append_header(const RecordLines *lines, Buffer *text, Error *error) {
    Arena arena = {0};
    const size_t count = lines->record->field_count;
    Field *fields = ARENA_ARRAY(&arena, Field, count);
    const Batch names = {1, count, ARENA_ARRAY(&arena, Vector, count)};
    for (size_t i = 0; i < count; i++) {
        fields[i] = (Field){lines->record->fields[i].name, &type_string};
        names.columns[i] = vector_new(&arena, &type_string, 1);
        names.columns[i].strings[0] = slice_of(fields[i].name);
    }
    const EncoderType *type = lines->format->encoder;
    void *encoder = type->open(lines->format, lines->config, type_row(&arena, fields, count), "\n");
    size_t end = 0;
    const bool succeeded = type->encode(encoder, &names, text, &end, error);
    type->close(encoder);
    arena_free(&arena);
    return succeeded;
}

static Vector column_as_text(RecordLines *lines, const Vector *column, size_t row_count) {
    Vector texts = vector_new(&lines->batch_arena, &type_string, row_count);
    texts.nulls = column->nulls;
    for (size_t row = 0; row < row_count; row++) {
        lines->cell.length = 0;
        value_display(column, row, lines->zone, &lines->cell);
        texts.strings[row] = arena_slice(&lines->batch_arena, buffer_slice(&lines->cell));
    }
    return texts;
}

static Vector change_column(Arena *arena, const Batch *batch) {
    Vector changes = vector_new(arena, &type_string, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        changes.strings[row] = slice_of(change_text(batch_change(batch, row)));
    }
    return changes;
}

bool record_lines_append(RecordLines *lines, const Batch *batch, Buffer *text, Error *error) {
    Arena *arena = &lines->batch_arena;
    arena_reset(arena);
    Vector *columns = ARENA_ARRAY(arena, Vector, batch->column_count + 1);
    columns[0] = change_column(arena, batch);
    for (size_t i = 0; i < batch->column_count; i++) {
        const Vector *column = &batch->columns[i];
        const bool needs_text =
            type_is_text(lines->row->fields[i].type) && !type_is_text(column->type);
        columns[i + 1] = needs_text ? column_as_text(lines, column, batch->row_count) : *column;
    }
    Vector nested[] = {columns[0], {.type = lines->row, .children = columns + 1}};
    Vector *flat = lines->record == lines->row ? columns + 1 : columns;
    const Batch records = {batch->row_count, lines->record->field_count,
                           lines->format == &json_format ? nested : flat};
    return lines->format->encoder->encode(lines->encoder, &records, text,
                                          ARENA_ARRAY(arena, size_t, batch->row_count), error);
}
