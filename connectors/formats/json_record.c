#include "connectors/formats/json_record.h"

#include "connectors/formats/lines.h"
#include "runtime/text/json_text.h"

static size_t read_other(JsonRecordReader *self, const JsonField *field, size_t at, size_t row,
                         size_t depth);

ALWAYS_INLINE Cell *cell_at(const JsonField *field, size_t row) {
    return &field->column->cells[row & field->row_mask];
}

/* `at` must lie inside the record. */
ALWAYS_INLINE size_t read_value(JsonRecordReader *self, const JsonText *text,
                                const JsonField *field, size_t at, size_t row, size_t depth) {
    const char byte = text->bytes[at];

    if (LIKELY(byte == '"')) {
        Slice value;
        at = json_read_string(&self->reader, text, at, field->row_mask != 0, &value);
        *cell_at(field, row) = cell_of(CELL_TEXT, value);
        return at;
    }
    if (json_starts_number(byte)) {
        const size_t end = json_skip_number(&self->reader, text, at);
        *cell_at(field, row) = cell_of(CELL_TOKEN, (Slice){text->bytes + at, end - at});
        return end;
    }
    return read_other(self, field, at, row, depth);
}

/* Expects the remembered leads, and learns new ones. */
static size_t read_members(JsonRecordReader *self, JsonKeys *keys, size_t at, size_t row,
                           size_t depth) {
    const JsonText text = self->reader.text;
    JsonKey *key = &keys->start;
    while (true) {
        if (LIKELY(json_lead_matches(key, &text, at))) {
            at += key->lead_length;
            key = key->next;
        } else {
            const size_t lead_start = at;
            Slice name;
            if (!json_read_lead(&self->reader, &text, key == &keys->start, &at, &name)) {
                return at;
            }
            key = json_keys_missed(keys, key, name,
                                   (Slice){text.bytes + lead_start, at - lead_start});
        }
        at = read_value(self, &text, &key->field, at, row, depth);
    }
}

ALWAYS_INLINE size_t read_row(JsonRecordReader *self, const JsonField *field, size_t at, size_t row,
                              size_t depth) {
    cell_at(field, row)->kind = CELL_NESTED;
    return read_members(self, field->keys, at, row, depth + 1);
}

/* An array's elements, or a map's entries. */
static size_t read_list(JsonRecordReader *self, const JsonField *field, size_t at, size_t row,
                        size_t depth) {
    JsonReader *reader = &self->reader;
    const JsonText text = reader->text;
    CellColumn *list = field->column;
    const bool is_map = list->type->kind != TYPE_ARRAY;
    const size_t first_element = list->element_count;
    for (bool is_first = true; json_next_item(reader, &text, &at, is_first, is_map ? '}' : ']');
         is_first = false) {
        const size_t element = cells_add_element(list, self->record);
        if (is_map) {
            Slice name;
            at = json_read_key(reader, &text, at, &name);
            list->children[0].cells[element] = cell_of(CELL_TEXT, name);
        }
        if (at >= text.length) {
            return json_fail(reader, at, "a value");
        }
        at = read_value(self, &text, &field->children[is_map], at, element, depth + 1);
    }
    *cell_at(field, row) = cell_of_list(list, first_element);
    return at;
}

/* An object or an array where no such thing is declared. */
static size_t read_whole(JsonRecordReader *self, const JsonField *field, size_t at, size_t row,
                         size_t depth) {
    JsonReader *reader = &self->reader;
    const size_t end = json_skip_value(reader, at, depth);
    Slice token = {reader->text.bytes + at, end - at};
    if (end != JSON_FAILED && type_is_text(field->column->type)) {
        self->scratch.length = 0;
        json_write_compact(&self->scratch, reader, at, end);
        token = arena_slice_padded(reader->arena, buffer_slice(&self->scratch), CELL_PADDING_BYTES);
    }
    *cell_at(field, row) = cell_of(CELL_TOKEN, token);
    return end;
}

/* All but strings and numbers. */
static size_t read_other(JsonRecordReader *self, const JsonField *field, size_t at, size_t row,
                         size_t depth) {
    const JsonText *text = &self->reader.text;
    const TypeKind kind = field->column->type->kind;
    const char byte = text->bytes[at];
    if (kind == TYPE_ROW && UNLIKELY(cell_at(field, row)->kind != CELL_ABSENT)) {
        /* The key is repeated, and the fields of its first value must not stay. */
        cells_clear(field->column, row, 1);
    }
    if (byte == '{' && kind == TYPE_ROW) {
        return read_row(self, field, at, row, depth);
    }
    if ((byte == '{' && (kind == TYPE_MAP || kind == TYPE_MULTISET)) ||
        (byte == '[' && kind == TYPE_ARRAY)) {
        return read_list(self, field, at, row, depth);
    }
    if (byte == '{' || byte == '[') {
        return read_whole(self, field, at, row, depth);
    }
    if (json_is_space(byte)) {
        /* More white space than the remembered lead has. */
        return json_record_read_value(self, field, json_skip_space(text, at), row, depth);
    }
    const size_t end = json_skip_literal(&self->reader, at);
    *cell_at(field, row) =
        cell_of(byte == 'n' ? CELL_NULL : CELL_TOKEN, (Slice){text->bytes + at, end - at});
    return end;
}

ALWAYS_INLINE size_t read_top_object(JsonRecordReader *self, size_t at, size_t depth) {
    if (UNLIKELY(json_peek(&self->reader.text, at) != '{')) {
        return json_fail(&self->reader, at, "an object");
    }
    const size_t row = cells_add_element(self->rows->column, self->record);
    return read_row(self, self->rows->children, at, row, depth);
}

/* What a record may be, other than an object from its first byte on. */
static size_t read_unusual_record(JsonRecordReader *self) {
    const JsonText *text = &self->reader.text;
    const bool has_mark = slice_starts_with((Slice){text->bytes, text->length}, BYTE_ORDER_MARK);
    size_t at = json_skip_space(text, has_mark ? BYTE_ORDER_MARK.length : 0);
    if (at == text->length) {
        return at;
    }
    if (text->bytes[at] != '[') {
        return read_top_object(self, at, 0);
    }
    for (bool is_first = true; json_next_item(&self->reader, text, &at, is_first, ']');
         is_first = false) {
        at = read_top_object(self, at, 1);
    }
    return at;
}

size_t json_record_read_value(JsonRecordReader *self, const JsonField *field, size_t at, size_t row,
                              size_t depth) {
    const JsonText *text = &self->reader.text;
    return at < text->length ? read_value(self, text, field, at, row, depth)
                             : json_fail(&self->reader, at, "a value");
}

bool json_record_read(JsonRecordReader *self) {
    const JsonText *text = &self->reader.text;
    size_t at = json_peek(text, 0) == '{' ? read_top_object(self, 0, 0) : read_unusual_record(self);
    at = json_skip_space(text, at);
    if (UNLIKELY(at != text->length)) {
        const bool follows_return = at < text->length && text->bytes[at - 1] == '\r';
        json_fail(&self->reader, at,
                  follows_return ? "a line feed (a carriage return alone does not end a line)"
                                 : "the end of the record (a line or message holds one value)");
        return false;
    }
    return true;
}
