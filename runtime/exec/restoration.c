#include "runtime/exec/restoration.h"

#include "runtime/base/crash_point.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/checkpoint/marker.h"
#include "runtime/checkpoint/store_tip.h"

/* What the store holds before a savepoint may take its place. */
static bool read_incumbent(const JobOptions *options, const Store *store, StoreTip *incumbent,
                           Error *error) {
    bool is_found = false;
    store_tip_free(incumbent);
    if (store_tip_peek(store, incumbent, &is_found, error) &&
        (is_found || store_tip_read(store, incumbent, error))) {
        return true;
    }
    store_tip_free(incumbent);
    /* State that cannot be reached is not lost. */
    TRY(error->code != ERROR_UNAVAILABLE && error->code != ERROR_REFUSED);
    return options->is_fresh ||
           error_hint(error, "Restore what is missing or damaged. With --fresh too, the savepoint "
                             "replaces this state, after which output may repeat.");
}

/* A job's command may stay as it is after the savepoint that it began at has been deleted. */
static bool has_outlived_savepoint(const JobOptions *options, const Checkpoint *last) {
    Arena arena = {0};
    Manifest manifest;
    Error malformed;
    const bool has_outlived = !options->is_fresh && !savepoint_exists(options->savepoint_path) &&
                              manifest_read(&arena, last->manifest, &manifest, &malformed) &&
                              strcmp(manifest.savepoint_path, options->savepoint_path) == 0;
    arena_free(&arena);
    return has_outlived;
}

bool restoration_is_due(const JobOptions *options, const Checkpoint *last, Savepoint *savepoint,
                        bool *is_due, Error *error) {
    *is_due = false;
    if (last != NULL && has_outlived_savepoint(options, last)) {
        return true;
    }
    TRY(savepoint_open(options->savepoint_path, savepoint, error));
    *is_due = options->is_fresh || last == NULL || last->origin != savepoint->checkpoint.nonce;
    return true;
}

/* The job's first checkpoint after a savepoint holds no rows. */
static bool check_marker(const Resumption *resumption, const Store *store, bool *has_gone_on,
                         Error *error) {
    const Committer *committer = &resumption->endpoints->committer;
    const Checkpoint *saved = &resumption->savepoint.checkpoint;
    if (committer->type == NULL) {
        return true;
    }
    char marker[MARKER_BYTES];
    TRY(committer->type->read_marker(committer->self, marker, error));
    if (!resumption->options->is_fresh && marker_origin(marker) == saved->nonce &&
        marker_id(marker) > saved->id + 1) {
        error_set(error, ERROR_STATE,
                  "this job has started from the savepoint before, and has committed output to "
                  "Kafka since (marker \"%s\"), but %s does not hold that state",
                  marker, store_name(store));
        return error_hint(error, "Use the --state-dir of that run. Otherwise add --fresh to go "
                                 "back to the savepoint, after which output may repeat.");
    }
    *has_gone_on |= marker[0] != '\0' && !marker_names(marker, saved);
    return true;
}

static bool check_replacing(const Resumption *resumption, const Store *store,
                            const StoreTip *incumbent, Error *error) {
    return incumbent->is_published || resumption->options->allows_state_loss ||
           edit_check_replacing(&resumption->edit, &incumbent->latest, store_name(store), error);
}

/* A pending checkpoint counts if the marker names it. In S3 that is the rule and not a rare case,
 * since the head learns of a commit only with the next checkpoint. */
static bool follow_marker(const Committer *committer, StoreTip *incumbent, Error *error) {
    if (committer->type == NULL || !incumbent->is_pending_whole) {
        return true;
    }
    char marker[MARKER_BYTES];
    TRY(committer->type->read_marker(committer->self, marker, error));
    if (marker_names(marker, &incumbent->pending)) {
        checkpoint_free(&incumbent->latest);
        const Checkpoint committed = incumbent->pending;
        *incumbent =
            (StoreTip){.has_latest = true, .latest = committed, .pending_id = committed.id + 1};
    }
    return true;
}

/* Also brings the incumbent up to date, since a running copy commits until it is fenced. Its parts
 * would otherwise be published short, and it would not notice if it got the job back. */
static bool take_over(const Resumption *resumption, const Store *store, StoreTip *incumbent,
                      Error *error) {
    const Committer *committer = &resumption->endpoints->committer;
    /* In this order, since a copy that is fenced asks the mirror whether it may hope to go on. */
    TRY(store_claim(store, true, error));
    TRY(committer->type == NULL || committer->type->fence(committer->self, error));
    TRY(read_incumbent(resumption->options, store, incumbent, error));
    TRY(follow_marker(committer, incumbent, error));
    return check_replacing(resumption, store, incumbent, error);
}

static bool publish_output(const Resumption *resumption, Checkpoint *checkpoint, bool is_published,
                           Error *error) {
    edit_forget_abandoned_output(&resumption->edit, checkpoint);
    return is_published || endpoints_recover(resumption->endpoints, checkpoint, true, error);
}

/* Of two checkpoints of one job, the later accounts for the other's output. Going by the earlier
 * would discard rows that the later has committed. */
static bool publish_what_is_left(Resumption *resumption, StoreTip *incumbent, Error *error) {
    Savepoint *savepoint = &resumption->savepoint;
    Checkpoint *saved = &savepoint->checkpoint;
    Checkpoint *last = &incumbent->latest;
    if (!incumbent->has_latest || last->instance != saved->instance) {
        TRY(!incumbent->has_latest ||
            publish_output(resumption, last, incumbent->is_published, error));
    } else if (last->id > saved->id) {
        return publish_output(resumption, last, incumbent->is_published, error);
    } else if (last->nonce == saved->nonce) {
        saved->is_sent |= last->is_sent;
    }
    return publish_output(resumption, saved, savepoint->is_published, error);
}

/* Nothing is changed until the edit has been accepted and the whole savepoint found sound. */
static bool restore(Resumption *resumption, Store *store, StoreTip *incumbent, Recovery *recovery,
                    Error *error) {
    Savepoint *savepoint = &resumption->savepoint;
    Checkpoint *saved = &savepoint->checkpoint;
    resumption->place = savepoint->folder;
    TRY(resumption_judge_edit(resumption, &(EditBase){saved, savepoint->is_published, true},
                              error));
    TRY(check_replacing(resumption, store, incumbent, error));
    TRY(savepoint_copy(savepoint, store_staging_folder(store), error));
    bool has_gone_on = incumbent->has_latest && incumbent->latest.nonce != saved->nonce;
    TRY(check_marker(resumption, store, &has_gone_on, error));
    TRY(take_over(resumption, store, incumbent, error));
    TRY(publish_what_is_left(resumption, incumbent, error));
    TRY(store_take_staged(store, error));
    crash_point("savepoint-staged");
    if (has_gone_on) {
        log_warning(
            "the job's state is not that of the savepoint, and is replaced by it, so output "
            "may repeat");
    }
    *recovery = (Recovery){.kind = RECOVERY_RESUME,
                           .has_checkpoint = true,
                           .checkpoint = *saved,
                           .is_published = true};
    recovery->checkpoint.origin = saved->nonce;
    /* Other jobs may start from it too, and sinks tell their own files by this. */
    recovery->checkpoint.instance = random_u64();
    *saved = (Checkpoint){0};
    resumption->edit.stored.savepoint_path = savepoint->folder;
    resumption->has_restored = true;
    return true;
}

bool restoration_run_if_due(Resumption *resumption, Store *store, Recovery *recovery,
                            Error *error) {
    const JobOptions *options = resumption->options;
    StoreTip incumbent = {0};
    bool is_due = false;
    const bool succeeded =
        read_incumbent(options, store, &incumbent, error) &&
        restoration_is_due(options, incumbent.has_latest ? &incumbent.latest : NULL,
                           &resumption->savepoint, &is_due, error) &&
        (!is_due || restore(resumption, store, &incumbent, recovery, error));
    store_tip_free(&incumbent);
    return succeeded;
}
