#include "operators/join/join.h"

#include "runtime/data/row_codec.h"

const char *join_type_name(JoinType type) {
    static const char *const names[] = {
        [JOIN_TYPE_INNER] = "INNER",
        [JOIN_TYPE_LEFT] = "LEFT",
        [JOIN_TYPE_RIGHT] = "RIGHT",
        [JOIN_TYPE_FULL] = "FULL",
        [JOIN_TYPE_SEMI] = "SEMI",
        [JOIN_TYPE_ANTI] = "ANTI",
        [JOIN_TYPE_MARK] = "MARK",
        [JOIN_TYPE_AT_MOST_ONE] = "AT MOST ONE",
        [JOIN_TYPE_INTERSECT_ALL] = "INTERSECT ALL",
        [JOIN_TYPE_EXCEPT_ALL] = "EXCEPT ALL",
    };
    return names[type];
}

const size_t *join_key_columns(Arena *arena, const JoinSpec *spec) {
    size_t *keys = ARENA_ARRAY(arena, size_t, spec->key_count);
    for (size_t i = 0; i < spec->key_count; i++) {
        keys[i] = i;
    }
    return keys;
}

KeyBatch join_keys(Arena *arena, const JoinSpec *spec, const Batch *batch) {
    return keys_of_columns(arena, batch, join_key_columns(arena, spec), spec->key_count);
}

Slice join_key_within(const Node *node, const JoinSpec *spec, Slice row) {
    return row_leading_fields(row, join_side_row(node, SIDE_LEFT)->fields, spec->key_count);
}

Node *join_add_node(Graph *graph, Node node, Node *const inputs[SIDE_COUNT], const JoinSpec *spec) {
    const size_t *keys = join_key_columns(graph->arena, spec);
    Node *exchanged[SIDE_COUNT];
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        exchanged[side] = graph_add_exchange(graph, inputs[side], keys, spec->key_count);
    }
    node.row = spec->row;
    node.state_name = spec->state_name;
    return graph_add(graph, node, exchanged, SIDE_COUNT);
}

void join_describe(const Node *node, const JoinSpec *spec, Buffer *text) {
    const Type *left = join_side_row(node, SIDE_LEFT);
    const Type *right = join_side_row(node, SIDE_RIGHT);
    buffer_append_text(text, join_type_name(spec->type));
    for (size_t i = 0; i < spec->key_count; i++) {
        buffer_printf(text, " %s %s %s %s", i == 0 ? "ON" : "AND", left->fields[i].name,
                      spec->matches_null[i] ? "IS NOT DISTINCT FROM" : "=", right->fields[i].name);
    }
    if (spec->condition == NULL) {
        return;
    }
    const size_t width = left->field_count + right->field_count;
    Field *fields = MEMORY_NEW(Field, width + 1);
    for (size_t i = 0; i < width; i++) {
        fields[i] = i < left->field_count ? left->fields[i] : right->fields[i - left->field_count];
    }
    buffer_append_text(text, spec->key_count == 0 ? " without a key, ON " : ", and then ");
    expr_format(spec->condition, &(Type){.field_count = width, .fields = fields}, text);
    free(fields);
}

const uint8_t *join_null_keys(Arena *arena, const JoinSpec *spec, const Batch *batch) {
    uint8_t *has_null = NULL;
    for (size_t key = 0; key < spec->key_count; key++) {
        const uint8_t *nulls = batch->columns[key].nulls;
        if (spec->matches_null[key] || nulls == NULL ||
            memchr(nulls, 1, batch->row_count) == NULL) {
            continue;
        }
        has_null = has_null != NULL ? has_null : arena_zeroed(arena, batch->row_count);
        for (size_t row = 0; row < batch->row_count; row++) {
            has_null[row] |= nulls[row];
        }
    }
    return has_null;
}
