/* Vectors as plug-ins see them. Values have the same layout in both, so nothing is copied. */
#pragma once
#include "include/weir/plugin.h"
#include "runtime/data/vector.h"

/* These two borrow. */
WeirColumn column_of_vector(Arena *arena, const char *name, const Vector *vector);
/* A ROW of one vector per field of `row`. */
WeirColumn column_of_fields(Arena *arena, const char *name, const Type *row, const Vector *vectors);

/* What `reserved` points to in a column that a plug-in fills. */
typedef struct ColumnRoom {
    const Type *type;
    size_t capacity;
    size_t element_count; /* Of a collection's fields. */
} ColumnRoom;

WeirColumn column_new(Arena *arena, const char *name, const Type *type, size_t capacity);
/* Makes room for at least so many rows. */
void column_reserve(Arena *arena, WeirColumn *column, size_t row_count);
/* For a collection. Returns the first of the row's new elements. */
size_t column_add_elements(Arena *arena, WeirColumn *column, size_t row, size_t count);
/* Whether the values of `from` are values of `to`, but for the lengths of text. */
bool columns_are_alike(const WeirColumn *to, const WeirColumn *from);
void column_copy_value(Arena *arena, WeirColumn *to, size_t to_row, const WeirColumn *from,
                       size_t from_row);

static inline ColumnRoom *column_room(const WeirColumn *column) {
    return column->reserved;
}
