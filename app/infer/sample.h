/* The records that a table is inferred from. */
#pragma once
#include "runtime/io/format.h"

/* A file, or the messages of one partition in their order. Nothing needs padding. */
typedef struct SamplePart {
    Slice text;
    bool is_cut; /* The file goes on after `text`. */
    LIST(Slice) messages;
} SamplePart;

/* All of it is borrowed. */
typedef struct Sample {
    LIST(SamplePart) parts;
    bool is_messages;
    bool is_partial;     /* There are records that the parts do not hold. */
    size_t most_records; /* 0 for all. */
} Sample;

/* A sample of one file with these contents. */
Sample sample_of_text(Arena *arena, Slice text);

/* The records are padded as decoders need them, and are borrowed for the call. */
typedef struct SampleChunk {
    const Slice *records;
    size_t count;
    bool starts_part;
} SampleChunk;

typedef void SampleVisitor(void *context, const SampleChunk *chunk);

typedef enum SampleEnd {
    SAMPLE_EXHAUSTED,
    SAMPLE_HAS_MORE,
    SAMPLE_HAS_LONG_RECORD, /* One past the limit, before which the visit stopped. */
} SampleEnd;

/* Shows the first `most_records`, as `format` cuts files into records. */
SampleEnd sample_visit(const Sample *sample, FormatChoice format, size_t most_records,
                       SampleVisitor *visit, void *context);

typedef LIST(Slice) SampleRecords;

/* Padded copies of the first records: enough to tell a format by. */
SampleRecords sample_head(Arena *arena, const Sample *sample, FormatChoice format);
