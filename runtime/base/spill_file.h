/* A file for changes that do not fit in memory. It has no name, and so goes with the process. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/base/slice.h"

/* All zeroes is empty. */
typedef struct SpillFile {
    char *path; /* For messages. NULL until there is a file. */
    int descriptor;
    size_t size;
} SpillFile;

MUST_CHECK bool spill_file_append(SpillFile *file, Slice bytes, Error *error);
/* Leaves it empty. */
void spill_file_close(SpillFile *file);
