/* The names that a script can use, for an editor's completion. */
#pragma once
#include "runtime/text/json_values.h"

/* As /sql/reference gives them. The caller owns the result. */
json_t *reference_json(Arena *arena);
