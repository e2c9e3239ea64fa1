#include "runtime/text/json_text.h"

#include "runtime/text/base64.h"
#include "runtime/text/text_search.h"
#include "runtime/types/number_text.h"

#include <math.h>

#define FIRST_LEAD_OF_FOUR 0xf0
/* Of one character: a surrogate pair. */
#define LONGEST_ESCAPE_BYTES 12

ALWAYS_INLINE TextLanes needs_escape(TextLanes bytes, const void *context) {
    /* The addition wraps the leads of four bytes around, to just below the control characters. */
    const TextLanes shifted = bytes + (0x100 - FIRST_LEAD_OF_FOUR);
    return (TextLanes)((shifted < ' ' + (0x100 - FIRST_LEAD_OF_FOUR)) | (bytes == '"') |
                       (bytes == '\\'));
}

static char *write_code_unit(char *to, uint32_t unit) {
    *to++ = '\\';
    *to++ = 'u';
    for (int shift = 12; shift >= 0; shift -= 4) {
        *to++ = "0123456789ABCDEF"[unit >> shift & 15];
    }
    return to;
}

static char *write_surrogate_pair(char *to, const uint8_t *bytes) {
    const uint32_t code = (bytes[0] & 0x07U) << 18 | (bytes[1] & 0x3fU) << 12 |
                          (bytes[2] & 0x3fU) << 6 | (bytes[3] & 0x3fU);
    to = write_code_unit(to, 0xd800 + ((code - 0x10000) >> 10));
    return write_code_unit(to, 0xdc00 + (code & 0x3ff));
}

/* Writes the character that `text` starts with, and sets `*length` to how much of the text that is.
 */
ALWAYS_INLINE char *write_special(char *to, Slice text, bool escapes_pairs, size_t *length) {
    static const char letters[256] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                      ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    const uint8_t *bytes = (const uint8_t *)text.data;
    *length = 1;
    if (LIKELY(letters[bytes[0]] != 0)) {
        to[0] = '\\';
        to[1] = letters[bytes[0]];
        return to + 2;
    }
    if (bytes[0] < ' ') {
        return write_code_unit(to, bytes[0]);
    }
    if (escapes_pairs && text.length >= 4) {
        *length = 4;
        return write_surrogate_pair(to, bytes);
    }
    *to = text.data[0];
    return to + 1;
}

/* The text has no padding, so the last loads overlap. The length costs no branch from 16 on. */
ALWAYS_INLINE void copy_block(char *to, Slice text) {
    if (text.length < sizeof(TextLanes)) {
        bytes_copy(to, text.data, text.length);
        return;
    }
    for (size_t next = 0; next < TEXT_BLOCK_BYTES; next += sizeof(TextLanes)) {
        const size_t at = MIN(next, text.length - sizeof(TextLanes));
        memcpy(to + at, text.data + at, sizeof(TextLanes));
    }
}

/* Each turn copies up to a block, and keeps what comes before the first special byte. */
ALWAYS_INLINE void write_escaped(Buffer *output, Slice text, bool escapes_pairs) {
    const size_t turn_bytes = TEXT_BLOCK_BYTES + LONGEST_ESCAPE_BYTES + strlen("\"\"");
    char *to = buffer_reserve(output, turn_bytes);
    *to++ = '"';
    while (true) {
        const uint64_t specials = text_block_bits(text, needs_escape, NULL);
        copy_block(to, text);
        if (specials == 0 && text.length <= TEXT_BLOCK_BYTES) {
            break;
        }
        const size_t plain_length =
            specials == 0 ? TEXT_BLOCK_BYTES : (unsigned)__builtin_ctzll(specials);
        to += plain_length;
        text = (Slice){text.data + plain_length, text.length - plain_length};
        if (specials != 0) {
            size_t length = 0;
            to = write_special(to, text, escapes_pairs, &length);
            text = (Slice){text.data + length, text.length - length};
        }
        buffer_commit(output, to);
        to = buffer_reserve(output, turn_bytes);
    }
    to[text.length] = '"';
    buffer_commit(output, to + text.length + 1);
}

void json_write_string(Buffer *output, Slice text) {
    write_escaped(output, text, true);
}

void json_write_text(Buffer *output, Slice text) {
    write_escaped(output, text, false);
}

void json_write_bytes(Buffer *output, Slice bytes) {
    char *to = buffer_reserve(output, base64_length(bytes.length) + 2);
    *to++ = '"';
    to = base64_write(to, bytes);
    *to++ = '"';
    buffer_commit(output, to);
}

static void write_compact_number(Buffer *output, Slice number) {
    bool is_integer = true;
    for (size_t at = 1; at < number.length; at++) {
        is_integer &= number.data[at] >= '0' && number.data[at] <= '9';
    }
    double value = 0;
    if (!is_integer && double_parse(number, &value) && isfinite(value)) {
        buffer_commit(output, double_write(buffer_reserve(output, NUMBER_TEXT_BYTES), value));
    } else {
        buffer_append_slice(output, slice_equal(number, SLICE("-0")) ? SLICE("0") : number);
    }
}

void json_write_compact(Buffer *output, JsonReader *reader, size_t at, size_t end) {
    const JsonText *text = &reader->text;
    while (at < end) {
        const size_t start = at;
        const char byte = text->bytes[at];
        if (byte == '"') {
            Slice value;
            at = json_read_string(reader, text, at, true, &value);
            json_write_text(output, value);
        } else if (json_starts_number(byte)) {
            at = json_skip_number(reader, text, at);
            write_compact_number(output, (Slice){text->bytes + start, at - start});
        } else {
            buffer_append_char(output, byte);
            at++;
        }
        at = json_skip_space(text, at);
    }
}
