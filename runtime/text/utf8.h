/* Checking, writing, counting and cutting UTF-8. All but the check take valid text. Runs of ASCII
 * go eight bytes or more at a time. */
#pragma once
#include "runtime/text/text_search.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)

/* The length of the longest start of `text` that is whole, valid UTF-8. */
size_t utf8_valid_length(Slice text);

static inline bool utf8_is_continuation(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* Returns the end of the character's one to four bytes. */
ALWAYS_INLINE char *utf8_write(char *to, uint32_t code) {
    if (code < 0x80) {
        *to++ = (char)code;
        return to;
    }
    if (code < 0x800) {
        *to++ = (char)(0xc0 | code >> 6);
    } else {
        if (code < 0x10000) {
            *to++ = (char)(0xe0 | code >> 12);
        } else {
            *to++ = (char)(0xf0 | code >> 18);
            *to++ = (char)(0x80 | (code >> 12 & 0x3f));
        }
        *to++ = (char)(0x80 | (code >> 6 & 0x3f));
    }
    *to++ = (char)(0x80 | (code & 0x3f));
    return to;
}

/* The bytes of the character that starts with this one. */
static inline size_t utf8_width(char first) {
    const unsigned char byte = (unsigned char)first;
    return 1 + (byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
}

ALWAYS_INLINE TextLanes utf8_continuations(TextLanes bytes, const void *context) {
    return (TextLanes)((bytes & 0xc0) == 0x80);
}

static inline size_t utf8_length(Slice text) {
    size_t length = text.length;
    for (size_t at = 0; at < text.length; at += TEXT_BLOCK_BYTES) {
        const uint64_t bits = text_block_bits(slice_skip(text, at), utf8_continuations, NULL);
        length -= bits == 0 ? 0 : (unsigned)__builtin_popcountll(bits);
    }
    return length;
}

/* The first `count` characters, or all if there are fewer. */
static inline Slice utf8_head(Slice text, size_t count) {
    size_t at = 0;
    while (count > 0 && count < text.length - at) {
        if (at + 8 <= text.length && (load_u64(text.data + at) & HIGH_BITS) == 0) {
            const size_t step = MIN(count, 8);
            at += step;
            count -= step;
        } else {
            at += utf8_width(text.data[at]);
            count--;
        }
    }
    return count == 0 ? (Slice){text.data, at} : text;
}

/* What follows the first `count` characters. */
static inline Slice utf8_skip(Slice text, size_t count) {
    return slice_skip(text, utf8_head(text, count).length);
}

/* The first and the last character of a text that is not empty. */
static inline Slice utf8_first(Slice text) {
    return (Slice){text.data, utf8_width(text.data[0])};
}

static inline Slice utf8_last(Slice text) {
    size_t at = text.length - 1;
    while (at > 0 && utf8_is_continuation(text.data[at])) {
        at--;
    }
    return slice_skip(text, at);
}
