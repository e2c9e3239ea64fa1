#include "runtime/text/utf8_mend.h"

#include "runtime/text/utf8.h"

Slice utf8_mend(Arena *arena, Slice bytes) {
    static const Slice replacement = {"\xef\xbf\xbd", 3};
    if (utf8_valid_length(bytes) == bytes.length) {
        return bytes;
    }
    char *text = arena_bytes(arena, bytes.length * replacement.length);
    char *end = text;
    while (bytes.length > 0) {
        const size_t valid = utf8_valid_length(bytes);
        const Slice piece = valid > 0 ? (Slice){bytes.data, valid} : replacement;
        end = bytes_copy(end, piece.data, piece.length);
        bytes = slice_skip(bytes, MAX(valid, 1));
    }
    return (Slice){text, (size_t)(end - text)};
}
