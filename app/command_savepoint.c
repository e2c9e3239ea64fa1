#include "app/commands.h"

#include "app/state/state_listing.h"
#include "app/state/state_place.h"
#include "runtime/base/local_path.h"
#include "runtime/base/log.h"
#include "runtime/checkpoint/savepoint.h"

#include <inttypes.h>

static bool save(Arena *arena, Snapshot *snapshot, const char *target, Error *error) {
    if (snapshot->last.is_finished) {
        error_set(error, ERROR_STATE, "the job in %s has finished, and has no state left",
                  snapshot->name);
        return error_hint(error, "For a later job of its script, name the SQL file.");
    }
    uint64_t bytes = 0;
    TRY(savepoint_write(snapshot, target, &bytes, error));
    if (snapshot->is_in_doubt) {
        log_warning("the job may have committed one more checkpoint to Kafka. A job that starts "
                    "from this savepoint would write that output again. To avoid that, run the "
                    "job, stop it, and take another.");
    }
    log_notice("saved checkpoint %" PRIu64 " of %s in %s (%s)", snapshot->last.id, snapshot->name,
               target, size_text(arena, bytes));
    return true;
}

bool command_savepoint(Arena *arena, const Arguments *arguments, const Script *script,
                       Error *error) {
    const char *target = arguments->operands.count < 2 ? "" : arguments->operands.items[1];
    if (target[0] == '\0') {
        error_set(error, ERROR_SQL, "`weir savepoint` needs a job and a folder to save it in");
        return error_hint(error, "Write `weir savepoint JOB.sql DIR`, or name the job's state "
                                 "folder in the place of JOB.sql.");
    }
    TRY(local_path_strip_scheme("the savepoint", &target, error));
    Snapshot snapshot;
    const bool succeeded = state_place_take(arena, arguments, script, &snapshot, error) &&
                           save(arena, &snapshot, target, error);
    snapshot_free(&snapshot);
    return succeeded;
}
