#include "runtime/state/table_layout.h"

#define MOST_NESTING 256

static void put_text(Buffer *parts, const char *text) {
    wire_put_slice(parts, slice_of(text == NULL ? "" : text));
}

static void put_type(Buffer *parts, const Type *type) {
    wire_put_varint(parts, type->kind);
    wire_put_varint(parts, (uint64_t)type->precision);
    wire_put_varint(parts, (uint64_t)type->scale);
    wire_put_varint(parts, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        put_text(parts, type->fields[i].name);
        put_type(parts, type->fields[i].type);
    }
}

void layout_add(Buffer *parts, PartKind kind, const char *name) {
    buffer_append_char(parts, (char)kind);
    put_text(parts, name);
}

void layout_end(Buffer *parts) {
    buffer_append_char(parts, PART_END);
}

void layout_add_columns(Buffer *parts, const Type *row, const size_t *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const Field field = row->fields[columns == NULL ? i : columns[i]];
        layout_add(parts, PART_VALUE, field.name);
        put_type(parts, field.type);
    }
}

void layout_add_row(Buffer *parts, PartKind kind, const char *name, const Type *row) {
    layout_add(parts, kind, name);
    layout_add_columns(parts, row, NULL, row->field_count);
    layout_end(parts);
}

void layout_skip_slice(Buffer *parts) {
    layout_add(parts, PART_SLICE, NULL);
    layout_add(parts, PART_BYTES, NULL);
    layout_end(parts);
}

void layout_add_accumulator(Buffer *parts, const char *name, const Type *result,
                            const char *function, const Type *argument) {
    layout_add(parts, PART_ACCUMULATOR, name);
    put_type(parts, result);
    put_text(parts, function);
    put_type(parts, argument == NULL ? &type_null : argument);
}

Slice table_layout_finish(TableLayout *layout, Arena *arena) {
    Buffer *const sections[] = {&layout->scope, &layout->key, &layout->value};
    Buffer stored = {0};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        wire_put_slice(&stored, buffer_slice(sections[i]));
        buffer_free(sections[i]);
    }
    const Slice copy = arena_slice(arena, buffer_slice(&stored));
    buffer_free(&stored);
    return copy;
}

static bool has_fitting_fields(const Type *type) {
    if (type->kind == TYPE_ROW) {
        return true;
    }
    return type->field_count == (!type_is_nested(type) ? 0 : type->kind == TYPE_ARRAY ? 1 : 2);
}

static const Type *get_type(Arena *arena, WireReader *reader, size_t depth) {
    const uint64_t kind = wire_get_varint(reader);
    const uint64_t precision = wire_get_varint(reader);
    const uint64_t scale = wire_get_varint(reader);
    reader->failed |= kind > TYPE_ROW || precision > TYPE_MAX_LENGTH ||
                      scale > DECIMAL_MAX_PRECISION || depth > MOST_NESTING;
    LIST(Field) fields = {0};
    for (uint64_t left = wire_get_varint(reader); left > 0 && !reader->failed; left--) {
        const char *name = arena_string(arena, wire_get_slice(reader));
        const Field field = {name, get_type(arena, reader, depth + 1)};
        ARENA_PUSH(arena, &fields, field);
    }
    const Type type = {.kind = reader->failed ? TYPE_NULL : (TypeKind)kind,
                       .precision = (int32_t)precision,
                       .scale = (int32_t)scale,
                       .field_count = fields.count,
                       .fields = fields.items};
    reader->failed |= !has_fitting_fields(&type);
    return arena_copy(arena, &type, sizeof(type));
}

static LayoutParts get_parts(Arena *arena, WireReader *reader, size_t depth) {
    LayoutParts parts = {0};
    reader->failed |= depth > MOST_NESTING;
    while (reader->rest.length > 0 && !reader->failed) {
        const uint8_t kind = wire_get_byte(reader);
        if (kind == PART_END || kind > PART_SERIES) {
            reader->failed |= kind != PART_END;
            break;
        }
        LayoutPart part = {(PartKind)kind, arena_string(arena, wire_get_slice(reader))};
        if (kind == PART_VALUE || kind == PART_ACCUMULATOR) {
            part.type = get_type(arena, reader, 0);
        }
        if (kind == PART_ACCUMULATOR) {
            part.function = arena_string(arena, wire_get_slice(reader));
            part.argument = get_type(arena, reader, 0);
        }
        if (kind >= PART_GROUP) {
            part.parts = get_parts(arena, reader, depth + 1);
        }
        ARENA_PUSH(arena, &parts, part);
    }
    return parts;
}

bool table_layout_parse(Arena *arena, Slice stored, ParsedLayout *layout) {
    LayoutParts *const sections[] = {&layout->scope, &layout->key, &layout->value};
    WireReader whole = {.rest = stored};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        WireReader section = {.rest = wire_get_slice(&whole)};
        *sections[i] = get_parts(arena, &section, 0);
        TRY(!section.failed && !whole.failed);
    }
    return true;
}
