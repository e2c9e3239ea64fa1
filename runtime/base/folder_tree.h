/* The files below a folder, at any depth. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"

typedef struct FoundFile {
    const char *path;
    const char *name; /* Below the folder that was listed. */
    uint64_t size;
} FoundFile;

typedef LIST(FoundFile) FoundFiles;

MUST_CHECK bool folder_find_files(Arena *arena, const char *folder, FoundFiles *files,
                                  Error *error);
/* The sum of their sizes. Files may come and go meanwhile, and a missing folder has none. */
uint64_t folder_size(const char *folder);
