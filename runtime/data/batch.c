#include "runtime/data/batch.h"

/* Per-row arrays beside the columns are gathered as if they were columns of this type. */
static void *gather_array(Arena *arena, const Type *type, const void *values, const uint32_t *rows,
                          size_t row_count) {
    if (values == NULL) {
        return NULL;
    }
    const Vector source = {.type = type, .values = (void *)values};
    return vector_copy(arena, &source, rows, row_count).values;
}

static const uint32_t *records_of_rows(Arena *arena, const Origin *origin, const uint32_t *rows,
                                       size_t row_count) {
    uint32_t *records = ARENA_ARRAY(arena, uint32_t, row_count);
    for (size_t i = 0; i < row_count; i++) {
        records[i] = (uint32_t)origin_record(origin, rows == NULL ? i : rows[i]);
    }
    return records;
}

/* Everything but the columns' contents. */
static Batch gather_frame(Arena *arena, const Batch *source, const uint32_t *rows,
                          size_t row_count) {
    Batch result = *source;
    result.row_count = row_count;
    result.columns = ARENA_ARRAY(arena, Vector, source->column_count);
    result.changes = gather_array(arena, &type_boolean, source->changes, rows, row_count);
    result.watermarks = gather_array(arena, &type_bigint, source->watermarks, rows, row_count);
    if (source->origin.split != NULL) {
        result.origin.record_of_row = records_of_rows(arena, &source->origin, rows, row_count);
    }
    return result;
}

Batch batch_gather(Arena *arena, const Batch *source, const uint32_t *rows, size_t row_count) {
    Batch result = gather_frame(arena, source, rows, row_count);
    for (size_t i = 0; i < source->column_count; i++) {
        result.columns[i] = vector_gather(arena, &source->columns[i], rows, row_count);
    }
    return result;
}

Batch batch_copy(Arena *arena, const Batch *source, const uint32_t *rows, size_t row_count,
                 bool keep_records) {
    Batch result = gather_frame(arena, source, rows, row_count);
    for (size_t i = 0; i < source->column_count; i++) {
        result.columns[i] = vector_copy(arena, &source->columns[i], rows, row_count);
    }
    Origin *origin = &result.origin;
    if (origin->split != NULL) {
        const uint32_t *records = origin->record_of_row;
        origin->offsets = gather_array(arena, &type_bigint, origin->offsets, records, row_count);
        origin->records = gather_array(arena, &type_bytes, keep_records ? origin->records : NULL,
                                       records, row_count);
        origin->record_of_row = NULL;
    }
    return result;
}

Batch batch_without(Arena *arena, const Batch *source, const uint8_t *dropped) {
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, source->row_count);
    size_t kept_count = 0;
    for (size_t row = 0; row < source->row_count; row++) {
        rows[kept_count] = (uint32_t)row;
        kept_count += dropped[row] == 0;
    }
    return kept_count == source->row_count ? *source
                                           : batch_gather(arena, source, rows, kept_count);
}

#define SKIP(array, count) ((array) == NULL ? NULL : (array) + (count))

Batch batch_range(Arena *arena, const Batch *source, size_t first_row, size_t row_count) {
    Batch result = *source;
    result.row_count = row_count;
    result.columns = ARENA_ARRAY(arena, Vector, source->column_count);
    for (size_t i = 0; i < source->column_count; i++) {
        result.columns[i] = vector_skip(arena, &source->columns[i], first_row);
    }
    result.changes = SKIP(source->changes, first_row);
    result.watermarks = SKIP(source->watermarks, first_row);
    if (source->origin.record_of_row != NULL) {
        result.origin.record_of_row += first_row;
    } else {
        result.origin.offsets = SKIP(source->origin.offsets, first_row);
        result.origin.records = SKIP(source->origin.records, first_row);
    }
    return result;
}

static size_t estimate_row_bytes(const Vector *columns, size_t column_count, size_t row);

static size_t estimate_value_bytes(const Vector *vector, size_t row) {
    if (vector_is_null(vector, row)) {
        return 0;
    }
    const Layout layout = type_layout(vector->type);
    const size_t child_count = vector->type->field_count;
    if (layout == LAYOUT_LIST) {
        const ListRange list = vector->lists[row];
        return list.length == 0
                   ? 0
                   : list.length * estimate_row_bytes(vector->children, child_count, list.start);
    }
    if (layout == LAYOUT_ROW) {
        return estimate_row_bytes(vector->children, child_count, row);
    }
    return layout == LAYOUT_STRING ? vector->strings[row].length : layout_width(layout);
}

static size_t estimate_row_bytes(const Vector *columns, size_t column_count, size_t row) {
    size_t bytes = 0;
    for (size_t i = 0; i < column_count; i++) {
        bytes += estimate_value_bytes(&columns[i], row);
    }
    return bytes;
}

size_t batch_estimate_bytes(const Batch *batch) {
    return batch->row_count *
           estimate_row_bytes(batch->columns, batch->column_count, batch->row_count / 2);
}
