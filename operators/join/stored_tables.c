#include "operators/join/stored_tables.h"

#include "operators/ordered/stored_tables.h"

static Side side_of(const char *table) {
    return slice_starts_with(slice_of(table), SLICE("left")) ? SIDE_LEFT : SIDE_RIGHT;
}

/* The key of a part of a list. */
static void add_list_key(const Node *node, const Type *row, Buffer *key) {
    const JoinSpec *spec = node->plan;
    layout_add_columns(key, row, NULL, spec->key_count);
    layout_add(key, PART_BYTES, NULL);
}

/* The start of a key in a map by time. */
static void add_timed_key(const Node *node, const Type *row, Buffer *key) {
    const JoinSpec *spec = node->plan;
    layout_add(key, PART_SLICE, NULL);
    layout_add_columns(key, row, NULL, spec->key_count);
    layout_end(key);
    layout_add(key, PART_TIME_KEY, "time");
}

static void describe_counted_rows(const Type *row, TableLayout *layout) {
    layout_add_columns(&layout->key, row, NULL, row->field_count);
    layout_add(&layout->value, PART_VARINT, NULL);
    layout_add(&layout->value, PART_SIGNED, "count");
}

void regular_join_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const JoinSpec *spec = node->plan;
    const JoinType type = spec->type;
    const Side side = side_of(table);
    const Type *row = join_side_row(node, side);
    if (strstr(table, " shifts") != NULL) {
        layout_add_columns(&layout->key, row, NULL, spec->key_count);
        layout_add(&layout->value, PART_SIGNED, "matches");
        return;
    }
    if (strstr(table, " lists") != NULL) {
        add_list_key(node, row, &layout->key);
        layout_add(&layout->value, PART_SERIES, "rows");
        layout_add_row(&layout->value, PART_SLICE, NULL, row);
        layout_end(&layout->value);
        return;
    }
    describe_counted_rows(row, layout);
    if (join_type_keeps_unmatched(type, side) ||
        (side == SIDE_LEFT && !join_type_has_pairs(type))) {
        layout_add(&layout->value, PART_SIGNED, "matches");
    }
}

void window_join_describe_table(const Node *node, const char *table, TableLayout *layout) {
    layout_add(&layout->scope, PART_TIME, "window_end");
    describe_counted_rows(join_side_row(node, side_of(table)), layout);
}

void interval_join_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const Type *row = join_side_row(node, side_of(table));
    if (strstr(table, " slices") == NULL) {
        add_timed_key(node, row, &layout->key);
        layout_add(&layout->key, PART_VARINT, NULL);
        layout_add_row(&layout->key, PART_GROUP, "row", row);
        layout_add(&layout->value, PART_VARINT, "count");
        layout_add(&layout->value, PART_VARINT, "unmatched");
        return;
    }
    layout_add(&layout->scope, PART_TIME, "slice_start");
    add_list_key(node, row, &layout->key);
    layout_add(&layout->value, PART_SERIES, "rows");
    layout_add(&layout->value, PART_SLICE, NULL);
    layout_add(&layout->value, PART_VARINT, NULL);
    layout_add(&layout->value, PART_VARINT, NULL);
    layout_add_columns(&layout->value, row, NULL, row->field_count);
    layout_end(&layout->value);
    layout_end(&layout->value);
}

void temporal_join_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const JoinSpec *spec = node->plan;
    if (!ordered_buffer_describe_table(node, NULL, spec->key_count, table, layout)) {
        const Type *row = join_side_row(node, SIDE_RIGHT);
        add_timed_key(node, row, &layout->key);
        layout_add_row(&layout->value, PART_SLICE, "row", row);
        layout_add(&layout->value, PART_BYTES, NULL);
    }
}
