/* MIN and MAX. They keep one value and cannot retract; see call_values.h for updating input. */
#include "operators/aggregate/kept_value.h"
#include "operators/aggregate/scalar.h"

typedef struct Extreme {
    Scalar value; /* It owns a string's bytes. */
    bool is_set;
} Extreme;

ALWAYS_INLINE void offer(Extreme *extreme, Scalar value, Layout layout, int direction) {
    if (extreme->is_set && scalar_compare(value, extreme->value, layout) * direction <= 0) {
        return;
    }
    if (layout == LAYOUT_STRING) {
        char *copy = memory_resize((char *)extreme->value.string.data, value.string.length + 1);
        bytes_copy(copy, value.string.data, value.string.length);
        value.string.data = copy;
    }
    extreme->value = value;
    extreme->is_set = true;
}

ALWAYS_INLINE void update_as(const BoundCall *call, const AccumulatorInput *input, Layout layout) {
    const int direction = call->call.function->extreme;
    for (size_t row = 0; row < input->row_count; row++) {
        if (input->weights[row] != 0) {
            offer(call_accumulator(call, input->records[row]), scalar_of(input->args, layout, row),
                  layout, direction);
        }
    }
}

/* In a small group it cannot be foreseen whether a value wins, so this does not branch on it. */
static void update_integers(const BoundCall *call, const AccumulatorInput *input) {
    const BoundCall local = *call;
    const int64_t flip = local.call.function->extreme > 0 ? 0 : -1; /* It reverses the order. */
    const int64_t *values = input->args->ints;
    for (size_t row = 0, row_count = input->row_count; row < row_count; row++) {
        Extreme *extreme = call_accumulator(&local, input->records[row]);
        const int64_t old = extreme->value.integer;
        const bool counts = input->weights[row] != 0;
        const bool wins = counts & (!extreme->is_set | ((values[row] ^ flip) > (old ^ flip)));
        extreme->value.integer = old ^ ((old ^ values[row]) & -(int64_t)wins);
        extreme->is_set |= counts;
    }
}

/* The common layouts get loops of their own. */
static void extreme_update(const BoundCall *call, const AccumulatorInput *input) {
    const Layout layout = type_layout(call->value_type);
    if (layout == LAYOUT_INT64) {
        update_integers(call, input);
    } else if (layout == LAYOUT_DOUBLE) {
        update_as(call, input, LAYOUT_DOUBLE);
    } else {
        update_as(call, input, layout);
    }
}

static void extreme_merge(const BoundCall *call, void *const *into, void *const *from,
                          size_t count) {
    const Layout layout = type_layout(call->value_type);
    for (size_t i = 0; i < count; i++) {
        const Extreme *other = call_accumulator(call, from[i]);
        if (other->is_set) {
            offer(call_accumulator(call, into[i]), other->value, layout,
                  call->call.function->extreme);
        }
    }
}

static void extreme_finish(const BoundCall *call, const AccumulatorOutput *output) {
    const Layout layout = type_layout(call->value_type);
    for (size_t row = 0; row < output->row_count; row++) {
        const Extreme *extreme = call_accumulator(call, output->records[row]);
        if (extreme->is_set) {
            scalar_store(extreme->value, output->results, layout, row);
        }
    }
}

static void extreme_encode(const BoundCall *call, const void *accumulator, Buffer *bytes) {
    const Extreme *extreme = accumulator;
    wire_put_varint(bytes, extreme->is_set);
    if (extreme->is_set) {
        wire_put_slice(bytes, scalar_bytes(&extreme->value, type_layout(call->value_type)));
    }
}

static void extreme_decode(const BoundCall *call, WireReader *bytes, void *accumulator) {
    const Layout layout = type_layout(call->value_type);
    if (wire_get_varint(bytes) != 0) {
        offer(accumulator, scalar_of_bytes(wire_get_slice(bytes), layout), layout, 1);
    }
}

static void string_release(const BoundCall *call, void *accumulator) {
    free((char *)((Extreme *)accumulator)->value.string.data);
}

#define EXTREME_CALLBACKS                                                      \
    .size = sizeof(Extreme), .update = extreme_update, .merge = extreme_merge, \
    .finish = extreme_finish, .encode = extreme_encode, .decode = extreme_decode

static const Accumulator fixed_accumulator = {EXTREME_CALLBACKS};
static const Accumulator string_accumulator = {EXTREME_CALLBACKS, .release = string_release};

static const Accumulator *extreme_choose(const Type *value_type) {
    return type_layout(value_type) == LAYOUT_STRING ? &string_accumulator : &fixed_accumulator;
}

static const Type *extreme_bind(Arena *arena, const Type *const *args) {
    return type_is_nested(args[0]) ? NULL : type_with_not_null(arena, args[0], false);
}

#define OF_ONE_ORDERED_VALUE                                                                \
    .fewest_args = 1, .most_args = 1, .takes = "any type but ARRAY, MAP, MULTISET and ROW", \
    .bind = extreme_bind, .choose = extreme_choose, .summarize = summarize_first

const AggregateFunction aggregate_min = {
    .name = "MIN",
    .signature = "MIN(value)",
    .help = "The least value that is not NULL, or NULL if there is none.",
    .extreme = -1,
    OF_ONE_ORDERED_VALUE,
};

const AggregateFunction aggregate_max = {
    .name = "MAX",
    .signature = "MAX(value)",
    .help = "The greatest value that is not NULL, or NULL if there is none.",
    .extreme = 1,
    .is_descending = true,
    OF_ONE_ORDERED_VALUE,
};
