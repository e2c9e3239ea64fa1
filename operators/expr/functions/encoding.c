/* Between text, bytes and their spellings: binary, hexadecimal, base64 and character sets. */
#include "operators/expr/functions/families.h"
#include "operators/expr/text/charset.h"
#include "operators/expr/text/hex.h"
#include "runtime/data/value_text.h"
#include "runtime/text/base64.h"

/* As 64 bits, without leading zeroes. */
static void spell_integers(Call *call, int bits_per_digit) {
    FOR_EACH_VALUE(call, row) {
        uint64_t rest = (uint64_t)call->args[0].ints[row];
        const size_t length = (size_t)((63 - __builtin_clzll(rest | 1)) / bits_per_digit) + 1;
        char *digits = arena_bytes(call->arena, length);
        for (size_t at = length; at-- > 0; rest >>= bits_per_digit) {
            digits[at] = HEX_UPPER[rest & ((1U << bits_per_digit) - 1)];
        }
        call->result.strings[row] = (Slice){digits, length};
    }
}

static void binary_of_integer(Call *call) {
    spell_integers(call, 1);
}

static void hex_of_integer(Call *call) {
    spell_integers(call, 4);
}

static void hex_of_bytes(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice bytes = call->args[0].strings[row];
        char *digits = call_result_bytes(call, row, 2 * bytes.length);
        if (digits != NULL) {
            hex_write(digits, bytes, HEX_UPPER);
        }
    }
}

/* As in Flink, the first of an odd number of digits is a zero byte, whatever its value. */
static bool read_hex(Slice digits, char *to) {
    const size_t odd = digits.length % 2;
    if (odd) {
        TRY(hex_value(digits.data[0]) >= 0);
        *to++ = 0;
    }
    for (size_t at = odd; at < digits.length; at += 2) {
        TRY(hex_read_byte(digits.data + at, to++));
    }
    return true;
}

static void unhex(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice digits = call->args[0].strings[row];
        const size_t length = (digits.length + 1) / 2;
        char *bytes = arena_bytes(call->arena, length);
        call->result.strings[row] = (Slice){bytes, length};
        if (!read_hex(digits, bytes)) {
            call_set_null(call, row);
        }
    }
}

static void to_base64(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice bytes = call->args[0].strings[row];
        char *text = call_result_bytes(call, row, base64_length(bytes.length));
        if (text != NULL) {
            base64_write(text, bytes);
        }
    }
}

/* The padding may be left out. */
static bool read_base64(Call *call, Slice text, Slice *bytes) {
    if (base64_parse(call->arena, text, bytes)) {
        return true;
    }
    buffer_append_slice(call->scratch, text);
    buffer_append(call->scratch, "===", -text.length % 4);
    const bool is_valid = base64_parse(call->arena, buffer_slice(call->scratch), bytes);
    call->scratch->length = 0;
    return is_valid;
}

static void from_base64(Call *call) {
    FOR_EACH_VALUE(call, row) {
        Slice bytes;
        if (read_base64(call, call->args[0].strings[row], &bytes)) {
            call->result.strings[row] = value_bytes_as_text(call->arena, bytes);
        } else {
            call_fail(call, row, "%s is not valid base64", call_show(call, 0, row));
        }
    }
}

static void convert_charset(Call *call, bool decodes) {
    FOR_EACH_VALUE(call, row) {
        const Slice input = call->args[0].strings[row];
        Charset *charset = call_pattern(call, 1, row);
        if (charset == NULL) {
            continue;
        }
        if (charset_is_utf8(charset)) {
            call->result.strings[row] = decodes ? value_bytes_as_text(call->arena, input) : input;
        } else {
            (decodes ? charset_decode : charset_encode)(charset, input, call->scratch);
            call_take_scratch(call, row);
        }
    }
}

static void encode(Call *call) {
    convert_charset(call, false);
}

static void decode(Call *call) {
    convert_charset(call, true);
}

#define BY_CHARSET .patterns = {[1] = &charset_syntax}

const ScalarFunction encoding_functions[] = {
    {"BIN",
     binary_of_integer,
     {ARG_INTEGER},
     &type_string,
     .syntax = "BIN(integer)",
     .help = "The binary digits. A negative number has 64."},
    {"HEX",
     hex_of_integer,
     {ARG_INTEGER},
     &type_string,
     .syntax = "HEX(integer or text or bytes)",
     .help = "The hexadecimal digits of a number, or two for each byte."},
    {"HEX", hex_of_bytes, {ARG_TEXT}, &type_string},
    {"HEX", hex_of_bytes, {ARG_BYTES}, &type_string},
    {"UNHEX",
     unhex,
     {ARG_TEXT},
     &type_bytes,
     .traits = GIVES_NULLS,
     .syntax = "UNHEX(text)",
     .help = "The bytes that hexadecimal digits stand for. NULL if there is any other character."},
    {"TO_BASE64",
     to_base64,
     {ARG_TEXT},
     &type_string,
     .syntax = "TO_BASE64(text or bytes)",
     .help = "In base64, on one line."},
    {"TO_BASE64", to_base64, {ARG_BYTES}, &type_string},
    {"FROM_BASE64",
     from_base64,
     {ARG_TEXT},
     &type_string,
     .traits = CAN_FAIL,
     .syntax = "FROM_BASE64(text)",
     .help = "The text that base64 stands for. Malformed base64 fails the row."},
    {"FROM_BASE64", from_base64, {ARG_BYTES}, &type_string, .traits = CAN_FAIL},
    {"ENCODE",
     encode,
     {ARG_TEXT, ARG_TEXT},
     &type_bytes,
     BY_CHARSET,
     .syntax = "ENCODE(text, charset)",
     .help = "The bytes in a character set, such as 'UTF-16' or 'GBK', with ? for what it lacks."},
    {"DECODE",
     decode,
     {ARG_BYTES, ARG_TEXT},
     &type_string,
     BY_CHARSET,
     .syntax = "DECODE(bytes, charset)",
     .help = "The reverse, with U+FFFD for malformed bytes."},
    {0},
};
