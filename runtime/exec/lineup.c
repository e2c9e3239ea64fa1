#include "runtime/exec/lineup.h"

#include "runtime/base/hash.h"
#include "runtime/exec/sink_node.h"
#include "runtime/exec/source_node.h"
#include "runtime/io/source.h"

/* How well a stored item suits a node, as a sum of these. */
enum {
    FIT_MEANING = 1,
    FIT_READER = 2,
    FIT_OWN = 4 /* A source has the same table name, or a sink is given the same rows. */
};

bool node_takes_upserts(const Node *node) {
    return node_is_sink(node) && node->table->changelog == CHANGELOG_UPSERTS &&
           node->inputs.items[0]->is_updating;
}

static const char *title_of(Arena *arena, const Node *node) {
    if (node_is_source(node) || node_is_sink(node)) {
        return arena_printf(arena, "%s %s (%s)", node_is_sink(node) ? "sink" : "source",
                            node->table->name, table_location(arena, node->table));
    }
    Buffer text = {0};
    buffer_append_text(&text, node->type->name);
    if (node->type->describe != NULL) {
        buffer_append_char(&text, ' ');
        node->type->describe(node, &text);
    }
    const char *title = arena_string(arena, buffer_slice(&text));
    buffer_free(&text);
    return title;
}

static ManifestItem item_of(Arena *arena, const Graph *graph, const Node *node) {
    ManifestItem item = {.kind = ITEM_OPERATOR,
                         .meaning = node->state_meaning,
                         .title = title_of(arena, node),
                         .table = "",
                         .unit = "",
                         .shape = node->shape,
                         .versions = node->state_versions};
    if (node_is_source(node)) {
        item.kind = ITEM_SOURCE;
        item.table = node->table->name;
        item.unit = node->table->connector->source->position_unit;
    } else if (node_is_sink(node)) {
        item.kind = ITEM_SINK;
        item.table = node->table->name;
        item.meaning = table_location(arena, node->table);
        item.number = sink_node_number(arena, graph, node);
        item.is_main_output =
            node->table->connector->location != NULL && !graph_follows_rejects(graph, node);
    }
    return item;
}

static void list_items(Lineup *lineup) {
    const Graph *graph = lineup->graph;
    for (size_t id = graph->nodes.count; id-- > 0;) {
        const Node *node = graph->nodes.items[id];
        NodeLineup *own = &lineup->nodes[id];
        own->is_item = node->state_name != NULL || node_is_sink(node);
        if (own->is_item) {
            own->item = item_of(lineup->arena, graph, node);
        }
        const char *reader = node_is_sink(node) ? own->item.meaning : "";
        for (size_t i = 0; i < node->outputs.count; i++) {
            const char *other = lineup->nodes[node->outputs.items[i].consumer->id].item.reader;
            reader = i == 0 || strcmp(other, reader) < 0 ? other : reader;
        }
        own->item.reader = reader;
    }
}

static bool have_same_meaning(const ManifestItem *a, const ManifestItem *b) {
    return a->kind == b->kind && strcmp(a->meaning, b->meaning) == 0;
}

/* 0 if the item cannot take the stored one's place. */
static int fit_of(const ManifestItem *item, const ManifestItem *stored) {
    const bool has_lineage = item->lineage == stored->lineage;
    if (!have_same_meaning(item, stored) || (item->kind == ITEM_OPERATOR && !has_lineage)) {
        return 0;
    }
    const bool is_own =
        item->kind == ITEM_SOURCE ? strcmp(item->table, stored->table) == 0 : has_lineage;
    return FIT_MEANING + (strcmp(item->reader, stored->reader) == 0 ? FIT_READER : 0) +
           (is_own ? FIT_OWN : 0);
}

static int best_later_fit(const Lineup *lineup, size_t id, const ManifestItem *stored) {
    int best = 0;
    for (size_t later = id + 1; later < lineup->graph->nodes.count; later++) {
        if (lineup->nodes[later].is_item) {
            const int fit = fit_of(&lineup->nodes[later].item, stored);
            best = MAX(best, fit);
        }
    }
    return best;
}

/* Tables of one location may hold different data, as topics of one name in two clusters do. So a
 * source that has been renamed takes a stored one's positions only if there is no other choice. */
static const ManifestItem *claim_stored(Lineup *lineup, size_t id) {
    const ManifestItem *item = &lineup->nodes[id].item;
    size_t best = 0;
    int best_fit = 0;
    bool is_in_doubt = false;
    for (size_t i = 0; i < lineup->stored->items.count; i++) {
        const ManifestItem *stored = &lineup->stored->items.items[i];
        const int fit = lineup->is_claimed[i] ? 0 : fit_of(item, stored);
        const int rival_fit = fit == 0 ? 0 : best_later_fit(lineup, id, stored);
        if (fit == 0 || fit < rival_fit || fit < best_fit) {
            continue;
        }
        is_in_doubt = fit == best_fit || fit == rival_fit;
        best = fit > best_fit ? i : best;
        best_fit = fit;
    }
    if (best_fit == 0 || (item->kind == ITEM_SOURCE && best_fit < FIT_OWN && is_in_doubt)) {
        return NULL;
    }
    const ManifestItem *stored = &lineup->stored->items.items[best];
    NodeLineup *own = &lineup->nodes[id];
    own->conflict = state_versions_conflict(lineup->arena, &item->versions, &stored->versions);
    if (own->conflict != NULL) {
        return NULL;
    }
    own->item.versions = state_versions_succeed(lineup->arena, &item->versions, &stored->versions);
    lineup->is_claimed[best] = true;
    return stored;
}

/* Above that of any stored item too, whose entries are still there. */
static size_t unused_number(const Lineup *lineup, const ManifestItem *item) {
    size_t last = 0;
    for (size_t i = 0; i < lineup->stored->items.count; i++) {
        const ManifestItem *stored = &lineup->stored->items.items[i];
        last = have_same_meaning(item, stored) ? MAX(last, stored->number) : last;
    }
    for (size_t id = 0; id < lineup->graph->nodes.count; id++) {
        const NodeLineup *other = &lineup->nodes[id];
        if (other->is_item && have_same_meaning(item, &other->item)) {
            last = MAX(last, other->item.number);
        }
    }
    return last + 1;
}

static void place_item(Lineup *lineup, Node *node, bool may_claim) {
    NodeLineup *own = &lineup->nodes[node->id];
    own->stored = may_claim ? claim_stored(lineup, node->id) : NULL;
    if (!node_is_sink(node)) {
        own->item.number =
            own->stored != NULL ? own->stored->number : unused_number(lineup, &own->item);
        node_number_state(lineup->graph->arena, node, own->item.number);
    }
}

/* A sum, since the order of the inputs is a part of the meaning already. */
static void derive_lineages(Lineup *lineup) {
    for (size_t id = 0; id < lineup->graph->nodes.count; id++) {
        const Node *node = lineup->graph->nodes.items[id];
        uint64_t lineage = 0;
        if (node_is_source(node)) {
            lineage = hash_bytes(slice_of(node->state_name));
        }
        for (size_t i = 0; i < node->inputs.count; i++) {
            lineage += lineup->nodes[node->inputs.items[i]->id].item.lineage;
        }
        if (node->feed_name != NULL) {
            lineage = hash_more(lineage, slice_of(node->feed_name));
        }
        lineup->nodes[id].item.lineage = lineage;
    }
}

static void inherit_from_inputs(Lineup *lineup, const Node *node) {
    NodeLineup *own = &lineup->nodes[node->id];
    own->gives_all_rows = node->inputs.count > 0 || node_is_source(node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const NodeLineup *input = &lineup->nodes[node->inputs.items[i]->id];
        own->gives_all_rows &= input->gives_all_rows;
        own->retracts_unseen |= input->retracts_unseen;
        own->can_resend |= input->can_resend;
        own->repeats_old_rows |= input->repeats_old_rows;
    }
}

static void line_up_node(Lineup *lineup, Node *node) {
    NodeLineup *own = &lineup->nodes[node->id];
    inherit_from_inputs(lineup, node);
    if (own->is_item && !node_is_source(node)) {
        /* State that is sent all its rows again would count them twice. */
        place_item(lineup, node, node_is_sink(node) || !own->repeats_old_rows);
    }
    if (node->state_name == NULL) {
        return;
    }
    if (own->stored != NULL && !own->stored->awaits_rows) {
        own->can_resend = node->type->emit_result != NULL;
        own->gives_all_rows = own->can_resend;
        own->retracts_unseen = node->is_updating && !own->can_resend;
    } else {
        /* One that awaits its rows was new in the run before, and so is all that follows it. */
        own->repeats_old_rows |= own->can_resend && own->stored == NULL;
        /* Its name is the same, and so are those of the operators that hold its old result. */
        own->repeats_old_rows |= own->conflict != NULL && node->is_updating;
        own->can_resend = false;
    }
}

Lineup lineup_create(Arena *arena, const Graph *graph, const Manifest *stored) {
    Lineup lineup = {arena, graph, stored, ARENA_NEW(arena, NodeLineup, graph->nodes.count),
                     ARENA_NEW(arena, bool, stored->items.count)};
    list_items(&lineup);
    for (size_t id = 0; id < graph->nodes.count; id++) {
        if (node_is_source(graph->nodes.items[id])) {
            place_item(&lineup, graph->nodes.items[id], true);
        }
    }
    derive_lineages(&lineup);
    for (size_t id = 0; id < graph->nodes.count; id++) {
        line_up_node(&lineup, graph->nodes.items[id]);
    }
    return lineup;
}
