#include <weir/plugin.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define OPERATOR .abi = WEIR_ABI, .kind = WEIR_OPERATOR

/* A machine that does to its state what each row says, and then shows all of it. The tests have
 * the same in Python. */

enum {
    OP_ADD,
    OP_ZERO,
    OP_SET_VALUE,
    OP_PUT,
    OP_REMOVE,
    OP_REMOVE_BELOW,
    OP_APPEND,
    OP_DROP,
    OP_CLEAR,
    OP_SET_TIMER,
    OP_CANCEL_TIMER
};

enum {
    VALUE_SLOT = 0,
    MAP_SLOT = 1,
    LIST_SLOT = 255
};

static void print_bytes(FILE *out, const char *lead, WeirBytes bytes) {
    fprintf(out, "%s%.*s", lead, bytes.data == NULL ? 1 : (int)bytes.length,
            bytes.data == NULL ? "-" : bytes.data);
}

static void show(WeirCall *call, size_t row, const char *event) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    fprintf(out, "%s %" PRId64, event, *(const int64_t *)call->states[row]);
    print_bytes(out, " ", weir_value_get(call, row, VALUE_SLOT));
    for (WeirEntry entry = {0}; weir_map_next(call, row, MAP_SLOT, &entry);) {
        print_bytes(out, " ", entry.key);
        print_bytes(out, "=", weir_map_get(call, row, MAP_SLOT, entry.key));
    }
    for (size_t i = 0; i <= weir_list_size(call, row, LIST_SLOT); i++) {
        print_bytes(out, " ;", weir_list_get(call, row, LIST_SLOT, i));
    }
    fclose(out);
    const size_t at = weir_emit(call, row);
    weir_set_bytes(call, call->result, at, weir_bytes(text, length));
    free(text);
}

static void remove_below(WeirCall *call, size_t row, size_t length) {
    for (WeirEntry entry = {0}; weir_map_next(call, row, MAP_SLOT, &entry);) {
        if (entry.value.length < length) {
            weir_map_remove(call, row, MAP_SLOT, entry.key);
        }
    }
}

static void obey(WeirCall *call, size_t row, int64_t op, int64_t n, WeirBytes word) {
    static const uint8_t slots[] = {VALUE_SLOT, MAP_SLOT, LIST_SLOT};
    const WeirBytes key = weir_bytes("abcdefghij", (size_t)n);
    int64_t *total = call->states[row];
    switch (op) {
    case OP_ADD:
    case OP_ZERO:
        *total = op == OP_ADD ? *total + n : 0;
        break;
    case OP_SET_VALUE:
        weir_value_set(call, row, VALUE_SLOT, word);
        break;
    case OP_PUT:
        weir_map_put(call, row, MAP_SLOT, key, word);
        break;
    case OP_REMOVE:
        weir_map_remove(call, row, MAP_SLOT, key);
        break;
    case OP_REMOVE_BELOW:
        remove_below(call, row, (size_t)n);
        break;
    case OP_APPEND:
        weir_list_add(call, row, LIST_SLOT, word);
        break;
    case OP_DROP:
        weir_list_drop(call, row, LIST_SLOT, (size_t)n);
        break;
    case OP_CLEAR:
        weir_clear(call, row, slots[n % 3]);
        break;
    case OP_SET_TIMER:
        /* Times end in the timer's id, so that no two of a key are equal. */
        weir_set_timer(call, row, WEIR_EVENT_TIME, n % 3,
                       call->times[row] + (int64_t)word.length * 100 + n % 3);
        break;
    default:
        weir_cancel_timer(call, row, WEIR_EVENT_TIME, n % 3);
    }
}

static void obey_rows(WeirCall *call) {
    const WeirColumn *fields = call->args[0].fields;
    for (size_t row = 0; row < call->count; row++) {
        obey(call, row, fields[0].ints[row], fields[1].ints[row], fields[2].bytes[row]);
        show(call, row, "row");
    }
}

/* Timer 0 sets timer 1, which cancels timer 2. */
static void obey_timers(WeirCall *call, WeirClock clock) {
    static const char *const events[] = {"timer0", "timer1", "timer2"};
    for (size_t row = 0; row < call->count; row++) {
        const int64_t id = call->timer_ids[row];
        *(int64_t *)call->states[row] += 100;
        if (id == 0) {
            weir_set_timer(call, row, clock, 1, call->times[row] + 51);
        } else if (id == 1) {
            weir_cancel_timer(call, row, clock, 2);
        }
        show(call, row, events[id]);
    }
}

#define MACHINE                                                                                   \
    OPERATOR, .parameters = "input TABLE(op INT, n INT, word STRING)", .returns = "shown STRING", \
              .state_size = sizeof(int64_t), .process = obey_rows

WEIR_EXPORT const WeirFunction machine = {MACHINE, .flags = WEIR_IN_TIME_ORDER,
                                          .on_timer = obey_timers};
WEIR_EXPORT const WeirFunction timeless_machine = {MACHINE};

/* Counts a key's rows, and reports the count once none has come for a while by the clock. From then
 * on it keeps reporting 0. */

static void count_and_wait(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        ++*(int64_t *)call->states[row];
        weir_set_timer(call, row, WEIR_PROCESSING_TIME, 0, call->now + call->args[1].ints[row]);
    }
}

static void flush_counts(WeirCall *call, WeirClock clock) {
    for (size_t row = 0; row < call->count; row++) {
        int64_t *count = call->states[row];
        const size_t at = weir_emit(call, row);
        call->result[0].ints[at] = *count;
        call->result[1].bools[at] = call->now >= call->times[row];
        *count = 0;
        weir_set_timer(call, row, clock, 0, call->now + call->args[1].ints[row]);
    }
}

WEIR_EXPORT const WeirFunction flusher = {OPERATOR,
                                          .parameters = "input TABLE(), wait_ms BIGINT",
                                          .returns = "flushed BIGINT, was_due BOOLEAN",
                                          .state_size = sizeof(int64_t),
                                          .process = count_and_wait,
                                          .on_timer = flush_counts};

/* Its first timer puts off its second, which emits. */

static void set_both(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        weir_set_timer(call, row, WEIR_PROCESSING_TIME, 0, call->now + 60000);
        weir_set_timer(call, row, WEIR_PROCESSING_TIME, 1, call->now + 70000);
    }
}

static void put_off_or_emit(WeirCall *call, WeirClock clock) {
    for (size_t row = 0; row < call->count; row++) {
        if (call->timer_ids[row] == 0) {
            weir_cancel_timer(call, row, clock, 1);
            weir_set_timer(call, row, clock, 1, call->now + 80000);
        } else {
            weir_emit(call, row);
        }
    }
}

WEIR_EXPORT const WeirFunction postponer = {OPERATOR, .parameters = "input TABLE()",
                                            .returns = "unused INT", .process = set_both,
                                            .on_timer = put_off_or_emit};

/* Each timer sets one of the other clock that is due already, and the sixth emits. */

static void serve(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        weir_set_timer(call, row, WEIR_PROCESSING_TIME, 1, 0);
    }
}

static void return_or_emit(WeirCall *call, WeirClock clock) {
    const WeirClock other = clock == WEIR_EVENT_TIME ? WEIR_PROCESSING_TIME : WEIR_EVENT_TIME;
    for (size_t row = 0; row < call->count; row++) {
        if (call->timer_ids[row] < 6) {
            weir_set_timer(call, row, other, call->timer_ids[row] + 1, 0);
        } else {
            weir_emit(call, row);
        }
    }
}

WEIR_EXPORT const WeirFunction rally = {OPERATOR, .parameters = "input TABLE()",
                                        .returns = "unused INT", .process = serve,
                                        .on_timer = return_or_emit};

/* A timer that sets itself for ever, `step` later. With a negative step it fails instead. */

static void start_ticking(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        weir_set_timer(call, row, WEIR_EVENT_TIME, 0, call->times == NULL ? 0 : call->times[row]);
    }
}

static void tick(WeirCall *call, WeirClock clock) {
    for (size_t row = 0; row < call->count; row++) {
        const int64_t step = call->args[1].ints[row];
        if (step < 0) {
            weir_fail(call, row, "key %" PRId64 " has no step", call->key->fields[0].ints[row]);
        } else {
            weir_set_timer(call, row, clock, 0, call->times[row] + step);
        }
    }
}

WEIR_EXPORT const WeirFunction ticker = {OPERATOR, .parameters = "input TABLE(), step BIGINT",
                                         .returns = "unused INT", .process = start_ticking,
                                         .on_timer = tick};

/* Shows the arguments that each kind of parameter gives, and fails a row whose metric is 13. */

static void show_arguments(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        const size_t at = weir_emit(call, row);
        for (size_t result = 0; result < 2; result++) {
            const WeirColumn *columns = &call->args[result * 2];
            const size_t first =
                weir_add_elements(call, &call->result[result], at, columns->field_count);
            for (size_t i = 0; i < columns->field_count; i++) {
                call->result[result].fields[0].bytes[first + i] =
                    weir_text(columns->fields[i].name);
                if (result == 1) {
                    weir_copy(call, &call->result[1].fields[1], first + i, &columns->fields[i],
                              row);
                }
            }
        }
        weir_copy(call, &call->result[2], at, &call->args[1], row);
        weir_copy(call, &call->result[3], at, &call->args[3], row);
        if (!weir_is_null(&call->args[1], row) && call->args[1].doubles[row] == 13) {
            weir_fail(call, row, "unlucky");
        }
    }
}

WEIR_EXPORT const WeirFunction arguments = {
    OPERATOR,
    .parameters = "input TABLE, metric DESCRIPTOR(DOUBLE) DEFAULT NULL, "
                  "labels DESCRIPTORS(BIGINT) DEFAULT NULL, note STRING DEFAULT 'none'",
    .returns = "names ARRAY<STRING>, labels MAP<STRING, BIGINT>, metric DOUBLE, k STRING",
    .process = show_arguments};
