#include "runtime/text/visible_text.h"

#include <utf8proc.h>

static bool needs_escape(int32_t code_point, Visibility visibility) {
    const bool lays_out = code_point == '\n' || code_point == '\r' || code_point == '\t';
    if (visibility == VISIBLE_AS_CHARACTERS || (visibility == VISIBLE_ON_LINES && lays_out)) {
        return false;
    }
    const utf8proc_category_t category = utf8proc_category(code_point);
    const bool sets_direction = (code_point >= 0x202a && code_point <= 0x202e) ||
                                (code_point >= 0x2066 && code_point <= 0x2069);
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP || sets_direction;
}

static void append_escape(Buffer *text, int32_t code_point) {
    switch (code_point) {
    case '\n':
        buffer_append_text(text, "\\n");
        break;
    case '\r':
        buffer_append_text(text, "\\r");
        break;
    case '\t':
        buffer_append_text(text, "\\t");
        break;
    default:
        buffer_printf(text, "\\u%04x", (unsigned)code_point);
    }
}

static size_t printable_ascii_length(Slice bytes) {
    size_t length = 0;
    while (length < bytes.length && bytes.data[length] >= ' ' && bytes.data[length] <= '~') {
        length++;
    }
    return length;
}

/* Returns how many bytes it took. */
static size_t append_character(Buffer *text, Slice bytes, Visibility visibility) {
    int32_t code_point = 0;
    const ssize_t length =
        utf8proc_iterate((const uint8_t *)bytes.data, (ssize_t)bytes.length, &code_point);
    if (length < 0) {
        buffer_printf(text, "\\x%02x", (uint8_t)bytes.data[0]);
        return 1;
    }
    if (needs_escape(code_point, visibility)) {
        append_escape(text, code_point);
    } else {
        buffer_append(text, bytes.data, (size_t)length);
    }
    return (size_t)length;
}

void visible_text_append(Buffer *text, Slice bytes, Visibility visibility) {
    while (bytes.length > 0) {
        const size_t plain_length = printable_ascii_length(bytes);
        buffer_append(text, bytes.data, plain_length);
        bytes = slice_skip(bytes, plain_length);
        if (bytes.length > 0) {
            bytes = slice_skip(bytes, append_character(text, bytes, visibility));
        }
    }
}

size_t visible_text_width(Slice text) {
    size_t width = 0;
    while (text.length > 0) {
        int32_t code_point = 0;
        const ssize_t length =
            utf8proc_iterate((const uint8_t *)text.data, (ssize_t)text.length, &code_point);
        width += (size_t)utf8proc_charwidth(code_point);
        text = slice_skip(text, (size_t)MAX(length, 1));
    }
    return width;
}
