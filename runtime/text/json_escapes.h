/* Reads a JSON string that has escapes. */
#pragma once
#include "runtime/text/json_syntax.h"
#include "runtime/text/utf8.h"

#define UNICODE_ESCAPE_BYTES 6
/* The room that contents need, beyond the length of their spelling. */
#define JSON_RUN_SLACK_BYTES (SCAN_BLOCK_BYTES + JSON_PADDING_BYTES)

/* The code unit of the \uXXXX at `at`, or a negative number if there is none. The four digits are
 * judged and converted side by side, in the bytes of one word. */
ALWAYS_INLINE int32_t json_read_code_unit(const JsonText *text, size_t at) {
    const uint32_t digits = __builtin_bswap32(load_u32(text->bytes + at + 2));
    const uint32_t lower = digits | 0x20202020;
    const uint32_t is_decimal = (digits + 0x50505050) & ~(digits + 0x46464646);
    const uint32_t is_letter = (lower + 0x1f1f1f1f) & ~(lower + 0x19191919);
    if (((is_decimal | is_letter) & ~digits & 0x80808080) != 0x80808080 ||
        memcmp(text->bytes + at, "\\u", 2) != 0 || at + UNICODE_ESCAPE_BYTES > text->length) {
        return -1;
    }
    const uint32_t nibbles = (digits & 0x0f0f0f0f) + (digits >> 6 & 0x01010101) * 9;
    const uint32_t pairs = (nibbles | nibbles >> 4) & 0x00ff00ff;
    return (int32_t)((pairs | pairs >> 8) & 0xffff);
}

/* Returns the length of the escape at `at`, or 0 if it is malformed. Half of a surrogate pair is
 * a question mark, as it is in Flink. */
ALWAYS_INLINE size_t json_read_escape(const JsonText *text, size_t at, uint32_t *code) {
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    *code = (uint8_t)meanings[(uint8_t)json_peek(text, at + 1)];
    if (*code != 0) {
        return 2;
    }
    const int32_t unit = json_read_code_unit(text, at);
    if (unit < 0) {
        return 0;
    }
    if (LIKELY(unit < 0xd800 || unit > 0xdfff)) {
        *code = (uint32_t)unit;
        return UNICODE_ESCAPE_BYTES;
    }
    const int32_t second = json_read_code_unit(text, at + UNICODE_ESCAPE_BYTES);
    if (unit >= 0xdc00 || second < 0xdc00 || second > 0xdfff) {
        *code = '?';
        return UNICODE_ESCAPE_BYTES;
    }
    *code = 0x10000 + ((uint32_t)(unit - 0xd800) << 10) + (uint32_t)(second - 0xdc00);
    return 2 * UNICODE_ESCAPE_BYTES;
}

/* Reads the escapes that stand at `at`, if any, and the plain text after them. Returns the offset
 * of the next quote or backslash, which may lie past the end. Writes the contents to `*to`, and
 * moves it on, unless `to` is NULL. A whole block is copied however soon the text stops, which
 * spares a branch on the distance. */
ALWAYS_INLINE size_t json_read_run(JsonReader *reader, size_t at, char **to, BytesTest *stops) {
    const JsonText text = reader->text;
    while (text.bytes[at] == '\\' && LIKELY(at < text.length)) {
        uint32_t code = 0;
        const size_t escape_length = json_read_escape(&text, at, &code);
        if (UNLIKELY(escape_length == 0)) {
            return json_fail(reader, at, "an escape such as \\n or \\u00e9");
        }
        if (to != NULL) {
            *to = utf8_write(*to, code);
        }
        at += escape_length;
    }
    uint64_t bits = 0;
    do {
        bits = bits_of_block(stops, text.bytes + at);
        const size_t run = bits_first_or_last(bits);
        if (to != NULL) {
            bits_copy_block(*to, text.bytes + at);
            *to += run;
        }
        at += run;
    } while (UNLIKELY(bits == 0) && at < text.length);
    return at;
}

ALWAYS_INLINE size_t json_walk_string(JsonReader *reader, size_t at, char **to, BytesTest *stops) {
    const JsonText text = reader->text;
    do {
        at = json_read_run(reader, at, to, stops);
    } while (at < text.length && text.bytes[at] != '"');
    return at < text.length ? at + 1 : json_fail(reader, text.length, "a closing quote");
}

/* json_read_escaped(), with the test for quotes and backslashes left to the caller. */
ALWAYS_INLINE size_t json_unescape(JsonReader *reader, size_t at, Slice *value, BytesTest *stops) {
    if (value == NULL) {
        return json_walk_string(reader, at + 1, NULL, stops);
    }
    const size_t room = reader->text.length - at + JSON_RUN_SLACK_BYTES;
    char *start = arena_bytes(reader->arena, room);
    char *to = start;
    const size_t end = json_walk_string(reader, at + 1, &to, stops);
    *value = (Slice){start, (size_t)(to - start)};
    arena_unwind(reader->arena, room - value->length);
    return end;
}
