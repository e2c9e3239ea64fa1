/* An aggregate function: the average of values that each count as often as their weight says. With
 * merge() it is pre-reduced and shared between windows, and with retract() it takes updating input
 * and sliding frames. */
#include <weir/plugin.h>

typedef struct Sums {
    double weighted_values;
    int64_t weights;
} Sums;

static void apply(WeirCall *call, int sign) {
    for (size_t row = 0; row < call->count; row++) {
        Sums *sums = call->states[row];
        const int64_t weight = call->args[1].ints[row];
        if (weight < 0) {
            weir_fail(call, row, "a weight is negative");
            continue;
        }
        sums->weighted_values += call->args[0].doubles[row] * (double)(sign * weight);
        sums->weights += sign * weight;
    }
}

static void add(WeirCall *call) {
    apply(call, 1);
}

static void retract(WeirCall *call) {
    apply(call, -1);
}

static void merge(WeirCall *call, void *const *from) {
    for (size_t row = 0; row < call->count; row++) {
        Sums *sums = call->states[row];
        const Sums *other = from[row];
        sums->weighted_values += other->weighted_values;
        sums->weights += other->weights;
    }
}

static void finish(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        const Sums *sums = call->states[row];
        if (sums->weights == 0) {
            call->result->nulls[row] = 1;
        } else {
            call->result->doubles[row] = sums->weighted_values / (double)sums->weights;
        }
    }
}

WEIR_EXPORT const WeirFunction weighted_average = {
    .abi = WEIR_ABI,
    .kind = WEIR_AGGREGATE,
    .parameters = "amount DOUBLE, weight INT",
    .returns = "DOUBLE",
    .state_size = sizeof(Sums),
    .state_version = 1,
    .process = add,
    .retract = retract,
    .merge = merge,
    .finish = finish,
};
