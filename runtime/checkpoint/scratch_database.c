#include "runtime/checkpoint/scratch_database.h"

#include "runtime/base/files.h"
#include "runtime/base/log.h"

static bool open_scratch(ScratchDatabase *scratch, const Settings *settings, Error *error) {
    const char *parent = folder_for_spills();
    char *folder = memory_printf("%s/weir-spill-XXXXXX", parent);
    if (mkdtemp(folder) == NULL) {
        error_errno(error, "cannot make a folder in %s for state that does not fit in memory",
                    parent);
        free(folder);
        return error_hint(error, "Set TMPDIR, pass --state-dir, or raise 'memory.limit'.");
    }
    scratch->folder = folder;
    return database_open(folder, settings, &scratch->database, error);
}

bool scratch_database_apply(ScratchDatabase *scratch, const Settings *settings,
                            const Checkpoint *checkpoint, Error *error) {
    TRY(scratch->folder != NULL || open_scratch(scratch, settings, error));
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
    Error error;
    if (scratch->folder != NULL && !file_remove(scratch->folder, &error)) {
        log_warning("%s", error.message);
    }
    free(scratch->folder);
    *scratch = (ScratchDatabase){0};
}
