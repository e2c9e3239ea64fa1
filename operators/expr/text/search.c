#include "operators/expr/text/search.h"

/* memmem() builds a table first, but it is never quadratic. */
#define SHORT_TEXT_BYTES 512
#define SHORT_NEEDLE_BYTES 32

/* Compares only where the needle's first byte and its last both fit. */
static bool find_by_ends(Slice text, Slice needle, size_t *offset) {
    const size_t last = needle.length - 1;
    const size_t start_count = text.length - last;
    for (size_t block = 0; block < start_count; block += TEXT_BLOCK_BYTES) {
        const Slice firsts = {text.data + block, start_count - block};
        const Slice lasts = {firsts.data + last, firsts.length};
        uint64_t bits = text_block_bits(firsts, text_is_byte, needle.data) &
                        text_block_bits(lasts, text_is_byte, needle.data + last);
        for (; bits != 0; bits &= bits - 1) {
            const size_t start = block + (unsigned)__builtin_ctzll(bits);
            if (bytes_equal(text.data + start, needle.data, needle.length)) {
                *offset = start;
                return true;
            }
        }
    }
    return false;
}

bool text_find(Slice text, Slice needle, size_t *offset) {
    *offset = 0;
    if (needle.length == 0 || needle.length > text.length) {
        return needle.length == 0;
    }
    if (text.length <= SHORT_TEXT_BYTES || needle.length <= SHORT_NEEDLE_BYTES) {
        return find_by_ends(text, needle, offset);
    }
    const char *found = memmem(text.data, text.length, needle.data, needle.length);
    *offset = found == NULL ? 0 : (size_t)(found - text.data);
    return found != NULL;
}
