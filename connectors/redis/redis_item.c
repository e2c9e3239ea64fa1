#include "connectors/redis/redis_item.h"

#include "connectors/formats/formats.h"
#include "connectors/redis/redis_key.h"
#include "runtime/data/scalar_text.h"
#include "runtime/io/encoded_rows.h"

typedef struct RedisEncoder {
    const Table *table;
    const RedisConfig *config;
    void *format_encoder; /* NULL for hashes. */
    Buffer records;
    Buffer values;
} RedisEncoder;

void *redis_item_open_encoder(const SinkContext *context) {
    const Table *table = context->access->table;
    const RedisConfig *config = table->config;
    const Format *format = config->format.format;
    RedisEncoder *encoder = MEMORY_NEW(RedisEncoder, 1);
    *encoder = (RedisEncoder){table, config};
    if (format != NULL) {
        encoder->format_encoder =
            format->encoder->open(format, config->format.config, config->value_row, "");
    }
    return encoder;
}

void redis_item_close_encoder(void *opened) {
    RedisEncoder *encoder = opened;
    if (encoder->format_encoder != NULL) {
        encoder->config->format.format->encoder->close(encoder->format_encoder);
    }
    buffer_free(&encoder->records);
    buffer_free(&encoder->values);
    free(encoder);
}

static Batch with_columns(Arena *arena, const Batch *batch, const size_t *indexes, size_t count) {
    Vector *columns = ARENA_ARRAY(arena, Vector, count);
    for (size_t i = 0; i < count; i++) {
        columns[i] = batch->columns[indexes[i]];
    }
    return (Batch){batch->row_count, count, columns};
}

/* A NULL has no spelling that a string could not have too. */
static void encode_keys(const RedisEncoder *encoder, Arena *arena, const Batch *batch,
                        StoreItem *items) {
    const Table *table = encoder->table;
    const Batch parts = with_columns(arena, batch, table->primary_key, table->primary_key_count);
    uint8_t *has_null = ARENA_NEW(arena, uint8_t, batch->row_count);
    for (size_t i = 0; i < parts.column_count; i++) {
        for (size_t row = 0; parts.columns[i].nulls != NULL && row < batch->row_count; row++) {
            has_null[row] |= parts.columns[i].nulls[row];
        }
    }
    const Batch whole = batch_without(arena, &parts, has_null);
    const Slice *keys = redis_keys_encode(arena, encoder->config, whole.columns, whole.column_count,
                                          whole.row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        if (has_null[row]) {
            items[row].refusal = "the primary key has a NULL";
        } else {
            items[row].key = *keys++;
        }
    }
}

/* As found_rows.h reads it. */
static void append_field(Buffer *value, Slice name, ScalarWriter *write, const Vector *column,
                         size_t row) {
    wire_put_slice(value, name);
    buffer_append_char(value, (char)!vector_is_null(column, row));
    if (vector_is_null(column, row)) {
        return;
    }
    char text[SCALAR_TEXT_BYTES];
    wire_put_slice(value, write == NULL ? column->strings[row]
                                        : (Slice){text, (size_t)(write(text, column, row) - text)});
}

static void encode_hashes(RedisEncoder *encoder, Arena *arena, const Batch *values, size_t *ends) {
    const Field *fields = encoder->config->value_row->fields;
    Slice *names = ARENA_ARRAY(arena, Slice, values->column_count);
    ScalarWriter **writers = ARENA_ARRAY(arena, ScalarWriter *, values->column_count);
    for (size_t i = 0; i < values->column_count; i++) {
        names[i] = slice_of(fields[i].name);
        writers[i] = scalar_writer(fields[i].type, ' ');
    }
    for (size_t row = 0; row < values->row_count; row++) {
        buffer_append_char(&encoder->values, REDIS_ITEM_HASH);
        for (size_t i = 0; i < values->column_count; i++) {
            append_field(&encoder->values, names[i], writers[i], &values->columns[i], row);
        }
        ends[row] = encoder->values.length;
    }
}

static bool encode_strings(RedisEncoder *encoder, Arena *arena, const Batch *values,
                           EncodedRows *rows, Error *error) {
    encoder->records.length = 0;
    TRY(encode_rows(encoder->config->format.format, encoder->format_encoder, arena, values,
                    &encoder->records, rows, error));
    size_t *ends = rows->ends;
    for (size_t row = 0, start = 0; row < values->row_count; row++) {
        const Slice record = slice_skip((Slice){encoder->records.data, ends[row]}, start);
        start = ends[row];
        buffer_append_char(&encoder->values, REDIS_ITEM_STRING);
        buffer_append_slice(&encoder->values, record);
        ends[row] = encoder->values.length;
    }
    return true;
}

bool redis_item_encode(void *opened, Arena *arena, const Batch *batch, StoreItem *items,
                       Error *error) {
    RedisEncoder *encoder = opened;
    const RedisConfig *config = encoder->config;
    encode_keys(encoder, arena, batch, items);
    const Batch all =
        with_columns(arena, batch, config->value_columns, config->value_row->field_count);
    uint8_t *lacks_value = ARENA_ARRAY(arena, uint8_t, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        /* The raw format cannot tell NULL from an empty string. */
        items[row].is_deletion |=
            config->format.format == &raw_format && vector_is_null(&all.columns[0], row);
        lacks_value[row] = items[row].is_deletion || items[row].refusal != NULL;
    }
    const Batch values = batch_without(arena, &all, lacks_value);
    EncodedRows rows = {ARENA_ARRAY(arena, size_t, values.row_count)};
    encoder->values.length = 0;
    if (encoder->format_encoder == NULL) {
        encode_hashes(encoder, arena, &values, rows.ends);
    } else if (values.row_count > 0) {
        TRY(encode_strings(encoder, arena, &values, &rows, error));
    }
    for (size_t row = 0, place = 0, start = 0; row < batch->row_count; row++) {
        if (lacks_value[row]) {
            continue;
        }
        items[row].value = (Slice){encoder->values.data + start, rows.ends[place] - start};
        items[row].refusal = encoded_misfit(&rows, place);
        start = rows.ends[place++];
        if (items[row].key.length + items[row].value.length - 1 > RECORD_MOST_BYTES) {
            items[row].refusal = "the row is too large for a lookup to read";
            items[row].is_too_large = true;
        }
    }
    return true;
}

bool redis_item_next_field(WireReader *fields, HashField *field) {
    TRY(fields->rest.length > 0);
    field->name = wire_get_slice(fields);
    field->is_null = wire_get_byte(fields) == 0;
    field->text = field->is_null ? SLICE("") : wire_get_slice(fields);
    return true;
}

void redis_item_describe(const ShippedItem *item, Buffer *text) {
    buffer_append_slice(text, item->key);
    if (item->is_deletion) {
        buffer_append_text(text, " (deletion)");
        return;
    }
    WireReader value = {item->value};
    if (wire_get_byte(&value) == REDIS_ITEM_STRING) {
        buffer_append_char(text, ' ');
        buffer_append_slice(text, value.rest);
        return;
    }
    for (HashField field; redis_item_next_field(&value, &field);) {
        buffer_append_char(text, ' ');
        buffer_append_slice(text, field.name);
        buffer_append_char(text, '=');
        buffer_append_slice(text, field.is_null ? SLICE("NULL") : field.text);
    }
}
