/* Finding one text in another. */
#pragma once
#include "runtime/text/text_search.h"

/* The offset of the first occurrence, if there is one. An empty needle occurs at 0. */
bool text_find(Slice text, Slice needle, size_t *offset);

/* The same for one byte. It is meant for separators, which are too near for memchr() to pay. */
static inline bool text_find_byte(Slice text, char byte, size_t *offset) {
    TextSearch search = text_search_start(text, text_is_byte, &byte);
    *offset = text_search_next(&search, text_is_byte, &byte);
    return *offset < text.length;
}

/* Without the spaces and control characters at its ends, as Java's trim() leaves it. */
static inline Slice text_without_blanks(Slice text) {
    while (text.length > 0 && (uint8_t)text.data[text.length - 1] <= ' ') {
        text.length--;
    }
    while (text.length > 0 && (uint8_t)text.data[0] <= ' ') {
        text = slice_skip(text, 1);
    }
    return text;
}
