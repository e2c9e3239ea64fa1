#pragma once
#include "runtime/base/slice.h"

/* Without the spaces and control characters at either end, as Java trims. */
static inline Slice text_trim(Slice text) {
    while (text.length > 0 && (uint8_t)text.data[0] <= ' ') {
        text = slice_skip(text, 1);
    }
    while (text.length > 0 && (uint8_t)text.data[text.length - 1] <= ' ') {
        text.length--;
    }
    return text;
}
