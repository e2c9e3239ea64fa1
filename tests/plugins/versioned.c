/* An operator and an aggregate that sum. Each version after the first stores a hundred times the
 * sum, in a larger struct. */
#include <weir/plugin.h>

#ifndef VERSION
#define VERSION 1
#endif
#ifndef DECLARED_VERSION
#define DECLARED_VERSION VERSION
#endif
#ifndef MIGRATE
#define MIGRATE NULL
#endif
#ifndef MERGE
#define MERGE NULL
#endif
#ifndef STRUCT_COUNT
#define STRUCT_COUNT 1
#endif
#define UNIT (VERSION == 1 ? 1 : 100)

typedef struct Sum {
    int64_t units[VERSION == 1 ? 1 : 2];
} Sum;

void migrate(WeirCall *call, const WeirOldState *old);
void truncate_state(WeirCall *call, const WeirOldState *old);
void merge(WeirCall *call, void *const *from);

void migrate(WeirCall *call, const WeirOldState *old) {
    const Sum sum = {{*(const int64_t *)old->value.data * (old->version == 1 ? 100 : 1)}};
    const bool is_as_stored = old->slot == WEIR_STRUCT_SLOT ||
                              (old->slot == 3 && old->key.length == 3) ||
                              (old->slot == 4 && old->key.length == 0);
    weir_write(call, &sum, is_as_stored ? sizeof(sum) : 0);
}

void truncate_state(WeirCall *call, const WeirOldState *old) {
    weir_write(call, old->value.data, 1);
}

void merge(WeirCall *call, void *const *from) {
    for (size_t row = 0; row < call->count; row++) {
        ((Sum *)call->states[row])->units[0] += ((const Sum *)from[row])->units[0];
    }
}

static int64_t units_in(WeirBytes stored) {
    return stored.data == NULL ? 0 : ((const Sum *)stored.data)->units[0];
}

/* It keeps the sum three times over: in the struct, in a map and in a list. */
static void sum_rows(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        const int64_t more = call->args[0].fields[0].ints[row] * call->args[1].ints[row] * UNIT;
        Sum *in_struct = call->states[row];
        in_struct->units[0] += more;
        const Sum in_map = {{units_in(weir_map_get(call, row, 3, weir_text("sum"))) + more}};
        weir_map_put(call, row, 3, weir_text("sum"), weir_bytes(&in_map, sizeof(in_map)));
        const Sum in_list = {{units_in(weir_list_get(call, row, 4, 0)) + more}};
        weir_list_drop(call, row, 4, 1);
        weir_list_add(call, row, 4, weir_bytes(&in_list, sizeof(in_list)));
        if (in_map.units[0] != in_struct->units[0] || in_list.units[0] != in_struct->units[0]) {
            weir_fail(call, row, "the sums differ");
        }
        const size_t at = weir_emit(call, row);
        call->result->ints[at] = in_struct->units[0] / UNIT;
    }
}

WEIR_EXPORT const WeirFunction running_sum = {
    .abi = WEIR_ABI,
    .kind = WEIR_OPERATOR,
    .parameters = "input TABLE(n BIGINT), factor INT DEFAULT 1",
    .returns = "total BIGINT",
    .state_size = STRUCT_COUNT * sizeof(Sum),
    .state_version = DECLARED_VERSION,
    .process = sum_rows,
    .migrate = MIGRATE,
};

static void pass_on(WeirCall *call) {
    memcpy(call->result->ints, call->args->ints, call->count * sizeof(int64_t));
}

WEIR_EXPORT const WeirFunction same = {
    .abi = WEIR_ABI,
    .kind = WEIR_SCALAR,
    .parameters = "n BIGINT",
    .returns = "BIGINT",
    .state_version = DECLARED_VERSION,
    .process = pass_on,
};

static void add(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        ((Sum *)call->states[row])->units[0] += call->args[0].ints[row] * UNIT;
    }
}

static void finish(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        call->result->ints[row] = ((const Sum *)call->states[row])->units[0] / UNIT;
    }
}

WEIR_EXPORT const WeirFunction total = {
    .abi = WEIR_ABI,
    .kind = WEIR_AGGREGATE,
    .parameters = "n BIGINT",
    .returns = "BIGINT",
    .state_size = sizeof(Sum),
    .state_version = DECLARED_VERSION,
    .process = add,
    .merge = MERGE,
    .finish = finish,
    .migrate = MIGRATE,
};
