#include "runtime/exec/resend.h"

/* By node id: whether it awaits rows, or leads to one that does with no state in between. */
static const bool *find_takers(const Lineup *lineup) {
    bool *takes = ARENA_NEW(lineup->arena, bool, lineup->graph->nodes.count);
    for (size_t id = lineup->graph->nodes.count; id-- > 0;) {
        const Node *node = lineup->graph->nodes.items[id];
        takes[id] = lineup->nodes[id].item.awaits_rows;
        for (size_t i = 0; !lineup->nodes[id].is_item && i < node->outputs.count; i++) {
            takes[id] |= takes[node->outputs.items[i].consumer->id];
        }
    }
    return takes;
}

Resend resend_plan(const Lineup *lineup) {
    const Graph *graph = lineup->graph;
    const bool *takes = find_takers(lineup);
    Resend resend = {.is_muted = ARENA_NEW(lineup->arena, bool, graph->nodes.count)};
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        bool has_taker = false;
        for (size_t i = 0; lineup->nodes[id].can_resend && i < node->outputs.count; i++) {
            const size_t consumer = node->outputs.items[i].consumer->id;
            has_taker |= takes[consumer];
            resend.is_muted[consumer] = !takes[consumer];
        }
        if (has_taker && node->state_name != NULL) {
            ARENA_PUSH(lineup->arena, &resend.senders, id);
        }
    }
    return resend;
}

bool resend_run(const Resend *resend, Worker *worker, Error *error) {
    if (resend->senders.count == 0) {
        return true;
    }
    worker->is_muted = resend->is_muted;
    for (size_t i = 0; i < resend->senders.count; i++) {
        Operator *sender = worker->operators[resend->senders.items[i]];
        TRY(sender->node->type->emit_result(sender, error));
    }
    worker->is_muted = NULL;
    /* No new row may change a result while another worker is still sending it. */
    return team_gather(&worker->member, NULL, NULL, error);
}
