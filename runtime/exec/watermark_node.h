#pragma once
#include "runtime/exec/graph.h"

/* Its plan is a WatermarkSpec. */
bool node_is_watermark(const Node *node);
