/* A node that stores rows has only the columns that are read after it, and a join only the rows
 * that pass the filters which it took. That is its shape. An edit that reads fewer columns, or
 * filters more, would change it and so lose the state. So the planner can be given the stored
 * shapes, and then leaves those columns in and those filters out. */
#pragma once
#include "sql/logical/rel.h"

/* Once the node has its identity. */
void shape_begin(const Planner *planner, Rel *rel);
/* Before each pruning: counts the wanted columns as used. */
void shape_use_wanted(const Planner *planner, Rel *rel);
/* After it. The node had `old_width` columns. */
void shape_follow_pruning(const Planner *planner, Rel *rel, size_t old_width);
/* A filter is given by its identity. */
bool shape_allows_filter(const Rel *rel, const char *filter);
void shape_note_filter(const Planner *planner, Rel *rel, const char *filter);
/* Once it is lowered: gives its operator the shape. */
void shape_finish(const Planner *planner, Rel *rel);
