/* Plans a job anew, to store no less than its stored state does, if that keeps more of the state.
 */
#pragma once
#include "runtime/checkpoint/manifest.h"
#include "sql/script.h"

/* For the script's job at `index`. NULL if its own plan is as good. */
const Graph *replan_for_state(Arena *arena, const Script *script, size_t index,
                              const Manifest *stored);
