/* Gathers encoded rows of an operator's input into batches, and emits them. If the operator's node
 * has one more column than its input, that is the row's rank. */
#pragma once
#include "runtime/exec/operator.h"

#define ROW_OUTPUT_ROWS 1024

typedef struct RowOutput {
    Operator *owner;
    /* Set these to pass on the watermark at which each row arrived. Flush before the first changes.
     */
    bool has_watermarks;
    int64_t watermark;

    size_t count;
    Slice rows[ROW_OUTPUT_ROWS];
    int64_t ranks[ROW_OUTPUT_ROWS];
    int64_t watermarks[ROW_OUTPUT_ROWS];
    uint8_t changes[ROW_OUTPUT_ROWS];
    Arena arena;
} RowOutput;

MUST_CHECK bool row_output_flush(RowOutput *output, Error *error);
void row_output_free(RowOutput *output);

/* Borrows `row` until the next flush. */
MUST_CHECK static inline bool row_output_add(RowOutput *output, Change change, Slice row,
                                             int64_t rank, Error *error) {
    slice_prefetch(row);
    output->rows[output->count] = row;
    output->ranks[output->count] = rank;
    output->watermarks[output->count] = output->watermark;
    output->changes[output->count++] = change;
    return output->count < ROW_OUTPUT_ROWS || row_output_flush(output, error);
}
