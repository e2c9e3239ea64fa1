#include "runtime/exec/operator_status.h"

#include "runtime/data/value_text.h"
#include "runtime/exec/exchange_node.h"
#include "runtime/exec/sink_node.h"
#include "runtime/exec/source_node.h"
#include "runtime/exec/watermark_node.h"

#define DESCRIPTION_MOST_BYTES 1000

static OperatorRole role_of(const Node *node) {
    if (node_is_source(node)) {
        return OPERATOR_SOURCE;
    }
    if (node_is_sink(node)) {
        return OPERATOR_SINK;
    }
    if (node_is_exchange(node)) {
        return OPERATOR_EXCHANGE;
    }
    if (node_is_watermark(node)) {
        return OPERATOR_WATERMARK;
    }
    return node->table != NULL ? OPERATOR_LOOKUP : OPERATOR_ANY;
}

static const char *describe(Arena *arena, const Node *node) {
    Buffer text = {0};
    if (node->type->describe != NULL) {
        node->type->describe(node, &text);
    }
    const char *description = value_excerpt(arena, buffer_slice(&text), DESCRIPTION_MOST_BYTES);
    buffer_free(&text);
    return description;
}

OperatorStatus operator_status_new(Arena *arena, const Graph *graph, const Node *node) {
    size_t *inputs = ARENA_ARRAY(arena, size_t, node->inputs.count);
    for (size_t i = 0; i < node->inputs.count; i++) {
        inputs[i] = node->inputs.items[i]->id;
    }
    const WatermarkSpec *spec = node_is_watermark(node) ? node->plan : NULL;
    return (OperatorStatus){.name = node->type->name,
                            .table = node->table == NULL ? NULL : node->table->name,
                            .is_sink = node_is_sink(node) && !graph_follows_rejects(graph, node),
                            .role = role_of(node),
                            .description = describe(arena, node),
                            .inputs = inputs,
                            .input_count = node->inputs.count,
                            .has_state = node->state_name != NULL && !node_is_source(node),
                            .has_unbounded_state = node->type->has_unbounded_state != NULL &&
                                                   node->type->has_unbounded_state(node),
                            .delay_ms = spec == NULL ? 0 : spec->delay_ms};
}
