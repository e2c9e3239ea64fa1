#include "connectors/jdbc/literals.h"

#include "runtime/types/number_text.h"

void literal_append_integer(Buffer *statement, int64_t value) {
    buffer_commit(statement, integer_write(buffer_reserve(statement, NUMBER_TEXT_BYTES), value));
}

void literal_append_hex(Buffer *statement, Slice bytes) {
    static const char digits[] = "0123456789ABCDEF";
    buffer_append_text(statement, "X'");
    char *to = buffer_reserve(statement, 2 * bytes.length + 1);
    for (size_t i = 0; i < bytes.length; i++) {
        *to++ = digits[(uint8_t)bytes.data[i] >> 4];
        *to++ = digits[(uint8_t)bytes.data[i] & 0xf];
    }
    *to++ = '\'';
    buffer_commit(statement, to);
}

void literal_append_bytes(Buffer *statement, Slice bytes) {
    buffer_append_text(statement, "_binary ");
    literal_append_hex(statement, bytes);
}

static bool needs_escaping(Slice text) {
    uint8_t is_needed = 0;
    for (size_t i = 0; i < text.length; i++) {
        is_needed |= (text.data[i] == '\'') | (text.data[i] == '\\') | (text.data[i] == '\0');
    }
    return is_needed;
}

void literal_append_text(Buffer *statement, Slice text) {
    if (needs_escaping(text)) {
        buffer_append_text(statement, "_utf8mb4 ");
        literal_append_hex(statement, text);
        return;
    }
    buffer_append_char(statement, '\'');
    buffer_append_slice(statement, text);
    buffer_append_char(statement, '\'');
}
