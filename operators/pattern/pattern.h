/* MATCH_RECOGNIZE. A pattern is a sequence of distinct variables, each of which takes a number of
 * adjacent rows of one partition. */
#pragma once
#include "operators/aggregate/aggregate.h"
#include "operators/expr/expr.h"
#include "operators/ordered/ordered_buffer.h"
#include "runtime/state/table_layout.h"

/* In place of a variable: the rows of all. */
#define PATTERN_WHOLE SIZE_MAX
#define PATTERN_UNLIMITED UINT32_MAX

typedef enum PatternValueKind {
    PATTERN_CELL,       /* A column of one row. */
    PATTERN_CLASSIFIER, /* The name of one row's variable. */
    PATTERN_AGGREGATE,  /* Over all the variable's rows. */
} PatternValueKind;

/* One of a variable's rows. In a condition, the row that is being tried counts as taken. */
typedef struct RowChoice {
    size_t variable;
    bool counts_from_first;
    uint32_t offset;
    uint32_t steps_back; /* From there through the partition, as PREV goes. */
} RowChoice;

/* Something that an expression reads of a match, or of the beginning of one. */
typedef struct PatternValue {
    PatternValueKind kind;
    const Type *type;
    RowChoice choice;
    size_t column;
    AggregateCall call; /* Less its columns. */
    const char *call_name;
    const Expr *const *args; /* Over the input. */
} PatternValue;

typedef LIST(PatternValue) PatternValueList;

typedef struct PatternVariable {
    const char *name;
    uint32_t fewest_rows;
    uint32_t most_rows;
    bool is_greedy;        /* A row that meets its condition cannot begin the next variable. */
    const Expr *condition; /* Over `values`. NULL if any row will do. */
    PatternValueList values;
} PatternVariable;

typedef enum SkipKind {
    SKIP_TO_NEXT_ROW,
    SKIP_PAST_LAST_ROW,
    SKIP_TO_FIRST,
    SKIP_TO_LAST,
} SkipKind;

typedef struct PatternSpec {
    OrderedSpec order;
    const PatternVariable *variables;
    size_t variable_count;
    int64_t within_ms; /* 0 without a limit. */
    SkipKind skip;
    size_t skip_variable;
    PatternValueList measured;
} PatternSpec;

/* pattern_text.c */
/* A column for each value, named by what it computes from `input`. */
const Type *pattern_values_row(Arena *arena, const PatternSpec *spec,
                               const PatternValueList *values, const Type *input);
/* The clause as SQL, less its measures. State names contain this text, so keep it stable. */
void pattern_write(const PatternSpec *spec, const Type *input, Buffer *text);

/* stored_tables.c */
void pattern_describe_table(const Node *node, const char *table, TableLayout *layout);

/* pattern.c */
/* Adds the exchange and the operator. `row` has the keys, then the time at which a match became
 * certain, then the measured values. Borrows `spec` from the plan's arena. */
Node *pattern_add(Graph *graph, Node *input, const PatternSpec *spec, const Type *row,
                  const char *state_name);
