/* How the entries of the tables in partitions.h are shown. */
#include "operators/ordered/stored_tables.h"
#include "operators/pattern/pattern.h"

static void describe_attempts(const PatternSpec *spec, Buffer *value) {
    layout_add(value, PART_VARINT, "oldest_row");
    layout_add(value, PART_VARINT, "row_count");
    layout_add(value, PART_COUNT, NULL);
    layout_add(value, PART_LIST, "attempts");
    layout_add(value, PART_VARINT, "first_row");
    layout_add(value, PART_TIME, "first_time");
    layout_add(value, PART_FLAG, "complete");
    layout_add(value, PART_GROUP, "matched");
    for (size_t i = 0; i < spec->variable_count; i++) {
        layout_add(value, PART_VARINT, spec->variables[i].name);
    }
    layout_end(value);
    layout_end(value);
}

void pattern_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const PatternSpec *spec = node->plan;
    const OrderedSpec *order = &spec->order;
    const Type *row = node->inputs.items[0]->row;
    if (strcmp(table, "attempts") == 0) {
        layout_add_columns(&layout->key, row, order->keys, order->key_count);
        describe_attempts(spec, &layout->value);
    } else if (!ordered_buffer_describe_table(node, order->keys, order->key_count, table, layout)) {
        layout_add(&layout->key, PART_SLICE, NULL);
        layout_add_columns(&layout->key, row, order->keys, order->key_count);
        layout_end(&layout->key);
        layout_add(&layout->key, PART_VARINT, "row_number");
        layout_add_row(&layout->key, PART_GROUP, "row", row);
    }
}
