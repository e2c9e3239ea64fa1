/* Parses a column of cells that are not nested. */
#pragma once
#include "connectors/formats/cells.h"

/* The minute of the last timestamp that was parsed in full, which the next ones tend to share. */
typedef struct KnownMinute {
    char text[sizeof("yyyy-MM-dd HH:mm") - 1];
    int64_t millis;
    bool is_set;
} KnownMinute;

/* The rows of one level of nesting. */
typedef struct Conversion {
    const CellRules *rules;
    Faults *faults;
    Arena *arena;
    size_t row_count;
    const uint32_t *records;    /* Per row. */
    const uint8_t *outer_nulls; /* The null mask of the ROW around them, if it has one. */
    const uint32_t *rows;       /* Those to convert, in order: all that are not in a NULL ROW. */
    size_t listed_count;
    bool is_in_row;
    KnownMinute *minute;
} Conversion;

/* Fills in the listed rows of `vector`, which has room for all. */
void cell_scalars_convert(const Conversion *conversion, const CellColumn *column, Vector *vector);
/* For a cell that gives no value, which is a fault unless it is null or may be absent. The vector's
 * value is left to the caller. */
void cell_set_null(const Conversion *conversion, const CellColumn *column, Vector *vector,
                   size_t row);
