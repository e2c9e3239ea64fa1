/* The functions that build new text. */
#include "operators/expr/functions/families.h"
#include "operators/expr/text/format_string.h"
#include "operators/expr/text/letter_case.h"
#include "operators/expr/text/search.h"
#include "runtime/text/utf8.h"

#include <ctype.h>

static void concat(Call *call) {
    const Vector *args = call->args;
    const size_t count = call->arg_count;
    FOR_EACH_VALUE(call, row) {
        size_t length = 0;
        for (size_t i = 0; i < count; i++) {
            length += args[i].strings[row].length;
        }
        char *to = call_result_bytes(call, row, length);
        if (to == NULL) {
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            to = bytes_copy(to, args[i].strings[row].data, args[i].strings[row].length);
        }
    }
}

static bool bind_joined_length(Binding *binding) {
    const Type *a = binding->args[0]->type;
    const Type *b = binding->args[1]->type;
    const int64_t length = MIN((int64_t)a->precision + b->precision, TYPE_MAX_LENGTH);
    binding->type = type_new(binding->builder->arena, MAX(a->kind, b->kind), (int32_t)length, 0);
    return true;
}

static void concat_with_separator(Call *call) {
    call_add_nulls(call, call->args[0].nulls);
    FOR_EACH_VALUE(call, row) {
        Slice separator = {0};
        for (size_t i = 1; i < call->arg_count && value_has_room(call->scratch); i++) {
            if (!vector_is_null(&call->args[i], row)) {
                buffer_append_slice(call->scratch, separator);
                buffer_append_slice(call->scratch, call->args[i].strings[row]);
                separator = call->args[0].strings[row];
            }
        }
        call_take_scratch(call, row);
    }
}

static void change_case(Call *call, bool to_upper) {
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        char *changed = arena_bytes(call->arena, text.length);
        call->result.strings[row] = (Slice){changed, text.length};
        if (!ascii_change_case(text, to_upper, changed)) {
            (to_upper ? text_append_upper : text_append_lower)(text, call->scratch);
            call_take_scratch(call, row);
        }
    }
}

static void upper(Call *call) {
    change_case(call, true);
}

static void lower(Call *call) {
    change_case(call, false);
}

static void initcap(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        char *changed = arena_bytes(call->arena, text.length);
        for (size_t at = 0; at < text.length; at++) {
            const bool is_in_word = at > 0 && isalnum((unsigned char)text.data[at - 1]);
            changed[at] = (char)(is_in_word ? tolower : toupper)((unsigned char)text.data[at]);
        }
        call->result.strings[row] = (Slice){changed, text.length};
    }
}

static void reverse(Call *call) {
    FOR_EACH_VALUE(call, row) {
        Slice text = call->args[0].strings[row];
        char *to = arena_bytes(call->arena, text.length);
        call->result.strings[row] = (Slice){to, text.length};
        while (text.length > 0) {
            const Slice last = utf8_last(text);
            to = bytes_copy(to, last.data, last.length);
            text.length -= last.length;
        }
    }
}

static bool append_repeated(Call *call, size_t row, Slice text, size_t count) {
    if (text.length > 0 && count > VALUE_MOST_BYTES / text.length) {
        call_fail_too_long(call, row);
        return false;
    }
    const size_t length = text.length * count;
    char *repeated = buffer_reserve(call->scratch, length);
    bytes_copy(repeated, text.data, MIN(text.length, length));
    for (size_t done = text.length; done < length; done *= 2) {
        bytes_copy(repeated + done, repeated, MIN(done, length - done));
    }
    buffer_commit(call->scratch, repeated + length);
    return true;
}

static bool count_is_safe(const Expr *expr) {
    const Vector *count = expr_value(expr->args[1]);
    return count != NULL && count->ints[0] <= (int64_t)(VALUE_MOST_BYTES / 4);
}

static void repeat(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const size_t count = (size_t)MAX(call->args[1].ints[row], 0);
        if (append_repeated(call, row, call->args[0].strings[row], count)) {
            call_take_scratch(call, row);
        }
    }
}

static void pad(Call *call, bool at_start) {
    FOR_EACH_VALUE(call, row) {
        const int64_t length = call->args[1].ints[row];
        const Slice filler = call->args[2].strings[row];
        const size_t filler_length = utf8_length(filler);
        if (length < 0 || filler_length == 0) {
            call_set_null(call, row);
            continue;
        }
        const Slice text = utf8_head(call->args[0].strings[row], (size_t)length);
        const size_t missing = (size_t)length - utf8_length(text);
        buffer_append_slice(call->scratch, at_start ? SLICE("") : text);
        if (append_repeated(call, row, filler, missing / filler_length)) {
            buffer_append_slice(call->scratch, utf8_head(filler, missing % filler_length));
            buffer_append_slice(call->scratch, at_start ? text : SLICE(""));
            call_take_scratch(call, row);
        }
    }
}

static void pad_start(Call *call) {
    pad(call, true);
}

static void pad_end(Call *call) {
    pad(call, false);
}

static void append_replaced(Slice text, Slice old, Slice replacement, Buffer *to) {
    size_t offset = 0;
    while (value_has_room(to) && text_find(text, old, &offset)) {
        buffer_append(to, text.data, offset);
        buffer_append_slice(to, replacement);
        text = slice_skip(text, offset + old.length);
        /* An empty text occurs before every character, and after the last. */
        if (old.length == 0 && text.length == 0) {
            break;
        }
        if (old.length == 0) {
            buffer_append_slice(to, utf8_first(text));
            text = utf8_skip(text, 1);
        }
    }
    buffer_append_slice(to, text);
}

static void replace(Call *call) {
    FOR_EACH_VALUE(call, row) {
        append_replaced(call->args[0].strings[row], call->args[1].strings[row],
                        call->args[2].strings[row], call->scratch);
        call_take_scratch(call, row);
    }
}

static void overlay(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        const Slice replacement = call->args[1].strings[row];
        const int64_t from = call->args[2].ints[row];
        const int64_t count = call_integer_or(call, 3, row, (int64_t)utf8_length(replacement));
        if (from < 1) {
            call->result.strings[row] = text;
            continue;
        }
        const Slice head = utf8_head(text, (size_t)from - 1);
        buffer_append_slice(call->scratch, head);
        buffer_append_slice(call->scratch, replacement);
        buffer_append_slice(call->scratch,
                            utf8_skip(slice_skip(text, head.length), (size_t)MAX(count, 0)));
        call_take_scratch(call, row);
    }
}

static void translate(Call *call) {
    call_add_nulls(call, call->args[0].nulls);
    FOR_EACH_VALUE(call, row) {
        const Slice from =
            vector_is_null(&call->args[1], row) ? SLICE("") : call->args[1].strings[row];
        const Slice to =
            vector_is_null(&call->args[2], row) ? SLICE("") : call->args[2].strings[row];
        if (!call_may_try(call, row, call->args[0].strings[row], from)) {
            continue;
        }
        for (Slice text = call->args[0].strings[row]; text.length > 0; text = utf8_skip(text, 1)) {
            Slice character = utf8_first(text);
            size_t offset = 0;
            if (text_find(from, character, &offset)) {
                character = utf8_head(utf8_skip(to, utf8_length((Slice){from.data, offset})), 1);
            }
            buffer_append_slice(call->scratch, character);
        }
        call_take_scratch(call, row);
    }
}

static void first_byte(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        call->result.ints[row] = text.length == 0 ? 0 : (int8_t)text.data[0];
    }
}

static void character_of(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const int64_t number = call->args[0].ints[row];
        const uint8_t code = (uint8_t)number;
        if (number >= 0 && code >= 0x80) {
            buffer_append_char(call->scratch, (char)(0xc0 | code >> 6));
        }
        if (number >= 0) {
            buffer_append_char(call->scratch, (char)(code >= 0x80 ? code & 0xbf : code));
        }
        call_take_scratch(call, row);
    }
}

static void print_formatted(Call *call) {
    call_add_nulls(call, call->args[0].nulls);
    FOR_EACH_VALUE(call, row) {
        const FormatString *format = call_pattern(call, 0, row);
        if (format != NULL && format_string_write(format, call->args + 1, call->arg_count - 1, row,
                                                  call->zone, call->scratch)) {
            call_take_scratch(call, row);
        } else {
            call->scratch->length = 0;
            call_set_null(call, row);
        }
    }
}

#define THREE_TEXTS {ARG_TEXT, ARG_TEXT, ARG_TEXT}, &type_string
#define PADDING                                                                        \
    {ARG_TEXT, ARG_INTEGER, ARG_TEXT}, &type_string, .traits = GIVES_NULLS | CAN_FAIL, \
                                                     .is_safe = count_is_safe

const ScalarFunction string_functions[] = {
    {"||",
     concat,
     {ARG_TEXT, ARG_TEXT},
     .traits = IS_INFIX,
     .bind = bind_joined_length,
     .syntax = "text || text",
     .help = "Joins two texts, or two strings of bytes."},
    {"||", concat, {ARG_BYTES, ARG_BYTES}, .traits = IS_INFIX, .bind = bind_joined_length},
    {"CONCAT",
     concat,
     {ARG_TEXT},
     &type_string,
     .traits = REPEATS_LAST,
     .syntax = "CONCAT(text, ...)",
     .help = "Joins texts. NULL if any is NULL."},
    {"CONCAT_WS",
     concat_with_separator,
     {ARG_TEXT},
     &type_string,
     .traits = REPEATS_LAST | SEES_NULLS | GIVES_NULLS,
     .syntax = "CONCAT_WS(separator, text, ...)",
     .help = "Joins the texts that are not NULL, with a separator between them."},
    {"UPPER",
     upper,
     {ARG_TEXT},
     .syntax = "UPPER(text)",
     .help = "In upper case, by Unicode's rules."},
    {"LOWER", lower, {ARG_TEXT}, .syntax = "LOWER(text)", .help = "In lower case."},
    {"INITCAP",
     initcap,
     {ARG_TEXT},
     .syntax = "INITCAP(text)",
     .help = "Each run of ASCII letters and digits starts in upper case, and goes on in lower."},
    {"REVERSE",
     reverse,
     {ARG_TEXT},
     &type_string,
     .syntax = "REVERSE(text)",
     .help = "The characters in the other order."},
    {"REPEAT",
     repeat,
     {ARG_TEXT, ARG_INTEGER},
     &type_string,
     .traits = CAN_FAIL,
     .syntax = "REPEAT(text, count)",
     .help = "The text so many times. More than 64 MiB fails the row."},
    {"LPAD", pad_start, PADDING, .syntax = "LPAD(text, length, filler)",
     .help = "Cuts the text to the length, or fills it up at the start."},
    {"RPAD", pad_end, PADDING, .syntax = "RPAD(text, length, filler)",
     .help = "Cuts the text to the length, or fills it up at the end."},
    {"REPLACE", replace, THREE_TEXTS, .syntax = "REPLACE(text, old, new)",
     .help = "Replaces every occurrence."},
    {"OVERLAY",
     overlay,
     {ARG_TEXT, ARG_TEXT, ARG_INTEGER, ARG_INTEGER},
     &type_string,
     .optional_count = 1,
     .syntax = "OVERLAY(text PLACING new FROM start [FOR count])",
     .help = "Replaces so many characters, or else as many as the new text has."},
    {"TRANSLATE", translate, THREE_TEXTS, .traits = SEES_NULLS | GIVES_NULLS,
     .syntax = "TRANSLATE(text, from, to)",
     .help = "Replaces each character in from by the one at its place in to, or by nothing."},
    {"TRANSLATE3", translate, THREE_TEXTS, .traits = SEES_NULLS | GIVES_NULLS,
     .syntax = "TRANSLATE3(text, from, to)", .help = "The same."},
    {"PRINTF",
     print_formatted,
     {ARG_TEXT, ARG_ANY},
     &type_string,
     .optional_count = 1,
     .traits = REPEATS_LAST | SEES_NULLS | GIVES_NULLS,
     .patterns = {[0] = &format_string_syntax},
     .syntax = "PRINTF(format, value, ...)",
     .help = "Formats as Java does, by %s, %b, %c, %d, %o, %x, %e, %f and %g. NULL if the format "
             "is malformed or does not fit the values."},
    {"ASCII",
     first_byte,
     {ARG_TEXT},
     &type_int,
     .syntax = "ASCII(text)",
     .help = "The code of the first character, or 0 if there is none. Negative outside ASCII."},
    {"CHR",
     character_of,
     {ARG_INTEGER},
     &type_string,
     .syntax = "CHR(code)",
     .help = "The character with this code, modulo 256. Empty for a negative code."},
    {0},
};
