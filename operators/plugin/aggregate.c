/* Aggregate functions, as accumulators. As with a built-in one, what goes wrong shows when a result
 * is due: a group has none while it has a row that the plug-in has failed.
 *
 * The stored form is the checksum and the count of failed rows (varints, the second signed), the
 * reason (a slice), and the struct as stored_form.h says. */
#include "operators/plugin/invocation.h"
#include "operators/plugin/stored_form.h"
#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"
#include "runtime/state/table_layout.h"

/* The plug-in's struct follows. */
typedef struct Head {
    /* Under retractions, a sum over the rows that it holds. The struct cannot tell when that is
     * none, as a sum of doubles seldom comes back to zero. */
    uint64_t checksum;
    int64_t failed_count;
    char *reason;
} Head;

static const PluginInstance *instance_of(const BoundCall *call) {
    return PLUGIN_INSTANCE_OF(call->call.function, aggregate);
}

/* `rows` is NULL for the first `count`. */
static void **structs_of(const BoundCall *call, Arena *arena, void *const *records,
                         const uint32_t *rows, size_t count) {
    void **structs = ARENA_ARRAY(arena, void *, count);
    for (size_t i = 0; i < count; i++) {
        structs[i] = (Head *)call_accumulator(call, records[rows == NULL ? i : rows[i]]) + 1;
    }
    return structs;
}

static void count_failures(Head *head, int64_t more, const char *reason) {
    head->failed_count += more;
    if (head->failed_count == 0) {
        free(head->reason);
        head->reason = NULL;
    } else if (head->reason == NULL) {
        head->reason = memory_strdup(reason);
    }
}

static void note_failures(const Invocation *invocation, void *const *structs, int weight) {
    for (size_t row = 0; invocation->reasons != NULL && row < invocation->row_count; row++) {
        if (invocation->reasons[row] != NULL) {
            count_failures((Head *)structs[row] - 1, weight, invocation->reasons[row]);
        }
    }
}

/* Adds or retracts the chosen rows. `rows` is NULL for all. */
static void apply_rows(const BoundCall *call, const AccumulatorInput *input, const uint32_t *rows,
                       size_t count, int weight) {
    const PluginInstance *instance = instance_of(call);
    const WeirFunction *function = instance->plugin->function;
    Vector *args = arena_copy(input->arena, input->args, call->call.arg_count * sizeof(Vector));
    void **structs = structs_of(call, input->arena, input->records, rows, count);
    for (size_t i = 0; rows != NULL && i < call->call.arg_count; i++) {
        args[i] = vector_gather(input->arena, &args[i], rows, count);
    }
    Invocation invocation;
    invocation_begin(&invocation, instance, input->arena, count);
    invocation_give_args(&invocation, args, call->call.arg_count);
    invocation.call.states = structs;
    (weight > 0 ? function->process : function->retract)(&invocation.call);
    invocation_end(&invocation);
    note_failures(&invocation, structs, weight);
}

/* Additions go first, so that no retraction overtakes its row here. */
static void apply_by_weight(const BoundCall *call, const AccumulatorInput *input, int weight) {
    uint32_t *rows = ARENA_ARRAY(input->arena, uint32_t, input->row_count);
    size_t count = 0;
    for (size_t row = 0; row < input->row_count; row++) {
        rows[count] = (uint32_t)row;
        count += input->weights[row] == weight;
    }
    if (count > 0) {
        apply_rows(call, input, count == input->row_count ? NULL : rows, count, weight);
    }
}

static void plugin_update(const BoundCall *call, const AccumulatorInput *input) {
    apply_by_weight(call, input, 1);
    if (!call->has_retractions) {
        return;
    }
    apply_by_weight(call, input, -1);
    const Slice *rows =
        rows_encode(input->arena, input->args, call->call.arg_count, input->row_count);
    for (size_t row = 0; row < input->row_count; row++) {
        Head *head = call_accumulator(call, input->records[row]);
        head->checksum += (uint64_t)input->weights[row] * hash_bytes(rows[row]);
    }
}

static void plugin_merge(const BoundCall *call, void *const *into, void *const *from,
                         size_t count) {
    if (count == 0) {
        return;
    }
    Arena arena = {0};
    void **targets = structs_of(call, &arena, into, NULL, count);
    Invocation invocation;
    invocation_begin(&invocation, instance_of(call), &arena, count);
    invocation.call.states = targets;
    instance_of(call)->plugin->function->merge(&invocation.call,
                                               structs_of(call, &arena, from, NULL, count));
    invocation_end(&invocation);
    note_failures(&invocation, targets, 1);
    for (size_t i = 0; i < count; i++) {
        Head *head = call_accumulator(call, into[i]);
        const Head *other = call_accumulator(call, from[i]);
        head->checksum += other->checksum;
        if (other->failed_count != 0) {
            count_failures(head, other->failed_count, other->reason);
        }
    }
    arena_free(&arena);
}

static void plugin_finish(const BoundCall *call, const AccumulatorOutput *output) {
    if (output->row_count == 0) {
        return;
    }
    const PluginInstance *instance = instance_of(call);
    Invocation invocation;
    invocation_begin(&invocation, instance, output->arena, output->row_count);
    invocation.call.states =
        structs_of(call, output->arena, output->records, NULL, output->row_count);
    for (size_t row = 0; row < output->row_count; row++) {
        const Head *head = call_accumulator(call, output->records[row]);
        if (head->failed_count != 0) {
            invocation_fail(&invocation, row, arena_strdup(output->arena, head->reason));
        }
    }
    *output->results =
        invocation_fill(&invocation, call->call.type, instance->plugin->function->finish);
    invocation_end(&invocation);
    for (size_t row = 0; invocation.reasons != NULL && row < output->row_count; row++) {
        output->overflowed[row] = invocation.reasons[row] != NULL;
    }
    *output->reasons = invocation.reasons;
}

static void plugin_encode(const BoundCall *call, const void *accumulator, Buffer *bytes) {
    const Head *head = accumulator;
    wire_put_varint(bytes, head->checksum);
    wire_put_signed(bytes, head->failed_count);
    wire_put_slice(bytes, head->reason == NULL ? SLICE("") : slice_of(head->reason));
    stored_struct_write(instance_of(call), head + 1, bytes);
}

static void plugin_decode(const BoundCall *call, WireReader *bytes, void *accumulator) {
    Head *head = accumulator;
    head->checksum = wire_get_varint(bytes);
    head->failed_count = wire_get_signed(bytes);
    const Slice reason = wire_get_slice(bytes);
    if (head->failed_count != 0) {
        head->reason = memory_checked(strndup(reason.data, reason.length));
    }
    stored_struct_read(instance_of(call), bytes, head + 1);
}

static void plugin_describe(const char *name, Buffer *parts) {
    layout_add(parts, PART_GROUP, name);
    layout_add(parts, PART_VARINT, NULL);
    layout_add(parts, PART_SIGNED, "failed_rows");
    layout_skip_slice(parts);
    stored_piece_describe(parts);
    layout_end(parts);
}

static bool plugin_is_empty(const void *accumulator) {
    return ((const Head *)accumulator)->checksum == 0;
}

static void plugin_release(const BoundCall *call, void *accumulator) {
    Head *head = accumulator;
    free(head->reason);
    stored_struct_release(instance_of(call), head + 1);
}

void plugin_fill_aggregate(Arena *arena, PluginInstance *instance) {
    const WeirFunction *function = instance->plugin->function;
    const StateVersion version = plugin_state_version(instance->plugin);
    instance->accumulator = (Accumulator){.size = sizeof(Head) + function->state_size,
                                          .can_retract = function->retract != NULL,
                                          .update = plugin_update,
                                          .merge = function->merge != NULL ? plugin_merge : NULL,
                                          .finish = plugin_finish,
                                          .encode = plugin_encode,
                                          .decode = plugin_decode,
                                          .describe = plugin_describe,
                                          .is_empty = plugin_is_empty,
                                          .release = plugin_release};
    instance->aggregate =
        (AggregateFunction){.name = instance->plugin->name,
                            .accumulator = &instance->accumulator,
                            .state_version = arena_copy(arena, &version, sizeof(version)),
                            .is_by_arrival = function->merge == NULL,
                            .sees_nulls = (function->flags & WEIR_SEES_NULLS) != 0};
}
