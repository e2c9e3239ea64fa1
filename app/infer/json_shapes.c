#include "app/infer/json_shapes.h"

#include "connectors/formats/lines.h"

/* What lies deeper is read as a STRING of JSON. */
#define MOST_DEPTH 32

typedef struct Walk {
    Shapes *shapes;
    JsonReader *reader;
} Walk;

static size_t add_value(const Walk *walk, Shape *shape, size_t at, size_t depth);

static size_t add_members(const Walk *walk, Shape *object, size_t at, size_t depth) {
    JsonReader *reader = walk->reader;
    Shape *member = NULL;
    object->kinds |= SHAPE_OBJECT;
    object->object_count++;
    for (bool is_first = true; json_next_item(reader, &reader->text, &at, is_first, '}');
         is_first = false) {
        Slice key;
        at = json_read_key(reader, &reader->text, at, &key);
        member = shape_member(walk->shapes, object, member, key);
        at = member == NULL ? json_skip_value(reader, at, 0)
                            : add_value(walk, member, at, depth + 1);
    }
    return at;
}

static size_t add_elements(const Walk *walk, Shape *array, size_t at, size_t depth) {
    JsonReader *reader = walk->reader;
    array->kinds |= SHAPE_ARRAY;
    for (bool is_first = true; json_next_item(reader, &reader->text, &at, is_first, ']');
         is_first = false) {
        at = add_value(walk, shape_elements(walk->shapes, array), at, depth + 1);
    }
    return at;
}

static size_t add_value(const Walk *walk, Shape *shape, size_t at, size_t depth) {
    JsonReader *reader = walk->reader;
    const char byte = json_peek(&reader->text, at);
    shape->count++;
    if (byte == '"') {
        Slice text;
        at = json_read_string(reader, &reader->text, at, true, &text);
        shape_add_string(walk->shapes, shape, text);
        return at;
    }
    if ((byte == '{' || byte == '[') && depth < MOST_DEPTH) {
        return byte == '{' ? add_members(walk, shape, at, depth)
                           : add_elements(walk, shape, at, depth);
    }
    const size_t end = json_skip_value(reader, at, 0);
    if (json_starts_number(byte)) {
        shape_add_number(walk->shapes, shape, (Slice){reader->text.bytes + at, end - at});
    } else if (byte != 'n') {
        shape->kinds |= byte == 't' || byte == 'f' ? SHAPE_BOOLEAN : SHAPE_TEXT;
    }
    return end;
}

size_t json_shapes_add_row(Shapes *shapes, JsonReader *reader, size_t at) {
    if (json_peek(&reader->text, at) != '{') {
        return json_skip_value(reader, at, 0);
    }
    shapes->row_count++;
    return add_members(&(Walk){shapes, reader}, &shapes->row, at, 0);
}

void json_shapes_add_rows(Shapes *shapes, JsonReader *reader, size_t at) {
    if (json_peek(&reader->text, at) != '[') {
        json_shapes_add_row(shapes, reader, at);
        return;
    }
    for (bool is_first = true; json_next_item(reader, &reader->text, &at, is_first, ']');
         is_first = false) {
        at = json_shapes_add_row(shapes, reader, at);
    }
}

size_t json_shapes_start(const JsonText *text) {
    const bool has_mark = slice_starts_with((Slice){text->bytes, text->length}, BYTE_ORDER_MARK);
    return json_skip_space(text, has_mark ? BYTE_ORDER_MARK.length : 0);
}
