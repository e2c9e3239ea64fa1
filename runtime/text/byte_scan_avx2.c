#include "runtime/text/byte_scan.h"

#ifdef __x86_64__

/* So many bytes are tested for ASCII at once. */
#define STRETCH_BYTES (2 * SCAN_BLOCK_BYTES)

AVX2 ALWAYS_INLINE uint64_t match_lanes(WideLanes bytes, ByteSet set) {
    return wide_high_bits((bytes == (uint8_t)set.members[0]) | (bytes == (uint8_t)set.members[1]) |
                          (bytes == (uint8_t)set.members[2]) | (bytes == (uint8_t)set.members[3]));
}

AVX2 ALWAYS_INLINE uint64_t match(const char *block, ByteSet set) {
    return match_lanes(wide_load(block), set) | match_lanes(wide_load(block + BITS_BYTES), set)
                                                    << BITS_BYTES;
}

/* The first match of a block is stored whether or not there is one, since a branch on that would
 * be mispredicted for every line. */
AVX2 static size_t find_all(Slice text, char byte, uint32_t *offsets, size_t most) {
    size_t count = 0;
    for (size_t at = 0; at < text.length && count < most; at += SCAN_BLOCK_BYTES) {
        uint64_t matches = match(text.data + at, (ByteSet){{byte, byte, byte, byte}});
        offsets[count] = (uint32_t)(at + _tzcnt_u64(matches));
        count += matches != 0;
        while (UNLIKELY((matches &= matches - 1) != 0)) {
            if (count < most) {
                offsets[count++] = (uint32_t)(at + _tzcnt_u64(matches));
            }
        }
    }
    while (count > 0 && offsets[count - 1] >= text.length) {
        count--;
    }
    return count;
}

AVX2 ALWAYS_INLINE WideLanes join_stretch(const char *at) {
    return wide_load(at) | wide_load(at + BITS_BYTES) | wide_load(at + SCAN_BLOCK_BYTES) |
           wide_load(at + SCAN_BLOCK_BYTES + BITS_BYTES);
}

AVX2 ALWAYS_INLINE uint32_t bits_of_non_ascii(const char *at) {
    return wide_high_bits((SignedWideLanes)wide_load(at));
}

AVX2 ALWAYS_INLINE bool is_ascii(Slice text) {
    if (text.length < SCAN_BLOCK_BYTES) {
        return (bits_of_block(bits_of_non_ascii, text.data) & low_bits(text.length)) == 0;
    }
    const char *end = text.data + text.length;
    if (text.length < STRETCH_BYTES) {
        return (bits_of_block(bits_of_non_ascii, text.data) |
                bits_of_block(bits_of_non_ascii, end - SCAN_BLOCK_BYTES)) == 0;
    }
    WideLanes all_bytes = join_stretch(end - STRETCH_BYTES);
    for (const char *at = text.data; at < end - STRETCH_BYTES; at += STRETCH_BYTES) {
        all_bytes |= join_stretch(at);
    }
    return wide_high_bits((SignedWideLanes)all_bytes) == 0;
}

/* What can be wrong with a pair of neighbouring bytes. Each fault is a product of three sets: of
 * the first byte's two halves, and of the second byte's high half. So three look-ups and two ANDs
 * find them all, as Keiser and Lemire describe in "Validating UTF-8 in less than one instruction
 * per byte". */
enum {
    PAIR_CUT_OFF = 0x01,        /* A lead, and no continuation. */
    PAIR_STRAY = 0x02,          /* ASCII, and a continuation. */
    PAIR_OVERLONG_TWO = 0x04,   /* C0 or C1. */
    PAIR_OVERLONG_THREE = 0x08, /* E0, and 80 to 9F. */
    PAIR_SURROGATE = 0x10,      /* ED, and A0 to BF. */
    PAIR_BAD_FOUR_LOW = 0x20,   /* F0 or F5 to FF, and 80 to 8F. */
    PAIR_BAD_FOUR_HIGH = 0x40,  /* F4 to FF, and 90 to BF. */
    PAIR_CONTINUES = 0x80,      /* Two continuations, which is right inside a longer character. */
    PAIR_ANY_LOW_HALF = PAIR_CUT_OFF | PAIR_STRAY | PAIR_CONTINUES,
    PAIR_ANY_CONTINUATION = PAIR_STRAY | PAIR_OVERLONG_TWO | PAIR_CONTINUES,
    PAIR_BAD_FOUR = PAIR_BAD_FOUR_LOW | PAIR_BAD_FOUR_HIGH,
};

static const uint8_t by_first_high[16] = {
    [0x0 ... 0x7] = PAIR_STRAY,
    [0x8 ... 0xb] = PAIR_CONTINUES,
    [0xc] = PAIR_CUT_OFF | PAIR_OVERLONG_TWO,
    [0xd] = PAIR_CUT_OFF,
    [0xe] = PAIR_CUT_OFF | PAIR_OVERLONG_THREE | PAIR_SURROGATE,
    [0xf] = PAIR_CUT_OFF | PAIR_BAD_FOUR,
};

static const uint8_t by_first_low[16] = {
    [0x0] = PAIR_ANY_LOW_HALF | PAIR_OVERLONG_TWO | PAIR_OVERLONG_THREE | PAIR_BAD_FOUR_LOW,
    [0x1] = PAIR_ANY_LOW_HALF | PAIR_OVERLONG_TWO,
    [0x2 ... 0x3] = PAIR_ANY_LOW_HALF,
    [0x4] = PAIR_ANY_LOW_HALF | PAIR_BAD_FOUR_HIGH,
    [0x5 ... 0xc] = PAIR_ANY_LOW_HALF | PAIR_BAD_FOUR,
    [0xd] = PAIR_ANY_LOW_HALF | PAIR_BAD_FOUR | PAIR_SURROGATE,
    [0xe ... 0xf] = PAIR_ANY_LOW_HALF | PAIR_BAD_FOUR,
};

static const uint8_t by_second_high[16] = {
    [0x0 ... 0x7] = PAIR_CUT_OFF,
    [0x8] = PAIR_ANY_CONTINUATION | PAIR_OVERLONG_THREE | PAIR_BAD_FOUR_LOW,
    [0x9] = PAIR_ANY_CONTINUATION | PAIR_OVERLONG_THREE | PAIR_BAD_FOUR_HIGH,
    [0xa ... 0xb] = PAIR_ANY_CONTINUATION | PAIR_SURROGATE | PAIR_BAD_FOUR_HIGH,
    [0xc ... 0xf] = PAIR_CUT_OFF,
};

AVX2 ALWAYS_INLINE WideLanes look_up(const uint8_t *table, WideLanes indexes) {
    const __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    return (WideLanes)_mm256_shuffle_epi8(twice, (__m256i)indexes);
}

AVX2 ALWAYS_INLINE WideLanes subtract_to_zero(WideLanes bytes, uint8_t amount) {
    return (WideLanes)_mm256_subs_epu8((__m256i)bytes, _mm256_set1_epi8((char)amount));
}

/* Non-zero where a byte does not fit the three before it. `earlier` precedes `bytes`. */
AVX2 ALWAYS_INLINE WideLanes utf8_faults(WideLanes earlier, WideLanes bytes) {
    const __m256i middle = _mm256_permute2x128_si256((__m256i)earlier, (__m256i)bytes, 0x21);
    const WideLanes one_back = (WideLanes)_mm256_alignr_epi8((__m256i)bytes, middle, 15);
    const WideLanes two_back = (WideLanes)_mm256_alignr_epi8((__m256i)bytes, middle, 14);
    const WideLanes three_back = (WideLanes)_mm256_alignr_epi8((__m256i)bytes, middle, 13);
    const WideLanes pairs = look_up(by_first_high, one_back >> 4) &
                            look_up(by_first_low, one_back & 15) &
                            look_up(by_second_high, bytes >> 4);
    const WideLanes must_continue =
        subtract_to_zero(two_back, 0xe0 - 0x80) | subtract_to_zero(three_back, 0xf0 - 0x80);
    return pairs ^ (must_continue & PAIR_CONTINUES);
}

/* What lies past the end counts as zeroes, at least one of which is judged. */
AVX2 static __attribute__((noinline)) bool is_well_formed(Slice text) {
    static const int8_t kept[2 * BITS_BYTES] = {[0 ... BITS_BYTES - 1] = -1};
    WideLanes faults = {0};
    WideLanes earlier = {0};
    size_t at = 0;
    for (; at + BITS_BYTES <= text.length; at += BITS_BYTES) {
        const WideLanes bytes = wide_load(text.data + at);
        faults |= utf8_faults(earlier, bytes);
        earlier = bytes;
    }
    const WideLanes mask = wide_load((const char *)kept + BITS_BYTES - (text.length - at));
    faults |= utf8_faults(earlier, wide_load(text.data + at) & mask);
    return _mm256_testz_si256((__m256i)faults, (__m256i)faults);
}

AVX2 static bool is_utf8(Slice text) {
    return text.length == 0 || is_ascii(text) || is_well_formed(text);
}

const ByteScanner *byte_scanner_avx2(void) {
    static const ByteScanner scanner = {match, find_all, is_utf8};
    return processor_has_avx2() ? &scanner : NULL;
}

#else

const ByteScanner *byte_scanner_avx2(void) {
    return NULL;
}

#endif
