#include "operators/expr/text/letter_case.h"

#include "runtime/text/utf8.h"

#include <utf8proc.h>

#define CAPITAL_SIGMA 0x3a3
#define FINAL_SIGMA 0x3c2
#define CAPITAL_I_WITH_DOT 0x130
#define COMBINING_DOT 0x307
#define LONGEST_EXPANSION 4

/* Flips the case bit of each byte from `first` to 25 after it. */
static inline uint64_t change_word(uint64_t word, char first) {
    const uint64_t ones = HIGH_BITS >> 7;
    const uint64_t from_first = word + ones * (uint64_t)(0x80 - first);
    const uint64_t past_last = word + ones * (uint64_t)(0x80 - first - 26);
    return word ^ ((from_first & ~past_last & HIGH_BITS) >> 2);
}

bool ascii_change_case(Slice text, bool to_upper, char *to) {
    const char first = to_upper ? 'a' : 'A';
    uint64_t seen = 0;
    for (size_t next = 0; text.length >= 8 && next < text.length; next += 8) {
        const size_t at = MIN(next, text.length - 8);
        const uint64_t word = load_u64(text.data + at);
        const uint64_t changed = change_word(word, first);
        memcpy(to + at, &changed, sizeof(changed));
        seen |= word;
    }
    if (text.length >= 4 && text.length < 8) {
        seen = load_u32(text.data) | (uint64_t)load_u32(text.data + text.length - 4) << 32;
        const uint64_t changed = change_word(seen, first);
        memcpy(to, &(uint32_t){(uint32_t)changed}, 4);
        memcpy(to + text.length - 4, &(uint32_t){(uint32_t)(changed >> 32)}, 4);
    }
    for (size_t at = 0; text.length < 4 && at < text.length; at++) {
        to[at] = (char)change_word((uint8_t)text.data[at], first);
        seen |= (uint8_t)text.data[at];
    }
    return (seen & HIGH_BITS) == 0;
}

static int32_t code_of(Slice character) {
    int32_t code = 0;
    utf8proc_iterate((const uint8_t *)character.data, (ssize_t)character.length, &code);
    return code;
}

static void append_code(int32_t code, Buffer *to) {
    to->length += (size_t)utf8proc_encode_char(code, (uint8_t *)buffer_reserve(to, 4));
}

/* A letter such as ß or ﬁ becomes several. Those are the ones that fold to several. */
static void append_upper(int32_t code, Buffer *to) {
    int32_t folded[LONGEST_EXPANSION];
    const ssize_t count =
        utf8proc_decompose_char(code, folded, LONGEST_EXPANSION, UTF8PROC_CASEFOLD, NULL);
    if (count <= 1 || count > LONGEST_EXPANSION ||
        utf8proc_category(code) == UTF8PROC_CATEGORY_LU) {
        append_code(utf8proc_toupper(code), to);
        return;
    }
    for (ssize_t i = 0; i < count; i++) {
        append_code(utf8proc_toupper(folded[i]), to);
    }
}

void text_append_upper(Slice text, Buffer *to) {
    for (; text.length > 0; text = slice_skip(text, utf8_width(text.data[0]))) {
        append_upper(code_of(utf8_first(text)), to);
    }
}

static bool has_case(int32_t code) {
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

void text_append_lower(Slice text, Buffer *to) {
    for (int32_t previous = 0; text.length > 0;) {
        const int32_t code = code_of(utf8_first(text));
        text = slice_skip(text, utf8_width(text.data[0]));
        const bool ends_word = code == CAPITAL_SIGMA && has_case(previous) &&
                               (text.length == 0 || !has_case(code_of(utf8_first(text))));
        append_code(ends_word ? FINAL_SIGMA : utf8proc_tolower(code), to);
        if (code == CAPITAL_I_WITH_DOT) {
            append_code(COMBINING_DOT, to);
        }
        previous = code;
    }
}
