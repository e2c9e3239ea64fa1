#include "runtime/text/json_syntax.h"

#include "runtime/text/json_escapes.h"

size_t json_fail(JsonReader *reader, size_t at, const char *expected) {
    if (reader->expected == NULL) {
        reader->expected = expected;
        reader->failed_at = at;
    }
    return JSON_FAILED;
}

size_t json_read_escaped(JsonReader *reader, size_t at, Slice *value) {
    return json_unescape(reader, at, value, bits_of_stops);
}

ALWAYS_INLINE size_t skip_digits(JsonReader *reader, size_t at) {
    const size_t end = json_find(&reader->text, at, bits_of_non_digits);
    return LIKELY(end > at) ? end : json_fail(reader, at, "a digit");
}

size_t json_skip_fraction(JsonReader *reader, size_t at) {
    const JsonText *text = &reader->text;
    if (json_peek(text, at) == '.') {
        at = skip_digits(reader, at + 1);
    }
    if (LIKELY(json_peek(text, at) != 'e' && json_peek(text, at) != 'E')) {
        return at;
    }
    const char sign = json_peek(text, at + 1);
    return skip_digits(reader, at + 1 + (sign == '+' || sign == '-'));
}

size_t json_skip_literal(JsonReader *reader, size_t at) {
    const JsonText *text = &reader->text;
    if (at < text->length) {
        /* Without a branch between them, since true and false tend to come at random. */
        const size_t is_false = text->bytes[at] == 'f';
        const uint32_t word = load_u32(text->bytes + at + is_false);
        const bool is_known = is_false ? word == load_u32("alse")
                                       : (word == load_u32("true")) | (word == load_u32("null"));
        if (is_known && at + is_false + sizeof(word) <= text->length) {
            return at + is_false + sizeof(word);
        }
    }
    return json_fail(reader, at, "a value");
}

static size_t skip_items(JsonReader *reader, size_t at, size_t depth, char closing) {
    const JsonText text = reader->text;
    if (depth >= JSON_MOST_DEPTH) {
        return json_fail(reader, at, "at most 1000 levels of nesting");
    }
    for (bool is_first = true; json_next_item(reader, &text, &at, is_first, closing);
         is_first = false) {
        if (closing == '}') {
            Slice name;
            at = json_read_key(reader, &text, at, &name);
        }
        at = json_skip_value(reader, at, depth + 1);
    }
    return at;
}

size_t json_skip_value(JsonReader *reader, size_t at, size_t depth) {
    const JsonText *text = &reader->text;
    const char byte = json_peek(text, at);
    if (byte == '"') {
        Slice unused;
        return json_read_string(reader, text, at, false, &unused);
    }
    if (json_starts_number(byte)) {
        return json_skip_number(reader, text, at);
    }
    if (byte == '{' || byte == '[') {
        return skip_items(reader, at, depth, byte == '{' ? '}' : ']');
    }
    return json_skip_literal(reader, at);
}
