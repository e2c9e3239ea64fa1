/* Plug-ins that are declared wrongly, or that go wrong. */
#include <weir/plugin.h>

#include <signal.h>
#include <stdlib.h>

#define SCALAR .abi = WEIR_ABI, .kind = WEIR_SCALAR

void callback(WeirCall *call);
void callback(WeirCall *call) {
    (void)call;
}

WEIR_EXPORT const char not_a_function[sizeof(WeirFunction)] = "text";
WEIR_EXPORT const WeirFunction from_the_future = {.abi = WEIR_ABI + 1};
WEIR_EXPORT const WeirFunction no_kind = {.abi = WEIR_ABI};
WEIR_EXPORT const WeirFunction no_process = {SCALAR, .returns = "INT"};
WEIR_EXPORT const WeirFunction bad_type = {SCALAR, .returns = "INTT", .process = callback};
WEIR_EXPORT const WeirFunction lone_any = {SCALAR, .returns = "ANY", .process = callback};
WEIR_EXPORT const WeirFunction same_names = {SCALAR, .parameters = "a INT, A INT", .returns = "INT",
                                             .process = callback};
WEIR_EXPORT const WeirFunction no_table = {
    .abi = WEIR_ABI, .kind = WEIR_OPERATOR, .returns = "n INT", .process = callback};
WEIR_EXPORT const WeirFunction no_finish = {
    .abi = WEIR_ABI, .kind = WEIR_AGGREGATE, .returns = "INT", .process = callback};

static void refuse(WeirCall *call) {
    weir_fail(call, 0, "no licence");
}

WEIR_EXPORT const WeirFunction unwilling = {SCALAR, .returns = "INT", .open = refuse,
                                            .process = callback};

static int64_t descend(int64_t depth) {
    volatile char frame[1000] = {0};
    return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 1000];
}

static void misbehave(WeirCall *call, const char *how) {
    if (strcmp(how, "stack") == 0) {
        call->result->ints[0] = descend(INT64_MAX);
    } else if (strcmp(how, "segv") == 0) {
        raise(SIGSEGV);
    } else if (strcmp(how, "abort") == 0) {
        abort();
    } else if (strcmp(how, "exit") == 0) {
        exit(0);
    } else if (strcmp(how, "emit") == 0) {
        weir_emit(call, 0);
    } else if (strcmp(how, "state") == 0) {
        weir_clear(call, 0, 0);
    } else if (strcmp(how, "row") == 0) {
        weir_fail(call, call->count, "beyond");
    }
}

/* Gives its argument, but at 5,000 does what the setting 'fault' says. */
static void pass_or_misbehave(WeirCall *call) {
    const char *how = weir_setting(call, "fault");
    for (size_t row = 0; row < call->count; row++) {
        call->result->ints[row] = call->args[0].ints[row];
        if (how != NULL && call->args[0].ints[row] == 5000) {
            misbehave(call, how);
        }
    }
}

WEIR_EXPORT const WeirFunction fragile = {SCALAR, .parameters = "n BIGINT", .returns = "BIGINT",
                                          .process = pass_or_misbehave};
