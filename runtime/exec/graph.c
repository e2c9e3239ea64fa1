#include "runtime/exec/graph.h"

#include "runtime/exec/source_node.h"
#include "runtime/io/source.h"

void node_number_state(Arena *arena, Node *node, size_t number) {
    node->state_number = number;
    node->state_name = manifest_numbered_name(arena, node->state_meaning, number);
}

static size_t count_meaning(const Graph *graph, const char *meaning) {
    size_t count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const char *other = graph->nodes.items[i]->state_meaning;
        count += other != NULL && strcmp(other, meaning) == 0;
    }
    return count;
}

Node *graph_add(Graph *graph, Node node, Node *const *inputs, size_t input_count) {
    Node *added = arena_copy(graph->arena, &node, sizeof(node));
    added->id = graph->nodes.count;
    added->state_meaning = node.state_name;
    if (node.state_name != NULL) {
        node_number_state(graph->arena, added, count_meaning(graph, node.state_name) + 1);
    }
    for (size_t i = 0; i < input_count; i++) {
        ARENA_PUSH(graph->arena, &added->inputs, inputs[i]);
        ARENA_PUSH(graph->arena, &inputs[i]->outputs, (Edge){added, i});
    }
    ARENA_PUSH(graph->arena, &graph->nodes, added);
    return added;
}

bool graph_is_bounded(const Graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node_is_source(node) && !node->table->connector->source->is_bounded(node->table)) {
            return false;
        }
    }
    return true;
}

bool graph_follows_rejects(const Graph *graph, const Node *node) {
    for (size_t kind = 0; kind < REJECT_KIND_COUNT; kind++) {
        if (graph->rejects[kind] == node) {
            return true;
        }
    }
    return node->inputs.count == 1 && graph_follows_rejects(graph, node->inputs.items[0]);
}

/* All queues together may hold one part in so many of the memory limit. */
#define QUEUE_MEMORY_PARTS 8
#define SIDE_QUEUE_BYTES MIB

size_t graph_queue_share_bytes(const Graph *graph) {
    size_t count = 0;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Table *table = graph->nodes.items[id]->table;
        count += table != NULL && table->connector->has_queues;
    }
    const size_t total_bytes =
        graph->is_side ? SIDE_QUEUE_BYTES
                       : (size_t)graph->settings->memory_limit_bytes / QUEUE_MEMORY_PARTS;
    return count == 0 ? 0 : total_bytes / count;
}

const char *table_location(Arena *arena, const Table *table) {
    const Connector *connector = table->connector;
    return connector->location != NULL ? connector->location(arena, table)
                                       : arena_printf(arena, "%s %s", connector->name, table->name);
}

const Type *table_access_row(Arena *arena, const TableAccess *access) {
    const size_t physical_count = access->row->field_count;
    const size_t count = physical_count + access->metadata_count;
    Field *fields = arena_grow(arena, access->row->fields, physical_count * sizeof(Field),
                               count * sizeof(Field));
    for (size_t i = 0; i < access->metadata_count; i++) {
        const MetadataField *metadata = &access->table->metadata[access->metadata[i]];
        fields[physical_count + i] = (Field){metadata->name, metadata->type};
    }
    return type_row(arena, fields, count);
}
