/* The loops that take a string 16 bytes at a time, against ones that take it byte by byte. */
#include "operators/expr/text/letter_case.h"
#include "operators/expr/text/search.h"
#include "runtime/text/json_text.h"
#include "runtime/text/utf8.h"
#include "tests/unit/format_testing.h"

#include <ctype.h>

#define ROUND_COUNT 20000

/* On the heap and without padding, so that ASan sees any load outside it. */
static Slice random_string(uint64_t *seed, const char *const *pieces, size_t piece_count) {
    static const size_t limits[] = {5, 18, 70, 200};
    Buffer text = {0};
    for (size_t length = random_below(seed, PICK(seed, limits)); text.length < length;) {
        buffer_append_text(
            &text, random_below(seed, 4) == 0 ? pieces[random_below(seed, piece_count)] : "a");
    }
    char *copy = memory_alloc(MAX(text.length, 1));
    const Slice result = {copy, (size_t)(bytes_copy(copy, text.data, text.length) - copy)};
    buffer_free(&text);
    return result;
}

static void check_separators(Slice text) {
    TextSearch search = text_search_start(text, text_is_byte, "/");
    for (size_t at = 0; at <= text.length; at++) {
        if (at == text.length || text.data[at] == '/') {
            assert_int_equal(text_search_next(&search, text_is_byte, "/"), at);
        }
    }
}

static void check_find(Slice text, Slice needle) {
    const char *expected = memmem(text.data, text.length, needle.data, needle.length);
    size_t offset = 0;
    assert_int_equal(text_find(text, needle, &offset), expected != NULL);
    assert_true(expected == NULL || text.data + offset == expected);
}

static void check_characters(Slice text) {
    char *upper = memory_alloc(MAX(text.length, 1));
    const bool is_ascii = ascii_change_case(text, true, upper);
    size_t length = 0;
    for (size_t at = 0; at < text.length; at++) {
        length += !utf8_is_continuation(text.data[at]);
        assert_true(!is_ascii || upper[at] == toupper(text.data[at]));
    }
    assert_int_equal(utf8_length(text), length);
    assert_int_equal(is_ascii, length == text.length);
    free(upper);
}

static void searches_agree_with_plain_loops(void **state) {
    static const char *const pieces[] = {"/", "b", "z{", "`Z", "é"};
    for (uint64_t seed = 1, round = 0; round < ROUND_COUNT; round++) {
        const Slice text = random_string(&seed, pieces, COUNT_OF(pieces));
        const Slice other = random_string(&seed, pieces, COUNT_OF(pieces));
        check_separators(text);
        check_find(text, other);
        check_find(text, slice_skip(text, random_below(&seed, text.length + 1)));
        check_characters(text);
        free_records((Slice[]){text, other}, 2);
    }
}

static void strings_are_escaped_as_their_characters_are(void **state) {
    static const char *const pieces[] = {"\"", "\\", "\n", "\x01", "é", "🚀"};
    static const char *const spellings[] = {"\\\"",    "\\\\", "\\n",
                                            "\\u0001", "é",    "\\uD83D\\uDE80"};
    for (uint64_t seed = 1, round = 0; round < ROUND_COUNT; round++) {
        const Slice text = random_string(&seed, pieces + round % 5, COUNT_OF(pieces) - round % 5);
        Buffer expected = {0};
        buffer_append_char(&expected, '"');
        for (Slice rest = text; rest.length > 0; rest = utf8_skip(rest, 1)) {
            const char *spelling = "a";
            for (size_t i = 0; i < COUNT_OF(pieces); i++) {
                spelling = slice_starts_with(rest, slice_of(pieces[i])) ? spellings[i] : spelling;
            }
            buffer_append_text(&expected, spelling);
        }
        buffer_append_char(&expected, '"');
        Buffer written = {0};
        json_write_string(&written, text);
        assert_string_equal(buffer_string(&written), buffer_string(&expected));
        buffer_free(&written);
        buffer_free(&expected);
        free_records(&text, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_agree_with_plain_loops),
        cmocka_unit_test(strings_are_escaped_as_their_characters_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
