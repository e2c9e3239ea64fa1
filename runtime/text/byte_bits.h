/* Tests of 32 bytes at once, which answer with one bit per byte. The plain ones need no more than
 * every 64-bit processor has. A loop that is worth compiling twice takes its tests as parameters,
 * and is inlined once with the plain ones and once with those for AVX2. */
#pragma once
#include "runtime/text/text_search.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define BITS_BYTES 32

typedef uint32_t BytesTest(const char *at);
typedef uint32_t BytesComparison(const char *a, const char *b);

/* Whether the functions marked AVX2 may run. */
bool processor_has_avx2(void);

/* The low `count` bits, for a count below 64. */
static inline uint64_t low_bits(size_t count) {
    return (UINT64_C(1) << count) - 1;
}

/* Tests 64 bytes. */
ALWAYS_INLINE uint64_t bits_of_block(BytesTest *test, const char *at) {
    return test(at) | (uint64_t)test(at + BITS_BYTES) << BITS_BYTES;
}

/* Copies 64 bytes, in as few moves as the processor that it is compiled for allows. */
ALWAYS_INLINE void bits_copy_block(char *to, const char *from) {
    typedef char Half __attribute__((vector_size(BITS_BYTES), aligned(1), may_alias));
    *(Half *)to = *(const Half *)from;
    *(Half *)(to + BITS_BYTES) = *(const Half *)(from + BITS_BYTES);
}

/* The offset of the first byte that passed a test, or else that of the last byte tested. */
ALWAYS_INLINE size_t bits_first_or_last(uint64_t block_bits) {
    return (unsigned)__builtin_ctzll(block_bits | UINT64_C(1) << 63);
}

ALWAYS_INLINE uint32_t lanes_join_bits(TextLanes low, TextLanes high) {
    return lanes_high_bits(low) | lanes_high_bits(high) << sizeof(TextLanes);
}

/* Quotes and backslashes. */
static inline uint32_t bits_of_stops(const char *at) {
    const TextLanes low = text_load(at);
    const TextLanes high = text_load(at + sizeof(TextLanes));
    return lanes_join_bits((TextLanes)((low == '"') | (low == '\\')),
                           (TextLanes)((high == '"') | (high == '\\')));
}

static inline uint32_t bits_of_non_digits(const char *at) {
    return lanes_join_bits((TextLanes)(text_load(at) - '0' > 9),
                           (TextLanes)(text_load(at + sizeof(TextLanes)) - '0' > 9));
}

static inline uint32_t bits_of_equal(const char *a, const char *b) {
    const size_t half = sizeof(TextLanes);
    return lanes_join_bits((TextLanes)(text_load(a) == text_load(b)),
                           (TextLanes)(text_load(a + half) == text_load(b + half)));
}

#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

typedef uint8_t WideLanes __attribute__((vector_size(BITS_BYTES)));
/* AVX2 orders signed bytes only. */
typedef int8_t SignedWideLanes __attribute__((vector_size(BITS_BYTES)));

AVX2 ALWAYS_INLINE WideLanes wide_load(const char *at) {
    return (WideLanes)_mm256_loadu_si256((const __m256i *)at);
}

AVX2 ALWAYS_INLINE uint32_t wide_high_bits(SignedWideLanes lanes) {
    return (uint32_t)_mm256_movemask_epi8((__m256i)lanes);
}

AVX2 static inline uint32_t bits_of_stops_avx2(const char *at) {
    const WideLanes bytes = wide_load(at);
    return wide_high_bits((bytes == '"') | (bytes == '\\'));
}

/* The addition makes the digits the ten least signed bytes. */
AVX2 static inline uint32_t bits_of_non_digits_avx2(const char *at) {
    return wide_high_bits((SignedWideLanes)(wide_load(at) + (0x80 - '0')) > INT8_MIN + 9);
}

AVX2 static inline uint32_t bits_of_equal_avx2(const char *a, const char *b) {
    return wide_high_bits(wide_load(a) == wide_load(b));
}

#endif
