#include "runtime/text/byte_scan.h"
#include "runtime/text/utf8.h"
#include "tests/unit/format_testing.h"

#include <utf8proc.h>

#define LONGEST_TEXT 300

static bool utf8proc_accepts(Slice text) {
    for (size_t at = 0; at < text.length;) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = utf8proc_iterate(
            (const uint8_t *)text.data + at, (utf8proc_ssize_t)(text.length - at), &code);
        TRY(length > 0);
        at += (size_t)length;
    }
    return true;
}

static void check_utf8(Slice text) {
    const bool expected = utf8proc_accepts(text);
    assert_int_equal(byte_scanner_portable.is_utf8(text), expected);
    assert_int_equal(byte_scanner_fastest()->is_utf8(text), expected);
}

/* Every pair of bytes, with continuations after it, across a boundary between SIMD loads. */
static void utf8_is_judged_as_by_utf8proc(void **state) {
    char bytes[40 + RECORD_PADDING_BYTES];
    for (uint32_t pair = 0x8000; pair <= 0xffff; pair++) {
        for (size_t at = 28; at <= 32; at++) {
            memset(bytes, 'a', at);
            memset(bytes + at, 0x80, sizeof(bytes) - at);
            bytes[at] = (char)(pair >> 8);
            bytes[at + 1] = (char)pair;
            for (size_t length = at + 1; length <= at + 5; length++) {
                check_utf8((Slice){bytes, length});
            }
        }
    }
}

static void damaged_text_is_judged_as_by_utf8proc(void **state) {
    static const uint32_t limits[] = {0x80, 0x80, 0x800, 0xd800, 0x110000};
    for (uint64_t round = 0; round < 20000; round++) {
        uint64_t seed = round;
        char bytes[LONGEST_TEXT + 4];
        char *end = bytes;
        for (size_t length = 1 + random_below(&seed, LONGEST_TEXT); end < bytes + length;) {
            end = utf8_write(end, (uint32_t)random_below(&seed, PICK(&seed, limits)));
        }
        if (round % 2 == 1) {
            bytes[random_below(&seed, (size_t)(end - bytes))] = (char)random_next(&seed);
        }
        const Slice text = padded_copy((Slice){bytes, (size_t)(end - bytes)}, SLICE("\x80\xe4"));
        check_utf8(text);
        free_records(&text, 1);
    }
}

static void check_search(const ByteScanner *scanner, Slice text, ByteSet set, size_t most) {
    uint32_t commas[LONGEST_TEXT];
    const size_t comma_count = scanner->find_all(text, ',', commas, most);
    size_t expected_count = 0;
    ByteSearch search = byte_search_start(scanner, set, text);
    for (size_t at = 0; at < text.length; at++) {
        if (memchr(set.members, text.data[at], sizeof(set.members)) != NULL) {
            assert_int_equal(byte_search_next(&search), at);
        }
        if (text.data[at] == ',' && expected_count < most) {
            assert_int_equal(commas[expected_count++], at);
        }
    }
    assert_int_equal(byte_search_next(&search), text.length);
    assert_int_equal(comma_count, expected_count);
}

static void high_bits_are_gathered_without_sse2_too(void **state) {
    for (uint64_t seed = 0, round = 0; round < 1000; round++) {
        const TextLanes lanes = (TextLanes)(TextWords){random_next(&seed), random_next(&seed)};
        uint32_t expected = 0;
        for (size_t lane = 0; lane < sizeof(lanes); lane++) {
            expected |= (uint32_t)(lanes[lane] >> 7) << lane;
        }
        assert_int_equal(lanes_high_bits_portable(lanes), expected);
        assert_int_equal(lanes_high_bits(lanes), expected);
    }
}

static void both_scanners_find_the_right_bytes(void **state) {
    for (uint64_t round = 0; round < 3000; round++) {
        uint64_t seed = round;
        char bytes[LONGEST_TEXT];
        const size_t length = random_below(&seed, LONGEST_TEXT);
        for (size_t at = 0; at < length; at++) {
            bytes[at] = (char)random_below(&seed, round % 2 == 0 ? 0x30 : 0x100);
        }
        const size_t most = random_below(&seed, 8);
        const ByteSet set = {{',', '\0', (char)random_next(&seed), (char)random_next(&seed)}};
        const Slice text = padded_copy((Slice){bytes, length}, SLICE(",\"1"));
        check_search(&byte_scanner_portable, text, set, most);
        check_search(byte_scanner_fastest(), text, set, most);
        free_records(&text, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_is_judged_as_by_utf8proc),
        cmocka_unit_test(damaged_text_is_judged_as_by_utf8proc),
        cmocka_unit_test(high_bits_are_gathered_without_sse2_too),
        cmocka_unit_test(both_scanners_find_the_right_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
