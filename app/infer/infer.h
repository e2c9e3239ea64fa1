/* Finds the format, the columns and a likely watermark with which a table reads a sample. */
#pragma once
#include "app/infer/sample.h"

typedef enum InferKind {
    INFER_ANY,
    INFER_JSON, /* Also the formats for changes. */
    INFER_DELIMITED,
} InferKind;

/* All zeroes leaves everything to the sample. */
typedef struct InferRule {
    InferKind kind;
    const char *delimiter; /* As 'csv.field-delimiter' takes it. */
} InferRule;

typedef struct InferredTime {
    const char *column;     /* NULL if there is no watermark. */
    const char *expression; /* SQL, if the column is a computed one that `row` does not have. */
    const char *delay;      /* SQL, such as INTERVAL '5' SECOND. */
} InferredTime;

typedef LIST(const char *) InferredTexts;

typedef struct InferredTable {
    const Type *row;
    PropertyList options; /* 'format', and then that format's. */
    bool has_header;      /* The options then have 'csv.header', which only files take. */
    InferredTexts primary_key;
    InferredTime time;
    size_t record_count;
    size_t bad_count;    /* Of those, how many the table cannot read. */
    InferredTexts notes; /* Sentences for the user, which may quote records. */
} InferredTable;

/* The table lives in `arena`. A sample that no table can read is an ERROR_DATA that says why. */
MUST_CHECK bool infer_table(Arena *arena, const Sample *sample, InferRule rule,
                            InferredTable *table, Error *error);
