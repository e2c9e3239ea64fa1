/* Casts to text and to bytes. */
#include "operators/expr/casts/casts.h"
#include "runtime/data/value_text.h"
#include "runtime/text/utf8.h"
#include "runtime/types/number_text.h"

/* Cuts each result to the type's length, and pads it to that if the length is fixed. */
static void fit_length(Call *call) {
    const Type *type = call->result.type;
    if (type->precision == TYPE_MAX_LENGTH) {
        return;
    }
    const size_t length = (size_t)type->precision;
    const bool is_text = type_is_text(type);
    const bool is_fixed = type->kind == TYPE_CHAR || type->kind == TYPE_BINARY;
    FOR_EACH_VALUE(call, row) {
        Slice value = call->result.strings[row];
        value = is_text ? utf8_head(value, length) : (Slice){value.data, MIN(value.length, length)};
        const size_t padding =
            is_fixed ? length - (is_text ? utf8_length(value) : value.length) : 0;
        call->result.strings[row] = value;
        char *padded = padding > 0 ? call_result_bytes(call, row, value.length + padding) : NULL;
        if (padded != NULL) {
            memset(bytes_copy(padded, value.data, value.length), is_text ? ' ' : 0, padding);
        }
    }
}

static void resize(Call *call) {
    memcpy(call->result.strings, call->args[0].strings, call->row_count * sizeof(Slice));
    fit_length(call);
}

static void integer_to_text(Call *call) {
    FOR_EACH_VALUE(call, row) {
        char *text = arena_bytes(call->arena, NUMBER_TEXT_BYTES);
        const size_t length = (size_t)(integer_write(text, call->args[0].ints[row]) - text);
        arena_unwind(call->arena, NUMBER_TEXT_BYTES - length);
        call->result.strings[row] = (Slice){text, length};
    }
    fit_length(call);
}

static void any_to_text(Call *call) {
    FOR_EACH_VALUE(call, row) {
        value_format(&call->args[0], row, call->zone, call->scratch);
        call_take_scratch(call, row);
    }
    fit_length(call);
}

Kernel *cast_kernel_to_string(const Type *from, const Type *to) {
    if (type_is_text(from) || (type_is_binary(from) && type_is_binary(to))) {
        const bool is_varying = to->kind == TYPE_VARCHAR || to->kind == TYPE_VARBINARY;
        const bool widens = type_is_text(from) == type_is_text(to) && is_varying &&
                            from->precision <= to->precision;
        return widens || to->precision == TYPE_MAX_LENGTH ? cast_unchanged : resize;
    }
    if (type_is_binary(to)) {
        return NULL;
    }
    return type_is_integer(from) ? integer_to_text : any_to_text;
}
