/* Bad records, failing rows and late rows, on their way to the tables that take them. */
#pragma once
#include "runtime/exec/operator.h"

typedef struct RejectedRow RejectedRow;

/* One worker's, of one kind and one step. All zeroes is empty. */
typedef struct Rejects {
    Arena arena;
    LIST(RejectedRow) rows;
} Rejects;

void rejects_free(Rejects *rejects);

#define REJECTS_CUT_MARK "...[cut]"

/* A batch of that one row, with its longest text or bytes cut to half and marked. False if all its
 * values are short. */
bool rejects_shorten(Arena *arena, const Batch *batch, size_t row, Batch *shorter);

/* Like operator_reject(), for a row of which only this text is left. */
MUST_CHECK bool operator_reject_text(Operator *self, Slice text, const char *reason, Error *error);
/* Like operator_reject(), for a record of the origin that gave no row. */
MUST_CHECK bool operator_reject_record(Operator *self, const Origin *origin, size_t record,
                                       const char *field, const char *reason, Error *error);
