/* How many rows a worker puts in a batch. Every operator keeps scratch memory for one, so under a
 * small memory limit wide rows go in smaller batches. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/config/settings.h"

typedef struct BatchSize {
    size_t rows;
    size_t most_rows;
    size_t most_bytes; /* Of one operator's scratch memory. */
    size_t peak_bytes; /* In this step. */
} BatchSize;

BatchSize batch_size_new(const Settings *settings);
/* After an operator has used `scratch` for so many rows. */
void batch_size_note(BatchSize *size, const Arena *scratch, size_t row_count);
void batch_size_end_step(BatchSize *size);
