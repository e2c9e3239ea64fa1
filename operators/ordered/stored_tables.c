#include "operators/ordered/stored_tables.h"

bool ordered_buffer_describe_table(const Node *node, const size_t *keys, size_t key_count,
                                   const char *table, TableLayout *layout) {
    TRY(strcmp(table, "held rows") == 0);
    const Type *row = node->inputs.items[0]->row;
    layout_add(&layout->key, PART_ORDINAL, NULL);
    layout_add(&layout->key, PART_VARINT, "checkpoint");
    layout_add(&layout->key, PART_VARINT, "arrival");
    layout_add(&layout->value, PART_TIME, "time");
    layout_add(&layout->value, PART_TIME_OFFSET, "due");
    layout_add(&layout->value, PART_VARINT, NULL);
    layout_add(&layout->value, PART_VARINT, NULL);
    layout_add(&layout->value, PART_SLICE, NULL);
    layout_add_columns(&layout->value, row, keys, key_count);
    layout_end(&layout->value);
    layout_add_row(&layout->value, PART_SLICE, "row", row);
    return true;
}

void time_sort_describe_table(const Node *node, const char *table, TableLayout *layout) {
    if (!ordered_buffer_describe_table(node, NULL, 0, table, layout)) {
        layout_add(&layout->value, PART_TIME, "time");
    }
}
