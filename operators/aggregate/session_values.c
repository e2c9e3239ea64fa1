#include "operators/aggregate/session_values.h"

#include "operators/aggregate/call_values.h"
#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"

int session_order_anchored(const void *context, Slice a, Slice b) {
    const int64_t a_time = (int64_t)load_u64(a.data);
    const int64_t b_time = (int64_t)load_u64(b.data);
    if (a_time != b_time) {
        return a_time < b_time ? -1 : 1;
    }
    return slice_compare(slice_skip(a, sizeof(int64_t)), slice_skip(b, sizeof(int64_t)));
}

void *session_first_anchored(const OrderedMaps *maps, const OrderedMap *map, int64_t start,
                             int64_t end) {
    void *entry = ordered_map_around(maps, map, (Slice){(const char *)&start, sizeof(start)}).after;
    return entry != NULL && (int64_t)load_u64(ordered_map_key(maps, entry).data) < end ? entry
                                                                                       : NULL;
}

void session_values_open(SessionValues *values, Operator *owner) {
    values->plan = owner->node->plan;
    values->totals = hash_table_new(sizeof(int64_t));
    ordered_maps_init(&values->maps, count_codec, session_order_anchored, NULL);
    values->maps.table = operator_open_table(owner, "values", &values->maps.codec, NULL);
    ordered_maps_allow_cold(&values->maps, (ColdRules){0});
}

void session_values_close(SessionValues *values) {
    ordered_maps_free(&values->maps);
    hash_table_free(&values->totals);
    buffer_free(&values->key);
}

HeldRows session_values_read(SessionValues *values, Arena *arena, const Batch *batch,
                             const KeyBatch *keys) {
    const Aggregator *aggregator = &values->plan->aggregator;
    if (!aggregator->has_held_calls) {
        return (HeldRows){0};
    }
    const HeldRows rows = {ordered_maps_open(&values->maps, arena, keys),
                           ARENA_NEW(arena, const int8_t *, aggregator->calls.count),
                           ARENA_NEW(arena, const Slice *, aggregator->calls.count)};
    for (size_t i = 0; i < aggregator->calls.count; i++) {
        const AggregateCall *call = &aggregator->calls.items[i].call;
        if (aggregator->calls.items[i].is_held) {
            rows.weights[i] = call_weights(call, arena, batch);
            rows.args[i] = call_encode_args(call, arena, batch);
        }
    }
    return rows;
}

void session_values_add(SessionValues *values, const HeldRows *rows, size_t row, int64_t anchor) {
    for (size_t i = 0; rows->maps != NULL && i < values->plan->aggregator.calls.count; i++) {
        if (rows->weights[i] == NULL || rows->weights[i][row] == 0) {
            continue;
        }
        values->key.length = 0;
        wire_put_u64(&values->key, (uint64_t)anchor);
        wire_put_varint(&values->key, i);
        buffer_append_slice(&values->key, rows->args[i][row]);
        int64_t *count =
            ordered_map_upsert(&values->maps, rows->maps[row], buffer_slice(&values->key));
        *count += rows->weights[i][row];
    }
}

static void add_to_total(SessionValues *values, void *record, Slice call_and_args, int64_t count) {
    values->key.length = 0;
    buffer_append(&values->key, &record, sizeof(record));
    buffer_append_slice(&values->key, call_and_args);
    const Slice key = buffer_slice(&values->key);
    const uint64_t hash = hash_bytes(key);
    void *total = NULL;
    hash_table_upsert(&values->totals, &(KeyBatch){1, &key, &hash}, &total);
    *(int64_t *)total += count;
}

void session_values_take(SessionValues *values, Arena *arena, Slice key, int64_t start, int64_t end,
                         void *record) {
    if (!values->plan->aggregator.has_held_calls) {
        return;
    }
    OrderedMaps *maps = &values->maps;
    const KeyBatch owner = keys_of_slices(arena, &key, 1);
    const OrderedMap *map = ordered_maps_open(maps, arena, &owner)[0];
    for (int64_t *count = NULL; (count = session_first_anchored(maps, map, start, end)) != NULL;) {
        const Slice entry_key = ordered_map_key(maps, count);
        add_to_total(values, record, slice_skip(entry_key, sizeof(int64_t)), *count);
        ordered_map_remove(maps, count);
    }
}

static bool feed_call(SessionValues *values, Arena *arena, size_t call_index, Error *error) {
    const HashTable *totals = &values->totals;
    void **records = ARENA_ARRAY(arena, void *, totals->records.count);
    Slice *encoded = ARENA_ARRAY(arena, Slice, totals->records.count);
    size_t count = 0;
    for (size_t i = 0; i < totals->records.count; i++) {
        const int64_t *total = totals->records.items[i];
        const Slice key = hash_table_key(totals, total);
        WireReader rest = {slice_skip(key, sizeof(void *))};
        if (*total > 0 && wire_get_varint(&rest) == call_index) {
            memcpy(&records[count], key.data, sizeof(void *));
            encoded[count++] = rest.rest;
        }
    }
    const BoundCall *call = &values->plan->aggregator.calls.items[call_index];
    Vector *args = ARENA_ARRAY(arena, Vector, call->call.arg_count);
    for (size_t i = 0; i < call->call.arg_count; i++) {
        const Field *field = &values->plan->input_row->fields[call->call.args[i]];
        TRY(rows_decode(arena, field, 1, encoded, count, &args[i], error));
    }
    call_feed(call, arena, args, records, count);
    return true;
}

bool session_values_feed(SessionValues *values, Arena *arena, Error *error) {
    const Aggregator *aggregator = &values->plan->aggregator;
    for (size_t i = 0; i < aggregator->calls.count; i++) {
        TRY(!aggregator->calls.items[i].is_held || feed_call(values, arena, i, error));
    }
    hash_table_clear(&values->totals);
    return true;
}
