/* Functions of each kind that show how values go in and out. */
#include <weir/plugin.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SCALAR .abi = WEIR_ABI, .kind = WEIR_SCALAR

static void copy_rows(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        weir_copy(call, call->result, row, call->args, row);
    }
}

WEIR_EXPORT const WeirFunction echo = {SCALAR, .flags = WEIR_SEES_NULLS, .parameters = "x ANY",
                                       .returns = "ANY", .process = copy_rows};
WEIR_EXPORT const WeirFunction echo_present = {SCALAR, .parameters = "x ANY", .returns = "ANY",
                                               .process = copy_rows};

static void print_value(FILE *out, const WeirColumn *column, size_t row);

static void print_fields(FILE *out, const WeirColumn *column, WeirRange range) {
    fputc('[', out);
    for (size_t at = range.start; at < range.start + range.length; at++) {
        for (size_t i = 0; i < column->field_count; i++) {
            fputs(at == range.start && i == 0 ? "" : " ", out);
            print_value(out, &column->fields[i], at);
        }
    }
    fputc(']', out);
}

/* Reads each type from the member that the header names for it. */
static void print_value(FILE *out, const WeirColumn *column, size_t row) {
    const WeirType type = column->type;
    const bool is_timestamp = type == WEIR_TIMESTAMP || type == WEIR_TIMESTAMP_LTZ;
    if (weir_is_null(column, row)) {
        fputs("null", out);
    } else if (type == WEIR_BOOLEAN) {
        fprintf(out, "%d", column->bools[row]);
    } else if (type == WEIR_DECIMAL || (is_timestamp && column->precision > 3)) {
        fprintf(out, "%" PRId64 "e-%d", (int64_t)column->wides[row], column->scale);
    } else if (type == WEIR_FLOAT || type == WEIR_DOUBLE) {
        fprintf(out, "%g", column->doubles[row]);
    } else if (type >= WEIR_CHAR && type <= WEIR_VARBINARY) {
        fwrite(column->bytes[row].data, 1, column->bytes[row].length, out);
    } else if (type >= WEIR_ARRAY) {
        print_fields(out, column,
                     type == WEIR_ROW ? (WeirRange){(uint32_t)row, 1} : column->ranges[row]);
    } else {
        fprintf(out, "%" PRId64, column->ints[row]);
    }
}

/* As a function's state, it is a struct that holds a pointer. */
typedef struct Printed {
    char *text;
    size_t length;
} Printed;

static void reprint(Printed *printed, const WeirColumn *column, size_t row) {
    free(printed->text);
    FILE *out = open_memstream(&printed->text, &printed->length);
    print_value(out, column, row);
    fclose(out);
}

static void give_printed(WeirCall *call, size_t at, const Printed *printed) {
    weir_set_bytes(call, call->result, at, weir_bytes(printed->text, printed->length));
}

static void save_printed(WeirCall *call, const void *state) {
    const Printed *printed = state;
    weir_write(call, printed->text, printed->length);
}

static void load_printed(WeirCall *call, void *state, WeirBytes stored) {
    (void)call;
    *(Printed *)state =
        (Printed){memcpy(malloc(stored.length + 1), stored.data, stored.length), stored.length};
}

static void release_printed(void *state) {
    free(((Printed *)state)->text);
}

#define KEEPS_PRINTED                                                          \
    .state_size = sizeof(Printed), .save = save_printed, .load = load_printed, \
    .release = release_printed

static void print_rows(WeirCall *call) {
    Printed printed = {0};
    for (size_t row = 0; row < call->count; row++) {
        reprint(&printed, call->args, row);
        give_printed(call, row, &printed);
    }
    release_printed(&printed);
}

WEIR_EXPORT const WeirFunction raw_form = {SCALAR, .flags = WEIR_SEES_NULLS, .parameters = "x ANY",
                                           .returns = "STRING", .process = print_rows};

static void emit_printed(WeirCall *call) {
    Printed printed = {0};
    for (size_t row = 0; row < call->count; row++) {
        reprint(&printed, call->args, row);
        give_printed(call, weir_emit(call, row), &printed);
    }
    release_printed(&printed);
}

WEIR_EXPORT const WeirFunction raw_table = {.abi = WEIR_ABI,
                                            .kind = WEIR_TABLE,
                                            .flags = WEIR_SEES_NULLS,
                                            .parameters = "x ANY",
                                            .returns = "printed STRING",
                                            .process = emit_printed};

static void keep_last(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        reprint(call->states[row], call->args, row);
    }
}

static void give_last(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        give_printed(call, row, call->states[row]);
    }
}

WEIR_EXPORT const WeirFunction raw_last = {.abi = WEIR_ABI,
                                           .kind = WEIR_AGGREGATE,
                                           .flags = WEIR_SEES_NULLS,
                                           .parameters = "x ANY",
                                           .returns = "STRING",
                                           KEEPS_PRINTED,
                                           .process = keep_last,
                                           .finish = give_last};

static void emit_previous(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        give_printed(call, weir_emit(call, row), call->states[row]);
        reprint(call->states[row], call->args, row);
    }
}

WEIR_EXPORT const WeirFunction raw_previous = {.abi = WEIR_ABI,
                                               .kind = WEIR_OPERATOR,
                                               .parameters = "input TABLE",
                                               .returns = "printed STRING",
                                               KEEPS_PRINTED,
                                               .process = emit_previous};

/* It would crash on the rows that it must not be given. */
static void divide_rows(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        call->result->ints[row] = call->args[0].ints[row] / call->args[1].ints[row];
    }
    call->counters[0] += (int64_t)call->count;
}

WEIR_EXPORT const WeirFunction quotient = {
    SCALAR, .parameters = "a BIGINT, b BIGINT DEFAULT 1 + 1", .returns = "BIGINT",
    .counters = "divisions, `odd \"name\"`", .process = divide_rows};

/* These take their argument's value for one of a type that it may not fit. */
#define RETYPING(from, to) SCALAR, .parameters = "x " from, .returns = to, .process = copy_rows
WEIR_EXPORT const WeirFunction as_tiny = {RETYPING("BIGINT", "TINYINT")};
WEIR_EXPORT const WeirFunction as_time = {RETYPING("BIGINT", "TIME")};
WEIR_EXPORT const WeirFunction as_float = {RETYPING("DOUBLE", "FLOAT")};
WEIR_EXPORT const WeirFunction as_digit = {RETYPING("DECIMAL(9, 0)", "DECIMAL(1, 0)")};
WEIR_EXPORT const WeirFunction as_text = {RETYPING("BYTES", "STRING")};
WEIR_EXPORT const WeirFunction as_tinies = {RETYPING("ARRAY<BIGINT>", "ARRAY<TINYINT>")};

static void say_true(WeirCall *call) {
    memset(call->result->bools, 7, call->count);
}

WEIR_EXPORT const WeirFunction truth = {SCALAR, .returns = "BOOLEAN", .process = say_true};

static void read_settings(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        char key[100];
        const WeirBytes given = call->args[0].bytes[row];
        snprintf(key, sizeof(key), "%.*s", (int)given.length, given.data);
        const char *value = weir_setting(call, key);
        call->result->nulls[row] = value == NULL;
        call->result->bytes[row] = weir_text(value == NULL ? "" : value);
    }
}

static void greet(WeirCall *call) {
    weir_log(call, "opened\nonce");
    call->context = "closed\n";
}

static void take_leave(void *context) {
    fputs(context, stderr);
}

WEIR_EXPORT const WeirFunction setting = {
    SCALAR,        .parameters = "name STRING", .returns = "STRING",
    .open = greet, .close = take_leave,         .process = read_settings};

static void draw_numbers(WeirCall *call) {
    static _Thread_local int64_t last;
    for (size_t row = 0; row < call->count; row++) {
        call->result->ints[row] = ++last;
    }
}

WEIR_EXPORT const WeirFunction ticket = {SCALAR, .flags = WEIR_VOLATILE, .returns = "BIGINT",
                                         .process = draw_numbers};

/* Emits for the last row first, and fails 13 only after emitting for it. */
static void count_up(WeirCall *call) {
    for (size_t row = call->count; row-- > 0;) {
        const int64_t end = call->args[0].ints[row];
        for (int64_t n = 0; n < end; n += call->args[1].ints[row]) {
            const size_t at = weir_emit(call, row);
            call->result[0].ints[at] = n;
            const size_t first = weir_add_elements(call, &call->result[1], at, 2);
            call->result[1].fields[0].ints[first] = end;
            call->result[1].fields[0].nulls[first + 1] = 1;
        }
        if (end == 13) {
            weir_fail(call, row, "unlucky");
        }
    }
}

WEIR_EXPORT const WeirFunction series = {.abi = WEIR_ABI,
                                         .kind = WEIR_TABLE,
                                         .parameters = "stop BIGINT, step BIGINT DEFAULT 1",
                                         .returns = "i BIGINT, pair ARRAY<BIGINT>",
                                         .process = count_up};
