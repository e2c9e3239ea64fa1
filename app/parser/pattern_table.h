/* The table that reads lines by a regular expression: a column for each named group. */
#pragma once
#include "app/infer/infer.h"

/* `pattern` is a value of 'regex.pattern'. The lines are padded as decoders need them. */
MUST_CHECK bool pattern_table_infer(Arena *arena, const char *pattern, const SampleRecords *lines,
                                    InferredTable *table, Error *error);
