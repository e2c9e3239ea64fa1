/* Columns for the binary formats, which fill them a record at a time. A row is NULL until its value
 * is stored and its byte in `nulls` is cleared, so an absent field costs nothing. */
#pragma once
#include "runtime/data/vector.h"

/* It and its vector keep their addresses from batch to batch, but the values move as lists grow. */
typedef struct ColumnBuilder {
    Vector *vector;
    struct ColumnBuilder *children; /* One per field of the type. */
    size_t element_count;           /* These two, of all of a list column's rows together. */
    size_t element_capacity;
} ColumnBuilder;

/* The builder lives in the arena. */
ColumnBuilder *column_builder_create(Arena *arena, const Type *type);
/* These take the batch's arena. */
void column_builder_start(ColumnBuilder *column, Arena *arena, size_t row_count);
/* The result is all in the arena. Of a map's equal keys of text or bytes, the last counts. */
Vector column_builder_finish(const ColumnBuilder *column, Arena *arena, size_t row_count);

/* For column_builder_add_element(). */
void column_builder_grow(ColumnBuilder *list, Arena *arena);

/* Makes the row an empty list. Rows are begun in order. */
static inline void column_builder_begin_list(ColumnBuilder *list, size_t row) {
    list->vector->nulls[row] = 0;
    list->vector->lists[row] = (ListRange){(uint32_t)list->element_count};
}

/* Adds a NULL to the row that was begun last, and returns its row in the children. */
static inline size_t column_builder_add_element(ColumnBuilder *list, Arena *arena, size_t row) {
    if (UNLIKELY(list->element_count == list->element_capacity)) {
        column_builder_grow(list, arena);
    }
    list->vector->lists[row].length++;
    return list->element_count++;
}
