#include "operators/aggregate/call_values.h"

#include "operators/aggregate/kept_value.h"
#include "operators/aggregate/value_walk.h"

typedef struct WeighedCount {
    int64_t count;
    MapWeight weight;
} WeighedCount;

static void encode_count(void *context, const void *record, Buffer *value) {
    wire_put_signed(value, *(const int64_t *)record);
}

static void decode_count(void *context, WireReader *value, void *record) {
    *(int64_t *)record = wire_get_signed(value);
}

const StateCodec count_codec = {sizeof(int64_t), encode_count, decode_count};

int order_by_bytes(const void *context, Slice a, Slice b) {
    return slice_compare(a, b);
}

void *first_with_prefix(const OrderedMaps *maps, const OrderedMap *map, Slice prefix) {
    void *entry = ordered_map_around(maps, map, prefix).after;
    return entry != NULL && slice_starts_with(ordered_map_key(maps, entry), prefix) ? entry : NULL;
}

static uint64_t place_of(Slice key) {
    return __builtin_bswap64(load_u64(key.data));
}

static int order_places(const void *context, Slice a, Slice b) {
    const BoundCall *call = context;
    const int order =
        place_of(a) != place_of(b) ? ORDER_OF(place_of(a), place_of(b)) : slice_compare(a, b);
    return call->call.function->is_descending ? -order : order;
}

static void update_weight(CallValues *values, int64_t *count) {
    const AggregateFunction *function = values->call->call.function;
    if (function->weigh != NULL) {
        const Slice value = ordered_map_key(&values->counted, count);
        ordered_map_set_weight(&values->counted, count,
                               (Int128)function->weigh(value) *
                                   call_effective_count(values->call, *count));
    }
}

static void adopt_counted(void *values, StateScope *scope, void *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        update_weight(values, records[i]);
    }
}

static void adopt_listed(void *context, StateScope *scope, void *const *records, size_t count) {
    CallValues *values = context;
    for (size_t i = 0; i < count; i++) {
        const Slice key = ordered_map_key(&values->listed, records[i]);
        values->last_place = MAX(values->last_place, place_of(key));
    }
}

static void open_counted(CallValues *values, Operator *owner, size_t index) {
    const BoundCall *call = values->call;
    const AggregateFunction *function = call->call.function;
    const bool is_sorted = call->is_summarized && !function->is_by_arrival;
    StateCodec codec = count_codec;
    codec.record_size = function->weigh != NULL ? sizeof(WeighedCount) : codec.record_size;
    ordered_maps_init(&values->counted, codec, is_sorted ? order_by_value : order_by_bytes, call);
    values->counted.weight_offset = function->weigh != NULL ? offsetof(WeighedCount, weight) : 0;
    values->counted.table =
        operator_open_table(owner, arena_printf(&owner->arena, "values of call %zu", index),
                            &values->counted.codec, NULL);
    ordered_maps_allow_cold(&values->counted, (ColdRules){values, adopt_counted});
}

void call_values_open(CallValues *values, Operator *owner, const BoundCall *call, size_t index,
                      bool has_retractions) {
    values->call = call;
    const bool is_by_arrival = call->call.function->is_by_arrival;
    if (!is_by_arrival || has_retractions || call->call.is_distinct) {
        open_counted(values, owner, index);
    }
    if (is_by_arrival) {
        ordered_maps_init(&values->listed, count_codec, order_places, call);
        values->listed.table =
            operator_open_table(owner, arena_printf(&owner->arena, "order of call %zu", index),
                                &values->listed.codec, NULL);
        ordered_maps_allow_cold(&values->listed, (ColdRules){values, adopt_listed});
    }
}

void call_values_start(CallValues *values) {
    if (values->counted.table != NULL) {
        ordered_maps_start(&values->counted);
    }
    if (values->listed.table != NULL) {
        ordered_maps_start(&values->listed);
    }
}

void call_values_sweep(CallValues *values) {
    ordered_maps_sweep(&values->counted);
    ordered_maps_sweep(&values->listed);
}

void call_values_close(CallValues *values) {
    ordered_maps_free(&values->counted);
    ordered_maps_free(&values->listed);
    buffer_free(&values->scratch);
}

/* Makes the window's scope that of both tables, and then does `act` to it unless that is NULL. */
static void enter_window(CallValues *values, int64_t end, void (*act)(StateScope *scope)) {
    OrderedMaps *const both[] = {&values->counted, &values->listed};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        if (both[i]->table == NULL) {
            continue;
        }
        both[i]->scope = state_table_scope(both[i]->table, (ScopeId){end, end});
        if (act != NULL) {
            act(both[i]->scope);
        }
    }
}

void call_values_choose_window(CallValues *values, int64_t end) {
    enter_window(values, end, NULL);
}

void call_values_condemn_window(CallValues *values, int64_t end) {
    enter_window(values, end, state_scope_condemn);
}

void call_values_drop_window(CallValues *values, int64_t end) {
    enter_window(values, end, state_scope_drop);
    enter_window(values, 0, NULL); /* Maps always need a scope. */
}

const GroupValues *call_values_find(CallValues *values, Arena *arena, const KeyBatch *groups) {
    OrderedMap **counted =
        values->counted.table == NULL ? NULL : ordered_maps_open(&values->counted, arena, groups);
    OrderedMap **listed =
        values->listed.table == NULL ? NULL : ordered_maps_open(&values->listed, arena, groups);
    GroupValues *found = ARENA_ARRAY(arena, GroupValues, groups->count);
    for (size_t i = 0; i < groups->count; i++) {
        found[i].counted = counted == NULL ? NULL : counted[i];
        found[i].listed = listed == NULL ? NULL : listed[i];
    }
    return found;
}

static bool change_count(CallValues *values, int64_t *count, int weight) {
    *count += weight;
    const bool is_news = *count == (weight > 0 ? 1 : 0);
    update_weight(values, count);
    if (*count == 0) {
        ordered_map_remove(&values->counted, count);
    }
    return is_news;
}

static int64_t *upsert_pair(CallValues *values, OrderedMaps *maps, OrderedMap *map, Slice first,
                            Slice second) {
    values->scratch.length = 0;
    buffer_append_slice(&values->scratch, first);
    buffer_append_slice(&values->scratch, second);
    return ordered_map_upsert(maps, map, buffer_slice(&values->scratch));
}

static void add_occurrence(CallValues *values, GroupValues group, Slice value, int weight) {
    const uint64_t number = __builtin_bswap64(weight > 0 ? ++values->last_place : 0);
    const Slice place = {(const char *)&number, PLACE_BYTES};
    if (group.counted != NULL) {
        *upsert_pair(values, &values->counted, group.counted, value, place) = weight;
    }
    if (weight > 0) {
        *upsert_pair(values, &values->listed, group.listed, place, value) = 1;
    }
}

static bool change_by_arrival(CallValues *values, GroupValues group, Slice value, int weight) {
    int64_t *count =
        group.counted == NULL ? NULL : first_with_prefix(&values->counted, group.counted, value);
    if (count == NULL || (weight > 0 && *count > 0 && !values->call->call.is_distinct)) {
        add_occurrence(values, group, value, weight);
        return weight > 0;
    }
    if (weight < 0 && *count == 1) {
        const Slice place = slice_skip(ordered_map_key(&values->counted, count), value.length);
        ordered_map_remove(&values->listed,
                           upsert_pair(values, &values->listed, group.listed, place, value));
    }
    ordered_map_touch(&values->counted, count);
    return change_count(values, count, weight);
}

bool call_values_change(CallValues *values, GroupValues group, Slice value, int weight) {
    if (group.listed != NULL) {
        return change_by_arrival(values, group, value, weight);
    }
    return change_count(values, ordered_map_upsert(&values->counted, group.counted, value), weight);
}

void call_values_summarize(CallValues *values, GroupValues group, void *record) {
    const BoundCall *call = values->call;
    ValueWalk walk = {.maps = group.listed != NULL ? &values->listed : &values->counted,
                      .map = group.listed != NULL ? group.listed : group.counted,
                      .call = call};
    KeptValue *result = call_accumulator(call, record);
    values->scratch.length = 0;
    result->has_failed = !call->call.function->summarize(&walk, &values->scratch);
    kept_value_set(result, result->has_failed ? SLICE("") : buffer_slice(&values->scratch));
}

void call_values_forget(CallValues *values, GroupValues group) {
    if (group.counted != NULL) {
        ordered_map_clear(&values->counted, group.counted);
    }
    if (group.listed != NULL) {
        ordered_map_clear(&values->listed, group.listed);
    }
}
