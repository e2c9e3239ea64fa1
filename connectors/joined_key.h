/* Joins the texts of a primary key's columns, so that different keys never get the same text. */
#pragma once
#include "runtime/base/buffer.h"

/* Appends any column but the last, and the delimiter, which is not empty and begins with no
 * backslash. Afterwards the first delimiter without a backslash is the one that ends the column. */
static inline void joined_key_append(Buffer *key, Slice text, const char *delimiter) {
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == delimiter[0] || text.data[i] == '\\') {
            buffer_append_char(key, '\\');
        }
        buffer_append_char(key, text.data[i]);
    }
    buffer_append_text(key, delimiter);
}
