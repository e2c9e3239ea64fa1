/* Resolves a writer's schema against the wanted columns, once, into the steps that read a value. */
#pragma once
#include "connectors/formats/avro/schema.h"
#include "connectors/formats/column_builder.h"

typedef enum AvroAction {
    ACTION_NOTHING, /* The column stays NULL. */
    ACTION_FAULT,
    ACTION_SKIP,
    ACTION_SKIP_NUMBER,
    ACTION_SKIP_SIZED,
    ACTION_BOOLEAN,
    ACTION_INTEGER,
    ACTION_INTEGER_AS_FLOATING,
    ACTION_FLOAT,
    ACTION_DOUBLE,
    ACTION_TEXT,
    ACTION_BYTES,
    ACTION_UUID,
    ACTION_ENUM,
    ACTION_DECIMAL,
    ACTION_SCALED_TIME,
    ACTION_RECORD,
    ACTION_LIST,
    ACTION_UNION,
    ACTION_DEFAULT,
} AvroAction;

typedef struct AvroStep {
    AvroAction action;
    /* The commonest union, of null and one type, is a byte before the value. */
    bool is_optional;
    char value_tag;
    char null_tag;
    int32_t scale; /* Of a decimal, as it was written. */
    Vector *vector;
    /* The range of an integer, or of a time in milliseconds. */
    int64_t least;
    int64_t most;
    /* A record's fields as they were written, and then its defaults; a union's branches; or the one
     * step for a list's items or a default. */
    struct AvroStep *children;
    size_t child_count;
    const AvroSchema *schema; /* The writer's. */
    ColumnBuilder *column;
    const Slice *symbols; /* Without an address if the reader lacks the symbol. */
    Slice default_bytes;
    const char *path; /* Such as "person.age"; NULL for the record as a whole. */
    const char *fault;
} AvroStep;

/* `reader` gives defaults, aliases and symbols, and may be NULL. So may `column`, for a value that
 * is not wanted. What does not fit becomes a step that fails, since no record may reach it. */
AvroStep avro_plan(Arena *arena, const AvroSchema *writer, const AvroSchema *reader,
                   ColumnBuilder *column, const char *path);
/* A step that fails for any value of its field but null. NULL if there is none. */
const AvroStep *avro_plan_misfit(const AvroStep *step);
