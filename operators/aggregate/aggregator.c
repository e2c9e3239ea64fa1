#include "operators/aggregate/aggregator.h"

#include "operators/aggregate/kept_value.h"
#include "runtime/data/row_codec.h"

Aggregator aggregator_new(Arena *arena) {
    Aggregator aggregator = {.can_merge = true};
    const AggregateCall row_count = {
        .function = &aggregate_count, .filter = AGGREGATE_NO_FILTER, .type = &type_bigint};
    aggregator_add_call(&aggregator, arena, (BoundCall){.call = row_count});
    return aggregator;
}

/* A plain COUNT(*) reads the first call's accumulator. */
static bool shares_row_count(const BoundCall *call, size_t index) {
    return index > 0 && call->offset == 0;
}

BoundCall call_bind(AggregateCall call, const Type *input_row, bool has_retractions) {
    const AggregateFunction *function = call.function;
    const Type *value_type = call.arg_count == 0 ? NULL : input_row->fields[call.args[0]].type;
    call.is_distinct &= function->extreme == 0 && call.arg_count > 0;
    const bool is_summarized = function->summarize != NULL &&
                               (function->choose == NULL || has_retractions || call.is_distinct);
    return (BoundCall){.call = call,
                       .value_type = value_type,
                       .has_retractions = has_retractions,
                       .is_held = is_summarized,
                       .is_summarized = is_summarized};
}

const AggregateCall *calls_find_add_only(const AggregateCall *calls, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const AggregateFunction *function = calls[i].function;
        if (function != NULL && function->accumulator != NULL &&
            !function->accumulator->can_retract) {
            return &calls[i];
        }
    }
    return NULL;
}

bool calls_check_retractions(const AggregateCall *calls, size_t count, const char *cause,
                             Error *error) {
    const AggregateCall *call = calls_find_add_only(calls, count);
    if (call == NULL) {
        return true;
    }
    error_at(error, call->position, "%s has no retract(), but %s", call->function->name, cause);
    return error_hint(error, "Give the plug-in a retract(), which undoes its process().");
}

StateVersions calls_state_versions(Arena *arena, const AggregateCall *calls, size_t count) {
    StateVersions versions = {0};
    for (size_t i = 0; i < count; i++) {
        if (calls[i].function != NULL && calls[i].function->state_version != NULL) {
            ARENA_PUSH(arena, &versions, *calls[i].function->state_version);
        }
    }
    return versions;
}

static const Accumulator *choose_accumulator(const BoundCall *call) {
    const AggregateFunction *function = call->call.function;
    if (call->is_summarized) {
        return &summary_accumulator;
    }
    return function->choose != NULL ? function->choose(call->value_type) : function->accumulator;
}

void aggregator_add_call(Aggregator *aggregator, Arena *arena, BoundCall call) {
    call.accumulator = choose_accumulator(&call);
    const bool counts_rows = call.call.function == &aggregate_count && call.input == 0 &&
                             call.call.arg_count == 0 && call.call.filter == AGGREGATE_NO_FILTER;
    if (!counts_rows || aggregator->calls.count == 0) {
        call.offset = aggregator->record_size;
        aggregator->record_size += (call.accumulator->size + 7) & ~(size_t)7;
    }
    aggregator->can_merge &= call.accumulator->merge != NULL;
    aggregator->has_held_calls |= call.is_held;
    aggregator->owns_memory |= call.accumulator->release != NULL;
    ARENA_PUSH(arena, &aggregator->calls, call);
}

/* With a mask and no branch, so that the loop is vectorized. */
static void clear_where(int8_t *restrict weights, const uint8_t *restrict flags, uint8_t cleared,
                        size_t row_count) {
    for (size_t row = 0; flags != NULL && row < row_count; row++) {
        weights[row] = (int8_t)(weights[row] & ((flags[row] == cleared) - 1));
    }
}

const int8_t *call_weights(const AggregateCall *call, Arena *arena, const Batch *batch) {
    const size_t row_count = batch->row_count;
    int8_t *weights = memset(arena_bytes(arena, row_count), 1, row_count);
    for (size_t row = 0; batch->changes != NULL && row < row_count; row++) {
        weights[row] = change_adds(batch->changes[row]) ? 1 : -1;
    }
    if (call->filter != AGGREGATE_NO_FILTER) {
        clear_where(weights, batch->columns[call->filter].bools, 0, row_count);
        clear_where(weights, batch->columns[call->filter].nulls, 1, row_count);
    }
    const bool sees_nulls = call->function != NULL && call->function->sees_nulls;
    for (size_t i = 0; !sees_nulls && i < call->arg_count; i++) {
        clear_where(weights, batch->columns[call->args[i]].nulls, 1, row_count);
    }
    return weights;
}

static const Vector *args_of(const AggregateCall *call, Arena *arena, const Batch *batch) {
    Vector *args = ARENA_ARRAY(arena, Vector, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = batch->columns[call->args[i]];
    }
    return args;
}

const Slice *call_encode_args(const AggregateCall *call, Arena *arena, const Batch *batch) {
    return rows_encode(arena, args_of(call, arena, batch), call->arg_count, batch->row_count);
}

const char *call_failure(const AggregateCall *call, Arena *arena, const Type *input_row,
                         const CallFailures *failures, size_t row) {
    if (failures->reasons != NULL && failures->reasons[row] != NULL) {
        return arena_printf(arena, "%s: %s", call->function->name, failures->reasons[row]);
    }
    const char *failure = call->function->failure;
    if (failure == NULL) {
        failure = arena_printf(arena, "overflows %s; cast its argument to a wider type",
                               type_text(arena, call->type));
    }
    return arena_printf(arena, "%s(%s) %s", call->function->name,
                        input_row->fields[call->args[0]].name, failure);
}

void call_describe(const AggregateCall *call, const Type *input_row, Buffer *text) {
    const Field *fields = input_row->fields;
    buffer_printf(text, "%s(%s%s", call->function->name, call->is_distinct ? "DISTINCT " : "",
                  call->arg_count == 0 ? "*" : "");
    for (size_t i = 0; i < call->arg_count; i++) {
        buffer_printf(text, "%s%s", i == 0 ? "" : ", ", fields[call->args[i]].name);
    }
    buffer_append_char(text, ')');
    if (call->filter != AGGREGATE_NO_FILTER) {
        buffer_printf(text, " FILTER (%s)", fields[call->filter].name);
    }
}

void call_feed(const BoundCall *call, Arena *arena, const Vector *args, void *const *records,
               size_t count) {
    const AccumulatorInput input = {.row_count = count,
                                    .records = records,
                                    .args = args,
                                    .weights = memset(arena_bytes(arena, count), 1, count),
                                    .arena = arena};
    call->accumulator->update(call, &input);
}

void **aggregator_new_records(const Aggregator *aggregator, Arena *arena, size_t count) {
    char *room = arena_zeroed(arena, count * aggregator->record_size);
    void **records = ARENA_ARRAY(arena, void *, count);
    for (size_t i = 0; i < count; i++) {
        records[i] = room + i * aggregator->record_size;
    }
    return records;
}

void aggregator_update(const Aggregator *aggregator, Arena *arena, size_t input, const Batch *batch,
                       void *const *records) {
    for (size_t i = 0; i < aggregator->calls.count; i++) {
        const BoundCall *call = &aggregator->calls.items[i];
        if (call->input != input || call->is_held || shares_row_count(call, i)) {
            continue;
        }
        const AccumulatorInput rows = {.row_count = batch->row_count,
                                       .records = records,
                                       .args = args_of(&call->call, arena, batch),
                                       .weights = call_weights(&call->call, arena, batch),
                                       .arena = arena};
        call->accumulator->update(call, &rows);
    }
}

void aggregator_merge(const Aggregator *aggregator, void *const *into, void *const *from,
                      size_t count) {
    for (size_t i = 0; i < aggregator->calls.count; i++) {
        const BoundCall *call = &aggregator->calls.items[i];
        if (!shares_row_count(call, i)) {
            call->accumulator->merge(call, into, from, count);
        }
    }
}

Slice aggregator_pack(const Aggregator *aggregator, Arena *arena, const void *record,
                      Buffer *scratch) {
    const Slice in_memory = {record, aggregator->record_size};
    if (!aggregator->owns_memory) {
        return in_memory;
    }
    scratch->length = 0;
    buffer_append_slice(scratch, in_memory);
    for (size_t i = 0; i < aggregator->calls.count; i++) {
        const BoundCall *call = &aggregator->calls.items[i];
        if (call->accumulator->release != NULL) {
            call->accumulator->encode(call, call_accumulator(call, record), scratch);
        }
    }
    return arena_slice(arena, buffer_slice(scratch));
}

static void unpack(const Aggregator *aggregator, Slice packed, void *record) {
    bytes_copy(record, packed.data, aggregator->record_size);
    WireReader owned = {slice_skip(packed, aggregator->record_size)};
    for (size_t i = 0; aggregator->owns_memory && i < aggregator->calls.count; i++) {
        const BoundCall *call = &aggregator->calls.items[i];
        if (call->accumulator->release != NULL) {
            void *accumulator = memset(call_accumulator(call, record), 0, call->accumulator->size);
            call->accumulator->decode(call, &owned, accumulator);
        }
    }
}

void aggregator_merge_packed(const Aggregator *aggregator, Arena *arena, size_t input,
                             const Slice *packed, void *const *records, size_t count) {
    char *room = arena_alloc(arena, count * aggregator->record_size);
    void **from = ARENA_ARRAY(arena, void *, count);
    for (size_t i = 0; i < count; i++) {
        from[i] = room + i * aggregator->record_size;
        unpack(aggregator, packed[i], from[i]);
    }
    for (size_t i = 0; i < aggregator->calls.count; i++) {
        const BoundCall *call = &aggregator->calls.items[i];
        if (call->input == input && !shares_row_count(call, i)) {
            call->accumulator->merge(call, records, from, count);
        }
    }
    aggregator_release_all(aggregator, from, count);
}

CallFailures aggregator_finish(const Aggregator *aggregator, Arena *arena, void *const *records,
                               size_t count, Vector *results) {
    uint32_t *failed_calls = ARENA_NEW(arena, uint32_t, count);
    const char **all_reasons = NULL;
    for (size_t i = 1; i < aggregator->calls.count; i++) {
        const BoundCall *call = &aggregator->calls.items[i];
        const char **reasons = NULL;
        results[i - 1] = vector_all_null(arena, call->call.type, count);
        const AccumulatorOutput output = {.row_count = count,
                                          .records = records,
                                          .arena = arena,
                                          .results = &results[i - 1],
                                          .overflowed = arena_zeroed(arena, count),
                                          .reasons = &reasons};
        call->accumulator->finish(call, &output);
        for (size_t row = 0; row < count; row++) {
            failed_calls[row] = output.overflowed[row] ? (uint32_t)i : failed_calls[row];
        }
        if (reasons != NULL && all_reasons == NULL) {
            all_reasons = ARENA_NEW(arena, const char *, count);
        }
        for (size_t row = 0; all_reasons != NULL && row < count; row++) {
            if (output.overflowed[row]) {
                all_reasons[row] = reasons == NULL ? NULL : reasons[row];
            }
        }
    }
    return (CallFailures){failed_calls, all_reasons};
}

static bool call_is_empty(const BoundCall *call, const void *record) {
    const char *accumulator = call_accumulator(call, record);
    if (call->accumulator->is_empty != NULL) {
        return call->accumulator->is_empty(accumulator);
    }
    for (size_t at = 0; at < call->accumulator->size; at++) {
        if (accumulator[at] != 0) {
            return false;
        }
    }
    return true;
}

bool aggregator_is_empty(const Aggregator *aggregator, const void *record) {
    for (size_t i = 0; i < aggregator->calls.count; i++) {
        if (!call_is_empty(&aggregator->calls.items[i], record)) {
            return false;
        }
    }
    return true;
}

void aggregator_encode(void *aggregator, const void *record, Buffer *bytes) {
    const Aggregator *self = aggregator;
    for (size_t i = 0; i < self->calls.count; i++) {
        const BoundCall *call = &self->calls.items[i];
        if (!shares_row_count(call, i)) {
            call->accumulator->encode(call, call_accumulator(call, record), bytes);
        }
    }
}

void aggregator_decode(void *aggregator, WireReader *bytes, void *record) {
    const Aggregator *self = aggregator;
    for (size_t i = 0; i < self->calls.count; i++) {
        const BoundCall *call = &self->calls.items[i];
        if (!shares_row_count(call, i)) {
            call->accumulator->decode(call, bytes, call_accumulator(call, record));
        }
    }
}

void aggregator_release(void *aggregator, void *record) {
    const Aggregator *self = aggregator;
    for (size_t i = 0; i < self->calls.count; i++) {
        const BoundCall *call = &self->calls.items[i];
        if (call->accumulator->release != NULL) {
            call->accumulator->release(call, call_accumulator(call, record));
        }
    }
}

void aggregator_release_all(const Aggregator *aggregator, void *const *records, size_t count) {
    for (size_t i = 0; aggregator->owns_memory && i < count; i++) {
        aggregator_release((void *)aggregator, records[i]);
    }
}
