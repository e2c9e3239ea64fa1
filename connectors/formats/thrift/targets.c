#include "connectors/formats/thrift/targets.h"

#include "connectors/formats/map_keys.h"

#define LEAST_ELEMENTS 16

void target_open(Arena *arena, const ThriftType *type, const Type *column, Target *target) {
    *target = (Target){.vector.type = column,
                       .is_text = type_is_text(column),
                       .children = ARENA_NEW(arena, Target, column->field_count),
                       .width = 1};
    const ThriftStruct *structure = type->structure;
    if (structure != NULL) {
        target->by_field = ARENA_NEW(arena, Target *, structure->fields.count);
    }
    for (size_t i = 0; i < column->field_count; i++) {
        Target *child = &target->children[i];
        if (structure == NULL) {
            target_open(arena, type->parts[i], column->fields[i].type, child);
            target->element_width += child->width;
        } else {
            const ThriftField *field = thrift_field_named(structure, column->fields[i].name);
            target_open(arena, &field->type, column->fields[i].type, child);
            target->by_field[field - structure->fields.items] = child;
            target->width += child->width;
        }
    }
}

/* Moves the first `row_count` rows to room for `capacity`. */
static void extend(Arena *arena, Target *target, size_t row_count, size_t capacity) {
    Vector *vector = &target->vector;
    const Type *type = vector->type;
    if (type->kind != TYPE_ROW) {
        vector_extend(arena, vector, row_count, capacity);
        return;
    }
    vector->nulls = arena_grow(arena, vector->nulls, row_count, capacity);
    memset(vector->nulls + row_count, 1, capacity - row_count);
    for (size_t i = 0; i < type->field_count; i++) {
        extend(arena, &target->children[i], row_count, capacity);
    }
}

static void make_empty(Arena *arena, Target *target) {
    const Type *type = target->vector.type;
    target->vector = (Vector){type, .values = arena_alloc(arena, 0), arena_alloc(arena, 0)};
    for (size_t i = 0; i < type->field_count; i++) {
        make_empty(arena, &target->children[i]);
    }
    /* The last batch tells how many elements this one may have. */
    target->element_capacity = target->element_count + target->element_count / 8;
    target->element_count = 0;
    for (size_t i = 0; type->kind != TYPE_ROW && i < type->field_count; i++) {
        extend(arena, &target->children[i], 0, target->element_capacity);
    }
}

void target_begin(Arena *arena, Target *target, size_t row_count) {
    make_empty(arena, target);
    extend(arena, target, 0, row_count);
}

void target_grow(Arena *arena, Target *list) {
    list->element_capacity = MAX(list->element_capacity * 2, LEAST_ELEMENTS);
    for (size_t i = 0; i < list->vector.type->field_count; i++) {
        extend(arena, &list->children[i], list->element_count, list->element_capacity);
    }
}

void target_clear(const Target *target, size_t row) {
    const Type *type = target->vector.type;
    target->vector.nulls[row] = 1;
    for (size_t i = 0; type->kind == TYPE_ROW && i < type->field_count; i++) {
        target_clear(&target->children[i], row);
    }
}

Vector target_finish(Arena *arena, const Target *target, size_t row_count) {
    Vector vector = target->vector;
    const Type *type = vector.type;
    if (memchr(vector.nulls, 1, row_count) == NULL) {
        vector.nulls = NULL;
    }
    if (type_is_nested(type)) {
        vector.children = ARENA_ARRAY(arena, Vector, type->field_count);
    }
    for (size_t i = 0; i < type->field_count; i++) {
        vector.children[i] =
            target_finish(arena, &target->children[i],
                          type->kind == TYPE_ROW ? row_count : target->element_count);
    }
    if (type->kind == TYPE_MAP) {
        map_keys_merge(arena, &vector, row_count, target->element_count);
    }
    return vector;
}
