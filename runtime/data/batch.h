/* Rows, column by column. Whoever is handed a batch borrows it until that call returns, and copies
 * what it keeps. */
#pragma once
#include "runtime/data/vector.h"

/* The low bit says whether the row is added. -U and +U need not come in pairs. */
typedef enum Change {
    CHANGE_DELETE,        /* -D */
    CHANGE_INSERT,        /* +I */
    CHANGE_UPDATE_BEFORE, /* -U */
    CHANGE_UPDATE_AFTER,  /* +U */
} Change;

typedef struct Split Split;

/* The input records that a batch's rows were made from, for errors and dead letters. */
typedef struct Origin {
    Split *split;                  /* NULL once rows no longer stem from single records. */
    const int64_t *offsets;        /* Per record. */
    const Slice *records;          /* Per record. May be NULL. */
    const uint32_t *record_of_row; /* NULL if row i is from record i. */
} Origin;

typedef struct Batch {
    size_t row_count;
    size_t column_count;
    Vector *columns;
    const uint8_t *changes; /* A Change per row. NULL if all are inserts. */
    /* Per row, the watermark at the moment it arrived, which may be ahead of the operator's. It is
     * NULL when judging every row by the operator's watermark gives the same result. */
    const int64_t *watermarks;
    Origin origin;
} Batch;

/* The chosen rows, still borrowing from `source`. */
Batch batch_gather(Arena *arena, const Batch *source, const uint32_t *rows, size_t row_count);
/* The same, but the result borrows nothing. `rows` may be NULL for the first `row_count`. The
 * origin's records are left out unless `keep_records` is set. */
Batch batch_copy(Arena *arena, const Batch *source, const uint32_t *rows, size_t row_count,
                 bool keep_records);
/* The rows whose byte in `dropped` is 0. */
Batch batch_without(Arena *arena, const Batch *source, const uint8_t *dropped);
/* A view of `row_count` rows from `first_row` on. */
Batch batch_range(Arena *arena, const Batch *source, size_t first_row, size_t row_count);

/* Its middle row's size times the number of rows: text and bytes by their length, other values as
 * wide as they are in memory, and nothing for NULL. There must be a row. */
size_t batch_estimate_bytes(const Batch *batch);

/* The same rows, with their changes, watermarks and origin, under other columns. */
static inline Batch batch_with_columns(const Batch *source, Vector *columns, size_t column_count) {
    Batch result = *source;
    result.columns = columns;
    result.column_count = column_count;
    return result;
}

static inline Change batch_change(const Batch *batch, size_t row) {
    return batch->changes == NULL ? CHANGE_INSERT : (Change)batch->changes[row];
}

static inline bool change_adds(Change change) {
    return change & 1;
}

static inline const char *change_text(Change change) {
    static const char *const texts[] = {"-D", "+I", "-U", "+U"};
    return texts[change];
}

static inline size_t origin_record(const Origin *origin, size_t row) {
    return origin->record_of_row == NULL ? row : origin->record_of_row[row];
}
