/* A pattern is cut at each % into segments. The first must match at the start and the last at the
 * end. Each one between matches as early as it can, so nothing is ever tried again. */
#include "operators/expr/text/like.h"

#include "operators/expr/call.h"
#include "operators/expr/text/search.h"
#include "runtime/text/utf8.h"

/* Stands for _ in a segment. It is not a byte of any UTF-8 text. */
#define ANY_CHARACTER '\xff'

typedef struct Segment {
    Slice text;
    bool is_literal;
} Segment;

struct LikePattern {
    LIST(Segment) segments; /* At least one. */
};

/* A segment with _ that is neither the first nor the last is tried at each place in the text. */
static bool check_work(const LikePattern *pattern, Error *error) {
    for (size_t i = 1; i + 1 < pattern->segments.count; i++) {
        const Segment *segment = &pattern->segments.items[i];
        if (!segment->is_literal && segment->text.length > TRIED_MOST_BYTES) {
            return error_set(error, ERROR_DATA,
                             "a part of the LIKE pattern that lies between two %% and holds _ has "
                             "%zu bytes, and the limit is %d",
                             segment->text.length, TRIED_MOST_BYTES);
        }
    }
    return true;
}

static bool like_compile(Arena *arena, Slice text, void **compiled, Error *error) {
    LikePattern *pattern = ARENA_NEW(arena, LikePattern, 1);
    char *to = arena_bytes(arena, text.length);
    Segment segment = {{to, 0}, true};
    for (size_t at = 0; at < text.length; at++) {
        char byte = text.data[at];
        if (byte == '%') {
            ARENA_PUSH(arena, &pattern->segments, segment);
            segment = (Segment){{to, 0}, true};
            continue;
        }
        if (byte == '_') {
            byte = ANY_CHARACTER;
            segment.is_literal = false;
        } else if (byte == '\\' && at + 1 < text.length) {
            byte = text.data[++at];
        }
        *to++ = byte;
        segment.text.length++;
    }
    ARENA_PUSH(arena, &pattern->segments, segment);
    *compiled = pattern;
    return check_work(pattern, error);
}

const PatternSyntax like_syntax = {.compile = like_compile};

/* Each of these three removes what it matched from the text, and what it passed over. */
static inline bool take_first(const Segment *segment, Slice *text) {
    size_t length = segment->text.length;
    if (segment->is_literal) {
        TRY(slice_starts_with(*text, segment->text));
    } else {
        length = 0;
        for (size_t at = 0; at < segment->text.length; at++) {
            const char wanted = segment->text.data[at];
            TRY(length < text->length && (wanted == ANY_CHARACTER || wanted == text->data[length]));
            length += wanted == ANY_CHARACTER ? utf8_width(text->data[length]) : 1;
        }
    }
    *text = slice_skip(*text, length);
    return true;
}

static inline bool take_last(const Segment *segment, Slice *text) {
    if (segment->is_literal) {
        TRY(slice_ends_with(*text, segment->text));
        text->length -= segment->text.length;
        return true;
    }
    for (size_t at = segment->text.length; at-- > 0;) {
        const char wanted = segment->text.data[at];
        TRY(text->length > 0 &&
            (wanted == ANY_CHARACTER || wanted == text->data[text->length - 1]));
        text->length -= wanted == ANY_CHARACTER ? utf8_last(*text).length : 1;
    }
    return true;
}

static bool take_earliest(const Segment *segment, Slice *text) {
    if (segment->is_literal) {
        size_t offset = 0;
        TRY(text_find(*text, segment->text, &offset));
        *text = slice_skip(*text, offset + segment->text.length);
        return true;
    }
    while (!take_first(segment, text)) {
        TRY(text->length > 0);
        *text = slice_skip(*text, utf8_width(text->data[0]));
    }
    return true;
}

bool like_matches(const LikePattern *pattern, Slice text) {
    const Segment *segments = pattern->segments.items;
    const size_t last = pattern->segments.count - 1;
    TRY(take_first(&segments[0], &text));
    if (last == 0) {
        return text.length == 0;
    }
    TRY(take_last(&segments[last], &text));
    for (size_t i = 1; i < last; i++) {
        TRY(take_earliest(&segments[i], &text));
    }
    return true;
}
