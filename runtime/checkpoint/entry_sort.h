/* Puts a delta's entries in the order of their keys. */
#pragma once
#include "runtime/state/delta.h"

/* Entries of equal keys keep their order. `spare` has room for as many. */
void entries_sort(const DeltaEntry **entries, const DeltaEntry **spare, size_t count);
