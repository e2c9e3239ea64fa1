#include "app/state/state_place.h"

#include "app/job_options.h"
#include "runtime/base/local_path.h"
#include "runtime/checkpoint/savepoint.h"

static bool take_remote(Arena *arena, const Arguments *arguments, Snapshot *snapshot,
                        Error *error) {
    const Settings *settings = NULL;
    PropertyList ignored = {0};
    S3Address address;
    TRY(settings_bind(arena, &arguments->settings, &settings, &ignored, error));
    TRY(s3_address_resolve(arena, &settings->s3, arguments->script_path, &address, error));
    Mirror *mirror = mirror_create(&address);
    const bool succeeded = snapshot_download(mirror, MIRROR_ALL, snapshot, error);
    mirror_destroy(mirror);
    return succeeded;
}

static bool check_savepoint(const char *folder, Error *error) {
    Savepoint savepoint;
    const bool succeeded =
        savepoint_open(folder, &savepoint, error) && savepoint_copy(&savepoint, NULL, error);
    savepoint_free(&savepoint);
    return succeeded;
}

static bool take_named(Arena *arena, const Arguments *arguments, Snapshot *snapshot, Error *error) {
    const char *folder = arguments->script_path;
    if (folder == NULL) {
        return error_set(error, ERROR_SQL, "`weir %s` needs a state folder or a SQL file",
                         arguments->command);
    }
    if (s3_is_uri(folder)) {
        return take_remote(arena, arguments, snapshot, error);
    }
    TRY(local_path_strip_scheme("the state folder", &folder, error));
    TRY(!savepoint_exists(folder) || check_savepoint(folder, error));
    return snapshot_take(folder, snapshot, error);
}

/* A job without a checkpoint does not displace an earlier one's. */
static bool take_of_job(const JobOptions *options, Snapshot *snapshot, Error *error) {
    Snapshot taken = {0};
    const bool succeeded = options->mirror != NULL
                               ? snapshot_download(options->mirror, MIRROR_ALL, &taken, error)
                               : snapshot_take(options->state_folder, &taken, error);
    if (taken.has_checkpoint || !snapshot->has_checkpoint) {
        snapshot_free(snapshot);
        *snapshot = taken;
    } else {
        snapshot_free(&taken);
    }
    return succeeded;
}

static bool take_of_script(Arena *arena, const Arguments *arguments, const Script *script,
                           Snapshot *snapshot, Error *error) {
    for (size_t i = 0; i < script->jobs.count; i++) {
        JobOptions options;
        const bool succeeded = job_options_choose(arena, arguments, script, i, &options, error) &&
                               (options.number == 0 || options.state_folder == NULL ||
                                take_of_job(&options, snapshot, error));
        job_options_close(&options);
        if (!succeeded || (snapshot->has_checkpoint && !snapshot->last.is_finished)) {
            return succeeded;
        }
    }
    return snapshot->name != NULL ||
           error_set(error, ERROR_SQL, "a query keeps no state unless it is given --state-dir");
}

bool state_place_take(Arena *arena, const Arguments *arguments, const Script *script,
                      Snapshot *snapshot, Error *error) {
    *snapshot = (Snapshot){0};
    TRY(script != NULL ? take_of_script(arena, arguments, script, snapshot, error)
                       : take_named(arena, arguments, snapshot, error));
    if (!snapshot->has_checkpoint) {
        error_set(error, ERROR_STATE, "there is no checkpoint in %s", snapshot->name);
        return error_hint(error, "A job keeps its state in .weir/NAME, unless --state-dir or "
                                 "'execution.checkpointing.dir' says otherwise.");
    }
    return true;
}
