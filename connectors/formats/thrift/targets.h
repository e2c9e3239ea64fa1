/* The vectors that the decoder fills. Each starts a batch all NULL, so a field that a record lacks
 * costs nothing, and a bad record leaves only sound values behind. */
#pragma once
#include "connectors/formats/thrift/schema.h"
#include "runtime/data/vector.h"

typedef struct Target {
    Vector vector; /* Its children are those of `children`, once the batch is finished. */
    bool is_text;
    struct Target *children; /* One per field of the SQL type. */
    /* Of a struct: for each of its fields, the child that takes it, or NULL. */
    struct Target **by_field;
    size_t width; /* The columns that it has, with those of the ROWs in it. */
    /* Of a list or a map: the rows of its children. */
    size_t element_count;
    size_t element_capacity;
    size_t element_width;
} Target;

void target_open(Arena *arena, const ThriftType *type, const Type *column, Target *target);
void target_begin(Arena *arena, Target *target, size_t row_count);
/* Makes room for at least one more element. */
void target_grow(Arena *arena, Target *list);
/* Makes the row NULL again, a ROW's fields included. */
void target_clear(const Target *target, size_t row);
Vector target_finish(Arena *arena, const Target *target, size_t row_count);
