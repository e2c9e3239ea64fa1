/* The path language of JSON_VALUE, JSON_QUERY and JSON_EXISTS, which in Flink is Jayway's JsonPath
 * after an optional `lax` or `strict`. */
#pragma once
#include "operators/expr/json/document.h"
#include "operators/expr/text/regex.h"

typedef struct JsonStep JsonStep;
typedef struct JsonFilter JsonFilter;

typedef struct JsonPath {
    const JsonStep *first; /* NULL for the start itself. */
    bool is_relative;      /* In a filter, it starts at @ and not at $. */
    bool is_definite;      /* It selects at most one item. Any other path gives an array. */
    bool is_lax;
} JsonPath;

typedef enum JsonStepKind {
    STEP_NAMES,    /* .name or ['name', ...] */
    STEP_INDEXES,  /* [index, ...] */
    STEP_SLICE,    /* [from:to] */
    STEP_WILDCARD, /* .* or [*] */
    STEP_DESCEND,  /* .. applies the next step at every depth */
    STEP_FILTER,   /* [?(condition)] */
    STEP_LENGTH,   /* .length() */
} JsonStepKind;

struct JsonStep {
    JsonStepKind kind;
    LIST(Slice) names;
    LIST(int64_t) indexes;
    int64_t from; /* INT64_MIN if it is left out. */
    int64_t to;   /* INT64_MAX if it is left out. */
    const JsonFilter *filter;
    bool follows_definite; /* The steps before it select at most one item. */
    const JsonStep *next;
};

typedef enum JsonTest {
    TEST_OR,
    TEST_AND,
    TEST_NOT,
    TEST_EXISTS,
    TEST_EQUAL,
    TEST_UNEQUAL,
    TEST_LESS,
    TEST_AT_MOST,
    TEST_GREATER,
    TEST_AT_LEAST,
    TEST_MATCHES,
    TEST_IN,
    TEST_NOT_IN,
} JsonTest;

typedef struct JsonOperand {
    const JsonPath *path; /* NULL for a literal. */
    JsonItem literal;
} JsonOperand;

struct JsonFilter {
    JsonTest test;
    LIST(const JsonFilter *) parts; /* Of OR, AND and NOT. */
    JsonOperand left;
    JsonOperand right;
    Regex *regex;
};

/* Compiles to a JsonPath. */
extern const PatternSyntax json_path_syntax;

typedef enum JsonOutcome {
    JSON_FOUND,
    JSON_EMPTY,    /* A lax path has selected nothing, or null, or the text is malformed. */
    JSON_ERROR,    /* The same for a strict path. */
    JSON_TOO_HARD, /* The search was given up. */
} JsonOutcome;

/* What a definite path selects is `item`, and what any other selects is `items`. */
typedef struct JsonSelection {
    JsonOutcome outcome;
    JsonItem item;
    JsonItems items;
} JsonSelection;

/* selection.c */
JsonSelection json_select(Arena *arena, const JsonDocument *document, const JsonPath *path);
/* comparison.c: a test from TEST_EXISTS on. An operand that has selected nothing has no document.
 */
Match json_compare(Arena *arena, const JsonFilter *filter, JsonItem left, JsonItem right);
