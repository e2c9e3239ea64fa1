/* How the entries of an aggregate's tables are shown. */
#pragma once
#include "operators/aggregate/aggregator.h"
#include "runtime/state/table_layout.h"

/* The describe_table() of the last nodes, and that of a distinct node. */
void aggregate_describe_table(const Node *node, const char *table, TableLayout *layout);
void distinct_describe_table(const Node *node, const char *table, TableLayout *layout);

/* A part for what aggregator_encode() writes of this call. `name` may be NULL. */
void accumulator_describe(const Aggregator *aggregator, size_t index, const char *name,
                          Buffer *parts);
/* Reads such a part, and gives the call's result so far. False if its function is unknown. */
bool accumulator_read_result(const LayoutPart *part, Arena *arena, WireReader *bytes,
                             Vector *result);
