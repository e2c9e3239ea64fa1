/* What a table's own decoder makes of sample lines, each taken as one Kafka message. */
#pragma once
#include "app/infer/infer.h"

#include <jansson.h>

/* The lines are padded as decoders need them. The result lives in `arena`, or points into them. */
typedef struct LineTrial {
    const Format *format;
    Decoded decoded;
    size_t line_count;
} LineTrial;

/* The table's options have been checked. */
MUST_CHECK bool line_trial_run(Arena *arena, const InferredTable *table, const SampleRecords *lines,
                               LineTrial *trial, Error *error);
/* For each line an object with its last "row", as a JSON sink writes it, or else a "reason". */
MUST_CHECK bool line_trial_describe(Arena *arena, const LineTrial *trial, const Type *row,
                                    json_t **results, Error *error);
