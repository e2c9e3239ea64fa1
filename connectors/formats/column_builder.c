#include "connectors/formats/column_builder.h"

#include "connectors/formats/map_keys.h"

#define FIRST_ELEMENTS 64

static void create_children(Arena *arena, ColumnBuilder *column) {
    const Type *type = column->vector->type;
    column->vector->children = ARENA_NEW(arena, Vector, type->field_count);
    column->children = ARENA_NEW(arena, ColumnBuilder, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        column->children[i].vector = &column->vector->children[i];
        column->children[i].vector->type = type->fields[i].type;
        create_children(arena, &column->children[i]);
    }
}

ColumnBuilder *column_builder_create(Arena *arena, const Type *type) {
    ColumnBuilder *column = ARENA_NEW(arena, ColumnBuilder, 1);
    column->vector = ARENA_NEW(arena, Vector, 1);
    column->vector->type = type;
    create_children(arena, column);
    return column;
}

void column_builder_start(ColumnBuilder *column, Arena *arena, size_t row_count) {
    Vector *vector = column->vector;
    vector->values = arena_zeroed(arena, row_count * layout_width(type_layout(vector->type)));
    vector->nulls = memset(arena_bytes(arena, row_count), 1, row_count);
    column->element_count = 0;
    column->element_capacity = 0;
    for (size_t i = 0; i < vector->type->field_count; i++) {
        column_builder_start(&column->children[i], arena,
                             vector->type->kind == TYPE_ROW ? row_count : 0);
    }
}

void column_builder_grow(ColumnBuilder *list, Arena *arena) {
    list->element_capacity = MAX(2 * list->element_capacity, FIRST_ELEMENTS);
    for (size_t i = 0; i < list->vector->type->field_count; i++) {
        vector_extend(arena, list->children[i].vector, list->element_count, list->element_capacity);
    }
}

Vector column_builder_finish(const ColumnBuilder *column, Arena *arena, size_t row_count) {
    Vector vector = *column->vector;
    const Type *type = vector.type;
    /* Operators are faster without a mask. */
    if (memchr(vector.nulls, 1, row_count) == NULL) {
        vector.nulls = NULL;
    }
    vector.children = ARENA_ARRAY(arena, Vector, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        vector.children[i] =
            column_builder_finish(&column->children[i], arena,
                                  type->kind == TYPE_ROW ? row_count : column->element_count);
    }
    if ((type->kind == TYPE_MAP || type->kind == TYPE_MULTISET) &&
        type_layout(type->fields[0].type) == LAYOUT_STRING) {
        map_keys_merge(arena, &vector, row_count, column->element_count);
    }
    return vector;
}
