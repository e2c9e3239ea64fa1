#include "runtime/exec/edit.h"

#include "runtime/base/hash.h"
#include "runtime/exec/sink_node.h"

static void add_effect(Edit *edit, Gravity gravity, const char *verb, const ManifestItem *item,
                       const char *remark) {
    ARENA_PUSH(edit->lineup.arena, &edit->effects, (Effect){gravity, verb, item, remark});
    edit->gravity = MAX(edit->gravity, gravity);
}

static const char *state_remark(const Edit *edit, const ManifestItem *item) {
    Arena *arena = edit->lineup.arena;
    return arena_printf(arena, "state name: %s",
                        manifest_numbered_name(arena, item->meaning, item->number));
}

/* What the node's inputs, taken together, give to a consumer that is new. */
static NodeLineup offer_to(const Edit *edit, const Node *node) {
    NodeLineup offer = {.gives_all_rows = true};
    for (size_t i = 0; i < node->inputs.count; i++) {
        const NodeLineup *input = &edit->lineup.nodes[node->inputs.items[i]->id];
        offer.gives_all_rows &= input->gives_all_rows;
        offer.can_resend |= input->can_resend;
    }
    return offer;
}

static void judge_source(Edit *edit, NodeLineup *own) {
    if (own->stored != NULL) {
        add_effect(edit, GRAVITY_NONE, "keeps", &own->item, NULL);
    } else {
        add_effect(edit, GRAVITY_LOSS, "starts", &own->item,
                   "it has no stored positions, and begins where its options say");
    }
}

static void judge_operator(Edit *edit, const Node *node, NodeLineup *own) {
    const NodeLineup offer = offer_to(edit, node);
    own->item.awaits_rows = offer.can_resend && (own->stored == NULL || own->stored->awaits_rows);
    if (own->stored != NULL) {
        add_effect(edit, GRAVITY_NONE, "keeps", &own->item, NULL);
    } else if (own->conflict != NULL) {
        add_effect(edit, GRAVITY_LOSS, offer.gives_all_rows ? "builds" : "starts empty", &own->item,
                   own->conflict);
    } else if (offer.gives_all_rows) {
        add_effect(edit, GRAVITY_NOTICE, "builds", &own->item, "it is sent all rows of its input");
    } else {
        add_effect(edit, GRAVITY_LOSS, "starts empty", &own->item, state_remark(edit, &own->item));
    }
}

static void judge_new_sink(Edit *edit, const Node *node, NodeLineup *own) {
    own->item.awaits_rows = own->can_resend;
    if (own->retracts_unseen && !node_takes_upserts(node)) {
        add_effect(edit, GRAVITY_LOSS, "adds", &own->item,
                   "it would be sent retractions of rows that it was never sent");
    } else {
        add_effect(edit, GRAVITY_NOTICE, "adds", &own->item,
                   own->gives_all_rows ? "it is sent the whole result so far"
                                       : "it is sent what comes or changes from now on");
    }
}

static void judge_known_sink(Edit *edit, const Node *node, NodeLineup *own) {
    const bool is_changed = own->item.lineage != own->stored->lineage;
    own->item.awaits_rows =
        own->can_resend && (own->stored->awaits_rows || (is_changed && node_takes_upserts(node)));
    if (own->repeats_old_rows && !node_takes_upserts(node)) {
        add_effect(edit, GRAVITY_LOSS, "changes", &own->item,
                   "it would be sent a whole new result, and no retractions of the old one");
    } else if (is_changed) {
        add_effect(edit, GRAVITY_NOTICE, "changes", &own->item,
                   own->item.awaits_rows
                       ? "it is sent its rows anew; keys that the query no longer gives stay"
                       : "the rows that it has been sent stay as they are");
    } else {
        add_effect(edit, GRAVITY_NONE, "keeps", &own->item, NULL);
    }
}

static void judge_node(Edit *edit, const Node *node) {
    NodeLineup *own = &edit->lineup.nodes[node->id];
    if (!own->is_item) {
        return;
    }
    if (own->item.kind == ITEM_SOURCE) {
        judge_source(edit, own);
    } else if (own->item.kind == ITEM_OPERATOR) {
        judge_operator(edit, node, own);
    } else if (own->stored == NULL) {
        judge_new_sink(edit, node, own);
    } else {
        judge_known_sink(edit, node, own);
    }
}

static bool owns_entry(const Edit *edit, const ManifestItem *item, const OutboxEntry *entry) {
    if (item->kind != ITEM_SINK) {
        return false;
    }
    const char *name = manifest_numbered_name(edit->lineup.arena, item->meaning, item->number);
    return hash_bytes(slice_of(name)) == entry->sink;
}

static bool abandons(const Edit *edit, const OutboxEntry *entry) {
    for (size_t id = 0; id < edit->lineup.graph->nodes.count; id++) {
        TRY(!owns_entry(edit, &edit->lineup.nodes[id].item, entry));
    }
    return true;
}

void edit_forget_abandoned_output(const Edit *edit, Checkpoint *checkpoint) {
    size_t kept_count = 0;
    for (size_t i = 0; i < checkpoint->outbox.count; i++) {
        if (!abandons(edit, &checkpoint->outbox.items[i])) {
            checkpoint->outbox.items[kept_count++] = checkpoint->outbox.items[i];
        }
    }
    checkpoint->outbox.count = kept_count;
}

bool edit_check_replacing(const Edit *edit, const Checkpoint *last, const char *place,
                          Error *error) {
    for (size_t i = 0; i < last->outbox.count; i++) {
        if (abandons(edit, &last->outbox.items[i])) {
            error_set(error, ERROR_STATE,
                      "the state in %s has committed rows, which may be unpublished, for a table "
                      "that the job no longer writes",
                      place);
            return error_hint(error, "Run the job as it was, and stop it with SIGTERM. Or give "
                                     "those rows up with " EDIT_CONSENT_FLAG ".");
        }
    }
    return true;
}

static bool has_abandoned_output(const Edit *edit, const EditBase *base, const ManifestItem *item) {
    for (size_t i = 0; !base->is_published && i < base->checkpoint->outbox.count; i++) {
        const OutboxEntry *entry = &base->checkpoint->outbox.items[i];
        if (owns_entry(edit, item, entry) && abandons(edit, entry)) {
            return true;
        }
    }
    return false;
}

static bool keeps_an_output(const Edit *edit) {
    for (size_t i = 0; i < edit->stored.items.count; i++) {
        if (edit->lineup.is_claimed[i] && edit->stored.items.items[i].is_main_output) {
            return true;
        }
    }
    return false;
}

/* A savepoint was chosen on purpose, and its outbox is still that of the job which it came from. */
static void judge_stored_sink(Edit *edit, const EditBase *base, size_t index) {
    const ManifestItem *item = &edit->stored.items.items[index];
    if (has_abandoned_output(edit, base, item)) {
        add_effect(edit, base->is_savepoint ? GRAVITY_NOTICE : GRAVITY_LOSS, "removes", item,
                   "it has committed rows that may be unpublished; to publish them, run the job as "
                   "it was and stop it with SIGTERM");
    } else if (edit->lineup.is_claimed[index]) {
        return;
    } else if (item->is_main_output && !base->is_savepoint && !keeps_an_output(edit)) {
        add_effect(
            edit, GRAVITY_LOSS, "removes", item,
            "no output is left of the job that wrote this state, so this may be another job");
    } else {
        add_effect(edit, GRAVITY_NOTICE, "removes", item, NULL);
    }
}

static void judge_stored(Edit *edit, const EditBase *base, size_t index) {
    const ManifestItem *item = &edit->stored.items.items[index];
    if (item->kind == ITEM_SINK) {
        judge_stored_sink(edit, base, index);
    } else if (!edit->lineup.is_claimed[index]) {
        add_effect(edit, GRAVITY_LOSS, "drops", item,
                   item->kind == ITEM_SOURCE ? "its positions are forgotten"
                                             : state_remark(edit, item));
    }
}

bool edit_create(Arena *arena, const Graph *graph, const EditBase *base, Edit *edit, Error *error) {
    *edit = (Edit){.stored = {.savepoint_path = ""}};
    TRY(base == NULL || manifest_read(arena, base->checkpoint->manifest, &edit->stored, error));
    edit->lineup = lineup_create(arena, graph, &edit->stored);
    for (size_t i = 0; base != NULL && i < edit->stored.items.count; i++) {
        judge_stored(edit, base, i);
    }
    for (size_t id = 0; base != NULL && id < graph->nodes.count; id++) {
        judge_node(edit, graph->nodes.items[id]);
    }
    return true;
}

void edit_write(const Edit *edit, Gravity least, Buffer *text) {
    for (size_t i = 0; i < edit->effects.count; i++) {
        const Effect *effect = &edit->effects.items[i];
        if (effect->gravity < least) {
            continue;
        }
        buffer_printf(text, "\n%c %-12s %s", effect->gravity == GRAVITY_LOSS ? '!' : ' ',
                      effect->verb, effect->item->title);
        if (effect->remark != NULL) {
            buffer_printf(text, "\n  %-12s   %s", "", effect->remark);
        }
    }
}
