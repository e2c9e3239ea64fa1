/* What the two sides of the store for local files share. */
#pragma once
#include "connectors/filesystem/part_files.h"

typedef struct LocalStore {
    const PartTarget *target;
    Arena arena;
    const char *table_folder; /* Of a staged target, without a link at its end. */
    const char *stage;        /* NULL unless the target is staged. */
    PartFiles files;
} LocalStore;
