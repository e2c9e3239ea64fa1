#include "runtime/exec/resumption.h"

#include "runtime/base/log.h"
#include "runtime/exec/restoration.h"
#include "runtime/state/table_layout.h"

bool resumption_judge_edit(Resumption *resumption, const EditBase *base, Error *error) {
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
    Resumption *resumption = context;
    return resumption->graph->is_side ||
           resumption_judge_edit(resumption, &(EditBase){checkpoint, is_published}, error);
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

static bool choose_start(Resumption *resumption, Store *store, Recovery *recovery, Error *error) {
    const JobOptions *options = resumption->options;
    resumption->place = store_name(store);
    TRY(options->savepoint_path == NULL ||
        restoration_run_if_due(resumption, store, recovery, error));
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
    if (resumption->graph->is_side && recovery->kind == RECOVERY_RESUME) {
        recovery->kind = RECOVERY_FINISHED;
    }
    if (recovery->kind != RECOVERY_RESUME) {
        return edit_create(&resumption->arena, resumption->graph, NULL, &resumption->edit, error);
    }
    report_edit(resumption);
    edit_forget_abandoned_output(&resumption->edit, &recovery->checkpoint);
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
