/* Tables of JSON records, plain or wrapped as changes. */
#pragma once
#include "app/infer/infer.h"

/* Whether the first lines or messages are meant as JSON, even if they are broken. */
bool json_table_is_likely(const SampleRecords *head);
MUST_CHECK bool json_table_infer(Arena *arena, const Sample *sample, const SampleRecords *head,
                                 InferredTable *table, Error *error);
