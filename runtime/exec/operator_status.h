/* What the plan alone says of an operator, for those who watch the job. */
#pragma once
#include "runtime/exec/operator.h"

/* It points into `arena` and into the graph. */
OperatorStatus operator_status_new(Arena *arena, const Graph *graph, const Node *node);
