#include "runtime/io/encoded_rows.h"

bool encode_rows(const Format *format, void *encoder, Arena *arena, const Batch *batch,
                 Buffer *output, EncodedRows *rows, Error *error) {
    *rows = (EncodedRows){ARENA_ARRAY(arena, size_t, batch->row_count)};
    const size_t length_before = output->length;
    if (format->encoder->encode(encoder, batch, output, rows->ends, error)) {
        return true;
    }
    TRY(error->code == ERROR_DATA);
    output->length = length_before;
    rows->misfits = ARENA_NEW(arena, const char *, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        const Batch single = batch_range(arena, batch, row, 1);
        const size_t start = output->length;
        if (!format->encoder->encode(encoder, &single, output, &rows->ends[row], error)) {
            TRY(error->code == ERROR_DATA);
            rows->misfits[row] = arena_printf(arena, "%s%s%s", error->message,
                                              error->hint[0] == '\0' ? "" : ". ", error->hint);
            output->length = start;
            rows->ends[row] = start;
        }
    }
    *error = (Error){0};
    return true;
}
