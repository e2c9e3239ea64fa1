/* Carries the sources' watermarks down the graph, and keeps them in checkpoints. */
#pragma once
#include "runtime/exec/worker.h"

typedef struct NodeWatermarks {
    Workplace *workplace;
    StateTable *table;
    /* By node id. A node with one input has that input's watermark, and so no record. */
    int64_t **records;
} NodeWatermarks;

/* Before the state is loaded. Also finds each node's sole source. */
void node_watermarks_open(NodeWatermarks *watermarks, Workplace *workplace, StateSet *state);
/* After the state is loaded. */
void node_watermarks_start(NodeWatermarks *watermarks);
void node_watermarks_close(NodeWatermarks *watermarks);

/* Before a step, once the nodes have their caps: has reading stop well short of them, so that only
 * a leap of a watermark has to be held back. */
void node_watermarks_set_paces(NodeWatermarks *watermarks);
/* Once the sources' NodeRuns are up to date: lowers their watermarks as far as the nodes' caps ask.
 * Returns whether it lowered any. */
bool node_watermarks_hold_back(NodeWatermarks *watermarks);
/* After that. Returns whether any watermark moved. */
bool node_watermarks_spread(NodeWatermarks *watermarks);
/* After that: the highest watermark, short of the end, among the inputs of the nodes that follow
 * `source`. WATERMARK_NONE if there is none. */
int64_t node_watermarks_highest_merged(NodeWatermarks *watermarks, const Node *source);
