/* What a job reads of one part, and how that becomes the columns of the hybrid table. */
#pragma once
#include "connectors/hybrid/hybrid.h"

typedef struct PartAccess {
    TableAccess access;
    const TableAccess *whole;
    /* For each column of the whole access, the part's. SIZE_MAX where it has none. */
    const size_t *columns;
} PartAccess;

/* It includes the history's partition and offset, whether or not the job reads them. */
PartAccess part_access_make(Arena *arena, const TableAccess *whole, const HybridPart *part);
/* Turns a batch of the part, which has rows, into one of the hybrid table. */
void part_access_widen(const PartAccess *part, Arena *arena, Batch *batch);
