/* Reads a sample with a format's own decoder, so that a record counts as good only if a job would
 * take it. */
#pragma once
#include "app/infer/infer.h"

/* `options` begin with 'format', and have been chosen by the program, or checked. */
FormatChoice reading_format(Arena *arena, const PropertyList *options);
PropertyList reading_options(Arena *arena, const char *format);
/* Adds 'FORMAT.name' = 'value'. */
void reading_add_option(Arena *arena, PropertyList *options, const char *name, const char *value);

/* The result lives in `arena`, or points into the records. */
Decoded reading_decode(Arena *arena, FormatChoice format, const Type *row,
                       const SampleRecords *records);

typedef void DecodedVisitor(void *context, const SampleChunk *chunk, const Decoded *decoded);

/* Decodes the whole sample with the table's options, as `row`. Counts its records in the table and
 * notes the bad ones. Fails if no other is left. `visit` may be NULL. */
MUST_CHECK bool reading_run(Arena *arena, const Sample *sample, const Type *row,
                            DecodedVisitor *visit, void *context, InferredTable *table,
                            Error *error);
