/* How the entries of the joins' tables are shown. Each of these is a describe_table(), for a node
 * whose plan begins with its JoinSpec. */
#pragma once
#include "operators/join/join.h"
#include "runtime/state/table_layout.h"

void regular_join_describe_table(const Node *node, const char *table, TableLayout *layout);
void window_join_describe_table(const Node *node, const char *table, TableLayout *layout);
void interval_join_describe_table(const Node *node, const char *table, TableLayout *layout);
void temporal_join_describe_table(const Node *node, const char *table, TableLayout *layout);
