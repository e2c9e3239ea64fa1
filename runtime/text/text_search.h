/* Looks for special bytes in a string, 16 at a time. A string has
 * no padding, so the loads overlap instead of running past its end. The compiler's vector types
 * become SSE2 or NEON, which every 64-bit processor has. */
#pragma once
#include "runtime/base/slice.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define TEXT_BLOCK_BYTES 64

typedef uint8_t TextLanes __attribute__((vector_size(16)));
/* Zero in the lanes whose byte is not special, and with the high bit set in the others. */
typedef TextLanes TextTest(TextLanes bytes, const void *context);

typedef uint64_t TextWords __attribute__((vector_size(16)));

/* Lanes that hold every byte of a text of 1 to 15 bytes, and no other. */
ALWAYS_INLINE TextLanes text_spread(Slice text) {
    const char *end = text.data + text.length;
    if (text.length >= 8) {
        return (TextLanes)(TextWords){load_u64(text.data), load_u64(end - 8)};
    }
    uint64_t word = 0;
    if (text.length >= 4) {
        word = load_u32(text.data) | (uint64_t)load_u32(end - 4) << 32;
    } else {
        word = (uint8_t)text.data[0] * UINT64_C(0x0101010101010000) |
               (uint64_t)(uint8_t)text.data[text.length / 2] << 8 | (uint8_t)end[-1];
    }
    return (TextLanes)(TextWords){word, word};
}

ALWAYS_INLINE TextLanes text_load(const char *at) {
    TextLanes bytes;
    memcpy(&bytes, at, sizeof(bytes));
    return bytes;
}

ALWAYS_INLINE bool text_has_special(Slice text, TextTest *test, const void *context) {
    if (text.length == 0) {
        return false;
    }
    TextLanes found = {0};
    if (text.length < sizeof(TextLanes)) {
        found = test(text_spread(text), context);
    } else {
        const size_t last = text.length - sizeof(TextLanes);
        for (size_t at = 0; at < last; at += sizeof(TextLanes)) {
            found |= test(text_load(text.data + at), context);
        }
        found |= test(text_load(text.data + last), context);
    }
    return (((TextWords)found)[0] | ((TextWords)found)[1]) != 0;
}

/* The multiplication moves the high bits of a word's bytes next to each other. */
ALWAYS_INLINE uint32_t lanes_high_bits_portable(TextLanes lanes) {
    const TextWords high = (TextWords)(lanes & 0x80);
    const uint64_t gather = UINT64_C(0x0002040810204081);
    return (uint32_t)(high[0] * gather >> 56 | (high[1] * gather >> 56) << 8);
}

ALWAYS_INLINE uint32_t lanes_high_bits(TextLanes lanes) {
#ifdef __x86_64__
    return (uint32_t)_mm_movemask_epi8((__m128i)lanes);
#else
    return lanes_high_bits_portable(lanes);
#endif
}

/* One bit for each special byte among the first 64. From 16 bytes on, the length costs no branch.
 */
ALWAYS_INLINE uint64_t text_block_bits(Slice text, TextTest *test, const void *context) {
    uint64_t bits = 0;
    if (text.length >= sizeof(TextLanes)) {
        for (size_t next = 0; next < TEXT_BLOCK_BYTES; next += sizeof(TextLanes)) {
            const size_t at = MIN(next, text.length - sizeof(TextLanes));
            bits |= (uint64_t)lanes_high_bits(test(text_load(text.data + at), context)) << at;
        }
    } else if (text.length > 0) {
        const uint32_t spread = lanes_high_bits(test(text_spread(text), context));
        if (text.length >= 8) {
            bits = (spread & 0xff) | spread >> 8 << (text.length - 8);
        } else if (text.length >= 4) {
            bits = (spread & 0xf) | (spread >> 4 & 0xf) << (text.length - 4);
        } else {
            bits = (spread >> 2 & 1) | (spread >> 1 & 1) << text.length / 2 |
                   (spread & 1) << (text.length - 1);
        }
    }
    return bits;
}

/* A TextTest whose context is the special byte. */
ALWAYS_INLINE TextLanes text_is_byte(TextLanes bytes, const void *context) {
    return (TextLanes)(bytes == *(const uint8_t *)context);
}

/* Visits the special bytes of a text in order. */
typedef struct TextSearch {
    Slice text;
    size_t block_start;
    uint64_t bits; /* Of that block, and not yet visited. */
} TextSearch;

ALWAYS_INLINE TextSearch text_search_start(Slice text, TextTest *test, const void *context) {
    return (TextSearch){text, 0, text_block_bits(text, test, context)};
}

/* The offset of the next one, or the text's length. */
ALWAYS_INLINE size_t text_search_next(TextSearch *search, TextTest *test, const void *context) {
    while (search->bits == 0) {
        search->block_start += TEXT_BLOCK_BYTES;
        if (search->block_start >= search->text.length) {
            return search->text.length;
        }
        search->bits =
            text_block_bits(slice_skip(search->text, search->block_start), test, context);
    }
    const size_t offset = search->block_start + (unsigned)__builtin_ctzll(search->bits);
    search->bits &= search->bits - 1;
    return offset;
}
