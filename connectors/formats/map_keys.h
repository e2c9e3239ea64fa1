/* A record may repeat a key of a map, and a MAP may not. */
#pragma once
#include "runtime/data/vector.h"

/* For rows whose entries lie in order. A key that is repeated keeps its first place and takes its
 * last value. */
void map_keys_merge(Arena *arena, Vector *maps, size_t row_count, size_t entry_count);
