#include "runtime/exec/batch_size.h"

/* One operator's scratch memory on all workers may take one part in so many of the limit. */
#define SCRATCH_SHARE 128
#define LEAST_SCRATCH_BYTES (256 * KIB)
#define FEWEST_ROWS 16
/* What a row is taken to need until some have been seen. */
#define GUESSED_ROW_BYTES (2 * KIB)

BatchSize batch_size_new(const Settings *settings) {
    const size_t share = (size_t)(settings->memory_limit_bytes / settings->worker_count);
    const size_t most_bytes = MAX(share / SCRATCH_SHARE, LEAST_SCRATCH_BYTES);
    const size_t most_rows = (size_t)settings->batch_rows;
    return (BatchSize){MIN(most_bytes / GUESSED_ROW_BYTES, most_rows), most_rows, most_bytes};
}

void batch_size_note(BatchSize *size, const Arena *scratch, size_t row_count) {
    const size_t bytes = scratch->held_bytes - scratch->free_bytes;
    size->peak_bytes = MAX(size->peak_bytes, bytes);
    if (UNLIKELY(bytes > size->most_bytes)) {
        size->rows = MIN(size->rows, MAX(row_count * size->most_bytes / bytes, FEWEST_ROWS));
    }
}

void batch_size_end_step(BatchSize *size) {
    if (size->peak_bytes > 0 && size->peak_bytes <= size->most_bytes / 2) {
        size->rows = MIN(2 * size->rows, size->most_rows);
    }
    size->peak_bytes = 0;
}
