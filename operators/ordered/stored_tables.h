/* How the entries of an ordered buffer's table are shown. */
#pragma once
#include "runtime/exec/graph.h"
#include "runtime/state/table_layout.h"

/* For the describe_table() of a node that buffers its first input, by these keys (NULL for the
 * first columns). False if the table is not the buffer's. */
bool ordered_buffer_describe_table(const Node *node, const size_t *keys, size_t key_count,
                                   const char *table, TableLayout *layout);
void time_sort_describe_table(const Node *node, const char *table, TableLayout *layout);
