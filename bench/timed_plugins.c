/* The plug-ins that plugins.py times. */
#include <weir/plugin.h>

static void take_magnitudes(WeirCall *call) {
    const int64_t *numbers = call->args[0].ints;
    int64_t *results = call->result->ints;
    const size_t count = call->count;
    for (size_t row = 0; row < count; row++) {
        results[row] = numbers[row] < 0 ? -numbers[row] : numbers[row];
    }
}

WEIR_EXPORT const WeirFunction magnitude = {
    .abi = WEIR_ABI,
    .kind = WEIR_SCALAR,
    .parameters = "n BIGINT",
    .returns = "BIGINT",
    .process = take_magnitudes,
};

static void count_rows(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        int64_t *count = call->states[row];
        const size_t at = weir_emit(call, row);
        call->result->ints[at] = ++*count;
    }
}

WEIR_EXPORT const WeirFunction counter = {
    .abi = WEIR_ABI,
    .kind = WEIR_OPERATOR,
    .parameters = "input TABLE()",
    .returns = "seen BIGINT",
    .state_size = sizeof(int64_t),
    .process = count_rows,
};
