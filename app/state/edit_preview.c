#include "app/state/edit_preview.h"

#include "app/state/replan.h"
#include "runtime/exec/restoration.h"

#include <inttypes.h>

typedef struct Preview {
    Arena *arena;
    const Script *script;
    size_t index;
    const JobOptions *options;
    const Snapshot *snapshot;
    EditPreview *result;
} Preview;

/* A job that is running will have published its output by the time that it has been stopped. */
static bool has_published(const Preview *preview) {
    return preview->snapshot->is_published || preview->snapshot->is_running;
}

static const char *refuse(const Preview *preview, const char *reason) {
    preview->result->is_refused = true;
    return arena_printf(preview->arena,
                        "Without " EDIT_CONSENT_FLAG ", the job would be refused %s.", reason);
}

static const char *verdict_of(const Preview *preview, const Edit *edit, const EditBase *base) {
    const JobOptions *options = preview->options;
    const Snapshot *snapshot = preview->snapshot;
    Error cause;
    if (base->is_savepoint && !options->allows_state_loss && !has_published(preview) &&
        !edit_check_replacing(edit, &snapshot->last, snapshot->name, &cause)) {
        return refuse(preview, arena_printf(preview->arena, "because %s", cause.message));
    }
    if (edit->gravity < GRAVITY_LOSS) {
        return "The job would go on from there, and lose nothing.";
    }
    if (options->allows_state_loss) {
        return "The job would go on from there, with the losses marked with !.";
    }
    /* A job that is running may have read records by the time that it has been stopped. */
    if (base->checkpoint->is_blank && !snapshot->is_running && options->savepoint_path == NULL) {
        return "No record had been read, so the job would start as a new one.";
    }
    return refuse(preview, "for what is marked with !");
}

static bool write_edit(const Preview *preview, const EditBase *base, const char *place,
                       Error *error) {
    EditPreview *result = preview->result;
    Edit edit;
    TRY(manifest_read(preview->arena, base->checkpoint->manifest, &edit.stored, error));
    const Graph *better =
        replan_for_state(preview->arena, preview->script, preview->index, &edit.stored);
    result->graph = better != NULL ? better : result->graph;
    TRY(edit_create(preview->arena, result->graph, base, &edit, error));
    buffer_printf(&result->text, "Against checkpoint %" PRIu64 " in %s:", base->checkpoint->id,
                  place);
    edit_write(&edit, GRAVITY_NONE, &result->text);
    buffer_printf(&result->text, "\n%s\n", verdict_of(preview, &edit, base));
    return true;
}

static bool write_for_folder(const Preview *preview, Error *error) {
    const Snapshot *snapshot = preview->snapshot;
    if (preview->options->is_fresh || !snapshot->has_checkpoint) {
        buffer_printf(&preview->result->text, "%s %s, so the job would start as a new one.\n",
                      snapshot->has_checkpoint ? "--fresh discards the state in"
                                               : "There is no state in",
                      snapshot->name);
        return true;
    }
    if (snapshot->last.is_finished) {
        buffer_printf(&preview->result->text,
                      "The job in %s has finished. It would start as a new one if its script or "
                      "input has changed.\n",
                      snapshot->name);
        return true;
    }
    const EditBase base = {&snapshot->last, has_published(preview)};
    return write_edit(preview, &base, snapshot->name, error);
}

static bool write_for_savepoint(const Preview *preview, Error *error) {
    const Snapshot *snapshot = preview->snapshot;
    const Checkpoint *last = snapshot->has_checkpoint ? &snapshot->last : NULL;
    Savepoint savepoint = {0};
    bool is_due = false;
    bool succeeded = restoration_is_due(preview->options, last, &savepoint, &is_due, error);
    if (succeeded && !is_due) {
        succeeded = write_for_folder(preview, error);
    } else if (succeeded) {
        const EditBase base = {&savepoint.checkpoint, savepoint.is_published, true};
        succeeded = write_edit(preview, &base, savepoint.folder, error);
    }
    savepoint_free(&savepoint);
    return succeeded;
}

/* A working copy may be old or absent, unless its job is running. */
static bool take_snapshot(const JobOptions *options, Snapshot *snapshot, Error *error) {
    const bool is_taken = snapshot_take(options->state_folder, snapshot, error);
    if (options->mirror == NULL || snapshot->is_running) {
        return is_taken;
    }
    snapshot_free(snapshot);
    return snapshot_download(options->mirror, MIRROR_LAST_CHECKPOINTS, snapshot, error);
}

bool edit_preview_make(Arena *arena, const Script *script, size_t index, const JobOptions *options,
                       EditPreview *result, Error *error) {
    Snapshot snapshot;
    const Preview preview = {arena, script, index, options, &snapshot, result};
    result->graph = script->jobs.items[index].graph;
    const bool succeeded = take_snapshot(options, &snapshot, error) &&
                           (options->savepoint_path != NULL ? write_for_savepoint(&preview, error)
                                                            : write_for_folder(&preview, error));
    snapshot_free(&snapshot);
    return succeeded;
}
