/* The loops that look at every input byte, once with AVX2 and once in portable C. Each reads up to
 * 65 bytes past the end of its text, which the padding after a record allows. */
#pragma once
#include "runtime/text/byte_bits.h"

#define SCAN_BLOCK_BYTES ((size_t)64)

/* Bytes to look for. Repeat one to look for fewer. */
typedef struct ByteSet {
    char members[4];
} ByteSet;

typedef struct ByteScanner {
    /* Bit i says whether block[i] is in the set. */
    uint64_t (*match)(const char *block, ByteSet set);
    /* Writes the offsets of the first `most` occurrences of `byte`, and returns how many. */
    size_t (*find_all)(Slice text, char byte, uint32_t *offsets, size_t most);
    bool (*is_utf8)(Slice text);
} ByteScanner;

extern const ByteScanner byte_scanner_portable;
/* NULL if this processor lacks AVX2. */
const ByteScanner *byte_scanner_avx2(void);
const ByteScanner *byte_scanner_fastest(void);

/* Visits, in order, the bytes of a text that are in a set. */
typedef struct ByteSearch {
    const ByteScanner *scanner;
    ByteSet set;
    Slice text;
    size_t block_start;
    uint64_t matches; /* In that block, and not yet visited. */
} ByteSearch;

ALWAYS_INLINE ByteSearch byte_search_start(const ByteScanner *scanner, ByteSet set, Slice text) {
    return (ByteSearch){scanner, set, text, 0,
                        text.length == 0 ? 0 : scanner->match(text.data, set)};
}

/* The offset of the next match, or the text's length. */
ALWAYS_INLINE size_t byte_search_next(ByteSearch *search) {
    while (search->matches == 0) {
        search->block_start += SCAN_BLOCK_BYTES;
        if (search->block_start >= search->text.length) {
            return search->text.length;
        }
        search->matches =
            search->scanner->match(search->text.data + search->block_start, search->set);
    }
    const size_t offset = search->block_start + (size_t)__builtin_ctzll(search->matches);
    search->matches &= search->matches - 1;
    return MIN(offset, search->text.length);
}

/* The same, but passes over the matches before `from`. */
ALWAYS_INLINE size_t byte_search_from(ByteSearch *search, size_t from) {
    size_t offset = byte_search_next(search);
    while (UNLIKELY(offset < from) && offset < search->text.length) {
        offset = byte_search_next(search);
    }
    return offset;
}
