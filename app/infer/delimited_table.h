/* Tables of delimited text. */
#pragma once
#include "app/infer/delimiter.h"

MUST_CHECK bool delimited_table_infer(Arena *arena, const Sample *sample,
                                      const Delimiting *delimiting, InferredTable *table,
                                      Error *error);
