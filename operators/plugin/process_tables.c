/* How the entries of the tables of an operator's plug-in are shown. */
#include "operators/ordered/stored_tables.h"
#include "operators/plugin/process.h"
#include "operators/plugin/process_slots.h"
#include "operators/plugin/process_timers.h"
#include "operators/plugin/stored_form.h"

void process_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const size_t key_count = ((const ProcessSpec *)node->plan)->order.key_count;
    if (ordered_buffer_describe_table(node, NULL, key_count, table, layout)) {
        return;
    }
    const bool is_slots = strcmp(table, SLOTS_TABLE) == 0;
    if (is_slots) {
        layout_add(&layout->key, PART_SLICE, NULL);
    }
    layout_add_columns(&layout->key, node->row, NULL, key_count);
    if (is_slots) {
        layout_end(&layout->key);
        layout_add(&layout->key, PART_BYTES, "entry");
    }
    if (strcmp(table, EVENT_TIMERS_TABLE) == 0 || strcmp(table, PROCESSING_TIMERS_TABLE) == 0) {
        layout_add(&layout->key, PART_ORDINAL, "timer_id");
        layout_add(&layout->value, PART_TIME, "time");
        layout_add(&layout->value, PART_SIGNED, NULL);
    } else {
        stored_piece_describe(&layout->value);
    }
}
