/* What delimited text has in place of a value. A table can take only one of them for NULL. */
#pragma once
#include "runtime/base/slice.h"

#define NULL_WORD_EMPTY 0
#define NULL_WORD_COUNT 4

static inline Slice null_word(size_t index) {
    static const Slice words[NULL_WORD_COUNT] = {{"", 0}, {"\\N", 2}, {"NULL", 4}, {"null", 4}};
    return words[index];
}

/* Its index, or NULL_WORD_COUNT. */
static inline size_t null_word_of(Slice field) {
    size_t index = 0;
    while (index < NULL_WORD_COUNT && !slice_equal(field, null_word(index))) {
        index++;
    }
    return index;
}
