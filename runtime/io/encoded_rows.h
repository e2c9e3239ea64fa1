/* Encodes a sink's rows, so that one which its format cannot hold spoils no other. */
#pragma once
#include "runtime/io/format.h"

typedef struct EncodedRows {
    size_t *ends;         /* By row, as in EncoderType. */
    const char **misfits; /* By row, why it got no bytes. NULL if all rows are encoded. */
} EncodedRows;

/* Appends to `output`. The result is in `arena`. */
MUST_CHECK bool encode_rows(const Format *format, void *encoder, Arena *arena, const Batch *batch,
                            Buffer *output, EncodedRows *rows, Error *error);

/* NULL if the row is encoded. */
static inline const char *encoded_misfit(const EncodedRows *rows, size_t row) {
    return LIKELY(rows->misfits == NULL) ? NULL : rows->misfits[row];
}
