/* What `weir run` would do with the state that it finds, for `weir explain`. It reads local folders
 * without their locks, and connects to nothing. */
#pragma once
#include "runtime/exec/job.h"
#include "sql/script.h"

/* For the script's job at `index`. Also gives the graph that it would run, with its state names. */
MUST_CHECK bool edit_preview_write(Arena *arena, const Script *script, size_t index,
                                   const JobOptions *options, const Graph **graph, Buffer *text,
                                   Error *error);
