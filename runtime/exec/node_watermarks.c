#include "runtime/exec/node_watermarks.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/exec/source_node.h"

static void encode_watermark(void *context, const void *record, Buffer *value) {
    wire_put_signed(value, *(const int64_t *)record);
}

static void decode_watermark(void *context, WireReader *value, void *record) {
    *(int64_t *)record = wire_get_signed(value);
}

static const StateCodec watermark_codec = {sizeof(int64_t), encode_watermark, decode_watermark};

static const Node *sole_source_of(const Workplace *workplace, const Node *node) {
    if (node->inputs.count == 0) {
        return node;
    }
    const Node *source = workplace->nodes[node->inputs.items[0]->id].sole_source;
    for (size_t i = 1; i < node->inputs.count; i++) {
        if (workplace->nodes[node->inputs.items[i]->id].sole_source != source) {
            return NULL;
        }
    }
    return source;
}

void node_watermarks_open(NodeWatermarks *watermarks, Workplace *workplace, StateSet *state) {
    const Graph *graph = workplace->graph;
    *watermarks = (NodeWatermarks){
        .workplace = workplace,
        .table = state_set_open(state, "job", "watermarks", SIZE_MAX, &watermark_codec, NULL),
        .records = MEMORY_NEW(int64_t *, graph->nodes.count)};
    for (size_t id = 0; id < graph->nodes.count; id++) {
        workplace->nodes[id].watermark = WATERMARK_NONE;
        workplace->nodes[id].sole_source = sole_source_of(workplace, graph->nodes.items[id]);
    }
}

static int64_t *find_record(NodeWatermarks *watermarks, uint64_t name) {
    StateScope *scope = state_table_scope(watermarks->table, (ScopeId){0});
    const size_t count_before = state_scope_entries(scope)->records.count;
    const Slice key = {(const char *)&name, sizeof(name)};
    void *record = NULL;
    state_find_or_insert(scope, &(KeyBatch){1, &key, (uint64_t[]){hash_bytes(key)}}, &record);
    if (state_scope_entries(scope)->records.count > count_before) {
        *(int64_t *)record = WATERMARK_NONE;
    }
    return record;
}

static uint64_t output_name(const Node *node, uint64_t name) {
    const uint64_t parts[] = {name, (uint64_t)node->watermark_delay_ms};
    return node->watermark_delay_ms == 0 ? name
                                         : hash_bytes((Slice){(const char *)parts, sizeof(parts)});
}

/* Or a source that was removed and comes back would find all its rows late. */
static void forget_unused(NodeWatermarks *watermarks) {
    StateScope *scope = state_table_scope(watermarks->table, (ScopeId){0});
    const HashTable *entries = state_scope_entries(scope);
    LIST(void *) unused = {0};
    for (size_t i = 0; i < entries->records.count; i++) {
        bool is_used = false;
        for (size_t id = 0; !is_used && id < watermarks->workplace->graph->nodes.count; id++) {
            is_used = watermarks->records[id] == entries->records.items[i];
        }
        if (!is_used) {
            LIST_PUSH(&unused, entries->records.items[i]);
        }
    }
    state_remove_all(scope, unused.items, unused.count);
    free(unused.items);
}

/* A watermark is named by the sources that it comes from, and the delays on its way. That of a node
 * with several inputs is stored too, because it may have passed an idle input, and must not go back
 * after a restart. */
void node_watermarks_start(NodeWatermarks *watermarks) {
    const Graph *graph = watermarks->workplace->graph;
    uint64_t *names = MEMORY_NEW(uint64_t, graph->nodes.count);
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        names[id] = node_is_source(node) ? hash_bytes(slice_of(node->state_name)) : 0;
        for (size_t i = 0; i < node->inputs.count; i++) {
            const Node *input = node->inputs.items[i];
            names[id] += output_name(input, names[input->id]);
        }
        if (node_is_source(node) || node->inputs.count > 1) {
            watermarks->records[id] = find_record(watermarks, names[id]);
        }
    }
    free(names);
    forget_unused(watermarks);
    node_watermarks_spread(watermarks);
}

void node_watermarks_close(NodeWatermarks *watermarks) {
    free(watermarks->records);
}

static int64_t output_watermark(const Node *node, int64_t watermark) {
    if (watermark == WATERMARK_END) {
        return WATERMARK_END;
    }
    return MAX(watermark, WATERMARK_NONE + node->watermark_delay_ms) - node->watermark_delay_ms;
}

/* Idle inputs hold nothing back. But only inputs that have all ended end the node. */
static void combine_inputs(const NodeRun *nodes, const Node *node, NodeRun *run) {
    int64_t least_active = WATERMARK_END;
    int64_t highest_idle = WATERMARK_NONE;
    bool has_idle = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const NodeRun *input = &nodes[node->inputs.items[i]->id];
        const int64_t watermark = output_watermark(node->inputs.items[i], input->watermark);
        if (input->is_idle) {
            has_idle = true;
            highest_idle = MAX(highest_idle, watermark);
        } else {
            least_active = MIN(least_active, watermark);
        }
    }
    run->is_idle = has_idle && least_active == WATERMARK_END;
    run->watermark = run->is_idle ? highest_idle : least_active;
}

void node_watermarks_set_paces(NodeWatermarks *watermarks) {
    const Graph *graph = watermarks->workplace->graph;
    NodeRun *nodes = watermarks->workplace->nodes;
    watermarks->workplace->has_reached_pace = false;
    for (size_t id = graph->nodes.count; id-- > 0;) {
        const Node *node = graph->nodes.items[id];
        const int64_t cap = nodes[id].watermark_cap;
        int64_t pace = cap == WATERMARK_END ? cap : nodes[id].watermark / 2 + cap / 2 + 1;
        for (size_t i = 0; i < node->outputs.count; i++) {
            const NodeRun *consumer = &nodes[node->outputs.items[i].consumer->id];
            pace = MIN(pace, clock_after(consumer->watermark_pace, node->watermark_delay_ms));
        }
        nodes[id].watermark_pace = pace;
    }
}

/* By node id: the most by which its watermark is delayed behind a source's. Free the result. */
static int64_t *lags_behind_sources(const Graph *graph) {
    int64_t *lags_ms = MEMORY_NEW(int64_t, graph->nodes.count);
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        for (size_t i = 0; i < node->inputs.count; i++) {
            const Node *input = node->inputs.items[i];
            lags_ms[id] = MAX(lags_ms[id], lags_ms[input->id] + input->watermark_delay_ms);
        }
    }
    return lags_ms;
}

/* It is the sources that are held, because theirs are the watermarks that a restart goes on from.
 * A cap that its node would not pass holds nothing, or a fast source would wait for a slow one.
 * All sources of a node are allowed its longest lag, or it might never reach its cap. */
bool node_watermarks_hold_back(NodeWatermarks *watermarks) {
    const Graph *graph = watermarks->workplace->graph;
    NodeRun *nodes = watermarks->workplace->nodes;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        if (graph->nodes.items[id]->inputs.count > 0) {
            combine_inputs(nodes, graph->nodes.items[id], &nodes[id]);
        }
    }
    bool is_held = false;
    int64_t *lags_ms = lags_behind_sources(graph);
    for (size_t id = graph->nodes.count; id-- > 0;) {
        const Node *node = graph->nodes.items[id];
        const int64_t cap = nodes[id].watermark_cap;
        if (nodes[id].watermark <= cap) {
            continue;
        }
        is_held = true;
        nodes[id].watermark = cap;
        for (size_t i = 0; i < node->inputs.count; i++) {
            const Node *input = node->inputs.items[i];
            const int64_t input_cap = clock_after(cap, lags_ms[id] - lags_ms[input->id]);
            nodes[input->id].watermark_cap = MIN(nodes[input->id].watermark_cap, input_cap);
        }
    }
    free(lags_ms);
    return is_held;
}

bool node_watermarks_spread(NodeWatermarks *watermarks) {
    const Graph *graph = watermarks->workplace->graph;
    NodeRun *nodes = watermarks->workplace->nodes;
    bool has_moved = false;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        if (node->inputs.count > 0) {
            combine_inputs(nodes, node, &nodes[id]);
        }
        int64_t *record = watermarks->records[id];
        if (record != NULL && nodes[id].watermark > *record) {
            *record = nodes[id].watermark;
            state_touch(state_table_scope(watermarks->table, (ScopeId){0}), record);
            has_moved = true;
        } else if (record != NULL) {
            nodes[id].watermark = *record;
        }
    }
    return has_moved;
}

int64_t node_watermarks_highest_merged(NodeWatermarks *watermarks, const Node *source) {
    const Graph *graph = watermarks->workplace->graph;
    bool *follows = MEMORY_NEW(bool, graph->nodes.count);
    follows[source->id] = true;
    int64_t highest = WATERMARK_NONE;
    for (size_t id = source->id + 1; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        int64_t highest_input = WATERMARK_NONE;
        for (size_t i = 0; i < node->inputs.count; i++) {
            const size_t input = node->inputs.items[i]->id;
            const int64_t watermark = watermarks->workplace->nodes[input].watermark;
            follows[id] |= follows[input];
            highest_input =
                watermark == WATERMARK_END ? highest_input : MAX(highest_input, watermark);
        }
        highest = follows[id] ? MAX(highest, highest_input) : highest;
    }
    free(follows);
    return highest;
}
