/* Finds how delimited text is cut into fields. */
#pragma once
#include "app/infer/infer.h"

typedef struct Delimiting {
    PropertyList options; /* Of the csv format. */
    size_t field_count;
    bool is_convincing; /* Most records have that many, and they do not read like sentences. */
} Delimiting;

/* The way that suits the first records best. `delimiter` may be NULL, or else is the only one to
 * try. A bad one is an ERROR_SQL. */
MUST_CHECK bool delimiter_find(Arena *arena, const Sample *sample, const char *delimiter,
                               Delimiting *delimiting, Error *error);
