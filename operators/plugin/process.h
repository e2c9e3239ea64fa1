/* A plug-in's operator, which is what Flink calls a process table function. */
#pragma once
#include "operators/ordered/ordered_buffer.h"
#include "operators/plugin/instance.h"

typedef struct ProcessArgument {
    const Expr *constant; /* If NULL, it is one of the next two. */
    size_t column;        /* Of the input. */
    const Type *row;      /* If set, it is a ROW of the input's columns from `column` on. */
} ProcessArgument;

typedef struct ProcessSpec {
    const PluginInstance *instance;
    /* The keys are the input's first columns. The time means something only if `has_time`. */
    OrderedSpec order;
    bool has_time;
    bool is_in_order;
    const ProcessArgument *args; /* One per parameter. */
    size_t arg_count;
    const Type *emitted; /* A ROW of the plug-in's own columns. */
} ProcessSpec;

/* As SQL. State names contain this text, so keep it stable. */
void process_spec_write(const ProcessSpec *spec, const Type *input, Buffer *text);
/* `row` has the keys, the plug-in's columns, and then, if there is a time, that. */
Node *process_add(Graph *graph, Node *input, const ProcessSpec *spec, const Type *row,
                  const char *state_name);

/* process_tables.c */
void process_describe_table(const Node *node, const char *table, TableLayout *layout);
