/* A map's owner is the group's key followed by the window's end, in the group's key group. */
#include "operators/aggregate/held_calls.h"

#include "operators/aggregate/keyed_rows.h"

void held_calls_open(HeldCalls *held, Operator *owner, const AggregatePlan *plan) {
    held->calls = MEMORY_NEW(CallValues, plan->aggregator.calls.count);
    for (size_t i = 0; i < plan->aggregator.calls.count; i++) {
        const BoundCall *call = &plan->aggregator.calls.items[i];
        if (call->is_held) {
            call_values_open(&held->calls[held->count++], owner, call, i, plan->has_retractions);
        }
    }
}

void held_calls_start(HeldCalls *held) {
    for (size_t i = 0; i < held->count; i++) {
        call_values_start(&held->calls[i]);
    }
}

void held_calls_close(HeldCalls *held) {
    for (size_t i = 0; i < held->count; i++) {
        call_values_close(&held->calls[i]);
    }
    free(held->calls);
}

static void update_call(CallValues *values, Arena *arena, const Batch *batch,
                        const SliceRowsList *windows) {
    const int8_t *weights = call_weights(&values->call->call, arena, batch);
    const Slice *encoded = call_encode_args(&values->call->call, arena, batch);
    for (size_t window = 0; window < windows->count; window++) {
        const SliceRows *part = &windows->items[window];
        call_values_choose_window(values, part->slice.minor);
        const GroupValues *found = call_values_find(values, arena, &part->keys);
        for (size_t i = 0; i < part->keys.count; i++) {
            const size_t row = part->rows == NULL ? i : part->rows[i];
            if (weights[row] != 0) {
                call_values_change(values, found[i], encoded[row], weights[row]);
            }
        }
    }
}

void held_calls_update(HeldCalls *held, Arena *arena, const Batch *batch) {
    if (held->count == 0) {
        return;
    }
    const KeyBatch keys = keyed_batch_keys(batch);
    const int64_t *ends = batch->columns[KEYED_LAST_END].ints;
    const KeyBatch owners = keys_with_words(arena, &keys, ends);
    const SliceRowsList windows = slice_rows_split(arena, &owners, ends, ends);
    for (size_t i = 0; i < held->count; i++) {
        update_call(&held->calls[i], arena, batch, &windows);
    }
}

typedef void (*GroupVisitor)(CallValues *values, GroupValues group, void *record);

static void visit_groups(HeldCalls *held, Arena *arena, const HashTable *groups,
                         void *const *records, size_t count, int64_t window_end,
                         GroupVisitor visit) {
    if (held->count == 0) {
        return;
    }
    const KeyBatch keys = keys_of_records(arena, groups, records, count);
    const KeyBatch owners =
        keys_with_words(arena, &keys, integers_repeat(arena, window_end, count));
    for (size_t i = 0; i < held->count; i++) {
        call_values_choose_window(&held->calls[i], window_end);
        const GroupValues *found = call_values_find(&held->calls[i], arena, &owners);
        for (size_t group = 0; group < count; group++) {
            visit(&held->calls[i], found[group], records[group]);
        }
        call_values_sweep(&held->calls[i]);
    }
}

void held_calls_summarize(HeldCalls *held, Arena *arena, const HashTable *groups,
                          void *const *records, size_t count) {
    visit_groups(held, arena, groups, records, count, 0, call_values_summarize);
}

static void forget_group(CallValues *values, GroupValues group, void *record) {
    call_values_forget(values, group);
}

void held_calls_forget(HeldCalls *held, Arena *arena, const HashTable *groups, void *const *records,
                       size_t count) {
    visit_groups(held, arena, groups, records, count, 0, forget_group);
}

static void fire_group(CallValues *values, GroupValues group, void *record) {
    call_values_summarize(values, group, record);
    call_values_forget(values, group);
}

void held_calls_fire(HeldCalls *held, Arena *arena, const HashTable *groups, void *const *records,
                     size_t count, int64_t window_end) {
    for (size_t i = 0; i < held->count; i++) {
        call_values_condemn_window(&held->calls[i], window_end);
    }
    visit_groups(held, arena, groups, records, count, window_end, fire_group);
}

void held_calls_drop_window(HeldCalls *held, int64_t window_end) {
    for (size_t i = 0; i < held->count; i++) {
        call_values_drop_window(&held->calls[i], window_end);
    }
}
