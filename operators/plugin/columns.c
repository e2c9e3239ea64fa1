#include "operators/plugin/columns.h"

_Static_assert((int)WEIR_DECIMAL == (int)TYPE_DECIMAL && (int)WEIR_DATE == (int)TYPE_DATE &&
                   (int)WEIR_ARRAY == (int)TYPE_ARRAY && (int)WEIR_ROW == (int)TYPE_ROW,
               "a WeirType is a TypeKind");
_Static_assert(sizeof(WeirBytes) == sizeof(Slice) &&
                   offsetof(WeirBytes, length) == offsetof(Slice, length) &&
                   sizeof(WeirRange) == sizeof(ListRange) &&
                   offsetof(WeirRange, length) == offsetof(ListRange, length),
               "values are handed over as they are");

static WeirColumn column_shell(Arena *arena, const char *name, const Type *type) {
    return (WeirColumn){.name = name,
                        .type = (WeirType)type->kind,
                        .precision = type->precision,
                        .scale = type->scale,
                        .fields = ARENA_ARRAY(arena, WeirColumn, type->field_count),
                        .field_count = type->field_count};
}

WeirColumn column_of_fields(Arena *arena, const char *name, const Type *row,
                            const Vector *vectors) {
    const WeirColumn column = column_shell(arena, name, row);
    for (size_t i = 0; i < row->field_count; i++) {
        column.fields[i] = column_of_vector(arena, row->fields[i].name, &vectors[i]);
    }
    return column;
}

WeirColumn column_of_vector(Arena *arena, const char *name, const Vector *vector) {
    WeirColumn column = column_of_fields(arena, name, vector->type, vector->children);
    column.bools = vector->values;
    column.nulls = vector->nulls;
    return column;
}

WeirColumn column_new(Arena *arena, const char *name, const Type *type, size_t capacity) {
    WeirColumn column = column_shell(arena, name, type);
    column.reserved = arena_copy(arena, &(ColumnRoom){type, capacity}, sizeof(ColumnRoom));
    column.bools = arena_zeroed(arena, capacity * layout_width(type_layout(type)));
    column.nulls = arena_zeroed(arena, capacity);
    for (size_t i = 0; i < type->field_count; i++) {
        column.fields[i] = column_new(arena, type->fields[i].name, type->fields[i].type,
                                      type->kind == TYPE_ROW ? capacity : 0);
    }
    return column;
}

static uint8_t *grow_zeroed(Arena *arena, const uint8_t *bytes, size_t old_size, size_t new_size) {
    uint8_t *grown = arena_grow(arena, bytes, old_size, new_size);
    memset(grown + old_size, 0, new_size - old_size);
    return grown;
}

void column_reserve(Arena *arena, WeirColumn *column, size_t row_count) {
    ColumnRoom *room = column_room(column);
    if (row_count <= room->capacity) {
        return;
    }
    const size_t capacity = MAX(row_count, 2 * room->capacity);
    const size_t width = layout_width(type_layout(room->type));
    column->bools = grow_zeroed(arena, column->bools, room->capacity * width, capacity * width);
    column->nulls = grow_zeroed(arena, column->nulls, room->capacity, capacity);
    room->capacity = capacity;
    for (size_t i = 0; column->type == WEIR_ROW && i < column->field_count; i++) {
        column_reserve(arena, &column->fields[i], capacity);
    }
}

size_t column_add_elements(Arena *arena, WeirColumn *column, size_t row, size_t count) {
    ColumnRoom *room = column_room(column);
    const size_t first = room->element_count;
    room->element_count += count;
    for (size_t i = 0; i < column->field_count; i++) {
        column_reserve(arena, &column->fields[i], room->element_count);
    }
    column->ranges[row] = (WeirRange){(uint32_t)first, (uint32_t)count};
    return first;
}

static Layout layout_of(const WeirColumn *column) {
    return type_layout(&(Type){.kind = (TypeKind)column->type, .precision = column->precision});
}

bool columns_are_alike(const WeirColumn *to, const WeirColumn *from) {
    bool are_alike = layout_of(to) == layout_of(from) && to->scale == from->scale &&
                     to->field_count == from->field_count;
    for (size_t i = 0; are_alike && i < to->field_count; i++) {
        are_alike = columns_are_alike(&to->fields[i], &from->fields[i]);
    }
    return are_alike;
}

void column_copy_value(Arena *arena, WeirColumn *to, size_t to_row, const WeirColumn *from,
                       size_t from_row) {
    to->nulls[to_row] = weir_is_null(from, from_row);
    if (to->nulls[to_row]) {
        return;
    }
    const Layout layout = layout_of(to);
    WeirRange source = {(uint32_t)from_row, 1};
    if (layout == LAYOUT_LIST) {
        source = from->ranges[from_row];
        to_row = column_add_elements(arena, to, to_row, source.length);
    } else {
        const size_t width = layout_width(layout);
        bytes_copy((char *)to->bools + to_row * width, (char *)from->bools + from_row * width,
                   width);
    }
    for (size_t i = 0; i < to->field_count; i++) {
        for (size_t element = 0; element < source.length; element++) {
            column_copy_value(arena, &to->fields[i], to_row + element, &from->fields[i],
                              source.start + element);
        }
    }
}
