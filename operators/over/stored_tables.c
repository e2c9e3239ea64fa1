/* How the entries of OVER's tables are shown. */
#include "operators/aggregate/stored_tables.h"
#include "operators/ordered/stored_tables.h"
#include "operators/over/plan.h"

static void add_keys(const OverPlan *plan, Buffer *parts) {
    layout_add_columns(parts, plan->input_row, plan->spec.partition, plan->spec.partition_count);
}

static void add_accumulators(const OverPlan *plan, Buffer *parts) {
    size_t index = 0;
    accumulator_describe(&plan->aggregator, index++, NULL, parts);
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        if (plan->functions[i] == OVER_AGGREGATE) {
            Buffer name = {0};
            call_describe(&plan->spec.calls[i], plan->input_row, &name);
            accumulator_describe(&plan->aggregator, index++, buffer_string(&name), parts);
            buffer_free(&name);
        }
    }
}

static void describe_partitions(const OverPlan *plan, TableLayout *layout) {
    Buffer *value = &layout->value;
    add_keys(plan, &layout->key);
    layout_add(value, PART_TIME, NULL);
    layout_add(value, PART_TIME, NULL);
    layout_add(value, PART_TIME, "last_time");
    layout_add(value, PART_SIGNED, "row_count");
    layout_add(value, PART_SIGNED, NULL);
    layout_add(value, PART_VARINT, NULL);
    layout_add(value, PART_VARINT, "queued_bytes");
    layout_skip_slice(value);
    add_accumulators(plan, value);
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        if (plan->functions[i] == OVER_LAG) {
            layout_add(value, PART_VARINT, NULL);
        }
    }
}

static void describe_sorted_rows(const Node *node, TableLayout *layout) {
    const OverPlan *plan = node->plan;
    layout_add(&layout->key, PART_SLICE, NULL);
    add_keys(plan, &layout->key);
    layout_end(&layout->key);
    layout_add_row(&layout->key, PART_GROUP, "row", plan->input_row);
    layout_add(&layout->key, PART_ORDINAL, "arrival");
    const Type results = {.field_count = plan->spec.call_count,
                          .fields = node->row->fields + plan->input_row->field_count};
    layout_add(&layout->value, PART_SIGNED, NULL);
    layout_add(&layout->value, PART_FLAG, NULL);
    layout_add_row(&layout->value, PART_SLICE, "results", &results);
}

void over_describe_table(const Node *node, const char *table, TableLayout *layout) {
    const OverPlan *plan = node->plan;
    if (node->type == &over_sorted_type) {
        describe_sorted_rows(node, layout);
    } else if (strcmp(table, "partitions") == 0) {
        describe_partitions(plan, layout);
    } else if (!ordered_buffer_describe_table(node, plan->spec.partition,
                                              plan->spec.partition_count, table, layout)) {
        add_keys(plan, &layout->key);
        layout_add(&layout->key, PART_BYTES, "page");
        layout_add(&layout->value, PART_SLICE, NULL);
        layout_add(&layout->value, PART_BYTES, "queued");
        layout_end(&layout->value);
    }
}
