/* Reads and writes ASCII digits, eight at a time in one little-endian word. */
#pragma once
#include "runtime/base/slice.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline bool digit_is(char character) {
    return (unsigned char)(character - '0') <= 9;
}

/* Whether no byte exceeds 9. */
static inline bool digits_are_valid(uint64_t values) {
    return ((values | (values + EACH_BYTE(0x76))) & EACH_BYTE(0x80)) == 0;
}

/* The number whose digits' values are the bytes of `values`. */
static inline uint32_t digits_join(uint64_t values) {
    /* Each multiplication adds a multiple of every lane to the next. */
    values = (values * (10 << 8 | 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    values = (values * (100 << 16 | 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(values * (UINT64_C(10000) << 32 | 1) >> 32);
}

/* The reverse, for a number below 10^8. The multiplications divide each lane by 100 and by 10. */
static inline uint64_t digits_split(uint32_t number) {
    const uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    const uint64_t hundreds = (fours * 5243 >> 19) & UINT64_C(0x0000007f0000007f);
    const uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = (pairs * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (pairs - tens * 10) << 8;
}

/* Appends a run of digits to *number, which wraps past 19 of them. Returns the end of the run. */
ALWAYS_INLINE const char *digits_read(const char *at, const char *end, uint64_t *number) {
    uint64_t sum = *number;
    while (end - at >= 8 && digits_are_valid(load_u64(at) ^ EACH_BYTE('0'))) {
        sum = sum * 100000000 + digits_join(load_u64(at) ^ EACH_BYTE('0'));
        at += 8;
    }
    for (; at < end && digit_is(*at); at++) {
        sum = sum * 10 + (uint64_t)(*at - '0');
    }
    *number = sum;
    return at;
}

/* The last `count` of eight digits, from 1 to 8. It needs room for eight. */
static inline char *digits_put(char *to, uint64_t values, int count) {
    const uint64_t text = (values | EACH_BYTE('0')) >> (64 - 8 * count);
    memcpy(to, &text, sizeof(text));
    return to + count;
}

/* Exactly `count` digits, at least one, with leading zeroes. It needs room for at least eight. */
static inline char *digits_write(char *to, uint64_t number, int count) {
    if (count > 8) {
        to = digits_write(to, number / 100000000, count - 8);
        number %= 100000000;
        count = 8;
    }
    return digits_put(to, digits_split((uint32_t)number), count);
}
