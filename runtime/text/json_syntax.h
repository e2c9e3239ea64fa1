/* Walks over the JSON of one record and checks it. As in Flink, a string may hold control
 * characters; otherwise this is the grammar of RFC 8259.
 *
 * Each function takes an offset into the record and returns the offset after what it read, or
 * JSON_FAILED. That lies past the end of any record, so every function fails when it is given it,
 * and the first problem is the one that is kept. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/text/byte_scan.h"

#define JSON_FAILED ((size_t)INT32_MAX)
#define JSON_MOST_DEPTH 1000
/* So many readable bytes follow a string that has been read. */
#define JSON_PADDING_BYTES 16

/* SCAN_BLOCK_BYTES of any value must be readable after it. */
typedef struct JsonText {
    const char *bytes;
    size_t length;
} JsonText;

typedef struct JsonReader {
    JsonText text;
    Arena *arena;         /* For strings with escapes. */
    const char *expected; /* What should have stood at `failed_at`. NULL while all is well. */
    size_t failed_at;
} JsonReader;

/* Returns JSON_FAILED. */
__attribute__((cold)) size_t json_fail(JsonReader *reader, size_t at, const char *expected);

/* For json_read_string(): reads the string that starts at `at`, which has a backslash or no end.
 * `value` may be NULL. */
size_t json_read_escaped(JsonReader *reader, size_t at, Slice *value);
/* Any value, at `depth` levels inside others. */
size_t json_skip_value(JsonReader *reader, size_t at, size_t depth);
/* true, false or null. */
size_t json_skip_literal(JsonReader *reader, size_t at);
/* For json_skip_number(): what may follow a number's integer part. */
size_t json_skip_fraction(JsonReader *reader, size_t at);

/* NUL past the end. */
ALWAYS_INLINE char json_peek(const JsonText *text, size_t at) {
    return LIKELY(at < text->length) ? text->bytes[at] : '\0';
}

ALWAYS_INLINE bool json_is_space(char byte) {
    return (uint8_t)byte <= ' ' && (byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r');
}

ALWAYS_INLINE bool json_starts_number(char byte) {
    return (byte >= '0' && byte <= '9') || byte == '-';
}

ALWAYS_INLINE size_t json_skip_space(const JsonText *text, size_t at) {
    while (json_is_space(json_peek(text, at))) {
        at++;
    }
    return at;
}

/* The first byte from `at` on that passes the test, or else the end of the record, past which `at`
 * must not lie. */
ALWAYS_INLINE size_t json_find(const JsonText *text, size_t at, BytesTest *test) {
    uint32_t bits = test(text->bytes + at);
    while (UNLIKELY(bits == 0)) {
        at += BITS_BYTES;
        if (at >= text->length) {
            return text->length;
        }
        bits = test(text->bytes + at);
    }
    at += (unsigned)__builtin_ctz(bits);
    return MIN(at, text->length);
}

/* `at` is at the opening quote. The value is borrowed unless it has escapes, and either way 16
 * readable bytes follow it. Unless it is wanted it is only checked, and `value` is of no use. */
ALWAYS_INLINE size_t json_read_string(JsonReader *reader, const JsonText *text, size_t at,
                                      bool is_wanted, Slice *value) {
    const size_t stop = json_find(text, at + 1, bits_of_stops);
    *value = (Slice){text->bytes + at + 1, stop - at - 1};
    /* A quote in the padding gives an offset past the end, at which the caller fails. */
    if (LIKELY(text->bytes[stop] == '"')) {
        return stop + 1;
    }
    /* A variable of its own, so that the caller's can stay in registers. */
    Slice unescaped = *value;
    at = json_read_escaped(reader, at, is_wanted ? &unescaped : NULL);
    *value = unescaped;
    return at;
}

/* `at` is at a digit or a minus sign. */
ALWAYS_INLINE size_t json_skip_number(JsonReader *reader, const JsonText *text, size_t at) {
    const size_t end = json_find(text, at + 1, bits_of_non_digits);
    if (UNLIKELY(text->bytes[at] <= '0')) {
        const size_t first_digit = at + (text->bytes[at] == '-');
        if (end == first_digit || (text->bytes[first_digit] == '0' && end > first_digit + 1)) {
            return json_fail(reader, at, "a number without leading zeros");
        }
    }
    return LIKELY(text->bytes[end] == ',') ? end : json_skip_fraction(reader, end);
}

/* Steps to the next member or element, from the opening bracket or from the end of the last one.
 * Returns false if there is none, and then `at` is after the closing bracket, or JSON_FAILED. */
ALWAYS_INLINE bool json_next_item(JsonReader *reader, const JsonText *text, size_t *at,
                                  bool is_first, char closing) {
    if (!is_first && json_peek(text, *at) == ',') {
        *at = json_skip_space(text, *at + 1);
        return true;
    }
    *at = json_skip_space(text, *at + is_first);
    const char byte = json_peek(text, *at);
    if (byte == closing) {
        *at += 1;
        return false;
    }
    if (!is_first && UNLIKELY(byte != ',')) {
        *at = json_fail(reader, *at, closing == '}' ? "a comma or }" : "a comma or ]");
        return false;
    }
    *at = json_skip_space(text, *at + !is_first);
    return true;
}

/* A member's key, and all that follows it up to its value. */
ALWAYS_INLINE size_t json_read_key(JsonReader *reader, const JsonText *text, size_t at,
                                   Slice *name) {
    if (UNLIKELY(json_peek(text, at) != '"')) {
        *name = (Slice){text->bytes, 0};
        return json_fail(reader, at, "a key in double quotes");
    }
    at = json_read_string(reader, text, at, true, name);
    if (UNLIKELY(json_peek(text, at) != ':')) {
        at = json_skip_space(text, at);
        if (json_peek(text, at) != ':') {
            return json_fail(reader, at, "a colon");
        }
    }
    return json_skip_space(text, at + 1);
}
