/* Draws keys from the rows that enter an exchange on one worker, so that a hot one can be named. */
#pragma once
#include "runtime/exec/operator.h"

/* Where a batch has its key. */
typedef struct KeyColumns {
    const size_t *columns;
    size_t count;
    const Type *encoded; /* If set, the one column holds keys with these fields, encoded. */
} KeyColumns;

/* All zeroes at first. */
typedef struct KeySampler {
    uint64_t random;
    size_t skipped_count; /* Rows to pass over before the next is drawn. */
    size_t drawn_count;   /* In this step. */
} KeySampler;

/* One row in about how many is to be drawn, if all workers had so many in the last step. */
size_t key_sampler_stride(uint64_t row_count);
/* Does nothing unless the node's run has a stride. */
void key_sampler_draw(KeySampler *sampler, Operator *self, const Batch *batch, KeyColumns key);
void key_sampler_end_step(KeySampler *sampler);
