/* A table function: a row for each product in a User-Agent header, with its version and the comment
 * in parentheses that follows it. */
#include <weir/plugin.h>

enum {
    PRODUCT,
    VERSION,
    REMARK
}; /* As in `.returns`. */

static bool is_one_of(char byte, const char *choices) {
    return byte != '\0' && strchr(choices, byte) != NULL;
}

/* Takes the bytes before the first of `stops` from *rest. */
static WeirBytes take_until(WeirBytes *rest, const char *stops) {
    size_t length = 0;
    while (length < rest->length && !is_one_of(rest->data[length], stops)) {
        length++;
    }
    const WeirBytes taken = weir_bytes(rest->data, length);
    *rest = weir_bytes(rest->data + length, rest->length - length);
    return taken;
}

static bool take_byte(WeirBytes *rest, char wanted) {
    if (rest->length == 0 || rest->data[0] != wanted) {
        return false;
    }
    *rest = weir_bytes(rest->data + 1, rest->length - 1);
    return true;
}

static void skip_spaces(WeirBytes *rest) {
    while (take_byte(rest, ' ')) {
    }
}

/* What follows "(". Comments nest, and one that is never closed runs to the end. */
static WeirBytes take_comment(WeirBytes *rest) {
    const char *start = rest->data;
    for (size_t depth = 1;;) {
        take_until(rest, "()");
        const WeirBytes comment = weir_bytes(start, (size_t)(rest->data - start));
        if (take_byte(rest, '(')) {
            depth++;
        } else if (!take_byte(rest, ')') || --depth == 0) {
            return comment;
        }
    }
}

/* The text is part of an argument, so it needs no copy. */
static void set_unless_empty(WeirColumn *column, size_t at, WeirBytes text) {
    column->bytes[at] = text;
    column->nulls[at] = text.length == 0;
}

static void split(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        WeirBytes rest = call->args[0].bytes[row];
        for (skip_spaces(&rest); rest.length > 0; skip_spaces(&rest)) {
            const WeirBytes product = take_until(&rest, " /(");
            const WeirBytes version =
                take_byte(&rest, '/') ? take_until(&rest, " (") : weir_text("");
            skip_spaces(&rest);
            const WeirBytes comment = take_byte(&rest, '(') ? take_comment(&rest) : weir_text("");

            const size_t at = weir_emit(call, row);
            set_unless_empty(&call->result[PRODUCT], at, product);
            set_unless_empty(&call->result[VERSION], at, version);
            set_unless_empty(&call->result[REMARK], at, comment);
        }
    }
}

WEIR_EXPORT const WeirFunction user_agent = {
    .abi = WEIR_ABI,
    .kind = WEIR_TABLE,
    .parameters = "header STRING",
    .returns = "product STRING, version STRING, remark STRING",
    .process = split,
};
