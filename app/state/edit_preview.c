#include "app/state/edit_preview.h"

#include "app/state/replan.h"
#include "runtime/checkpoint/savepoint.h"
#include "runtime/exec/edit.h"

#include <inttypes.h>

typedef struct Preview {
    Arena *arena;
    const Script *script;
    size_t index;
    const JobOptions *options;
    const Graph **graph;
    Buffer *text;
} Preview;

static const char *verdict_of(const Preview *preview, const Edit *edit, const EditBase *base) {
    if (edit->gravity < GRAVITY_LOSS) {
        return "The job would go on from there, and lose nothing.";
    }
    if (preview->options->allows_state_loss) {
        return "The job would go on from there, with the losses marked with !.";
    }
    if (base->checkpoint->is_blank && !base->is_savepoint) {
        return "No record had been read, so the job would start as a new one.";
    }
    return "Without " EDIT_CONSENT_FLAG ", the job would be refused for what is marked with !.";
}

static bool write_edit(const Preview *preview, const EditBase *base, const char *place,
                       Error *error) {
    Edit edit;
    TRY(manifest_read(preview->arena, base->checkpoint->manifest, &edit.stored, error));
    const Graph *better =
        replan_for_state(preview->arena, preview->script, preview->index, &edit.stored);
    *preview->graph = better != NULL ? better : *preview->graph;
    TRY(edit_create(preview->arena, *preview->graph, base, &edit, error));
    buffer_printf(preview->text, "Against checkpoint %" PRIu64 " in %s:", base->checkpoint->id,
                  place);
    edit_write(&edit, GRAVITY_NONE, preview->text);
    buffer_printf(preview->text, "\n%s\n", verdict_of(preview, &edit, base));
    return true;
}

/* A job that is running will have published its output by the time that it has been stopped. */
static bool write_for_folder(const Preview *preview, const Snapshot *snapshot, Error *error) {
    if (preview->options->is_fresh || !snapshot->has_checkpoint) {
        buffer_printf(preview->text, "%s %s, so the job would start as a new one.\n",
                      snapshot->has_checkpoint ? "--fresh discards the state in"
                                               : "There is no state in",
                      snapshot->name);
        return true;
    }
    if (snapshot->last.is_finished) {
        buffer_printf(preview->text,
                      "The job in %s has finished. It would start as a new one if its script or "
                      "input has changed.\n",
                      snapshot->name);
        return true;
    }
    const EditBase base = {&snapshot->last, snapshot->is_published || snapshot->is_running};
    return write_edit(preview, &base, snapshot->name, error);
}

static bool write_for_savepoint(const Preview *preview, const Snapshot *snapshot, Error *error) {
    Savepoint savepoint;
    bool succeeded = savepoint_open(preview->options->savepoint_path, &savepoint, error);
    if (succeeded && !preview->options->is_fresh && snapshot->has_checkpoint &&
        snapshot->last.origin == savepoint.checkpoint.nonce) {
        succeeded = write_for_folder(preview, snapshot, error);
    } else if (succeeded) {
        const EditBase base = {&savepoint.checkpoint, savepoint.is_published, true};
        succeeded = write_edit(preview, &base, savepoint.folder, error);
    }
    savepoint_free(&savepoint);
    return succeeded;
}

bool edit_preview_write(Arena *arena, const Script *script, size_t index, const JobOptions *options,
                        const Graph **graph, Buffer *text, Error *error) {
    const Preview preview = {arena, script, index, options, graph, text};
    *graph = script->jobs.items[index].graph;
    Snapshot snapshot;
    const bool succeeded =
        snapshot_take(options->state_folder, &snapshot, error) &&
        (options->savepoint_path != NULL ? write_for_savepoint(&preview, &snapshot, error)
                                         : write_for_folder(&preview, &snapshot, error));
    snapshot_free(&snapshot);
    return succeeded;
}
