#include "runtime/checkpoint/scratch_database.h"

#include "runtime/base/files.h"

static bool open_scratch(ScratchDatabase *scratch, const Settings *settings, Error *error) {
    if (!temp_folder_create(folder_for_spills(), "weir-spill", &scratch->folder, error)) {
        error_context(error, "the state does not fit in memory");
        return error_hint(error, "Set TMPDIR, pass --state-dir, or raise 'memory.limit'.");
    }
    return database_open(scratch->folder.path, settings, &scratch->database, error);
}

bool scratch_database_apply(ScratchDatabase *scratch, const Settings *settings,
                            const Checkpoint *checkpoint, Error *error) {
    TRY(scratch->database != NULL || open_scratch(scratch, settings, error));
    const atomic_bool is_urgent = false;
    DeltaSum sum;
    const bool succeeded =
        delta_sum_create(checkpoint->changes.items, checkpoint->changes.count, &sum, error) &&
        database_apply(scratch->database, &sum, checkpoint->id, &is_urgent, error);
    delta_sum_free(&sum);
    return succeeded;
}

void scratch_database_close(ScratchDatabase *scratch) {
    database_close(scratch->database);
    temp_folder_remove(&scratch->folder);
    *scratch = (ScratchDatabase){0};
}
