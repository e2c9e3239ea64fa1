/* Whether a file of delimited text begins with the names of its columns. */
#pragma once
#include "app/infer/infer.h"

typedef struct HeaderRow {
    const char **names; /* For each column, all distinct. They are made up if there is no header. */
    bool is_present;
    bool is_certain;
} HeaderRow;

/* `head` has the first records as STRING columns. A header below other lines is an ERROR_DATA. */
MUST_CHECK bool header_row_find(Arena *arena, const Decoded *head, HeaderRow *header, Error *error);
HeaderRow header_row_absent(Arena *arena, size_t column_count);
