/* The 'index' option, which gives each row the name of its index. */
#pragma once
#include "runtime/data/batch.h"
#include "runtime/io/connector.h"
#include "runtime/types/date_pattern.h"

typedef enum IndexPartKind {
    INDEX_PART_TEXT,
    INDEX_PART_COLUMN,
    INDEX_PART_CLOCK,
} IndexPartKind;

typedef struct IndexPart {
    IndexPartKind kind;
    Slice text;
    size_t column;
    const DatePattern *date; /* NULL for a column's own text. */
} IndexPart;

typedef struct IndexPattern {
    LIST(IndexPart) parts;
    bool is_fixed;
} IndexPattern;

/* Refuses, with ERROR_SQL, a pattern under which a row could leave a copy in another index. */
MUST_CHECK bool index_pattern_parse(Arena *arena, const char *text, const Table *table,
                                    IndexPattern *pattern, Error *error);
/* Appends the name. `zone` is for instants. */
void index_pattern_write(const IndexPattern *pattern, const Batch *batch, size_t row,
                         const TimeZone *zone, Buffer *name);
/* Why no row may go to an index of this name, or NULL. */
const char *index_name_fault(const IndexPattern *pattern, Slice name);

/* A value as Flink spells it in the name of an index, and in an id. */
bool index_name_can_spell(const Type *type);
void index_name_spell(const Vector *column, size_t row, Buffer *text);
