/* A folder that lasts no longer than its process has use for it. A killed process cannot remove its
 * own, so each is locked while it is in use, and others remove those that they find unlocked. */
#pragma once
#include "runtime/base/error.h"

/* All zeroes is none. */
typedef struct TempFolder {
    char *path; /* The user's, to fill or to move elsewhere. */
    char *root; /* Holds that and the lock. */
    int lock;
} TempFolder;

/* Makes one in `parent`, which it sweeps first. `stem` begins with "weir-" or ".weir-". Call
 * temp_folder_remove() even after a failure. */
MUST_CHECK bool temp_folder_create(const char *parent, const char *stem, TempFolder *folder,
                                   Error *error);
/* Only warns if it cannot. Leaves all zeroes. */
void temp_folder_remove(TempFolder *folder);
/* Removes those that this user's dead processes have left in `parent`. */
void temp_folders_sweep(const char *parent);
