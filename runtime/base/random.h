#pragma once
#include <stdint.h>
#include <stdlib.h>

/* From the system, for ids that must differ between runs and machines. */
static inline uint64_t random_u64(void) {
    uint64_t bits = 0;
    arc4random_buf(&bits, sizeof(bits));
    return bits;
}

/* From 0 up to 1, so that those who failed together do not all try again together. */
static inline double random_fraction(void) {
    return (double)(random_u64() >> 11) * 0x1p-53;
}
