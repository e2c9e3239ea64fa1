/* A database in a temporary folder, for a job that has no state folder and outgrows its memory. */
#pragma once
#include "runtime/base/temp_folder.h"
#include "runtime/checkpoint/checkpoint_file.h"
#include "runtime/checkpoint/database.h"

/* All zeroes is one that has not been needed yet. */
typedef struct ScratchDatabase {
    TempFolder folder;
    Database *database;
} ScratchDatabase;

/* Applies the checkpoint's changes. The first call makes the folder, in TMPDIR or /var/tmp. */
MUST_CHECK bool scratch_database_apply(ScratchDatabase *scratch, const Settings *settings,
                                       const Checkpoint *checkpoint, Error *error);
/* Removes the folder. */
void scratch_database_close(ScratchDatabase *scratch);
