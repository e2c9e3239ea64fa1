/* How the entries of the ranking operators' tables are shown. */
#include "operators/rank/kinds.h"

static void describe_best_rows(const Type *row, Buffer *value) {
    layout_add(value, PART_FLAG, NULL);
    layout_add(value, PART_COUNT, NULL);
    layout_add(value, PART_VARINT, NULL);
    layout_add(value, PART_LIST, "rows");
    layout_skip_slice(value);
    layout_add_row(value, PART_SLICE, NULL, row);
    layout_end(value);
}

static void describe_earliest_row(const Type *row, Buffer *value) {
    layout_add(value, PART_COUNT, NULL);
    layout_add(value, PART_IF, "waiting");
    layout_add(value, PART_TIME, "time");
    layout_add_row(value, PART_SLICE, "row", row);
    layout_end(value);
}

void rank_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const RankSpec *spec = node->plan;
    const Type *row = node->inputs.items[0]->row;
    if (strcmp(table, "rows") == 0) {
        layout_add(&layout->key, PART_SLICE, NULL);
        layout_add_columns(&layout->key, row, spec->partition, spec->partition_count);
        layout_end(&layout->key);
        layout_add(&layout->key, PART_BYTES, NULL);
        layout_add(&layout->value, PART_VARINT, "count");
        layout_add_row(&layout->value, PART_SLICE, "row", row);
        return;
    }
    layout_add_columns(&layout->key, row, spec->partition, spec->partition_count);
    if (strcmp(table, "best rows") == 0) {
        describe_best_rows(row, &layout->value);
    } else if (strcmp(table, "first rows") == 0) {
        describe_earliest_row(row, &layout->value);
    } else if (strcmp(table, "counts") == 0) {
        layout_add(&layout->value, PART_VARINT, "count");
    }
}
