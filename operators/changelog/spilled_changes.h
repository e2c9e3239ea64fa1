/* Changes of one step that are too many for memory, in a file. They are divided into shares by
 * their keys, and read back a share at a time. */
#pragma once
#include "runtime/base/spill_file.h"
#include "runtime/exec/operator.h"

#define SPILLED_SHARE_COUNT 256

typedef struct SpilledChange {
    Slice key;
    Slice row;
    int64_t balance;
} SpilledChange;

typedef struct SpilledPiece {
    int64_t offset;
    size_t length;
} SpilledPiece;

typedef struct SpilledShare {
    Buffer unwritten;
    LIST(SpilledPiece) pieces;
} SpilledShare;

/* All zeroes is empty. */
typedef struct SpilledChanges {
    SpilledShare *shares; /* NULL while there are none. */
    SpillFile file;
} SpilledChanges;

/* Copies the change. */
MUST_CHECK bool spilled_changes_add(SpilledChanges *spilled, size_t share, SpilledChange change,
                                    Error *error);

/* Borrows the change for the call. */
typedef void (*TakeSpilledChange)(Operator *owner, SpilledChange change);

/* Hands over a share's changes, in the order in which they were added. Resets the owner's arena. */
MUST_CHECK bool spilled_changes_read(const SpilledChanges *spilled, size_t share, Operator *owner,
                                     TakeSpilledChange take, Error *error);
/* Leaves it empty. */
void spilled_changes_free(SpilledChanges *spilled);
