#include "runtime/exec/resumption.h"

#include "runtime/base/crash_point.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/checkpoint/marker.h"
#include "runtime/checkpoint/store_tip.h"
#include "runtime/state/table_layout.h"

static bool judge_edit(Resumption *resumption, const EditBase *base, Error *error) {
    TRY(edit_create(&resumption->arena, resumption->graph, base, &resumption->edit, error));
    const JobOptions *options = resumption->options;
    if (resumption->edit.gravity != GRAVITY_NONE && !base->checkpoint->is_blank &&
        options->has_better_plan != NULL &&
        options->has_better_plan(options->plan_context, &resumption->edit.stored)) {
        return error_set(error, ERROR_STATE, "the job has been planned anew");
    }
    resumption->is_refused =
        resumption->edit.gravity == GRAVITY_LOSS && !options->allows_state_loss;
    if (!resumption->is_refused) {
        return true;
    }
    error_set(error, ERROR_STATE, "the job does not fit the state in %s, in the ways marked with !",
              resumption->place);
    return error_hint(error, "To go on with what does fit, add " EDIT_CONSENT_FLAG
                             ". If this is another job, give it another 'pipeline.name' or "
                             "--state-dir. --fresh discards all state, after which output may "
                             "repeat.");
}

static bool check_fit(void *context, const Checkpoint *checkpoint, bool is_published,
                      Error *error) {
    return judge_edit(context, &(EditBase){checkpoint, is_published}, error);
}

static void report_edit(const Resumption *resumption) {
    if (resumption->edit.gravity == GRAVITY_NONE) {
        return;
    }
    Buffer text = {0};
    edit_write(&resumption->edit, GRAVITY_NOTICE, &text);
    log_notice("%s: it has been edited since the state in %s was written:%s",
               resumption->options->name, resumption->place, buffer_string(&text));
    buffer_free(&text);
}

static void forget_abandoned_output(const Edit *edit, Checkpoint *checkpoint) {
    size_t kept_count = 0;
    for (size_t i = 0; i < checkpoint->outbox.count; i++) {
        if (!edit_abandons(edit, &checkpoint->outbox.items[i])) {
            checkpoint->outbox.items[kept_count++] = checkpoint->outbox.items[i];
        }
    }
    checkpoint->outbox.count = kept_count;
}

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

bool resumption_outlives_savepoint(Arena *arena, const JobOptions *options,
                                   const Checkpoint *last) {
    Manifest manifest;
    Error malformed;
    return !options->is_fresh && !savepoint_exists(options->savepoint_path) &&
           manifest_read(arena, last->manifest, &manifest, &malformed) &&
           strcmp(manifest.savepoint_path, options->savepoint_path) == 0;
}

static bool is_restore_due(Resumption *resumption, const Store *store, StoreTip *incumbent,
                           bool *is_due, Error *error) {
    const JobOptions *options = resumption->options;
    TRY(read_incumbent(options, store, incumbent, error));
    if (incumbent->has_latest &&
        resumption_outlives_savepoint(&resumption->arena, options, &incumbent->latest)) {
        return true;
    }
    TRY(savepoint_open(options->savepoint_path, &resumption->savepoint, error));
    *is_due = options->is_fresh || !incumbent->has_latest ||
              incumbent->latest.origin != resumption->savepoint.checkpoint.nonce;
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
    forget_abandoned_output(&resumption->edit, checkpoint);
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
    TRY(judge_edit(resumption, &(EditBase){saved, savepoint->is_published, true}, error));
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

static bool restore_if_due(Resumption *resumption, Store *store, Recovery *recovery, Error *error) {
    StoreTip incumbent = {0};
    bool is_due = false;
    const bool succeeded = is_restore_due(resumption, store, &incumbent, &is_due, error) &&
                           (!is_due || restore(resumption, store, &incumbent, recovery, error));
    store_tip_free(&incumbent);
    return succeeded;
}

static bool choose_start(Resumption *resumption, Store *store, Recovery *recovery, Error *error) {
    const JobOptions *options = resumption->options;
    resumption->place = store_name(store);
    TRY(options->savepoint_path == NULL || restore_if_due(resumption, store, recovery, error));
    const RecoveryRequest request = {.store = store,
                                     .committer = &resumption->endpoints->committer,
                                     .check_fit = check_fit,
                                     .context = resumption,
                                     .is_fresh = options->is_fresh};
    return resumption->has_restored || recovery_decide(&request, recovery, error);
}

bool resumption_decide(Resumption *resumption, Store *store, Recovery *recovery, Error *error) {
    *recovery = (Recovery){.kind = RECOVERY_NEW};
    if (store != NULL && !choose_start(resumption, store, recovery, error)) {
        if (resumption->is_refused) {
            report_edit(resumption);
        }
        return false;
    }
    if (recovery->kind != RECOVERY_RESUME) {
        return edit_create(&resumption->arena, resumption->graph, NULL, &resumption->edit, error);
    }
    report_edit(resumption);
    forget_abandoned_output(&resumption->edit, &recovery->checkpoint);
    return true;
}

bool resumption_check_new_start(const Resumption *resumption, Error *error) {
    if (resumption->options->savepoint_path == NULL) {
        return true;
    }
    error_set(error, ERROR_STATE,
              "the job in %s began at this savepoint, and cannot go on, since its script or input "
              "has changed",
              resumption->place);
    return error_hint(error,
                      "Add --fresh to go back to the savepoint, after which output may repeat.");
}

void resumption_free(Resumption *resumption) {
    savepoint_free(&resumption->savepoint);
    arena_free(&resumption->arena);
}

static void list_tables(Arena *arena, const Node *node, const StateSet *set, ManifestItem *item) {
    for (size_t i = 0; i < set->tables.count; i++) {
        const StateTable *table = set->tables.items[i];
        if (state_table_owner(table) != node->id) {
            continue;
        }
        const char *name = arena_strdup(arena, state_table_name(table));
        TableLayout layout = {0};
        if (node->type->describe_table != NULL) {
            node->type->describe_table(node, name, &layout);
        }
        const ManifestTable listed = {name, table_layout_finish(&layout, arena)};
        ARENA_PUSH(arena, &item->tables, listed);
    }
}

void resumption_write_manifest(Resumption *resumption, const StateSet *const *sets,
                               size_t set_count, bool is_first) {
    Arena *arena = &resumption->arena;
    const Committer *committer = &resumption->endpoints->committer;
    Manifest manifest = {
        .job_name = resumption->options->name,
        .job_number = resumption->options->number,
        .committer = committer->type == NULL ? "" : committer->type->identity(committer->self),
        .savepoint_path = resumption->edit.stored.savepoint_path};
    for (size_t id = 0; id < resumption->graph->nodes.count; id++) {
        const NodeLineup *own = &resumption->edit.lineup.nodes[id];
        if (!own->is_item) {
            continue;
        }
        ManifestItem item = own->item;
        item.awaits_rows &= is_first;
        for (size_t i = 0; i < set_count; i++) {
            list_tables(arena, resumption->graph->nodes.items[id], sets[i], &item);
        }
        ARENA_PUSH(arena, &manifest.items, item);
    }
    resumption->endpoints->manifest.length = 0;
    manifest_write(&manifest, &resumption->endpoints->manifest);
}

void resumption_drop_unclaimed(Resumption *resumption, Delta *delta) {
    const Edit *edit = &resumption->edit;
    for (size_t i = 0; i < edit->stored.items.count; i++) {
        const ManifestItem *item = &edit->stored.items.items[i];
        const char *name = manifest_numbered_name(&resumption->arena, item->meaning, item->number);
        for (size_t table = 0; !edit->lineup.is_claimed[i] && table < item->tables.count; table++) {
            delta_add_table_drop(delta, state_table_id(name, item->tables.items[table].name));
        }
    }
}
